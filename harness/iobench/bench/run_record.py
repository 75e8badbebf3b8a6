"""Makes the `run` line that opens a benchmark's results."""

import importlib.metadata
import os
import shlex
import sys
from collections.abc import Iterator, Sequence

from iobench.fixtures import fio, network
from iobench.fixtures.folder import folder_notes
from iobench.host import machine
from iobench.host.locations import zig_package_dir
from iobench.host.privacy import redact
from iobench.measure.plan import Point, Settings
from iobench.measure.runtime import Entrant
from iobench.measure.scenario import Scenario
from iobench.measure.setup import no_delay_remark
from iobench.process.budget import Budget
from iobench_analysis.results.records import ParamInfo, Run, ScenarioInfo
from iobench_analysis.results.text import counted

_UNITS = {"duration": "ns", "bytes": "bytes"}


def run_record(
    points: Sequence[Point],
    entrants: Sequence[Entrant],
    settings: Settings,
    budget: Budget,
    notes: Sequence[str],
) -> Run:
    host = machine.describe(settings.folder)
    host.limits |= {"thread_budget": budget.threads, "memory_budget_bytes": budget.memory_bytes}
    return Run(
        seed=settings.seed,
        command=shlex.join(["iobench", *map(redact, sys.argv[1:])]),
        iobench=importlib.metadata.version("iobench"),
        commit=next((each.info.commit for each in entrants if each.info.commit), None),
        profile=settings.profile.name,
        host=host,
        runtimes={entrant.name: entrant.info for entrant in entrants},
        scenarios={point.scenario.name: _scenario_info(point.scenario) for point in points},
        notes=list(notes),
    )


def host_notes(points: Sequence[Point], settings: Settings, *, with_fio: bool) -> Iterator[str]:
    """What this host cannot do for the run. Known before anything is built."""
    if problem := machine.io_uring_problem():
        yield (
            f"io_uring is not available: {problem}. "
            "Runtimes use another backend if they have one, and fio uses libaio."
        )
    if any(point.needs.host for point in points) and (problem := network.namespace_problem()):
        yield no_delay_remark(problem)
    if any(point.needs.file for point in points):
        yield from folder_notes(settings.folder)
    if with_fio and fio.version() is None:
        yield f"{fio.missing_message()}."
    cores = len(os.sched_getaffinity(0))
    if (most := max((point.threads(settings) for point in points), default=0)) > cores:
        yield f"{most} threads share {counted(cores, 'core')}."
    if any(point.needs.client and point.threads(settings) >= cores for point in points):
        yield f"At {counted(cores, 'thread')} or more, the outside client has no core of its own."
    yield from (f"Left out: {point} {point.shortage}." for point in points if point.shortage)


def thread_notes(entrants: Sequence[Entrant], threads: int) -> Iterator[str]:
    """Names the runtimes that do not run on the number of threads that was asked for."""
    for entrant in entrants:
        name, got = entrant.name, entrant.info.threads
        if entrant.absence or got == threads:
            continue
        if got is None:
            yield f"{name} reports no fixed number of threads, so --threads may not bind it."
        else:
            yield f"{name} runs on {counted(got, 'thread')}, not {threads}."


def _scenario_info(scenario: Scenario) -> ScenarioInfo:
    info = ScenarioInfo(
        version=scenario.version,
        kind=scenario.kind,
        description=scenario.description,
        why=scenario.why or None,
        operation=scenario.operation,
        headline=scenario.headline,
        own_api=scenario.own_api,
        group=scenario.group,
        metrics={each.name: each.label for each in scenario.metrics if each.label},
        shown=scenario.shown,
        params={
            param.name: ParamInfo(unit=_UNITS.get(param.unit), description=param.description)
            for param in scenario.params
        },
    )
    if (source := scenario.source) and source.is_file():
        info.source = source.read_text("utf-8", errors="replace")
        if source.parent == zig_package_dir() / "scenarios/bench":
            info.source_path = str(source.relative_to(zig_package_dir()))
        else:
            info.source_path = info.spec = redact(str(source))
    return info
