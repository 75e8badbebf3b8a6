"""A user's own code that iobench builds: a Zig file, a package, or a file that uses its package."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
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

# Comments and strings come first, so that what stands in them is passed over.
_IMPORT = re.compile(
    rb"""//.* | \\\\.* | '(?:[^'\\\n]|\\.)*' | "(?:[^"\\\n]|\\.)*" | @import\(\s*"([^"\n]*)" """,
    re.VERBOSE,
)
_ALWAYS_THERE = ("", "std", "builtin", "root", "iobench")


@dataclass(frozen=True)
class Source:
    name: str
    file: Path | None = None
    package: Package | None = None
    """Beside a file, the package whose modules it imports."""
    step: str | None = None
    zig: str | None = None
    """The `--zig` that it needs, if the default is too old for it."""
    home: Path | None = None
    """The package's folder in the working tree, also when `package` is a commit's copy of it."""

    @property
    def folder(self) -> Path:
        if self.file:
            return self.file.parent
        assert self.package
        return self.package.path

    def moved(self, root: Path, tree: Path) -> "Source":
        """With what lies in the repository at `root` taken from `tree`, which is a copy of it."""

        def move(path: Path) -> Path:
            return tree / path.relative_to(root) if path.is_relative_to(root) else path

        package = self.package and replace(self.package, path=move(self.package.path))
        return replace(self, file=self.file and move(self.file), package=package)


def find_source(given: Path, step: str | None, options: Sequence[str]) -> Source:
    """`options` are those of `zig build`, without their `-D`."""
    path = Path(os.path.expanduser(given))
    if not os.path.exists(path):
        raise InputError(f"{given} does not exist. Name a Zig file, or a package's folder.")
    if path.name in ("build.zig", "build.zig.zon"):
        path = path.parent
    path = path.resolve()
    if path.is_dir():
        if not (path / "build.zig").is_file():
            raise InputError(f"{given} has no build.zig. Name a package's folder, or a Zig file.")
        return replace(_package(path, options), step=step)
    if path.suffix != ".zig" or not path.is_file():
        raise InputError(f"{given} is not a Zig file. Name one, or a package's folder.")
    source = file_source(path, options)
    if step or (options and not source.package):
        raise InputError(f"--step and -D are for a package's build.zig, and {given} is one file.")
    return source


def file_source(file: Path, options: Sequence[str] = ()) -> Source:
    """The package around it is used only if it is needed, since it may not build here."""
    name = as_word(file.stem)
    folder = next((each for each in file.parents if (each / "build.zig").is_file()), None)
    if folder and _imports_a_module(file):
        return replace(_package(folder, options), name=name, file=file)
    return Source(name, file)


def as_word(name: str) -> str:
    """The name as it can stand in a case's name and in an expectations file."""
    return re.sub(r"[^\w.@:+-]", "_", name, flags=re.ASCII) or "_"


def _imports_a_module(file: Path) -> bool:
    """Itself, or through the files that it imports."""
    files = [file]
    for each in files:
        for name in map(os.fsdecode, _IMPORT.findall(each.read_bytes())):
            if not name.endswith((".zig", ".zon")) and name not in _ALWAYS_THERE:
                return True
            if os.path.isfile(path := each.parent / name) and path.resolve() not in files:
                files.append(path.resolve())
    return False


def _package(folder: Path, options: Sequence[str]) -> Source:
    name, minimum = folder.name, None
    if (folder / "build.zig.zon").is_file():
        described = read_package_file(folder)
        name, minimum = described.name, described.minimum_zig_version
    package = Package(name, folder, options=_parse_options(options))
    return Source(as_word(name), None, package, zig=_zig_for(minimum), home=folder)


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
