"""Runs one workload three ways: by itself for its counts, under strace, and under perf.

Each tool disturbs what the others would see, so each gets processes of its own.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from iobench.bench.programs import build_error, program_runtime
from iobench.bench.runtimes import zig_runtime
from iobench.bench.session import Session
from iobench.build.programs import BuildFailure, build_all
from iobench.build.runtime import RuntimeSource
from iobench.build.source import Source
from iobench.build.user_program import build_programs
from iobench.fixtures.program.runtime import ProgramFixture, ProgramRuntime
from iobench.host.locations import zig_package_dir
from iobench.measure.scenario import Scenario
from iobench.measure.setup import Runtime, Setup
from iobench.measure.steady import calibrate
from iobench.measure.workload import Workload
from iobench.process.failure import Failure
from iobench.profile import perf, strace, symbols
from iobench.profile.tools import ToolError
from iobench_analysis.errors import InputError
from iobench_analysis.profile.costs import Costs, Subject
from iobench_analysis.profile.explanation import EVENTS, PEAKS, TIMES
from iobench_analysis.results.scratch import scratch_folder
from iobench_analysis.results.text import gist

_WARM_UP_NS = 5 * 10**6
_COUNTED_NS = 100 * 10**6
_SAMPLED_NS = 300 * 10**6
_ROUNDS = {"steady": 3, "cold": 8}
_ENOUGH_S = 5
"""No further round of a kind starts after this."""
_KERNEL_SHARE = 0.1


class Profiled(NamedTuple):
    """A build with symbols and counters."""

    source: RuntimeSource
    runtime: Runtime
    own_code: Sequence[Source]
    of_runtime: bool
    """If not, the runtime's time is charged to the user's functions that call it."""

    @property
    def program(self) -> Path:
        assert self.runtime.executable
        return self.runtime.executable


@dataclass
class Profiles:
    sides: Sequence[Costs]
    notes: list[str] = field(default_factory=list)
    """What is missing, and how to get it."""


class _Run(NamedTuple):
    metrics: Mapping[str, float]
    window_s: tuple[float, float] | None = None
    """Of a steady scenario's last slice or a server's load, which is all that `metrics` counts."""


def build_profiled(
    session: Session,
    sides: Sequence[tuple[RuntimeSource, Sequence[Source]]],
    scenarios: Sequence[Scenario],
    of_runtime: bool,
) -> list[Profiled]:
    """Each side is a runtime, with the user's own scenarios or with the user's one program."""
    supervisor, settings = session.catalog.supervisor, session.settings
    runtimes: list[Runtime] = []
    if program := scenarios[0].program:
        wanted = [(code, source) for source, (code,) in sides]
        programs = build_programs(wanted, settings.mode, profiled=True)
        for (_, source), built in zip(wanted, programs, strict=True):
            if isinstance(built, BuildFailure):
                raise build_error(program, built)
            runtimes.append(program_runtime(supervisor, program, source, built, settings))
    else:
        sources, files = zip(*sides, strict=True)
        only = [each.name for each in scenarios]
        workers = build_all(sources, "worker", settings.mode, files, only=only, profiled=True)
        for source, build in zip(sources, workers, strict=True):
            if isinstance(build, BuildFailure):
                raise InputError(f"{source.name} does not build:\n{build.message}")
            runtimes.append(zig_runtime(supervisor, source, build, settings))
    return [
        Profiled(source, runtime, code, of_runtime)
        for (source, code), runtime in zip(sides, runtimes, strict=True)
    ]


def take_profiles(
    session: Session, workload: Workload, builds: Sequence[Profiled], subject: Subject = "time"
) -> Profiles:
    """Raises `Failure` if the workload does not run. A tool that fails costs only its own part."""
    profiles = Profiles([Costs(each.runtime.name) for each in builds])
    sides = list(zip(builds, profiles.sides, strict=True))
    with session.sampler(workload) as sampler, scratch_folder() as folder:
        setup = sampler.setup
        for build in builds:
            build.runtime.prepare(setup)
        for _ in _rounds(workload):
            for build, costs in sides:
                _count(setup, build, costs)
        with _optional(profiles, "System calls", strace.ADVICE):
            strace.check(folder / "trace")
            for build, costs in sides:
                _trace(setup, build, costs, folder / "trace")
        with _optional(profiles, "Functions", perf.ADVICE):
            perf.check(folder / "stacks", subject)
            _sample(setup, builds, profiles, subject, folder / "stacks")
    return profiles


def _count(setup: Setup, build: Profiled, costs: Costs) -> None:
    metrics = _run(setup, build.runtime, _COUNTED_NS).metrics
    costs.counts.ops += int(metrics["ops"])
    costs.counts.totals.update({name: int(metrics[name]) for name in (*TIMES, *EVENTS, "wall_ns")})
    costs.peaks = {name: metrics[name] for name in PEAKS}


def _trace(setup: Setup, build: Profiled, costs: Costs, out: Path) -> None:
    is_program = isinstance(build.runtime, ProgramRuntime)
    tool = strace.command(out, with_times=is_program)
    run = _run(setup, replace(build.runtime, tool=tool), _COUNTED_NS)
    with out.open(errors="replace") as trace:
        calls = (
            strace.count_within(trace, run.window_s) if is_program else strace.count_calls(trace)
        )
    if calls is None:
        raise ToolError("strace did not see the worker")
    costs.system_calls.ops, costs.system_calls.totals = int(run.metrics["ops"]), calls


def _sample(
    setup: Setup, builds: Sequence[Profiled], profiles: Profiles, subject: Subject, out: Path
) -> None:
    raw = [perf.RawStacks() for _ in builds]
    is_time = subject == "time"
    for _ in _rounds(setup.workload):
        for build, costs, stacks in zip(builds, profiles.sides, raw, strict=True):
            runtime = replace(build.runtime, tool=perf.command(out, subject))
            run = _run(setup, runtime, _SAMPLED_NS if is_time else _WARM_UP_NS)
            stacks.update(perf.read_stacks(out, build.program, run.window_s if is_time else None))
            costs.sampled_processes += 1
    if not all(raw):
        raise ToolError("perf took no samples")
    sources: list[symbols.Sources] = [{} for _ in builds]
    with _optional(profiles, "Files and lines", symbols.ADVICE):
        sources = [
            symbols.look_up(stacks, build.program, _roots(build), _libraries(build))
            for build, stacks in zip(builds, raw, strict=True)
        ]
    for costs, stacks, known in zip(profiles.sides, raw, sources, strict=True):
        costs.stacks = symbols.resolve(stacks, known)
    if is_time and any(map(_lacks_the_kernel, profiles.sides)):
        profiles.notes.append(perf.KERNEL_HIDDEN)


def _run(setup: Setup, runtime: Runtime, slice_ns: int) -> _Run:
    workload = setup.workload
    with setup.turn(runtime):
        if isinstance(runtime, ProgramRuntime):
            run = setup.fixture(ProgramFixture).run(runtime)
            return _Run(run.metrics, run.window_s)
        if workload.scenario.kind == "cold":
            return _Run(runtime.run_once(setup).metrics)
        with setup.worker(runtime) as worker:
            worker.wait_until_ready()
            paced_ops = workload.needs.slice_ops
            warmed = worker.run_slice(paced_ops or calibrate(worker, _WARM_UP_NS))
            ops = max(warmed.ops, warmed.ops * slice_ns // max(warmed.wall_ns, _WARM_UP_NS // 2))
            started_s = time.monotonic()
            result = worker.run_slice(ops)
            window_s = started_s, time.monotonic()
            metrics = {name: count - warmed.counts[name] for name, count in result.counts.items()}
            metrics |= result.cpu_metrics(since=warmed) | worker.child.peaks
            worker.finish()
    return _Run(metrics | {"ops": result.ops, "wall_ns": result.wall_ns}, window_s)


def _rounds(workload: Workload) -> Iterator[None]:
    deadline = time.monotonic() + _ENOUGH_S
    for _ in range(_ROUNDS[workload.scenario.kind]):
        yield
        if time.monotonic() > deadline:
            return


@contextmanager
def _optional(profiles: Profiles, part: str, advice: str) -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        profiles.notes.append(f"{part} are missing, because {error}. {advice}")
    except Failure as failure:
        cause = gist(failure.message)
        profiles.notes.append(f"{part} are missing, because the worker failed: {cause}")


def _roots(build: Profiled) -> list[Path]:
    roots = [*(each.path for each in build.source.packages), zig_package_dir()]
    roots += [each.package.path for each in build.own_code if each.package]
    return sorted(roots, key=lambda root: -len(root.parts))


def _libraries(build: Profiled) -> list[Path] | None:
    """Where the runtime lies, unless it is the subject."""
    if build.of_runtime:
        return None
    ours = (zig_package_dir() / name for name in ("harness/src", "runtimes"))
    return [*ours, *(each.path for each in build.source.packages)]


def _lacks_the_kernel(costs: Costs) -> bool:
    totals = costs.counts.totals
    has_worked = totals["system_cpu_ns"] > _KERNEL_SHARE * totals["user_cpu_ns"]
    return has_worked and not any(stack[-1].kind == "kernel" for stack in costs.stacks)
