"""Generates the small Zig project that joins iobench to a runtime's packages.

A project holds nothing of the adapter, the program or the mode, so all runtimes without packages
share one, and Zig compiles its build script once.
"""

import hashlib
import os
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from iobench.build.cache import cache_entry, cached_folder
from iobench.build.runtime import OptionValue, Package, RuntimeSource
from iobench.build.source import Source
from iobench.build.toolchain import Toolchain
from iobench.build.zon import EnumLiteral, to_zon
from iobench.host.locations import cache_dir, zig_package_dir

_NAME = "iobench_project"
# Zig wants the CRC-32 of the name in a fingerprint's upper half.
_FINGERPRINT = zlib.crc32(_NAME.encode()) << 32 | 1


def project_dir(runtime: RuntimeSource, sources: Sequence[Source] = ()) -> Path:
    """The runtime's project, which also has the `libraries_of` the sources.

    It is named by its content, so it never changes once written.
    """
    libraries = {f"library{index}": each for index, each in enumerate(libraries_of(sources))}
    others = {"iobench": zig_package_dir()} | {key: each.path for key, each in libraries.items()}
    any_project = (cache_dir() / "projects").resolve() / "any"
    files = project_files("project.zig", any_project, runtime, others)
    files["libraries.zon"] = to_zon([_describe(*each) for each in libraries.items()])

    def write(folder: Path) -> None:
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")

    digest = hashlib.sha256(repr(files).encode()).hexdigest()[:16]
    project = cached_folder(f"projects/{digest}", write)
    _offer_fetched_packages(sources, project)
    return project


def libraries_of(sources: Sequence[Source]) -> list[Package]:
    return list(dict.fromkeys(each.package for each in sources if each.package))


def _offer_fetched_packages(sources: Sequence[Source], project: Path) -> None:
    """Zig looks for packages beside the project's build.zig, and would fetch them again."""
    for link in project.glob("zig-pkg/*"):
        if not link.exists():
            link.unlink(missing_ok=True)
    for package in (path for each in sources if each.home for path in each.home.glob("zig-pkg/*")):
        (project / "zig-pkg").mkdir(exist_ok=True)
        with suppress(FileExistsError):
            (project / "zig-pkg" / package.name).symlink_to(package)


def build_cache(project: Path, toolchain: Toolchain) -> Path:
    """Zig's cache can be removed only as a whole, so each project has its own."""
    return cache_entry(f"builds/{toolchain.version}-{project.name}")


def project_files(
    script: str, folder: Path, runtime: RuntimeSource, others: Mapping[str, Path]
) -> dict[str, str]:
    """The files for `folder`. `script` becomes build.zig, and `others` are more dependencies."""
    packages = {f"package{index}": package for index, package in enumerate(runtime.packages)}
    paths = {**others, **{key: package.path for key, package in packages.items()}}
    manifest = {
        "name": EnumLiteral(_NAME),
        "version": "0.0.0",
        "fingerprint": _FINGERPRINT,
        "paths": [""],
        # Zig refuses absolute paths here.
        "dependencies": {key: {"path": os.path.relpath(paths[key], folder)} for key in paths},
    }
    scripts = zig_package_dir() / "harness/src/build"
    return {
        "build.zig": (scripts / script).read_text("utf-8"),
        "packages.zig": (scripts / "packages.zig").read_text("utf-8"),
        "build.zig.zon": to_zon(manifest),
        "packages.zon": to_zon([_describe(key, package) for key, package in packages.items()]),
        "options.zon": to_zon(runtime.options),
    }


def _describe(dependency: str, package: Package) -> dict[str, object]:
    return {
        "dependency": dependency,
        "name": package.name,
        "modules": [{"import": name, "module": module} for name, module in package.modules.items()],
        "options": [_build_option(name, value) for name, value in package.options.items()],
    }


def _build_option(name: str, value: OptionValue) -> dict[str, object]:
    """As `-Dname=value` would give it, so that the package parses it into its own type."""
    if isinstance(value, list):
        return {"name": name, "values": value}
    return {"name": name, "value": value if isinstance(value, str) else to_zon(value)}
