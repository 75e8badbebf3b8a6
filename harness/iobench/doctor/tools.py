"""The programs that iobench runs, and the folders in which it works."""

import os
from collections.abc import Iterator
from pathlib import Path

from iobench.build.toolchain import (
    DEFAULT_VERSION,
    SUPPORTED_VERSIONS,
    Toolchain,
    choose_toolchain,
)
from iobench.doctor.check import Check, Fine, Problem
from iobench.fixtures import fio
from iobench.host import disk, system
from iobench.host.fio_install import install_command
from iobench.host.locations import cache_dir
from iobench_analysis.compare.units import format_bytes
from iobench_analysis.errors import InputError

_CACHE_BYTES_WANTED = 2 * 2**30
_TEMPORARY_BYTES_WANTED = 256 * 2**20


def examine(zig: str | None) -> Iterator[Check]:
    if zig is None:
        yield from map(_wheel, SUPPORTED_VERSIONS)
    else:
        yield _compiler(zig)
    if system.is_linux():
        yield _fio()
    yield _work_folder("cache", cache_dir(), "IOBENCH_CACHE_DIR", _CACHE_BYTES_WANTED)
    temporary = Path(os.environ.get("TMPDIR") or "/tmp").absolute()
    yield _work_folder("TMPDIR", temporary, "TMPDIR", _TEMPORARY_BYTES_WANTED)


def _wheel(version: str) -> Check:
    if path := Toolchain(version).installed():
        return _compiler(str(path))
    return Fine("Zig", f"{version} is not installed yet; iobench downloads it on first use")


def _compiler(choice: str) -> Check:
    try:
        toolchain = choose_toolchain(choice)
    except InputError as error:
        fix = f"reinstall iobench, or choose another compiler, such as --zig {DEFAULT_VERSION}"
        return Problem("Zig", str(error), "nothing can be built with it", fix, fatal=True)
    if toolchain.given is None:
        return _wheel(toolchain.version)
    return Fine("Zig", f"{toolchain.version} at {toolchain.given}")


def _fio() -> Check:
    if version := fio.version():
        return Fine("fio", f"version {version}")
    effect = "the file scenarios are not compared with fio"
    return Problem("fio", "not installed", effect, f"run: {install_command()}")


def _work_folder(topic: str, folder: Path, variable: str, wanted_bytes: int) -> Check:
    is_cache = topic == "cache"
    stopped = "nothing can be built" if is_cache else "the conformance cases cannot run"
    existing = disk.nearest_existing(folder)
    fix = f"set {variable} to a writable folder with {format_bytes(wanted_bytes)} free"
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        return Problem(topic, f"{folder} is not writable", stopped, fix, fatal=is_cache)
    if disk.is_noexec(existing):
        effect = stopped if is_cache else "the cases that run a program from it are skipped"
        fix = f"set {variable} to a folder on another file system"
        return Problem(topic, f"{folder} is mounted noexec", effect, fix, fatal=is_cache)
    free = disk.free_bytes(folder)
    found = f"{folder}, {format_bytes(free)} free"
    if free < wanted_bytes:
        return Problem(topic, found, "a run may stop because the disk is full", fix)
    return Fine(topic, found)
