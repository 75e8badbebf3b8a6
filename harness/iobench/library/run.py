"""The library entry: runs a library's tests on each runtime, as cases of the conformance runner."""

import json
import os
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from iobench.build.programs import BuildFailure
from iobench.build.runtime import RuntimeSource
from iobench.conform import terminal
from iobench.conform.recording import Outputs, check_files, record_runs
from iobench.conform.runner import Event, Fault, Finished, NoStart, Start, events
from iobench.conform.settings import Settings
from iobench.conform.suite import SuiteRun, check_have_io
from iobench.host.privacy import redact
from iobench.library import workplace
from iobench.library.programs import BuiltTests, Program, build_tests
from iobench.library.source import DEFAULT_STEP, Library, as_word
from iobench.library.stacks import describe_stacks
from iobench_analysis.errors import InputError
from iobench_analysis.results.records import Case, CaseOutcome

SEEDED_RUNTIME = "chaos"
DEFAULT_RUNTIMES = ("threaded", "evented", "coro", "inline-async", SEEDED_RUNTIME)

# A test is much slower on a runtime if its time there exceeds its least time by both of these.
_SLOWER_FACTOR = 3
_SLOWER_NS = 200_000_000


@dataclass(frozen=True)
class LibrarySettings(Settings):
    subcommand: ClassVar[str] = "test"

    time_limit_s: int = 60
    """Above 30 s, because tests do wait out timeouts of that common length."""
    jobs: int | None = 1
    path: Path = Path()
    """As it was typed."""
    step: str = DEFAULT_STEP
    options: Sequence[str] = ()
    """For the package's build, each without its `-D`."""
    filters: Sequence[str] = ()
    in_place: bool = False

    def patterns(self) -> list[str]:
        return [*self.cases]  # The name of a test may end with a space.

    def subject(self) -> list[str]:
        step = [] if self.step == DEFAULT_STEP else ["--step", self.step]
        options = [f"-D{option}" for option in self.options]
        return [str(self.path), *step, *options, *["--in-place"] * self.in_place]

    def runner_arguments(self, runtime: RuntimeSource) -> list[str]:
        # A runtime's own expectations are about the conformance cases.
        shared = super().runner_arguments(replace(runtime, expectations=None))
        return [*shared, *(f"--filter={text}" for text in self.filters)]


class LibraryRun(SuiteRun):
    """The chosen tests of all the library's test programs, on one runtime."""

    def __init__(
        self,
        library: Library,
        runtime: RuntimeSource,
        build: BuiltTests | BuildFailure,
        settings: LibrarySettings,
        earlier: Sequence["LibraryRun"],
    ) -> None:
        self.library = library
        self.built = build if isinstance(build, BuiltTests) else None
        self.outputs: dict[str, str] = {}
        """What each failed test printed, for a person. It may name private paths."""
        self.reruns: dict[str, str] = {}
        self._in_place = settings.in_place
        self._earlier = tuple(earlier)
        self._counts: dict[str, int] = {}
        super().__init__(runtime, build, settings)
        if self.start:
            self.start.cases = sum(self._counts.values())

    def revises(self) -> bool:
        return True

    def run(self) -> Iterator[Case]:
        yield from super().run()
        _mark_slower([*self._earlier, self])

    def _events(self, *flags: str) -> Generator[Event, None, None]:
        if not self.built:
            return
        with self._workplace(self.built, is_dry_run=bool(flags)) as place:
            for program in self.built.programs:
                if self._counts.get(program.name) == 0:
                    continue
                env = self._environment(program, place.place_of(program.folder))
                with closing(events(program.executable, [*self._arguments, *flags], env)) as stream:
                    for event in stream:
                        if isinstance(event, Start):
                            self._counts[program.name] = event.cases
                        yield event
                        if isinstance(event, NoStart):
                            return
                if self._settings.fail_fast and self.unexpected:
                    return

    def _workplace(
        self, built: BuiltTests, is_dry_run: bool
    ) -> AbstractContextManager[workplace.Workplace]:
        folder = self.library.folder
        if is_dry_run or self._in_place:
            return nullcontext(workplace.Workplace(folder, folder))
        return workplace.private_copy(folder, built.installed)

    def _environment(self, program: Program, folder: Path) -> dict[str, str]:
        """harness/src/library/cases.zig and runtimes/any_built_in.zig read our variables."""
        library = {
            "prefix": f"test/{program.name}/",
            "runtime": as_word(self.runtime.name),
            "is_complete": not program.is_filtered,
        }
        settings = {
            "library": library,
            "folder": [*os.fsencode(folder)],
            "has_own_runner": program.has_own_runner,
        }
        ours = {"IOBENCH_TESTS": json.dumps(settings), "IOBENCH_RUNTIME": self.runtime.built_in}
        changed = {**os.environ, **program.variables, **ours}
        return {name: value for name, value in changed.items() if value is not None}

    def _finished(self, event: Finished) -> Case:
        labels = {self.library.sources: f"<{self.library.name}>"}
        record = super()._finished(
            event.model_copy(update={"output": redact(event.output, labels)})
        )
        # A test is no rule of std.Io.
        record.cites = record.rule = record.description = record.version = None
        record.customary = False
        record.details |= event.marks.model_dump()
        record.details["seed"] = event.seed
        if stacks := describe_stacks(event, self.library.sources):
            record.details["stacks"] = [*map(redact, stacks)]
        self.outputs[event.case], self.reruns[event.case] = event.output, event.rerun or ""
        return record

    def _add_fault(self, fault: Fault) -> None:
        """Tests have no rules, so most of them fail for a cause of their own."""
        if fault.text.startswith("Broken rule: "):
            fault = fault.model_copy(update={"text": f"{fault.cases[0]} does not pass."})
        super()._add_fault(fault)

    def _add(self, case: str, outcome: CaseOutcome, as_expected: bool, message: str) -> Case:
        # The runtime's own failure to build or start must stay out of conformance scores too.
        name = case if case.startswith("test/") else f"test/{case}"
        record = super()._add(name, outcome, as_expected, message)
        record.details["library"] = self.library.name
        return record


def run_tests(
    library: Library,
    runtimes: Sequence[RuntimeSource],
    settings: LibrarySettings,
    outputs: Outputs,
) -> list[LibraryRun]:
    check_have_io(runtimes)
    check_files(runtimes, settings, outputs)
    runs: list[LibraryRun] = []
    with terminal.building([runtime.name for runtime in runtimes]):
        builds = build_tests(library, runtimes, settings.mode)
        for runtime, build in zip(runtimes, builds, strict=True):
            runs.append(LibraryRun(library, runtime, build, settings, runs))
    starts = [run.start for run in runs if run.start]
    if starts and not any(start.cases for start in starts):
        chosen = " that --filter and --case select" if settings.filters or settings.cases else ""
        raise InputError(f"{library.name} has no tests{chosen}.")
    record_runs(runs, settings, outputs, [*_notes(library, runs, settings)])
    return runs


def _notes(
    library: Library, runs: Sequence[LibraryRun], settings: LibrarySettings
) -> Iterator[str]:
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
    if not settings.in_place and workplace.is_too_large(library.folder):
        yield (
            f"The working directory has over {workplace.MOST_FILES:,} files or "
            f"{workplace.MOST_BYTES // 2**20} MiB, so the tests get links to its contents, and "
            "not a copy. A test can change the files behind them."
        )


def _mark_slower(runs: Sequence[LibraryRun]) -> None:
    passes = defaultdict(list)
    for run in runs:
        # That one is slow on purpose.
        for case in run.cases if run.runtime.built_in != SEEDED_RUNTIME else ():
            if case.outcome == "pass" and case.details["used_io"] and case.duration_ns:
                passes[case.case].append((case, case.duration_ns))
    for times in passes.values():
        least = min(time for _, time in times)
        for case, time in times:
            if time >= max(least * _SLOWER_FACTOR, least + _SLOWER_NS):
                case.details["slower"] = round(time / least, 1)
