"""Builds a user's program, so that its `main` gets a runtime's `Io`."""

import functools
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from iobench.build import std_for_programs
from iobench.build.compilers import Compilers, parallel_builds
from iobench.build.programs import BuildFailure, Built, Mode, variant_flags, zig_build
from iobench.build.project import project_dir
from iobench.build.runtime import RuntimeSource
from iobench.build.selection import shared_build
from iobench.build.source import Source
from iobench.build.trouble import check_program
from iobench.build.zig_lib import private_zig_lib


@dataclass(frozen=True)
class BuiltProgram(Built):
    """With what the package's own step gives the program."""

    arguments: Sequence[str] = ()
    input: Path | None = None
    folder: Path | None = None
    variables: Mapping[str, str | None] = field(default_factory=dict)
    """Changes to the environment. None removes a variable."""


def build_programs(
    wanted: Sequence[tuple[Source, RuntimeSource]],
    mode: Mode,
    *,
    layouts: Sequence[int] = (),
    profiled: bool = False,
    shared: bool = False,
) -> list[BuiltProgram | BuildFailure]:
    """If `shared`, the built-in runtimes are all in one executable, which is quicker to build."""
    flags = ["-Dprogram=entry", *variant_flags(mode, layouts, profiled)]
    jobs = [(source, shared_build(each) if shared else each) for source, each in wanted]
    for _, runtime in jobs:
        runtime.toolchain.executable()
    with ThreadPoolExecutor(parallel_builds()) as pool, Compilers() as compilers:

        @functools.cache
        def build(job: tuple[Source, RuntimeSource]) -> BuiltProgram | BuildFailure:
            return _build(compilers, *job, mode, flags)

        list(pool.map(build, dict.fromkeys(jobs)))
        return [*map(build, jobs)]


def _build(
    compilers: Compilers, source: Source, runtime: RuntimeSource, mode: Mode, flags: Sequence[str]
) -> BuiltProgram | BuildFailure:
    project = project_dir(runtime, [source])
    own = [f"-Dzig-lib={private_zig_lib(runtime.toolchain, std_for_programs.changed_files)}"]
    own += (
        [f"-Dfile={source.file}"] if source.file else [f"-Dstep={source.step}"] * bool(source.step)
    )
    folder = source.package.path if source.package else source.folder
    if not (source.file or folder / "build.zig").is_file():
        message = f"error: {source.file.name if source.file else 'build.zig'} does not exist"
        return BuildFailure(runtime.toolchain.version, mode, None, message, message)
    private = {folder: f"<{source.name}>"}
    facts = zig_build(compilers, runtime, project, mode, [*flags, *own], folder, private)
    if isinstance(facts, BuildFailure):
        return facts

    def named(path: str) -> Path:
        """Both sides of a gate work on the same files, which are those of the working tree."""
        found = (project / path).resolve()
        if source.home and found.is_relative_to(folder):
            return source.home / found.relative_to(folder)
        return found

    paths, arguments, variables = [], list[str](), dict[str, str | None]()
    stdin = place = None
    # harness/src/build/UserProgram.zig has printed these.
    for key, value in facts:
        match key:
            case "executable":
                paths.append(project / value)
                check_program(paths[-1])
            case "argument":
                arguments.append(value)
            case "then" | "then_path":
                arguments[-1] += value if key == "then" else str(named(value))
            case "input":
                stdin = named(value)
            case "folder":
                place = named(value)
            case "set" | "unset":
                variable, _, text = value.partition("=")
                variables[variable] = text if key == "set" else None
    attempt = (runtime.toolchain.version, mode, runtime.commit())
    layouts = paths if len(paths) > 1 else ()
    return BuiltProgram(*attempt, paths[-1], layouts, arguments, stdin, place, variables)
