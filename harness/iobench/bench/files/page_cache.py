"""Whether the page cache holds what `cache=warm` or `cache=cold` promises."""

import ctypes
import mmap

import numpy as np

from iobench.bench.data_file import DataFile

_libc = ctypes.CDLL(None)

# Reclaim may take a few pages at any time.
_TOLERANCE = 0.001
_NOT_WARM = "Part of the file left the page cache before a sample. If that is common, lower size."
_NOT_COLD = "The file could not be taken out of the page cache, so this was not cold."


def cache_remark(file: DataFile) -> str:
    """For just after `prepare_cache`. Empty if all is as asked, or if that cannot be told."""
    if file.need.direct or (share := _cached_share(file)) is None:
        return ""
    if file.need.cold:
        return _NOT_COLD if share > _TOLERANCE else ""
    return _NOT_WARM if share < 1 - _TOLERANCE else ""


def _cached_share(file: DataFile) -> float | None:
    size = file.need.size_bytes
    pages = np.zeros(-(-size // mmap.PAGESIZE), np.uint8)
    try:
        mapping = mmap.mmap(file.descriptor, size, prot=mmap.PROT_READ)
    except (OSError, ValueError):
        return None
    with mapping:
        start = ctypes.c_void_p(np.frombuffer(mapping, np.uint8).ctypes.data)
        failed = _libc.mincore(start, ctypes.c_size_t(size), ctypes.c_void_p(pages.ctypes.data))
    return None if failed else float((pages & 1).mean())
