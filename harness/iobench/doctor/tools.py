"""The programs that iobench runs, and the cache that it builds in."""

import os
from collections.abc import Iterator

from iobench.build.toolchain import (
    DEFAULT_VERSION,
    SUPPORTED_VERSIONS,
    Toolchain,
    choose_toolchain,
)
from iobench.doctor.finding import Finding, Fine, Problem
from iobench.fixtures import fio
from iobench.host import disk
from iobench.host.fio_install import install_command
from iobench.host.locations import cache_dir
from iobench_analysis.compare.units import format_bytes
from iobench_analysis.errors import InputError

_CACHE_BYTES_WANTED = 2 * 2**30


def examine(zig: str | None) -> Iterator[Finding]:
    if zig is None:
        yield from map(_wheel, SUPPORTED_VERSIONS)
    else:
        yield _compiler(zig)
    yield _fio()
    yield _cache()


def _wheel(version: str) -> Finding:
    if path := Toolchain(version).installed():
        return _compiler(str(path))
    return Fine("Zig", f"{version} is not installed yet; its first use downloads it into the cache")


def _compiler(choice: str) -> Finding:
    try:
        toolchain = choose_toolchain(choice)
    except InputError as error:
        mend = f"name another with --zig, such as --zig {DEFAULT_VERSION}, or reinstall iobench"
        return Problem("Zig", str(error), "nothing can be built with it", mend, fatal=True)
    if toolchain.given is None:
        return _wheel(toolchain.version)
    return Fine("Zig", f"{toolchain.version} at {toolchain.given}")


def _fio() -> Finding:
    if version := fio.version():
        return Fine("fio", f"version {version}")
    cost = "the file scenarios have no yardstick; all else runs"
    return Problem("fio", "not installed", cost, install_command())


def _cache() -> Finding:
    folder = cache_dir()
    existing = disk.nearest_existing(folder)
    mend = "set IOBENCH_CACHE_DIR to a writable folder with a few GiB free"
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        return Problem("cache", f"{folder} is not writable", "nothing builds", mend, fatal=True)
    if os.statvfs(existing).f_flag & os.ST_NOEXEC:
        found = f"{folder} is mounted noexec"
        return Problem("cache", found, "nothing built there can run", mend, fatal=True)
    free = disk.free_bytes(folder)
    found = f"{folder}, {format_bytes(free)} free"
    if free < _CACHE_BYTES_WANTED:
        return Problem("cache", found, "builds may run out of room", mend)
    return Fine("cache", found)
