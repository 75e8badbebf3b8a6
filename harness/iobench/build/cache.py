"""Adds folders to the cache so that another run never sees one half made."""

import errno
import fcntl
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from iobench.build.cache_use import hold
from iobench.host.disk import is_noexec, nearest_existing
from iobench.host.locations import cache_dir
from iobench_analysis.errors import InputError

_ADVICE = "Set IOBENCH_CACHE_DIR to a writable folder with a few GiB free."
_TRIAL_BYTES = 2**22


def cache_entry(relative: str) -> Path:
    """The place of a folder that no other run will remove. The caller makes and fills it."""
    entry = cache_dir() / relative
    with _writing():
        # Of the parent, because another run may remove the entry until it is held.
        if is_noexec(entry.parent):
            raise InputError(
                f"The cache {cache_dir()} is on a file system that is mounted noexec, so nothing "
                "that is built there can run. Set IOBENCH_CACHE_DIR to a folder on another one."
            )
        hold(entry)
    return entry


def cached_folder(relative: str, fill: Callable[[Path], None]) -> Path:
    """The cache's folder of that name. If it is new or damaged, `fill` first writes it."""
    folder = cache_entry(relative)
    # Siblings, so that relative paths written into `partial` still hold after the rename.
    partial, sizes, lock = (Path(f"{folder}.{each}") for each in ("partial", "sizes", "lock"))
    with _writing():
        if _is_whole(folder, sizes):
            return folder
        with lock.open("w") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            if _is_whole(folder, sizes):
                return folder
            shutil.rmtree(partial, ignore_errors=True)  # Left by a run that was killed.
            partial.mkdir()
            try:
                fill(partial)
                shutil.rmtree(folder, ignore_errors=True)
                sizes.write_text(json.dumps(_sizes(partial)))
                partial.rename(folder)
            except InputError:
                check_cache()  # git does not say why it could not write a file.
                raise
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return folder


def check_cache() -> None:
    """Raises InputError unless the cache can take more. Only a real write shows a quota."""
    with _writing(), tempfile.TemporaryFile(dir=nearest_existing(cache_dir())) as file:
        file.write(os.urandom(_TRIAL_BYTES))


def _sizes(folder: Path) -> dict[str, int]:
    files = (path for path in folder.rglob("*") if not os.path.isdir(path))
    return {str(path.relative_to(folder)): path.lstat().st_size for path in files}


def _is_whole(folder: Path, sizes: Path) -> bool:
    """A power cut or a cleaner can empty or remove files. A build may add some."""
    try:
        expected = json.loads(sizes.read_bytes())
        found = {name: (folder / name).lstat().st_size for name in expected}
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return False
    return folder.is_dir() and found == expected


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.EAGAIN, errno.EMFILE, errno.ENFILE, errno.ENOMEM):
            raise  # A limit of this process, which another cache would not help with.
        cause = "It is read-only" if error.errno == errno.EROFS else error.strerror
        problem = f"Cannot write to the cache in {cache_dir()}: {cause}."
        raise InputError(f"{problem} {_ADVICE}") from error
