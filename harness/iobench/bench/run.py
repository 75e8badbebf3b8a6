"""One `iobench bench`, from its options to its closing table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.status import Status
from rich.text import Text

from iobench.bench.progress import RunProgress
from iobench.bench.run_record import host_notes, run_record, thread_notes
from iobench.bench.sampling import runners, sample_point
from iobench.build import yardsticks
from iobench.build.programs import BuildFailure, Built, Mode, build_all
from iobench.build.runtime import RuntimeSource
from iobench.build.selection import select_runtimes
from iobench.fixtures import fio
from iobench.fixtures.client import client_executable
from iobench.fixtures.fio_jobs import plan_jobs
from iobench.measure.catalog import Catalog
from iobench.measure.plan import Point, Settings, plan
from iobench.measure.runtime import ENGINE, Entrant, fio_entrant, runtime_entrant
from iobench.measure.scenario import THREADS
from iobench.measure.sweeps import read_held
from iobench.process.budget import Budget
from iobench.process.supervisor import Supervisor
from iobench_analysis.errors import InputError
from iobench_analysis.report.terminal import print_summary
from iobench_analysis.results.output import IfExists, check_writable, check_writable_folder
from iobench_analysis.results.records import Sample
from iobench_analysis.results.text import counted, gist, printable
from iobench_analysis.results.writer import ResultsWriter

DEFAULT_RUNTIMES = ("threaded", "evented", "coro", "std-evented", ENGINE, fio.NAME)

# It is in the defaults to show how Zig's own event loop stands, so that is no fault of the run.
_MAY_NOT_BUILD = "std-evented"


@dataclass(frozen=True)
class Choices:
    """What to measure and where to put it, as the user typed it."""

    runtimes: Sequence[str]
    scenarios: Sequence[str]
    params: Sequence[str]
    zig: str | None
    mode: Mode
    out: Path
    if_exists: IfExists
    threads: Sequence[int] = ()
    fio_job: Path | None = None


def run_bench(choices: Choices, settings: Settings, budget: Budget) -> bool:
    """Whether every outcome was one that can be expected of a sound runtime."""
    console = Console(stderr=True, highlight=False, soft_wrap=True)
    values = choices.runtimes or ((ENGINE, fio.NAME) if choices.fio_job else DEFAULT_RUNTIMES)
    names = [value.strip().lower() for value in values]
    fios = [name for name in fio.DESCRIPTIONS if name in names]
    not_zig = [*fio.DESCRIPTIONS, *yardsticks.ALL]
    others = [value for value, name in zip(values, names, strict=True) if name not in not_zig]
    runtimes = select_runtimes(others, choices.zig, also_known=not_zig)
    check_writable(choices.out, "--out", if_exists=choices.if_exists)

    with Supervisor(budget) as supervisor:
        with console.status("Reading the scenarios"):
            toolchain = runtimes[0].toolchain if runtimes else None
            catalog = Catalog.load(supervisor, choices.scenarios, toolchain)
        points, job_notes = _plan(catalog, choices, settings)
        if any(point.needs.file for point in points):
            check_writable_folder(settings.folder, "--dir")
        if not choices.runtimes and not any(point.scenario.fio for point in points):
            fios, runtimes = [], [each for each in runtimes if each.built_in != ENGINE]
        notes = _announce(console, host_notes(points, settings, with_fio=bool(fios)))
        notes += _announce(console, job_notes)

        builds = _build(console, runtimes, choices.mode, catalog.files)
        entrants = [
            runtime_entrant(supervisor, runtime, build, settings.threads, settings.timeout_s)
            for runtime, build in zip(runtimes, builds, strict=True)
        ]
        entrants += map(fio_entrant, fios)
        entrants += [
            _yardstick(console, each, settings) for each in yardsticks.ALL if each in names
        ]
        if any(point.needs.client for point in points):
            with _building(console, "the outside client"):
                client_executable(settings.mode)
        if not any(entrant.is_engine for entrant in entrants):
            points = [point for point in points if not point.feature_variant]
        notes += _announce(console, thread_notes(entrants, settings.threads))
        if not choices.scenarios:
            points = [p for p in points if any(e.takes_part_in(p.scenario) for e in entrants)]

        run = run_record(points, entrants, settings, budget, notes)
        with ResultsWriter(choices.out, run, choices.if_exists) as writer:
            samples = _measure(console, supervisor, points, entrants, settings, writer)

    print_summary(Console(highlight=False), writer.run, samples)
    console.print(Text(f"\n{counted(len(samples), 'sample')} in {choices.out}"))
    return _as_expected(samples, entrants)


def _plan(catalog: Catalog, choices: Choices, settings: Settings) -> tuple[list[Point], list[str]]:
    """The points, and where they depart from a fio job file."""
    if choices.fio_job is None:
        scenarios = catalog.select(choices.scenarios)
        held = dict(read_held(choices.params, scenarios))
        if choices.threads:
            held[THREADS] = list(map(str, choices.threads))
        return plan(catalog, scenarios, held, settings), []
    if choices.scenarios:
        raise InputError("A --fio-job chooses its own scenarios. Leave out --scenario.")
    return plan_jobs(choices.fio_job, catalog, choices.params, settings)


def _announce(console: Console, notes: Iterable[str]) -> list[str]:
    listed = list(notes)
    for note in listed:
        console.print(Text(f"Note: {printable(note)}", "yellow"))
    return listed


def _build(
    console: Console, runtimes: Sequence[RuntimeSource], mode: Mode, files: Sequence[Path]
) -> list[Built | BuildFailure]:
    def report(runtime: RuntimeSource, result: Built | BuildFailure) -> None:
        if isinstance(result, BuildFailure):
            known = runtime.built_in == _MAY_NOT_BUILD
            message = gist(result.message) if known else f"\n{printable(result.message)}"
            console.print(Text(f"{runtime.name} does not build: {message}", "yellow"))

    if not runtimes:
        return []
    with _building(console, ", ".join(runtime.name for runtime in runtimes)):
        return build_all(runtimes, "worker", mode, files, report)


def _yardstick(console: Console, name: str, settings: Settings) -> Entrant:
    with _building(console, name):
        entrant = yardsticks.entrant(name, settings.mode, settings.threads)
    if entrant.absence:
        console.print(Text(f"{name}: {printable(entrant.absence.message)}", "yellow"))
    return entrant


def _building(console: Console, what: str) -> Status:
    label = Text(f"Building {what}")
    if not console.is_interactive:
        console.print(label)
    return console.status(label)


def _measure(
    console: Console,
    supervisor: Supervisor,
    points: Sequence[Point],
    entrants: Sequence[Entrant],
    settings: Settings,
    writer: ResultsWriter,
) -> list[Sample]:
    samples: list[Sample] = []
    names = [[each.name for each in runners(point, entrants)] for point in points]
    try:
        with RunProgress(console, points, names) as progress:
            supervisor.tick = progress.tick
            for index, point in enumerate(points):
                progress.begin_point(index)
                for sample in sample_point(supervisor, point, entrants, settings):
                    writer.write(sample)
                    samples.append(sample)
                    progress.count(sample)
    except KeyboardInterrupt:
        console.print(Text(f"\n{counted(len(samples), 'finished sample')} in {writer.path}"))
        raise
    return samples


def _as_expected(samples: Sequence[Sample], entrants: Sequence[Entrant]) -> bool:
    excused = {entrant.name for entrant in entrants if entrant.built_in == _MAY_NOT_BUILD}
    return all(
        sample.outcome in ("ok", "limit", "unsupported")
        or (sample.outcome == "build_failed" and sample.runtime in excused)
        for sample in samples
    )
