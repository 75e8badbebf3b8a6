"""Finds the program that runs a runner which was built for another target."""

import os
import shutil
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from iobench.build.cache import cache_entry
from iobench.build.target import Target
from iobench_analysis.errors import InputError

_QEMU_NAMES = {"x86": "i386", "thumb": "arm", "powerpc": "ppc", "powerpc64": "ppc64"}
_QEMU_NAMES |= {"powerpc64le": "ppc64le"}
# No windows, no downloads of Mono and Gecko, and no entries in the user's menus.
_WINE_WITHOUT = "mscoree,mshtml,winemenubuilder.exe,winex11.drv,winewayland.drv="
_ELSEWHERE = (
    "To run the cases on such a machine, install the runner with `zig build`, "
    "and read its --json output with `iobench import`."
)


@dataclass(frozen=True)
class Emulator:
    program: str
    environment: Mapping[str, str] | None = None


def find_emulator(target: Target) -> Emulator | None:
    """None for a target that this machine runs itself."""
    host = Target.host()
    pair = host.architecture, target.architecture
    is_own_processor = pair[0] == pair[1] or pair == ("x86_64", "x86")
    if target.os == host.os and is_own_processor:
        return None
    if target.os == host.os == "linux":
        qemu = f"qemu-{_QEMU_NAMES.get(target.architecture, target.architecture)}"
        return Emulator(_program(target, (qemu, f"{qemu}-static"), "qemu-user"))
    if target.os == "windows" and is_own_processor:
        return _wine(_program(target, ("wine", "wine64"), "wine"))
    raise InputError(f"No emulator can run {target.triple} on this machine. {_ELSEWHERE}")


def _program(target: Target, names: tuple[str, str], package: str) -> str:
    if found := next(filter(None, map(shutil.which, names)), None):
        return str(Path(found).absolute())
    raise InputError(
        f"Running {target.triple} here needs {names[0]}, which is not on PATH. "
        f"On Debian and Ubuntu, it is in the package {package}."
    )


def _wine(program: str) -> Emulator:
    """Wine makes its folder at first use. The user's own is left alone."""
    prefix = cache_entry(f"wine/{zlib.crc32(os.fsencode(program)):08x}")
    # It stays silent, except about a library that it cannot load.
    own = {
        "WINEPREFIX": str(prefix),
        "WINEDEBUG": "-all,err+module",
        "WINEDLLOVERRIDES": _WINE_WITHOUT,
    }
    # The locale decides how Wine stores a file's name.
    return Emulator(program, {**os.environ, **own, "LC_ALL": "C.UTF-8"})
