"""The library entry: builds a library's tests, runs them on each runtime, and shows the matrix."""

from collections.abc import Iterator, Sequence
from functools import partial

from iobench.build.runtime import RuntimeSource
from iobench.build.source import Source
from iobench.build.target import Target
from iobench.conform.recording import Outputs, check_files, record_runs
from iobench.conform.suite import check_suit
from iobench.library.differences import compare
from iobench.library.library_run import LibraryRun
from iobench.library.matrix import print_matrix
from iobench.library.programs import build_tests
from iobench.library.settings import LibrarySettings
from iobench.library.source import working_folder
from iobench.library.workplaces import Workplaces
from iobench.notices import building
from iobench_analysis.errors import InputError
from iobench_analysis.results.scratch import scratch_folder

DEFAULT_RUNTIMES = ("threaded", "evented", "coro", "inline-async", "chaos", "races")
_PORTABLE_RUNTIMES = ("threaded", "inline-async")


def default_runtimes() -> Sequence[str]:
    return DEFAULT_RUNTIMES if Target.host().has_own_runtimes else _PORTABLE_RUNTIMES


def run_tests(
    library: Source,
    runtimes: Sequence[RuntimeSource],
    settings: LibrarySettings,
    outputs: Outputs,
) -> list[LibraryRun]:
    """After Ctrl-C, the matrix shows what is known."""
    check_suit(runtimes, None)
    if settings.mode != "debug" and any(each.declares("injects_faults") for each in runtimes):
        raise InputError(
            f"--faults needs --mode debug. In the mode {settings.mode}, the compiler merges the "
            "library's code with the test's, so iobench cannot tell whose a failure is."
        )
    check_files(runtimes, settings, outputs)
    with scratch_folder() as scratch:
        workplaces = (
            None if settings.in_place else Workplaces(working_folder(library), scratch, settings)
        )
        with building([runtime.name for runtime in runtimes]):
            builds = build_tests(library, runtimes, settings.mode)
            runs = [
                LibraryRun(library, runtime, build, settings, workplaces)
                for runtime, build in zip(runtimes, builds, strict=True)
            ]
        starts = [run.start for run in runs if run.start]
        if starts and not any(start.cases for start in starts):
            chosen = " that --filter and --case select" * bool(settings.filters or settings.cases)
            raise InputError(f"{library.name} has no tests{chosen}.")
        # The runner has made its own tries for the expectations, and more could contradict them.
        review = partial(compare, runs, may_retry=not settings.write_expect)
        try:
            record_runs(runs, settings, outputs, [*_notes(runs)], review)
        except KeyboardInterrupt:
            print_matrix(runs, settings)
            raise
        print_matrix(runs, settings)
    return runs


def check_replay(runtimes: Sequence[RuntimeSource], settings: LibrarySettings) -> None:
    if not settings.cases or not all(runtime.declares("searches") for runtime in runtimes):
        raise InputError(
            "--schedule replays one test on chaos, races or faults. "
            "Name the test with --case, and the runtime with --runtime."
        )


def check_io_was_used(library: Source, runs: Sequence[LibraryRun]) -> None:
    details = [case.details for run in runs for case in run.cases]
    # A search also tests what runs on a library's own threads.
    if not any(each.get("used_io") or each.get("schedules", 1) != 1 for each in details):
        raise InputError(
            f"No test of {library.name} used std.testing.io, so no runtime was tested. "
            "Pass std.testing.io to the code under test, in place of an Io of the test's own."
        )


def _notes(runs: Sequence[LibraryRun]) -> Iterator[str]:
    built = next((run.built for run in runs if run.built), None)
    if not built:
        return
    if names := [program.name for program in built.programs if program.has_own_runner]:
        yield (
            f"iobench replaces the package's own test runner in {', '.join(names)}. Every test "
            "runs, between those called tests:beforeAll and tests:afterAll, and is checked for "
            "leaks. Nothing else that the runner does is covered."
        )
    for what in built.uncovered:
        yield f"Not covered: {what}."
