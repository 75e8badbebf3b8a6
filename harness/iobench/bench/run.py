"""One `iobench bench`, from its options to its results file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from iobench.bench.programs import checked_runtimes
from iobench.bench.progress import RunProgress
from iobench.bench.runtimes import YARDSTICKS, yardstick, zig_runtime
from iobench.bench.session import Session
from iobench.build.programs import BuildFailure, Built, build_all
from iobench.build.runtime import RuntimeSource
from iobench.build.selection import select_runtimes
from iobench.fixtures import fio
from iobench.fixtures.client import client_executable
from iobench.fixtures.fio_jobs import read_jobs
from iobench.measure.catalog import Catalog, check_options_are_used, scenario_files
from iobench.measure.order import visits
from iobench.measure.program import Program, ProgramOptions, find_program
from iobench.measure.scenario import THREADS
from iobench.measure.setup import Runtime
from iobench.measure.sweeps import read_held
from iobench.measure.workload import Settings, Workload
from iobench.notices import building, console, notice
from iobench.process.budget import Budget
from iobench.process.supervisor import Supervisor
from iobench_analysis.errors import InputError
from iobench_analysis.results.output import IfExists, check_writable, check_writable_folder
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import Sample
from iobench_analysis.results.text import counted, gist, listing
from iobench_analysis.results.writer import ResultsWriter

_FILE_RUNTIMES = ("direct", fio.NAME)
_PROGRAM_RUNTIMES = ("threaded", "evented", "coro")
DEFAULT_RUNTIMES = (*_PROGRAM_RUNTIMES, "std-evented", *_FILE_RUNTIMES)


@dataclass(frozen=True)
class Request:
    """What to measure and where to put it, as the user typed it."""

    runtimes: Sequence[str]
    scenarios: Sequence[str]
    params: Sequence[str]
    zig: str | None
    out: Path
    if_exists: IfExists
    threads: Sequence[int] = ()
    fio_job: Path | None = None
    program: ProgramOptions | None = None
    build_options: Sequence[str] = ()


def run_bench(request: Request, settings: Settings, budget: Budget) -> tuple[RunResults, bool]:
    """The results, and whether every outcome can be expected of a sound runtime."""
    program = request.program and find_program(request.program)
    files = scenario_files(request.scenarios, request.build_options)
    values = request.runtimes or _default_runtimes(request)
    others = [name for name in YARDSTICKS if name in (each.strip().lower() for each in values)]
    if not program:
        check_options_are_used(request.build_options, files)
    elif request.scenarios or request.fio_job:
        raise InputError("A --program is measured alone. Leave out --scenario and --fio-job.")
    elif others:
        raise InputError(f"{others[0]} is no std.Io, so a program cannot run on it.")
    zig_values = [each for each in values if each.strip().lower() not in YARDSTICKS]
    needed = (each.zig for each in ([program.source] if program else files) if each.zig)
    sources = select_runtimes(zig_values, request.zig or next(needed, None), list(YARDSTICKS))
    check_writable(request.out, "--out", if_exists=request.if_exists)

    with Supervisor(budget) as supervisor:
        if program:
            catalog = Catalog(supervisor).with_programs([program])
        else:
            with console.status("Reading the scenarios"):
                catalog = Catalog.load(supervisor, files, sources[0].toolchain if sources else None)
        session = Session(catalog, settings)
        workloads, notes = _plan(session, request)
        if any(workload.needs.file or workload.needs.folder for workload in workloads):
            check_writable_folder(settings.folder, "--dir")
        if program and not request.threads and all(each.cores == 1 for each in workloads):
            notes.append("The program is confined to one core. --threads gives it more.")
        if not request.runtimes and not any(workload.scenario.fio for workload in workloads):
            others, sources = [], [each for each in sources if each.name not in _FILE_RUNTIMES]
        notes = _announce([*session.notes(workloads), *notes])

        runtimes = (
            _build_program(session, program, sources)
            if program
            else _build(session, sources, others)
        )
        notes += _announce(_runtime_notes(runtimes, settings.threads))
        workloads = [w for w in workloads if _is_run(w, runtimes, named=bool(request.scenarios))]
        if any(each.needs.client for each in workloads) or (program and program.given.serves):
            with building(["the outside client"]):
                client_executable(settings.mode)

        run = session.run_record(workloads, runtimes, notes)
        run.profile = settings.preset.name
        with ResultsWriter(request.out, run, request.if_exists) as writer:
            samples = _measure(session, workloads, runtimes, writer)

    excused = {source.name for source in sources if source.declares("may_not_build")}
    return RunResults(writer.run, samples), all(
        sample.outcome in ("ok", "limit", "unsupported")
        or (sample.outcome == "build_failed" and sample.runtime in excused)
        for sample in samples
    )


def _default_runtimes(request: Request) -> Sequence[str]:
    if request.program:
        return _PROGRAM_RUNTIMES
    return _FILE_RUNTIMES if request.fio_job else DEFAULT_RUNTIMES


def _plan(session: Session, request: Request) -> tuple[list[Workload], list[str]]:
    """The workloads, and notes on where they differ from a fio job file."""
    if request.fio_job and request.scenarios:
        raise InputError("A --fio-job chooses its own scenarios. Leave out --scenario.")
    if request.fio_job:
        return _plan_fio_jobs(session, request.fio_job, request.params)
    scenarios = session.catalog.select(request.scenarios)
    held = dict(read_held(request.params, scenarios))
    if request.threads:
        held[THREADS] = list(map(str, request.threads))
    return session.plan(scenarios, held), []


def _plan_fio_jobs(
    session: Session, path: Path, params: Sequence[str]
) -> tuple[list[Workload], list[str]]:
    """`params` win over the file."""
    workloads: list[Workload] = []
    notes = []
    for job in read_jobs(path, fio.known_options()):
        scenarios = session.catalog.select([job.scenario])
        held = {key: [str(value)] for key, value in job.params.items()}
        try:
            planned = session.plan(scenarios, {**held, **read_held(params, scenarios)})
        except InputError as error:
            raise InputError(f"{path}, job [{job.name}]: {error}") from error
        workloads += [each for each in planned if each not in workloads]
        notes += [f"fio job [{job.name}]: {departure}" for departure in job.departures]
    return workloads, notes


def _is_run(workload: Workload, runtimes: Sequence[Runtime], *, named: bool) -> bool:
    """A scenario that the user named stays even if no runtime suits it, so that this is said."""
    suited = [each for each in runtimes if each.takes_part_in(workload)]
    if workload.engine_only:
        return any(each.runs_scenario for each in suited)
    return named or bool(suited)


def _announce(notes: Iterable[str]) -> list[str]:
    listed = list(notes)
    for note in listed:
        notice(f"Note: {note}", "yellow")
    return listed


def _build(
    session: Session, sources: Sequence[RuntimeSource], others: Sequence[str]
) -> list[Runtime]:
    def report(source: RuntimeSource, result: Built | BuildFailure) -> None:
        if isinstance(result, BuildFailure):
            known = source.declares("may_not_build")
            message = gist(result.message) if known else f"\n{result.message}"
            notice(f"{source.name} does not build: {message}", "yellow")

    catalog, settings = session.catalog, session.settings
    with building([*(each.name for each in sources), *others]):
        builds = build_all(sources, "worker", settings.mode, [catalog.files] * len(sources), report)
        yardsticks = [yardstick(name, settings) for name in others]
    pairs = zip(sources, builds, strict=True)
    return [zig_runtime(catalog.supervisor, *pair, settings) for pair in pairs] + yardsticks


def _build_program(
    session: Session, program: Program, sources: Sequence[RuntimeSource]
) -> list[Runtime]:
    with building([f"{program.name} for {listing([each.name for each in sources])}"]):
        runtimes = checked_runtimes(session.catalog.supervisor, program, sources, session.settings)
    for runtime in runtimes:
        if runtime.absence:
            notice(f"{runtime.name} does not build:\n{runtime.absence.message}", "yellow")
    return [*runtimes]


def _runtime_notes(runtimes: Sequence[Runtime], threads: int) -> Iterator[str]:
    """Names the missing yardsticks, and the runtimes that have another number of threads."""
    for runtime in runtimes:
        name, got = runtime.name, runtime.info.threads
        if runtime.absence:
            if name in YARDSTICKS:
                yield f"{name} is left out: {runtime.absence.message}."
        elif got is None:
            yield f"{name} reports no fixed number of threads, so --threads may not limit it."
        elif got != threads:
            yield f"{name} runs on {counted(got, 'thread')}, not {threads}."


def _measure(
    session: Session,
    workloads: Sequence[Workload],
    runtimes: Sequence[Runtime],
    writer: ResultsWriter,
) -> list[Sample]:
    samples: list[Sample] = []
    names = [
        [r.name for r in runtimes if r.takes_part_in(w) and not r.absence and not w.shortage]
        for w in workloads
    ]
    progress = RunProgress(workloads, names)
    session.catalog.supervisor.tick = progress.tick
    try:
        with progress.bar, ExitStack() as stack:
            series = [
                stack.enter_context(closing(session.sample(each, runtimes, progress.replan)))
                for each in workloads
            ]
            for visit in visits(workloads):
                progress.visit(visit.index)
                while sample := next(series[visit.index], None):
                    if visit.distance_ns:
                        sample.details["core_distance_ns"] = visit.distance_ns
                    writer.write(sample)
                    samples.append(sample)
                    progress.count(sample)
    except KeyboardInterrupt:
        notice(f"\n{counted(len(samples), 'finished sample')} in {writer.path}")
        raise
    return samples
