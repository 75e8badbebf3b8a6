"""Builds each side's workers, in many layouts."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from iobench.bench.runtimes import zig_runtime
from iobench.bench.session import Session
from iobench.build.programs import BuildFailure, build_all
from iobench.build.runtime import RuntimeSource
from iobench.gate.sides import SideSources
from iobench.measure.setup import Runtime
from iobench_analysis.errors import InputError
from iobench_analysis.results.text import printable


@dataclass(frozen=True)
class SideBuild:
    """One runtime of one side."""

    source: RuntimeSource
    runtime: Runtime
    layouts: Sequence[Path]
    error: str | None = None
    has_one_thread: bool = False
    """However many it is asked for."""


class RuntimePair(NamedTuple):
    base: SideBuild
    head: SideBuild

    @property
    def name(self) -> str:
        return pair_name(self.base.source, self.head.source)

    def with_layouts_apart(self, seed: int) -> "RuntimePair":
        """For equal code: the sides share no layout, as two different builds would not."""
        layouts = random.Random(seed).sample(self.base.layouts, len(self.base.layouts))
        if len(layouts) < 2:
            return self
        return RuntimePair(*(replace(each, layouts=layouts[n::2]) for n, each in enumerate(self)))


def pair_name(base: RuntimeSource, head: RuntimeSource) -> str:
    return " → ".join(dict.fromkeys((base.name, head.name)))


def build_pairs(
    session: Session, base: SideSources, head: SideSources, layouts: int, only: Sequence[str]
) -> list[RuntimePair]:
    """A head that does not build is a result. A base that does not is an error."""
    catalog, mode = session.catalog, session.settings.mode
    entries = [(each, source) for each in (base, head) for source in each.sources]
    # Zig links a debug build itself, and that linker takes no script.
    seeds = range(layouts) if layouts > 1 and mode != "debug" else ()
    sources = [source for _, source in entries]
    results = build_all(sources, "worker", mode, catalog.files, layouts=seeds, only=only)
    builds = []
    for (owner, source), result in zip(entries, results, strict=True):
        result = replace(result, commit=owner.side.commit or result.commit)
        runtime = zig_runtime(catalog.supervisor, source, result, session.settings)
        if not isinstance(result, BuildFailure):
            on_two = zig_runtime(
                catalog.supervisor, source, result, replace(session.settings, threads=2)
            )
            executables = result.layouts or [result.executable]
            builds.append(SideBuild(source, runtime, executables, None, on_two.info.threads == 1))
        elif owner is base:
            raise InputError(
                f"The base, {base.side}, does not build, so there is nothing to compare with. "
                f"Choose another --base. For {source.name}, Zig says:\n{printable(result.message)}"
            )
        else:
            builds.append(SideBuild(source, runtime, [], result.message))
    return list(map(RuntimePair, builds, builds[len(base.sources) :]))
