"""Which system this is. Checks of correctness work on any POSIX system. Measuring needs Linux."""

import platform

from iobench_analysis.errors import InputError

_ZIG_ARCHITECTURES = {"amd64": "x86_64", "arm64": "aarch64", "i386": "x86", "i686": "x86"}
_ZIG_ARCHITECTURES |= {"armv6l": "arm", "armv7l": "arm", "armv8l": "arm", "ppc64le": "powerpc64le"}


def zig_os() -> str:
    """As the second part of a Zig target."""
    name = platform.system().lower()
    return "macos" if name == "darwin" else name


def zig_architecture() -> str:
    machine = platform.machine().lower()
    return _ZIG_ARCHITECTURES.get(machine, machine)


def is_linux() -> bool:
    return zig_os() == "linux"


def name() -> str:
    return "macOS" if zig_os() == "macos" else platform.system()


def require_linux(what: str) -> None:
    if not is_linux():
        raise InputError(
            f"{what} needs Linux, and this is {name()}. "
            "Here you can use conform, test, doctor, and the commands that read results files."
        )
