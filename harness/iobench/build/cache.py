"""Adds folders to the cache so that another run never sees one half made."""

import fcntl
import shutil
from collections.abc import Callable
from pathlib import Path

from iobench.host.locations import cache_dir
from iobench_analysis.errors import InputError


def cached_folder(relative: str, fill: Callable[[Path], None]) -> Path:
    """The cache's folder of that name. If it is new, `fill` first writes it under another."""
    folder = cache_dir() / relative
    if folder.is_dir():
        return folder
    # A sibling, so that relative paths written into it still hold after the rename.
    partial = folder.with_name(f"{folder.name}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_name(f"{folder.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.is_dir():
                shutil.rmtree(partial, ignore_errors=True)  # Left by a run that was killed.
                partial.mkdir()
                fill(partial)
                partial.rename(folder)
    except OSError as error:
        raise InputError(
            f"Cannot write to the cache in {cache_dir()}: {error.strerror}. "
            "Set IOBENCH_CACHE_DIR to a writable folder with a few GiB free."
        ) from error
    return folder
