"""`iobench profile`: one workload on one runtime, or on two side by side."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from iobench.bench.session import Session
from iobench.build.programs import Mode
from iobench.build.selection import REFERENCE, select_runtimes
from iobench.fixtures.program.process import VARIABLE
from iobench.measure.catalog import Catalog, check_options_are_used, scenario_files
from iobench.measure.program import ProgramOptions, find_program
from iobench.measure.sweeps import read_held
from iobench.measure.workload import Settings, Workload
from iobench.notices import notice
from iobench.process.failure import Failure
from iobench.process.supervisor import Supervisor
from iobench.profile.files import file_names, save_stacks
from iobench.profile.rounds import build_profiled, take_profiles
from iobench_analysis.document.sheet import Sheet
from iobench_analysis.errors import InputError
from iobench_analysis.profile.costs import Costs, Subject
from iobench_analysis.profile.sheet import profile_sheet
from iobench_analysis.results.folder import OutputFolder
from iobench_analysis.results.text import listing, printable, slug


@dataclass(frozen=True)
class ProfileOptions:
    runtimes: Sequence[str]
    scenario: str | None
    program: ProgramOptions | None = None
    build_options: Sequence[str] = ()
    params: Sequence[str] = ()
    threads: int = 1
    zig: str | None = None
    mode: Mode = "fast"
    subject: Subject = "time"
    keep_binary: bool = False


def run_profile(options: ProfileOptions, folder: Path) -> Sheet:
    output = OutputFolder(folder, "profile")
    output.check()
    program = options.program and find_program(options.program)
    values = [options.scenario] if options.scenario else []
    own = [program.source] if program else scenario_files(values, options.build_options)
    check_options_are_used(options.build_options, own)
    zig = options.zig or next((each.zig for each in own), None)
    sources = select_runtimes(options.runtimes or [REFERENCE], zig)
    if not 1 <= len(sources) <= 2:
        raise InputError(
            f"A profile is of one runtime or of two, not of {listing([s.name for s in sources])}. "
            "For one variant of a manifest, write FILE.toml:VARIANT."
        )
    settings = Settings(threads=options.threads, mode=options.mode)
    with Supervisor() as supervisor:
        if program:
            catalog = Catalog(supervisor).with_programs([program])
        else:
            catalog = Catalog.load(supervisor, own, sources[0].toolchain)
        session = Session(catalog, settings)
        workload = _workload(session, values, options.params)
        names = [slug(each.name) for each in sources]
        workers = [f"{name}-worker" for name in names if options.keep_binary]
        output.check([*file_names(workload.scenario.name, names), *workers])
        notice(f"Building {listing([each.name for each in sources])} with symbols")
        of_runtime = len(sources) == 2 if program else bool(options.runtimes)
        wanted = [(source, own) for source in sources]
        builds = build_profiled(session, wanted, [workload.scenario], of_runtime)
        for build in (each for each in builds if not each.runtime.takes_part_in(workload)):
            raise InputError(f"{build.source.name} cannot run {workload.scenario.name}.")
        # First, because a runtime that crashes is the one to take to a debugger.
        for build, name in zip(builds, workers, strict=False):
            output.write({name: build.program.read_bytes()})
            (folder / name).chmod(0o755)
            notice(_how_to_debug(folder / name, workload))
        notice(f"Profiling {workload}")
        try:
            profiles = take_profiles(session, workload, builds, options.subject)
        except Failure as failure:
            raise InputError(f"{workload} does not run: {printable(failure.message)}") from failure
    label = f"{workload} threads={workload.threads}"
    sides = _cheaper_first(profiles.sides, options.subject)
    title = f"{label}: {' → '.join(each.name for each in sides)}"
    graph = save_stacks(
        sides, [slug(each.name) for each in sides], title, folder / workload.scenario.name
    )
    operation = workload.scenario.operation
    return profile_sheet(label, operation, options.subject, sides, profiles.notes, graph)


def _cheaper_first(sides: Sequence[Costs], subject: Subject) -> list[Costs]:
    """So that what grows from the first to the second is what makes that one lose."""
    if subject == "memory":
        return sorted(sides, key=lambda each: each.peaks["peak_rss_bytes"])
    return sorted(sides, key=lambda each: each.counts.per_op("wall_ns"))


def _workload(session: Session, values: Sequence[str], params: Sequence[str]) -> Workload:
    (scenario,) = session.catalog.select(values)
    held = read_held(params, [scenario])
    if repeated := [key for key, values in held.items() if len(values) > 1]:
        raise InputError(f"A profile is of one workload. Give {repeated[0]} one value.")
    # The gate's sizes, since a cold scenario runs many times here.
    sweeps = {session.settings.preset.name: [scenario.gate.sweep]}
    workload = session.plan([scenario.model_copy(update={"sweeps": sweeps})], held)[0]
    if workload.shortage:
        raise InputError(f"{workload} {workload.shortage}. Choose smaller values with --param.")
    return workload


def _how_to_debug(path: Path, workload: Workload) -> str:
    needs = workload.needs
    if program := workload.scenario.program:
        words = ["gdb", "--args", str(path), *program.given.arguments]
        command = f"{VARIABLE}=threads={workload.threads} {shlex.join(words)}"
        return f"Kept {path}. To debug it on its runtime, run: {command}"
    if needs.file or needs.folder or needs.host or needs.client:
        return f"Kept {path}. It needs a file, a host or a client from iobench to run {workload}."
    command = shlex.join(["gdb", "--args", str(path), *workload.worker_arguments()])
    slices = " (then type a line such as `slice 1000`)" * (workload.scenario.kind == "steady")
    return f"Kept {path}. To debug it{slices}, run: {command}"
