"""Keeps the cache within its limit, and never removes what a run is using.

An entry is a folder such as `trees/NAME`. A run holds a shared lock on `trees/NAME.used` for as
long as it may need the entry, and an entry is removed only under the exclusive lock. That file's
time is the entry's last use. Its text is the entry's size, if it has been measured since.
"""

import fcntl
import functools
import glob
import os
import shutil
import sys
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

from iobench.host.locations import cache_dir
from iobench.inputs.quantities import QuantityError, parse_quantity
from iobench_analysis.errors import InputError

_LIMIT_VARIABLE = "IOBENCH_CACHE_LIMIT"
_DEFAULT_LIMIT = "5G"

_Key = TypeVar("_Key", bound=Hashable)

_held: dict[Path, BinaryIO] = {}
_on_release: list[Callable[[], None]] = []


def hold(entry: Path) -> None:
    """Keeps `entry` in the cache until the end of `using_cache`, or until this process ends."""
    while entry not in _held:
        entry.parent.mkdir(parents=True, exist_ok=True)
        if mark := _lock(entry, fcntl.LOCK_SH):
            mark.truncate(0)
            os.utime(mark.fileno())
            if _held.setdefault(entry, mark) is not mark:  # Another thread was quicker.
                mark.close()


def remembered_while_held(find: Callable[[_Key], Path]) -> Callable[[_Key], Path]:
    """`functools.cache` for a path in the cache, which may be gone once it is no longer held."""
    remembered = functools.cache(find)
    _on_release.append(remembered.cache_clear)
    return remembered


@contextmanager
def using_cache() -> Iterator[None]:
    """Around a command. If it has used the cache, the cache is pruned afterwards."""
    limit_bytes = _limit_bytes()
    try:
        yield
    finally:
        is_used = bool(_held)
        for forget in _on_release:
            forget()
        while _held:
            _held.popitem()[1].close()
        if is_used and not isinstance(sys.exception(), KeyboardInterrupt):
            _prune(limit_bytes)


def _prune(limit_bytes: int) -> None:
    """Removes the entries that were used least recently."""
    uses = []
    # `Path.glob` would fail at a folder that another run removes meanwhile.
    for name in glob.glob("*/*.used", root_dir=cache_dir()):  # noqa: PTH207
        mark = cache_dir() / name
        with suppress(OSError):  # Another run has just removed it.
            uses.append((mark.stat().st_mtime_ns, _size(entry := mark.with_suffix("")), entry))
    excess = sum(size for _, size, _ in uses) - limit_bytes
    for _, size, entry in sorted(uses):
        with suppress(OSError):  # It is in use, or is not this user's.
            if excess > 0 and _remove(entry):
                excess -= size


def _limit_bytes() -> int:
    text = os.environ.get(_LIMIT_VARIABLE) or _DEFAULT_LIMIT
    try:
        limit = parse_quantity(text, "bytes")
    except QuantityError as error:
        raise InputError(f"{_LIMIT_VARIABLE}={text} {error}.") from error
    if limit < 0:
        raise InputError(f"{_LIMIT_VARIABLE}={text} is negative.")
    return limit


def _lock(entry: Path, operation: int) -> BinaryIO | None:
    """None if the entry is locked against `operation`, or was removed in the meantime."""
    path = Path(f"{entry}.used")
    mark = path.open("a+b", buffering=0)
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(mark, operation)
        if os.path.samestat(os.fstat(mark.fileno()), path.stat()):
            return mark
    mark.close()
    return None


def _size(entry: Path) -> int:
    if not (mark := _lock(entry, fcntl.LOCK_EX | fcntl.LOCK_NB)):
        return _measure(entry)
    with mark:
        if (text := os.pread(mark.fileno(), 32, 0)).isdigit():
            return int(text)
        used, size = os.fstat(mark.fileno()), _measure(entry)
        with suppress(OSError):  # A full disk is the best reason to go on.
            mark.write(b"%d" % size)
        os.utime(mark.fileno(), ns=(used.st_atime_ns, used.st_mtime_ns))
        return size


def _measure(entry: Path) -> int:
    size = 0
    for top in (entry, Path(f"{entry}.partial")):
        for parent, folders, files in os.walk(top):
            for name in (*folders, *files):
                with suppress(OSError):
                    size += Path(parent, name).lstat().st_blocks * 512
    return size


def _remove(entry: Path) -> bool:
    if not (mark := _lock(entry, fcntl.LOCK_EX | fcntl.LOCK_NB)):
        return False
    with mark:
        partial = Path(f"{entry}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        # Zig trusts its cache, so it must never find one that is half removed.
        with suppress(FileNotFoundError):
            entry.rename(partial)
        shutil.rmtree(partial, ignore_errors=True)
        for suffix in ("sizes", "lock", "used"):
            Path(f"{entry}.{suffix}").unlink(missing_ok=True)
    return True
