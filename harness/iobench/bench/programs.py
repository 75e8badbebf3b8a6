"""How the builds of a user's program become runtimes."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from iobench.build.programs import BuildFailure
from iobench.build.provenance import runtime_info
from iobench.build.runtime import RuntimeSource
from iobench.build.selection import reference_runtime
from iobench.build.user_program import BuiltProgram, build_programs
from iobench.fixtures.program.process import Command, ProgramProcess
from iobench.fixtures.program.runtime import ProgramRuntime
from iobench.measure.program import Program
from iobench.measure.workload import Settings
from iobench.process.failure import Failure
from iobench.process.supervisor import Supervisor
from iobench_analysis.errors import InputError
from iobench_analysis.results.text import printable

_PROBE_TIMEOUT_S = 10


def checked_runtimes(
    supervisor: Supervisor, program: Program, sources: Sequence[RuntimeSource], settings: Settings
) -> list[ProgramRuntime]:
    """The program on each of `sources`, where it must do the same work as on Threaded."""
    if engine := next((each for each in sources if each.declares("file_engine")), None):
        raise InputError(f"{engine.name} is no std.Io, so a program cannot run on it.")
    threaded = reference_runtime(sources[0].toolchain)
    wanted = [(program.source, each) for each in (threaded, *sources)]
    control, *builds = build_programs(wanted, settings.mode, shared=True)
    if isinstance(control, BuildFailure):
        raise build_error(program, control)
    reference = program_runtime(supervisor, program, threaded, control, settings)
    return [
        reference
        if source == threaded
        else replace(
            program_runtime(supervisor, program, source, build, settings), reference=reference
        )
        for source, build in zip(sources, builds, strict=True)
    ]


def build_error(program: Program, failure: BuildFailure) -> InputError:
    return InputError(
        f"{program.given.path} does not build with Zig {failure.zig_version}:\n"
        f"{printable(failure.message)}"
    )


def program_runtime(
    supervisor: Supervisor,
    program: Program,
    source: RuntimeSource,
    build: BuiltProgram | BuildFailure,
    settings: Settings,
) -> ProgramRuntime:
    """Starts the runtime once, without the program's `main`, to ask what it is."""
    info = runtime_info(source, build)
    runtime = ProgramRuntime(name=source.name, info=info, source=source, scenario=program.name)
    if isinstance(build, BuildFailure):
        return replace(runtime, absence=Failure("build_failed", build.public_message))
    probe = Command([str(build.executable)], runtime.settings(settings.threads) | {"probe": 1})
    # A runtime that fails here will fail in its samples, where the cause is recorded.
    with contextlib.suppress(Failure), ProgramProcess(supervisor, probe) as process:
        process.child.wait(settings.timeout_s or _PROBE_TIMEOUT_S, "starting")
        info.backend, info.threads = process.report().description()
    return replace(runtime, build=build, executable=build.executable)
