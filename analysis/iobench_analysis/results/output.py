"""Writes the files that a command was asked for, so that a failure leaves no part of one."""

import fcntl
import io
import os
import re
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from iobench_analysis.errors import InputError

IfExists = Literal["refuse", "append", "replace"]

# Lines that are added to a gzip or UTF-16 file would make all of it unreadable.
_PLAIN_RESULTS = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\{(?!\0)|\Z)")


def check_writable(
    path: Path | None, flag: str, *others: Path, if_exists: IfExists = "replace"
) -> None:
    """Raises InputError now, before long work starts, if writing `path` would fail or lose data.

    `others` are the command's results files. `if_exists="append"` is for adding results.
    """
    if path is None:
        return
    if os.path.realpath(path) in map(os.path.realpath, others):
        raise InputError(f"{path} is a results file of this command. Give {flag} another file.")
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder. Give {flag} the name of a file.")
    with writing(path, f" Give {flag} another place."):
        if not path.exists():
            _try_folder(path.parent)
        elif path.is_file():
            if if_exists == "refuse" and path.stat().st_size:
                raise InputError(
                    f"{path} exists already, and iobench does not overwrite it. "
                    f"Give {flag} another name, or remove the file."
                )
            with path.open("a+b") as file:
                start = os.pread(file.fileno(), 4096, 0)
            if if_exists == "append" and not _PLAIN_RESULTS.match(start):
                raise InputError(
                    f"Cannot append to {path}: it is not an uncompressed results file in UTF-8. "
                    f"Give {flag} another file. `iobench merge` can join the two later."
                )


def check_writable_folder(folder: Path, flag: str) -> None:
    with writing(folder, f" Give {flag} another folder."):
        _try_folder(folder)


def write_whole(path: Path, data: bytes, *, replace: bool = False) -> None:
    """Writes all of `data`, or leaves `path` as it was. Only `replace` overwrites anything."""
    check_writable(path, "--out", if_exists="replace" if replace else "refuse")
    with writing(path):
        if path.exists() and not (path.is_file() and path.stat().st_size):
            # A pipe, a device, or an empty file that its maker may still hold open.
            append_whole(path, data)
        else:
            put_in_place(path.resolve(), data, replace=replace)


def put_in_place(path: Path, data: bytes, *, replace: bool) -> None:
    """Writes a file beside `path`, and renames it. Raises OSError, and follows no link."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".iobench-{secrets.token_hex(8)}.partial")
    try:
        partial.write_bytes(data)
        if replace and path.exists():
            shutil.copymode(path, partial)
        elif not replace:
            path.touch(exist_ok=False)  # Fails if another process has taken the name.
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def append_whole(path: Path, data: bytes) -> None:
    """Adds all of `data` to the end of `path`, or none of it."""
    with writing(path), open_alone(path) as file:
        append_to(file, data)


def open_alone(path: Path) -> io.FileIO:
    """Opens `path` for appending, and waits until no other iobench writes to it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = io.FileIO(path, "a")
    if is_regular(file):
        with suppress(OSError):  # Some network file systems have no locks.
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print(f"Waiting for another iobench to finish writing {path}", file=sys.stderr)
                fcntl.flock(file, fcntl.LOCK_EX)
    return file


def append_to(file: io.FileIO, data: bytes) -> None:
    """Adds all of `data` to a file from `open_alone`, or takes back the part that was written."""
    size = os.fstat(file.fileno()).st_size
    rest = memoryview(data)
    try:
        while rest:
            rest = rest[os.write(file.fileno(), rest) :]
    finally:
        if rest and is_regular(file):
            file.truncate(size)


def is_regular(file: io.FileIO) -> bool:
    return stat.S_ISREG(os.fstat(file.fileno()).st_mode)


@contextmanager
def writing(path: Path, advice: str = "") -> Iterator[None]:
    """Turns an OSError into an InputError that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}.{advice}") from error


def _try_folder(folder: Path) -> None:
    """Missing folders will be made, so the nearest one that exists must take a new file."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    tempfile.TemporaryFile(dir=nearest).close()
