"""Turns `--base` and `--head` into runtimes: a commit's, the working tree's, or named ones.

The harness and each scenario's own file are the same for both sides, so they do the same work.
Everything else that lies in the repository comes from the side's commit.
"""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from iobench.build.package_file import read_package_file
from iobench.build.runtime import Package, RuntimeSource
from iobench.build.selection import REFERENCE, built_in_runtimes, select_runtimes
from iobench.build.source import Source
from iobench.gate.git import Repository, short
from iobench.gate.overlay import among_files_of
from iobench.gate.own_code import OwnCode
from iobench.host.locations import zig_package_dir
from iobench.host.privacy import redact
from iobench_analysis.errors import InputError
from iobench_analysis.gate.plan import Side
from iobench_analysis.results.text import listing

WORKING_TREE = "."
_RUNTIME_PREFIX = "runtime:"
_OWN_DEFAULT = "evented"


@dataclass(frozen=True)
class SideSources:
    """What to build for base, or for head."""

    side: Side
    sources: Sequence[RuntimeSource]
    tree: Path | None = None
    """Its copy of the repository. A runtime that was named has none."""
    root: Path | None = None
    """The working tree, of which `tree` is a version."""
    notes: Sequence[str] = ()
    has_own_runtime: bool = True
    """If not, both sides have the same runtime, and only the user's code differs."""

    def program(self, source: Source) -> Source:
        """What to build for a program of the user's."""
        return source.moved(self.root, self.tree) if self.tree and self.root else source

    def scenario(self, source: Source) -> Source:
        """The same for a scenario, whose own file is the working tree's."""
        if not (self.tree and self.root and source.file):
            return source
        return replace(self.program(source), file=among_files_of(self.tree, self.root, source.file))


class _Wanted(NamedTuple):
    values: Sequence[str]
    zig: str | None
    own: OwnCode


def resolve_sides(
    base: str,
    head: str,
    values: Sequence[str],
    zig: str | None,
    *,
    values_given: bool,
    own: OwnCode | None = None,
) -> tuple[SideSources, SideSources]:
    """`values` name the runtimes that are taken from a commit or from the working tree."""
    own = own or OwnCode()
    wanted = _Wanted(values, zig or own.zig, own)
    sides = _resolve("--base", base, wanted), _resolve("--head", head, wanted)
    if values_given and not any(each.tree for each in sides):
        raise InputError(
            "--runtime says what to take from a commit, but --base and --head are both runtimes. "
            "Leave it out."
        )
    old, new = ([runtime.name for runtime in each.sources] for each in sides)
    if len(old) != len(new):
        raise InputError(
            f"Base has {listing(old)}, and head has {listing(new)}, so they cannot be paired. "
            "Name one runtime for each, with --runtime or as FILE.toml:VARIANT."
        )
    return sides


def _resolve(flag: str, value: str, wanted: _Wanted) -> SideSources:
    zig = wanted.zig
    if value.startswith(_RUNTIME_PREFIX):
        return _named(value.removeprefix(_RUNTIME_PREFIX), zig)
    try:
        repository = Repository.around(Path())
    except InputError as error:
        if _looks_like_runtime(value):
            return _named(value, zig)
        raise InputError(f"{flag} {value!r} is not a runtime, so it needs git. {error}") from error
    root = repository.root
    if value == WORKING_TREE:
        side = Side(label="the working tree", commit=repository.describe_working_tree())
        return _in_tree(side, root, root, wanted)
    commit = repository.commit(value)
    if commit and _looks_like_runtime(value):
        raise InputError(
            f"{flag} {value!r} is both a git ref and a runtime. "
            f"Write {f'{value}~0'!r} for the ref, or {_RUNTIME_PREFIX + value!r} for the runtime."
        )
    if commit:
        side = Side(label=redact(value), commit=short(commit))
        return _in_tree(side, root, repository.export(commit), wanted)
    if _looks_like_runtime(value) or value.endswith((".zig", ".toml")):
        return _named(value, zig)
    raise InputError(
        f"{flag} {value!r} is neither a git ref nor a runtime "
        f"({', '.join(built_in_runtimes())}, or a .zig or .toml file). "
        f"{repository.why_unknown(value)}"
    )


def _looks_like_runtime(value: str) -> bool:
    stems = {value, value.rpartition("@")[0]}
    stems |= {stem.rpartition(":")[0] for stem in stems}
    files = (os.path.expanduser(stem) for stem in stems if stem.lower().endswith((".zig", ".toml")))
    return bool(stems & built_in_runtimes().keys()) or any(map(os.path.isfile, files))


def _named(value: str, zig: str | None) -> SideSources:
    return SideSources(Side(label=redact(value)), select_runtimes([value], zig))


def _in_tree(side: Side, root: Path, tree: Path, wanted: _Wanted) -> SideSources:
    values, zig, code = wanted
    runtimes, notes, fixed = [], [], 0
    for current in select_runtimes(values or _default_values(root, code), zig):
        if current.built_in and _is_iobench(root) and (values or not code.has_named_program):
            runtimes.append(_built_in_of(current, tree))
            continue
        paths = [current.adapter, *(package.path for package in current.packages)]
        if current.built_in or not any(path.is_relative_to(root) for path in paths):
            if not code.lies_in(root):
                raise _nothing_differs(current, root, code)
            runtimes.append(current)
            fixed += 1
            continue
        own = current if tree == root else _as_committed(current, root, tree, zig)
        if own is None:
            notes.append(
                f"{side} has no usable {redact(current.spec)}; the working tree's is used."
            )
        runtimes.append(_moved(own or current, root, tree, with_adapter=own is not None))
    return SideSources(side, runtimes, tree, root, notes, fixed < len(runtimes))


def _nothing_differs(runtime: RuntimeSource, root: Path, code: OwnCode) -> InputError:
    if code.sources:
        return InputError(
            f"Neither {code.sources[0].file or code.sources[0].folder} nor the runtime "
            f"{runtime.name!r} lies in the repository {root}, so they are the same in every "
            "commit. Run iobench in the repository of the code that has changed."
        )
    return InputError(
        f"No part of the runtime {runtime.name!r} lies in the repository {root}, so it is "
        "the same in every commit. Give --runtime your own manifest or adapter."
    )


def _default_values(root: Path, code: OwnCode) -> list[str]:
    if code.has_named_program:
        return [REFERENCE]
    if _is_iobench(root):
        return [_OWN_DEFAULT]
    # Where `iobench init` writes them.
    for folder in (Path.cwd(), root):
        if manifests := sorted(folder.glob("iobench/*.toml")):
            return [os.path.relpath(each) for each in manifests]
    if code.sources:
        return [REFERENCE]
    raise InputError(
        "There is no iobench/*.toml here, so the gate does not know what to take from the commits. "
        "Name your program with --program, your scenario with --scenario, or your runtime with "
        "--runtime. `iobench init` writes a manifest for a runtime."
    )


def _is_iobench(root: Path) -> bool:
    with contextlib.suppress(InputError):
        return read_package_file(root).name == "iobench"
    return False


def _built_in_of(runtime: RuntimeSource, tree: Path) -> RuntimeSource:
    if tree == zig_package_dir():
        return runtime
    adapter = tree / runtime.adapter.relative_to(zig_package_dir())
    return replace(runtime, adapter=adapter, packages=(Package("iobench", tree),))


def _as_committed(
    runtime: RuntimeSource, root: Path, tree: Path, zig: str | None
) -> RuntimeSource | None:
    """The runtime by the commit's own manifest and adapter, which suit that commit's code."""
    spec = Path(os.path.realpath(runtime.spec))
    if not spec.is_relative_to(root):
        return None
    try:
        (own,) = select_runtimes([str(tree / spec.relative_to(root))], zig)
    except (InputError, ValueError):
        return None
    return replace(own, name=runtime.name, spec=runtime.spec)


def _moved(runtime: RuntimeSource, root: Path, tree: Path, *, with_adapter: bool) -> RuntimeSource:
    """The runtime, with what it takes from the working tree taken from `tree`."""

    def move(path: Path) -> Path:
        in_repository = path.is_relative_to(root) and not path.is_relative_to(tree)
        return tree / path.relative_to(root) if in_repository else path

    adapter = move(runtime.adapter)
    # An adapter without packages is all there is to compare, so it must be the commit's own.
    is_missing = runtime.packages and not with_adapter and not adapter.is_file()
    if is_missing or not adapter.is_relative_to(tree):
        adapter = among_files_of(tree, root, runtime.adapter)
    packages = tuple(replace(each, path=move(each.path)) for each in runtime.packages)
    return replace(runtime, adapter=adapter, packages=packages)
