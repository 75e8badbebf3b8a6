"""Generates the small Zig project that joins iobench to a runtime's packages.

A project holds nothing of the adapter, the program or the mode, so all runtimes without packages
share one, and Zig compiles its build script once.
"""

import hashlib
import os
import zlib
from pathlib import Path

from iobench.build.cache import cache_entry, cached_folder
from iobench.build.runtime import OptionValue, Package, RuntimeSource
from iobench.build.toolchain import Toolchain
from iobench.build.zon import EnumLiteral, to_zon
from iobench.host.locations import cache_dir, zig_package_dir

_NAME = "iobench_project"
# Zig wants the CRC-32 of the name in a fingerprint's upper half.
_FINGERPRINT = zlib.crc32(_NAME.encode()) << 32 | 1


def project_dir(runtime: RuntimeSource, library: Package | None = None) -> Path:
    """The runtime's project, which can also build the tests of `library`.

    It is named by its content, so it never changes once written.
    """
    packages = {f"package{index}": package for index, package in enumerate(runtime.packages)}
    folders = {key: package.path for key, package in packages.items()}
    folders |= {"library": library.path} if library else {}
    files = {
        "build.zig": (zig_package_dir() / "harness/src/build/project.zig").read_text("utf-8"),
        "build.zig.zon": to_zon(_project_manifest({"iobench": zig_package_dir(), **folders})),
        "packages.zon": to_zon([_describe(key, package) for key, package in packages.items()]),
        "library.zon": to_zon([_describe("library", library)] if library else []),
        "options.zon": to_zon(runtime.options),
    }

    def write(folder: Path) -> None:
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")

    digest = hashlib.sha256(repr(files).encode()).hexdigest()[:16]
    return cached_folder(f"projects/{digest}", write)


def build_cache(project: Path, toolchain: Toolchain) -> Path:
    """Zig's cache can be removed only as a whole, so each project has its own."""
    return cache_entry(f"builds/{toolchain.version}-{project.name}")


def _project_manifest(dependencies: dict[str, Path]) -> dict[str, object]:
    any_project = (cache_dir() / "projects").resolve() / "any"
    return {
        "name": EnumLiteral(_NAME),
        "version": "0.0.0",
        "fingerprint": _FINGERPRINT,
        "paths": [""],
        # Zig refuses absolute paths here.
        "dependencies": {
            key: {"path": os.path.relpath(path, any_project)} for key, path in dependencies.items()
        },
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
