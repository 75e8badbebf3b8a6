"""Builds each side's workers and programs, in many layouts."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from iobench.bench.programs import build_error, program_runtime
from iobench.bench.runtimes import zig_runtime
from iobench.bench.session import Session
from iobench.build.programs import BuildFailure, Built, Mode, build, build_all
from iobench.build.runtime import RuntimeSource
from iobench.build.source import Source
from iobench.build.user_program import build_programs
from iobench.fixtures.client import client_executable
from iobench.fixtures.program.runtime import ProgramRuntime
from iobench.gate.sides import SideSources
from iobench.measure.program import Program
from iobench.measure.setup import Runtime
from iobench.measure.workload import Workload
from iobench_analysis.errors import InputError
from iobench_analysis.results.text import printable


@dataclass(frozen=True)
class SideBuild:
    """One runtime of one side."""

    source: RuntimeSource
    runtime: Runtime
    layouts: list[Path]
    error: str | None = None
    has_one_thread: bool = False
    """However many it is asked for."""
    own_code: Sequence[Source] = ()
    """The user's scenarios, or the user's one program, as this side has them."""
    lacks: Mapping[str, str] = field(default_factory=dict)
    """Those that do not compile on this side, each with its first error."""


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
    session: Session,
    base: SideSources,
    head: SideSources,
    layouts: int,
    workloads: Sequence[Workload],
) -> list[RuntimePair]:
    """For each runtime, one pair for all scenarios, and one for each program."""
    scenarios = {each.scenario.name: each.scenario for each in workloads}
    only = [name for name, each in scenarios.items() if not each.program]
    pairs = _worker_pairs(session, base, head, layouts, only) if only else []
    for program in (each.program for each in scenarios.values() if each.program):
        pairs += _program_pairs(session, base, head, layouts, program)
        if program.given.serves:
            client_executable(session.settings.mode)
    return pairs


def _worker_pairs(
    session: Session, base: SideSources, head: SideSources, layouts: int, only: Sequence[str]
) -> list[RuntimePair]:
    """A head that does not build is a result. A base that does not is an error."""
    catalog, mode = session.catalog, session.settings.mode
    seeds = _seeds(layouts, mode)
    by_file = {each.file: each for each in catalog.files}
    own = {s.name: by_file[s.source] for s in catalog.scenarios if s.source and not s.is_built_in}
    sides = [(each, source) for each in (base, head) for source in each.sources]
    files = [{name: side.scenario(file) for name, file in own.items()} for side, _ in sides]
    lacks: list[dict[str, str]] = [{} for _ in sides]

    def build_sides() -> list[Built | BuildFailure]:
        sources, scenarios = [source for _, source in sides], [[*f.values()] for f in files]
        return build_all(sources, "worker", mode, scenarios, layouts=seeds, only=only)

    results = build_sides()
    for index, source in enumerate(base.sources):
        if isinstance(results[index], BuildFailure):
            lacks[index] = _unbuildable(source, files[index])
            files[index] = {n: f for n, f in files[index].items() if n not in lacks[index]}
    builds = []
    for (owner, source), result, scenarios, lacking in zip(
        sides, build_sides() if any(lacks) else results, files, lacks, strict=True
    ):
        if isinstance(result, BuildFailure) and owner is base:
            raise InputError(
                f"The base, {base.side}, does not build, so there is nothing to compare with. "
                f"Choose another --base. For {source.name}, Zig says:\n{printable(result.message)}"
            )
        result = replace(result, commit=owner.side.commit or result.commit)
        built = _side_build(session, source, result)
        builds.append(replace(built, own_code=[*scenarios.values()], lacks=lacking))
    return list(map(RuntimePair, builds, builds[len(base.sources) :]))


def _program_pairs(
    session: Session, base: SideSources, head: SideSources, layouts: int, program: Program
) -> list[RuntimePair]:
    """A program that only one side can build is a result, since it may be new."""
    supervisor, settings = session.catalog.supervisor, session.settings
    wanted = [(e.program(program.source), source) for e in (base, head) for source in e.sources]
    results = build_programs(wanted, settings.mode, layouts=_seeds(layouts, settings.mode))
    if all(isinstance(each, BuildFailure) for each in results):
        raise build_error(program, next(e for e in results[::-1] if isinstance(e, BuildFailure)))

    def side_build(side: SideSources, index: int, other: ProgramRuntime | None) -> SideBuild:
        code, source = wanted[index]
        result = replace(results[index], commit=side.side.commit or results[index].commit)
        runtime = program_runtime(supervisor, program, source, result, settings)
        if isinstance(result, BuildFailure):
            lacks = {program.name: result.summary} if side is base else {}
            return SideBuild(source, runtime, [], result.message, lacks=lacks)
        if other and not other.absence:
            is_same = code == wanted[index - len(base.sources)][0]
            runtime = replace(runtime, reference=other, has_same_code=is_same)
        return SideBuild(source, runtime, [*result.layouts] or [result.executable], own_code=[code])

    pairs = []
    for index in range(len(base.sources)):
        old = side_build(base, index, None)
        assert isinstance(old.runtime, ProgramRuntime)
        pairs.append(RuntimePair(old, side_build(head, index + len(base.sources), old.runtime)))
    return pairs


def _seeds(layouts: int, mode: Mode) -> Sequence[int]:
    """Zig links a debug build itself, and that linker takes no script."""
    return range(layouts) if layouts > 1 and mode != "debug" else ()


def _unbuildable(source: RuntimeSource, scenarios: Mapping[str, Source]) -> dict[str, str]:
    """The first error of each scenario that needs a file or a function that the side lacks."""
    results = {name: build(source, "worker", "debug", [file]) for name, file in scenarios.items()}
    return {name: each.summary for name, each in results.items() if isinstance(each, BuildFailure)}


def _side_build(session: Session, source: RuntimeSource, result: Built | BuildFailure) -> SideBuild:
    supervisor, settings = session.catalog.supervisor, session.settings
    runtime = zig_runtime(supervisor, source, result, settings)
    if isinstance(result, BuildFailure):
        return SideBuild(source, runtime, [], result.message)
    on_two = zig_runtime(supervisor, source, result, replace(settings, threads=2))
    executables = [*result.layouts] or [result.executable]
    return SideBuild(source, runtime, executables, None, on_two.info.threads == 1)
