"""Builds the harness's Zig programs, all through `zig build` in a generated project.

Zig's own cache decides what to rebuild, from the content of every file that a program imports,
and its locks make builds safe beside each other. A `BuildFailure` is always the fault of the code:
the host's trouble raises `InputError`.
"""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from iobench.build.compilers import Compilers, parallel_builds
from iobench.build.diagnostics import compiler_message, first_error, publishable
from iobench.build.project import build_cache, libraries_of, project_dir
from iobench.build.runtime import RuntimeSource
from iobench.build.selection import reference_runtime
from iobench.build.source import Source
from iobench.build.target import Target
from iobench.build.toolchain import SUPPORTED_VERSIONS, Toolchain
from iobench.build.trouble import check_program
from iobench_analysis.errors import InputError

Program = Literal["worker", "conformance", "fuzz", "client"]
Mode = Literal["debug", "safe", "fast"]
Facts = list[tuple[str, str]]


@dataclass(frozen=True)
class _Attempt:
    zig_version: str
    mode: Mode
    commit: str | None


@dataclass(frozen=True)
class Built(_Attempt):
    executable: Path
    """No later build overwrites it."""
    layouts: Sequence[Path] = ()
    """If seeds were given, the program in the order of functions that each one picks."""


@dataclass(frozen=True)
class BuildFailure(_Attempt):
    message: str
    """What the compiler said, for the terminal."""
    public_message: str
    """The same for a results file: bounded, and without private paths or names."""

    @property
    def summary(self) -> str:
        """The first error, in one publishable line."""
        return first_error(self.public_message)


def build(
    runtime: RuntimeSource, program: Program, mode: Mode, scenarios: Sequence[Source] = ()
) -> Built | BuildFailure:
    """Builds one program, with the user's own `scenarios` in it if it is a worker."""
    return build_all([runtime], program, mode, [scenarios])[0]


def build_all(
    runtimes: Sequence[RuntimeSource],
    program: Program,
    mode: Mode,
    scenarios: Sequence[Sequence[Source]] = (),
    on_done: Callable[[RuntimeSource, Built | BuildFailure], None] | None = None,
    layouts: Sequence[int] = (),
    only: Collection[str] = (),
    profiled: bool = False,
    target: Target | None = None,
) -> list[Built | BuildFailure]:
    """Builds several at once. `on_done` is called on this thread, as each one ends.

    `scenarios` has the user's own files for each runtime. A worker may lack the scenarios that are
    not named in `only`. A `profiled` one has symbols, and counts what it does.
    """
    flags = [f"-Dprogram={program}", *variant_flags(mode, layouts, profiled)]
    flags += [f"-Donly={name}" for name in sorted(set(only))]
    flags += [f"-Dtarget={target.triple}"] if target else []

    def build_one(runtime: RuntimeSource, files: Sequence[Source]) -> Built | BuildFailure:
        project, libraries = project_dir(runtime, files), libraries_of(files)
        own = [f"-Dscenario={each.file}" for each in files]
        own += [f"-Dlibrary={e.package and libraries.index(e.package)}" for e in files]
        private = {each.path: f"<{each.name}>" for each in libraries}
        private |= {each.folder: "<scenario>" for each in files}
        facts = zig_build(compilers, runtime, project, mode, [*flags, *own], project, private)
        if isinstance(facts, BuildFailure):
            return facts
        paths = [project / path for _, path in facts]
        for path in paths:
            check_program(path)
        ordered = paths if layouts else ()
        return Built(runtime.toolchain.version, mode, runtime.commit(), paths[-1], ordered)

    for runtime in runtimes:
        runtime.toolchain.executable()
    with ThreadPoolExecutor(parallel_builds()) as pool, Compilers() as compilers:
        files_of = zip(runtimes, scenarios or [()] * len(runtimes), strict=True)
        jobs = {pool.submit(build_one, each, files): each for each, files in files_of}
        for job in as_completed(jobs):
            result, toolchain = job.result(), jobs[job].toolchain
            if isinstance(result, BuildFailure) and not toolchain.is_tested:
                _check_harness(compilers, toolchain, program)
            if on_done:
                on_done(jobs[job], result)
    return [job.result() for job in jobs]


def variant_flags(mode: Mode, layouts: Sequence[int], profiled: bool) -> list[str]:
    # Debug information triples the time of an optimised build, and costs a debug build nothing.
    flags = ["-Dstrip"] * (mode != "debug" and not profiled) + ["-Dprofiled"] * profiled
    return flags + [f"-Dlayout={seed}" for seed in layouts]


def _check_harness(compilers: Compilers, toolchain: Toolchain, program: Program) -> None:
    control = reference_runtime(toolchain)
    project = project_dir(control)
    flags = [f"-Dprogram={program}"]
    check_control(toolchain, zig_build(compilers, control, project, "debug", flags, project, {}))


def check_control(toolchain: Toolchain, result: Facts | Built | BuildFailure) -> None:
    """`result` is that of a build with an untested Zig, and with none of the user's code in it."""
    if isinstance(result, BuildFailure):
        raise InputError(
            f"iobench itself does not compile with Zig {toolchain.version}, so this says nothing "
            f"about your code. Update iobench, or use Zig {' or '.join(SUPPORTED_VERSIONS)}. "
            f"The compiler said:\n{result.summary}"
        )


def zig_build(
    compilers: Compilers,
    runtime: RuntimeSource,
    project: Path,
    mode: Mode,
    flags: Sequence[str],
    cwd: Path,
    private: Mapping[Path, str],
) -> Facts | BuildFailure:
    """Returns what harness/src/build/project.zig printed.

    `private` gives a label for each further folder that a public message must not name.
    """
    toolchain = runtime.toolchain
    command = [
        *(str(toolchain.executable()), "build"),
        *("--build-file", str(project / "build.zig")),
        *("--cache-dir", str(build_cache(project, toolchain))),
        *("--summary", "none"),
        *([] if mode == "debug" else [f"--release={mode}"]),
        f"-Dadapter={runtime.adapter}",
        *flags,
    ]
    done = compilers.run(command, cwd, toolchain.environment())
    if done.returncode == 0:
        return [fact.partition("=")[::2] for fact in os.fsdecode(done.stdout).split("\0")[1:]]
    message = compiler_message(done.stderr.decode(errors="replace"), done.returncode, cwd)
    public = publishable(message, runtime, private)
    return BuildFailure(toolchain.version, mode, runtime.commit(), message, public)
