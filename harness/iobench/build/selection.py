"""Turns `--runtime` values into runtimes."""

import dataclasses
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from iobench.build.manifest import read_manifest
from iobench.build.runtime import RuntimeSource
from iobench.build.target import Target
from iobench.build.toolchain import DEFAULT_VERSION, Toolchain, choose_toolchain, is_version
from iobench.host.locations import zig_package_dir
from iobench.inputs.nearest import nearest
from iobench_analysis.errors import InputError

MAX_NAME_LENGTH = 80
REFERENCE = "threaded"
"""The runtime that always builds, since it needs only std."""

_MANIFEST = re.compile(r"(?P<path>.*\.toml)(?::(?P<variant>[^/]+))?", re.IGNORECASE | re.DOTALL)


def built_in_runtimes() -> dict[str, str]:
    """Each built-in runtime's name, and the comment that opens its adapter."""
    return {
        name: " ".join(re.findall(r"^//! ?(.*)", adapter.read_text("utf-8"), re.MULTILINE))
        for name, adapter in _built_in_adapters().items()
    }


def select_runtimes(
    values: Iterable[str], zig: str | None = None, also_known: Sequence[str] = ()
) -> list[RuntimeSource]:
    """The runtimes that the values name, in order. Builds and installs nothing.

    A value's own `@version` wins over `zig`, and that over a manifest's. `also_known` are the
    names that the caller handles itself: they are suggested for a typo, and are taken.
    """
    toolchain = choose_toolchain(zig) if zig is not None else None
    named_by = {name.casefold(): name for name in also_known}
    runtimes = []
    for value in values:
        for runtime in _select(value, toolchain, also_known):
            _check_name(runtime.name, value, named_by.get(runtime.name.casefold()))
            named_by[runtime.name.casefold()] = value
            runtimes.append(runtime)
    return runtimes


def reference_runtime(toolchain: Toolchain | None = None) -> RuntimeSource:
    return _built_in(REFERENCE, toolchain or Toolchain(DEFAULT_VERSION), ())


def shared_build(runtime: RuntimeSource) -> RuntimeSource:
    """What to build for `runtime` with a user's code. Most built-in runtimes share one program."""
    adapter = zig_package_dir() / "runtimes/any_built_in.zig"
    is_shared = f'.{{ "{runtime.built_in}", ' in adapter.read_text("utf-8")
    if not is_shared or not Target.host().has_own_runtimes:
        return runtime
    return dataclasses.replace(reference_runtime(runtime.toolchain), adapter=adapter)


def _select(
    value: str, toolchain: Toolchain | None, also_known: Sequence[str]
) -> list[RuntimeSource]:
    source, at, version = value.rpartition("@")
    if at and is_version(version) and not os.path.isfile(value):
        toolchain = choose_toolchain(version)
        suffix = f"@{toolchain.version}"
        return [
            dataclasses.replace(runtime, name=runtime.name + suffix, spec=runtime.spec + suffix)
            for runtime in _load(source, toolchain, also_known)
        ]
    if at and "/" not in version and not _is_file_name(value):
        raise InputError(
            f"In the runtime {value!r}, {version!r} is not a Zig version such as "
            f"{DEFAULT_VERSION}. To name a compiler by its path, use --zig."
        )
    return _load(value, toolchain, also_known)


def _is_file_name(source: str) -> bool:
    return source.endswith(".zig") or _MANIFEST.fullmatch(source) is not None


def _load(
    source: str, toolchain: Toolchain | None, also_known: Sequence[str]
) -> list[RuntimeSource]:
    if manifest := _MANIFEST.fullmatch(source):
        path = Path(os.path.expanduser(manifest["path"]))
        return read_manifest(path, manifest["variant"], toolchain)
    toolchain = toolchain or Toolchain(DEFAULT_VERSION)
    if source.endswith(".zig"):
        path = Path(os.path.expanduser(source))
        if not os.path.isfile(path):
            raise InputError(f"The adapter {path} does not exist, or is not a file.")
        return [RuntimeSource(path.stem, path.resolve(), toolchain, spec=str(path))]
    return [_built_in(source, toolchain, also_known)]


def _built_in(source: str, toolchain: Toolchain, also_known: Sequence[str]) -> RuntimeSource:
    adapters = _built_in_adapters()
    name = source.strip().lower()
    if name in adapters:
        expectations = (zig_package_dir() / "runtimes/expectations").glob(f"{name}.*")
        return RuntimeSource(
            name,
            adapters[name],
            toolchain,
            expectations=min(expectations, default=None),
            spec=name,
            built_in=name,
        )
    if name in also_known:
        raise InputError(f"{name} is not built with Zig, so it takes no @VERSION.")
    if os.path.isdir(source):
        raise InputError(
            f"The runtime {source!r} is a folder. Name a .zig adapter or a .toml manifest; "
            "`iobench init` writes both."
        )
    known = [*adapters, *also_known]
    raise InputError(
        f"There is no runtime {source!r}. The nearest is {nearest(source, known)!r}. "
        f"Give one of {', '.join(known)}, or the path of a .zig adapter or a .toml manifest."
    )


def _built_in_adapters() -> dict[str, Path]:
    adapters = (zig_package_dir() / "runtimes/adapters").glob("*.zig")
    return dict(sorted((path.stem, path) for path in adapters))


def _check_name(name: str, value: str, taken_by: str | None) -> None:
    if not name.isprintable() or len(name) > MAX_NAME_LENGTH:
        raise InputError(
            f"The runtime {value!r} has the name {name[:MAX_NAME_LENGTH]!r}. A name has at most "
            f"{MAX_NAME_LENGTH} printable characters; set `name` in a manifest."
        )
    if taken_by == value:
        raise InputError(f"The runtime {name!r} is given twice, by {value!r}. Give it once.")
    if taken_by is not None:
        raise InputError(
            f"Two runtimes are named {name!r}: {taken_by!r} and {value!r}. "
            "Rename one's file, or set `name` in its manifest."
        )
