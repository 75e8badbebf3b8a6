"""Builds a library's test programs, each with a runtime and the conformance runner in it."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from iobench.build.compilers import Compilers, parallel_builds
from iobench.build.programs import BuildFailure, Built, Mode, check_control, zig_build
from iobench.build.project import project_dir
from iobench.build.runtime import RuntimeSource
from iobench.build.selection import reference_runtime, shared_build
from iobench.build.source import Source, as_word
from iobench.build.trouble import check_program
from iobench.build.zig_lib import private_zig_lib
from iobench.host.locations import zig_package_dir
from iobench.library.source import working_folder
from iobench.library.std_changes import changed_files
from iobench_analysis.errors import InputError
from iobench_analysis.results.text import printable


@dataclass
class Program:
    """One test program, and how the library's build would run it."""

    name: str
    folder: Path
    executable: Path = Path()
    has_own_runner: bool = False
    is_filtered: bool = False
    variables: dict[str, str | None] = field(default_factory=dict)
    """Changes to the environment. None removes a variable."""


@dataclass(frozen=True)
class BuiltTests(Built):
    programs: Sequence[Program] = ()
    uncovered: Sequence[str] = ()
    """What else the step would have run."""
    installed: Path = Path()
    """In place of the library's `zig-out`. It need not exist."""


def build_tests(
    library: Source, runtimes: Sequence[RuntimeSource], mode: Mode
) -> list[BuiltTests | BuildFailure]:
    """A failure is the runtime's. If the library itself does not build, this raises InputError."""
    joint = [_joint(runtime) for runtime in runtimes]
    with ThreadPoolExecutor(parallel_builds()) as pool, Compilers() as compilers:

        @functools.cache
        def build(runtime: RuntimeSource) -> BuiltTests | BuildFailure:
            return _build(compilers, library, runtime, mode)

        def build_alone(runtime: RuntimeSource) -> BuiltTests | BuildFailure:
            if isinstance(result := build(runtime), BuildFailure):
                reference = reference_runtime(runtime.toolchain)
                if isinstance(failure := build(reference), BuildFailure):
                    _check_test_runner(compilers, reference)
                    raise _library_error(library, failure)
            return result

        # One goes first: it fetches and builds what all need, and finds the library's own errors.
        # The instrumented program takes so much longer that it does not wait for that.
        slow = {each for each in joint if each.declares("searches")} - {joint[0]}
        early = pool.map(build, slow if parallel_builds() > 1 else ())
        build_alone(joint[0])
        list(pool.map(build, {*joint} - slow))
        list(early)
        return [
            build(each) if isinstance(build(each), BuiltTests) else build_alone(runtime)
            for each, runtime in zip(joint, runtimes, strict=True)
        ]


def _joint(runtime: RuntimeSource) -> RuntimeSource:
    """What to build for `runtime`. Most built-in runtimes can share one program."""
    if runtime.built_in and runtime.declares("searches"):
        searching = runtime.adapter.with_name("chaos.zig")
        return dataclasses.replace(reference_runtime(runtime.toolchain), adapter=searching)
    return shared_build(runtime)


def _check_test_runner(compilers: Compilers, reference: RuntimeSource) -> None:
    """With an untested Zig, raises if even a test of iobench's own does not build."""
    if not reference.toolchain.is_tested:
        file = zig_package_dir() / "harness/src/library/control.zig"
        control = Source("control", file)
        check_control(reference.toolchain, _build(compilers, control, reference, "debug"))


def _library_error(library: Source, failure: BuildFailure) -> InputError:
    hint = ""
    if "test_runner.zig" in failure.message and "has no member" in failure.message:
        hint = "\niobench replaces the package's test runner, which is the module `root`."
    return InputError(
        f"The tests of {library.name} do not build with Zig {failure.zig_version}:\n"
        f"{printable(failure.message)}{hint}"
    )


def _build(
    compilers: Compilers, library: Source, runtime: RuntimeSource, mode: Mode
) -> BuiltTests | BuildFailure:
    toolchain = runtime.toolchain
    project = project_dir(runtime, [library])
    installed = project / f"zig-out-{toolchain.version}-{mode}"
    flags = [
        *("--prefix", str(installed)),
        "-Dprogram=conformance",
        f"-Dzig-lib={private_zig_lib(toolchain, changed_files)}",
        *["-Dinstrumented"] * runtime.declares("searches"),
        f"-Dfile={library.file}" if library.file else f"-Dstep={library.step}",
    ]
    private = {library.folder: f"<{library.name}>"}
    facts = zig_build(compilers, runtime, project, mode, flags, working_folder(library), private)
    if isinstance(facts, BuildFailure):
        return facts
    programs = _programs(library, project, facts)
    uncovered = sorted({value for key, value in facts if key == "uncovered"})
    if not programs:
        raise InputError(_why_no_programs(library, facts, uncovered))
    attempt = (toolchain.version, mode, runtime.commit())
    return BuiltTests(*attempt, programs[0].executable, (), programs, uncovered, installed)


def _programs(library: Source, project: Path, facts: Sequence[tuple[str, str]]) -> list[Program]:
    """Reads what harness/src/build/Library.zig printed."""
    programs: list[Program] = []
    uses: Counter[str] = Counter()
    for key, value in facts:
        match key:
            case "program":
                name = library.name if value == "test" else as_word(value)
                uses[name] += 1
                number = f"-{uses[name]}" if uses[name] > 1 else ""
                programs.append(Program(name + number, working_folder(library)))
            case "executable":
                programs[-1].executable = (project / value).resolve()
                check_program(programs[-1].executable)
            case "folder":
                programs[-1].folder = (project / value).resolve()
            case "own_runner":
                programs[-1].has_own_runner = True
            case "filtered":
                programs[-1].is_filtered = True
            case "set" | "unset":
                variable, _, text = value.partition("=")
                programs[-1].variables[variable] = text if key == "set" else None
    return programs


def _why_no_programs(
    library: Source, facts: Sequence[tuple[str, str]], uncovered: Sequence[str]
) -> str:
    if steps := [value for key, value in facts if key == "other_step"]:
        return printable(
            f"{library.name} has no build step {library.step!r}. "
            f"Name one with --step: {', '.join(steps)}."
        )
    others = f" It runs only {'; '.join(uncovered)}." if uncovered else ""
    return printable(
        f"The step {library.step!r} of {library.name} runs no Zig tests that iobench can run."
        f"{others} Name another step with --step."
    )
