"""Where iobench finds its Zig sources and keeps what it builds."""

import os
from pathlib import Path

_HERE = Path(__file__).resolve().parents[1]


def is_checkout() -> bool:
    """Whether iobench runs from its repository, and not from an installed wheel."""
    return not (_HERE / "zig").is_dir()


def zig_package_dir() -> Path:
    """The folder that holds iobench's `build.zig`."""
    return _HERE.parents[1] if is_checkout() else _HERE / "zig"


def cache_dir() -> Path:
    """The user's cache folder for iobench. It may not exist yet."""
    if chosen := os.environ.get("IOBENCH_CACHE_DIR"):
        return Path(chosen).expanduser().resolve()
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return ((base if base.is_absolute() else Path.home() / ".cache") / "iobench").resolve()
