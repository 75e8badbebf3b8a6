"""Builds a runtime's benchmark worker or conformance runner.

Zig's own cache decides what to rebuild, from the content of every file that a program imports,
and its locks make builds safe beside each other. A `BuildFailure` is always the fault of the code:
the host's trouble raises `InputError`.
"""

import os
import subprocess
import threading
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from iobench.build.diagnostics import compiler_message, first_error, publishable
from iobench.build.project import build_cache, project_dir
from iobench.build.runtime import RuntimeSource
from iobench.build.toolchain import SUPPORTED_VERSIONS, Toolchain
from iobench.build.trouble import check_failed_build, check_limits, check_program
from iobench.host.locations import zig_package_dir
from iobench_analysis.errors import InputError

Program = Literal["worker", "conformance", "fuzz"]
Mode = Literal["debug", "safe", "fast"]

# An optimised build keeps one core busy and takes about half a GiB.
_MAX_PARALLEL_BUILDS = 4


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
    runtime: RuntimeSource, program: Program, mode: Mode, scenarios: Sequence[Path] = ()
) -> Built | BuildFailure:
    """Builds one program, with the user's own `scenarios` in it if it is a worker."""
    return build_all([runtime], program, mode, [scenarios])[0]


def build_all(
    runtimes: Sequence[RuntimeSource],
    program: Program,
    mode: Mode,
    scenarios: Sequence[Sequence[Path]] = (),
    on_done: Callable[[RuntimeSource, Built | BuildFailure], None] | None = None,
    layouts: Sequence[int] = (),
    only: Collection[str] = (),
    profiled: bool = False,
) -> list[Built | BuildFailure]:
    """Builds several at once. `on_done` is called on this thread, as each one ends.

    `scenarios` has the user's own files for each runtime. A worker may lack the scenarios that are
    not named in `only`. A `profiled` one has symbols, and counts what it does.
    """
    flags = _flags(mode, only, profiled)
    for runtime in runtimes:
        runtime.toolchain.executable()
    with ThreadPoolExecutor(parallel_builds()) as pool, Compilers() as compilers:
        jobs = {
            pool.submit(_build, compilers, each, program, mode, files, layouts, flags): each
            for each, files in zip(runtimes, scenarios or [()] * len(runtimes), strict=True)
        }
        for job in as_completed(jobs):
            result = job.result()
            if isinstance(result, BuildFailure):
                _check_harness(jobs[job].toolchain, program)
            if on_done:
                on_done(jobs[job], result)
    return [job.result() for job in jobs]


def parallel_builds() -> int:
    return min(len(os.sched_getaffinity(0)), _MAX_PARALLEL_BUILDS)


def _check_harness(toolchain: Toolchain, program: Program) -> None:
    """After a failed build with an untested Zig, raises if iobench's own code is to blame."""
    if toolchain.is_tested:
        return
    adapter = zig_package_dir() / "runtimes/adapters/threaded.zig"
    control = RuntimeSource("threaded", adapter, toolchain, built_in="threaded")
    with Compilers() as compilers:
        result = _build(compilers, control, program, "debug", (), (), _flags("debug", (), False))
    check_control(toolchain, result)


def check_control(toolchain: Toolchain, result: Built | BuildFailure) -> None:
    """`result` is that of a build with none of the user's code in it."""
    if isinstance(result, BuildFailure):
        raise InputError(
            f"iobench itself does not compile with Zig {toolchain.version}, so this says nothing "
            f"about your code. Update iobench, or use Zig {' or '.join(SUPPORTED_VERSIONS)}. "
            f"The compiler said:\n{result.summary}"
        )


def _flags(mode: Mode, only: Collection[str], profiled: bool) -> list[str]:
    # Debug information triples the time of an optimised build, and costs a debug build nothing.
    flags = ["-Dstrip=false" if mode == "debug" or profiled else "-Dstrip=true"]
    flags += [f"--release={mode}"] * (mode != "debug") + ["-Dprofiled=true"] * profiled
    return flags + [f"-Donly={name}" for name in sorted(set(only))]


def _build(
    compilers: "Compilers",
    runtime: RuntimeSource,
    program: Program,
    mode: Mode,
    scenarios: Sequence[Path],
    layouts: Sequence[int],
    flags: Sequence[str],
) -> Built | BuildFailure:
    toolchain = runtime.toolchain
    project = project_dir(runtime)
    command = [
        str(toolchain.executable()),
        "build",
        *("--cache-dir", str(build_cache(project, toolchain))),
        *("--summary", "none"),
        *flags,
        f"-Dprogram={program}",
        f"-Dadapter={runtime.adapter}",
        *(f"-Dscenario={path.resolve()}" for path in scenarios),
        *(f"-Dlayout={seed}" for seed in layouts),
    ]
    done = compilers.run(command, project, toolchain.environment())
    attempt = (toolchain.version, mode, runtime.commit())
    if done.returncode == 0:
        paths = [project / os.fsdecode(path) for path in done.stdout.split(b"\0")]
        built = Built(*attempt, paths[-1], paths[len(paths) - len(layouts) :])
        for path in (built.executable, *built.layouts):
            check_program(path)
        return built
    message = compiler_message(done.stderr.decode(errors="replace"), done.returncode, project)
    return BuildFailure(*attempt, message, publishable(message, runtime, scenarios))


class Compilers:
    """Runs compilers in a process group that ends with this block, or with this process.

    `zig build` leaves its children running when it is killed. So the group's leader is a shell
    that waits for the end of a pipe from here, and then kills the group.
    """

    def __enter__(self) -> "Compilers":
        check_limits()
        self._lock = threading.Lock()
        self._open = True
        self._leader = subprocess.Popen(
            ["/bin/sh", "-c", "read _; kill -s KILL -- -$$"], stdin=subprocess.PIPE, process_group=0
        )
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._open = False
            self._leader.communicate()

    def run(
        self, command: list[str], cwd: Path, env: dict[str, str]
    ) -> subprocess.CompletedProcess[bytes]:
        with self._lock:
            if not self._open:
                raise InterruptedError
            try:
                process = subprocess.Popen(
                    command,
                    cwd=cwd,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    process_group=self._leader.pid,
                )
            except OSError as error:
                raise InputError(f"Cannot start {command[0]}: {error.strerror}.") from error
        stdout, stderr = process.communicate()
        if process.returncode != 0:
            check_failed_build(process.returncode, stderr.decode(errors="replace"))
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)
