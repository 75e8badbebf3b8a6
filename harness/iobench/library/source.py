"""The library whose tests are run: a Zig file, or a step of a package's build."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from iobench.build.package_file import read_package_file
from iobench.build.runtime import OptionValue, Package
from iobench.build.toolchain import (
    DEFAULT_VERSION,
    first_accepted,
    is_development_build,
    is_version,
)
from iobench_analysis.errors import InputError

DEFAULT_STEP = "test"


@dataclass(frozen=True)
class Library:
    name: str
    folder: Path
    """Where `zig build` or `zig test` would be run."""
    file: Path | None = None
    package: Package | None = None
    step: str = DEFAULT_STEP
    zig: str | None = None
    """The `--zig` that it needs, if the default is too old for it."""

    @property
    def sources(self) -> Path:
        return self.file.parent if self.file else self.folder


def find_library(given: Path, step: str, options: Sequence[str]) -> Library:
    """`options` are those of `zig build`, without their `-D`."""
    path = Path(os.path.expanduser(given))
    if not os.path.exists(path):
        raise InputError(f"{given} does not exist. Name a Zig file, or a package's folder.")
    if path.name in ("build.zig", "build.zig.zon"):
        path = path.parent
    path = path.resolve()
    if path.is_dir():
        return _package(path, given, step, options)
    if path.suffix != ".zig" or not path.is_file():
        raise InputError(f"{given} is not a Zig file. Name one, or a package's folder.")
    if step != DEFAULT_STEP or options:
        raise InputError(f"--step and -D are for a package's build.zig, and {given} is one file.")
    return Library(as_word(path.stem), Path.cwd(), file=path)


def as_word(name: str) -> str:
    """The name as it can stand in a case's name and in an expectations file."""
    return re.sub(r"[^\w.@:+-]", "_", name, flags=re.ASCII) or "_"


def _package(folder: Path, given: Path, step: str, options: Sequence[str]) -> Library:
    if not (folder / "build.zig").is_file():
        raise InputError(f"{given} has no build.zig. Name a package's folder, or a Zig file.")
    name, minimum = folder.name, None
    if (folder / "build.zig.zon").is_file():
        described = read_package_file(folder)
        name, minimum = described.name, described.minimum_zig_version
    package = Package(name, folder, options=_parse_options(options))
    return Library(as_word(name), folder, package=package, step=step, zig=_zig_for(minimum))


def _zig_for(minimum: str | None) -> str | None:
    version = first_accepted(minimum) if minimum and is_version(minimum) else DEFAULT_VERSION
    if is_development_build(version):
        return "zig"
    return None if version == DEFAULT_VERSION else version


def _parse_options(options: Sequence[str]) -> dict[str, OptionValue]:
    values: dict[str, list[str]] = {}
    for option in options:
        name, has_value, value = option.partition("=")
        if not name:
            raise InputError(f"-D{option} names no option. Write -DNAME or -DNAME=VALUE.")
        values.setdefault(name, []).append(value if has_value else "true")
    return {name: each if len(each) > 1 else each[0] for name, each in values.items()}
