"""Puts the buffers of every entrant on transparent huge pages, or those of none.

Ordinary pages would be unfair. A copy into them is a fifth faster if they ascend in physical memory
than if they descend, and a process tends to get the last one's pages in reverse. So a sample's
speed would depend on who ran before it.
"""

import ctypes
import mmap
import resource
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from iobench.bench import fio

_libc = ctypes.CDLL(None)
_PR_SET_THP_DISABLE, _PR_GET_THP_DISABLE = 41, 42
_SMALLEST_BYTES = 2 << 20
_PROBE_BYTES = 32 << 20


@contextmanager
def same_pages(buffer_bytes: int) -> Iterator[None]:
    """All entrants ask for huge pages. If fio asks in vain, processes started in here get none."""
    if buffer_bytes < _SMALLEST_BYTES or fio.version() is None or fio_gets_huge_pages():
        yield
        return
    before = _prctl(_PR_GET_THP_DISABLE, 0)
    _prctl(_PR_SET_THP_DISABLE, 1)
    try:
        yield
    finally:
        if before == 0:
            _prctl(_PR_SET_THP_DISABLE, 0)


@cache
def fio_gets_huge_pages() -> bool:
    """Told by how few page faults it takes to fill a large buffer."""
    faults = _faults(_PROBE_BYTES) - _faults(mmap.PAGESIZE)
    return faults < _PROBE_BYTES // mmap.PAGESIZE // 2


def _faults(buffer_bytes: int) -> int:
    command = [fio.program() or fio.NAME, "--name=probe", "--thread", "--ioengine=null"]
    command += ["--rw=write", f"--bs={buffer_bytes}", f"--size={buffer_bytes}"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
    with suppress(OSError, subprocess.TimeoutExpired):  # fio's first sample will fail, and say why.
        subprocess.run(command, env=fio.environment(), capture_output=True, timeout=30)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before


def _prctl(option: int, value: int) -> int:
    return int(_libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))
