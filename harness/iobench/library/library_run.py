"""A library's tests on one runtime, as cases of the conformance runner."""

import json
import os
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from pydantic import JsonValue

from iobench.build.programs import BuildFailure
from iobench.build.runtime import RuntimeSource
from iobench.build.source import Source, as_word
from iobench.conform.runner import Event, Fault, Finished, NoStart, Start, Turn, events
from iobench.conform.suite import SuiteRun
from iobench.host.privacy import redact
from iobench.library.programs import BuiltTests, Program
from iobench.library.settings import LibrarySettings
from iobench.library.stacks import describe_stacks, foreign_folders, without_our_frames
from iobench.library.story import Story
from iobench.library.workplaces import Workplaces
from iobench.notices import notice
from iobench_analysis.results.records import Case, CaseOutcome
from iobench_analysis.results.text import gist, one_line

Tries = Counter[CaseOutcome]

# Without `--budget`, the tests share so much time for their faults, within these limits for each.
_FAULTS_S = 120
_LEAST_FAULTS_S = 1.2
_MOST_FAULTS_S = 5


class LibraryRun(SuiteRun):
    """The chosen tests of all the library's test programs."""

    _settings: LibrarySettings

    def __init__(
        self,
        library: Source,
        runtime: RuntimeSource,
        build: BuiltTests | BuildFailure,
        settings: LibrarySettings,
        workplaces: Workplaces | None,
    ) -> None:
        """Without `workplaces`, the tests run in the library's own folder."""
        self.library = library
        self.built = build if isinstance(build, BuiltTests) else None
        self.is_seeded = runtime.declares("is_seeded")
        self.searches = runtime.declares("searches")
        self.injects_faults = runtime.declares("injects_faults")
        self.tries: dict[str, Tries] = {}
        self.telling: dict[str, Finished] = {}
        """The try of each test that says most. It may name private paths."""
        self.hooks: set[str] = set()
        """The names of the cases that run before or after each test, and are no tests."""
        self.findings: dict[str, str] = {}
        """By cause, the names of the cases that faults have shown, which are no tests either."""
        self._workplaces = workplaces
        self._counts: dict[str, int] = {}
        super().__init__(runtime, build, settings)
        if self.start:
            self.start.cases = sum(self._counts.values())
        if self.injects_faults and not settings.budget_s:
            share_s = _FAULTS_S / max(1, sum(self._counts.values()))
            budget_s = min(max(share_s, _LEAST_FAULTS_S), _MOST_FAULTS_S)
            self._arguments = replace(settings, budget_s=budget_s).runner_arguments(runtime)

    @property
    def tests(self) -> dict[str, Finished]:
        """The part of `telling` that is about tests."""
        others = {*self.hooks, *self.findings.values()}
        return {name: event for name, event in self.telling.items() if name not in others}

    def run(self) -> Iterator[Case]:
        for case in super().run():
            if case.has_failed and case.case in self.unexpected and case.case in self.tries:
                name, cause = one_line(case.case.split("/", 2)[-1]), gist(case.message or "")
                notice(f"! {case.outcome} on {self.runtime.name}: {name}: {cause}", "red")
            yield case

    def retry(self, name: str, seed: int, count: int, hang_s: int | None) -> Finished | None:
        """Runs one test alone, `count` times with one seed.

        A test that may hang stops at its first failure. Where it has hung, it gets only `hang_s`.
        """
        assert self.built
        program = next(p for p in self.built.programs if name.startswith(f"test/{p.name}/"))
        alone = replace(self._settings, cases=[name], filters=(), fail_fast=bool(hang_s))
        arguments = replace(alone, seed=seed, repeat=count).runner_arguments(self.runtime)
        if hang_s and self.tries[name]["timeout"]:
            arguments.append(f"--time-limit={min(hang_s, alone.time_limit_s)}")
        with closing(self._run(program, [*arguments, "--same-seed"])) as stream:
            found = [each for each in stream if isinstance(each, Finished) and each.case == name]
        return next(iter(found), None)

    def add_tries(self, record: Case, event: Finished) -> None:
        tries = self.tries[event.case]
        tries.update(event.counts)
        if event.has_failed and not record.has_failed:
            self.unexpected.add(event.case)
            self.telling[event.case] = event
        if tries["pass"] and self.telling[event.case].has_failed:
            record.outcome = "flaky"
        self._describe(record)

    def _events(self, *flags: str) -> Generator[Event, None, None]:
        for program in self.built.programs if self.built else ():
            if self._counts.get(program.name) == 0:
                continue
            with closing(self._run(program, [*self._arguments, *flags])) as stream:
                for event in stream:
                    if isinstance(event, Start):
                        self._counts[program.name] = event.cases
                    if not isinstance(event, Finished) or self._is_first_of_its_cause(event):
                        yield event
                    if isinstance(event, NoStart):
                        return
            if self._settings.fail_fast and self.unexpected:
                return

    def _is_first_of_its_cause(self, event: Finished) -> bool:
        """Another of the library's test programs may have shown the same finding."""
        return not event.cause or self.findings.setdefault(event.cause, event.case) == event.case

    def _run(self, program: Program, arguments: Sequence[str]) -> Generator[Event, None, None]:
        variables = {"PWD": str(program.folder)}
        variables |= {name: text for name, text in program.variables.items() if text is not None}

        def prepare(turn: Turn) -> dict[str, str]:
            if not self._workplaces:
                return variables
            assert self.built
            place = self._workplaces.prepare(
                self.built.installed, program.folder, turn, self.searches
            )
            return {name: place.translated(text) for name, text in variables.items()}

        if self._workplaces:
            self._workplaces.start_over()
        return events(program.executable, arguments, self._environment(program), prepare)

    def _environment(self, program: Program) -> dict[str, str]:
        """harness/src/library/cases.zig and runtimes/any_built_in.zig read our variables."""
        library = {
            "prefix": f"test/{program.name}/",
            "runtime": as_word(self.runtime.name),
            "is_complete": not program.is_filtered,
            "sources": str(self.library.folder),
            "foreign": [*map(str, foreign_folders())],
        }
        settings = {"library": library, "has_own_runner": program.has_own_runner}
        ours = {"IOBENCH_TESTS": json.dumps(settings), "IOBENCH_RUNTIME": self.runtime.built_in}
        changed = {**os.environ, **program.variables, **ours}
        return {name: value for name, value in changed.items() if value is not None}

    def _finished(self, event: Finished) -> Case:
        record = super()._finished(event)
        # A test is no rule of std.Io.
        record.cites = record.rule = record.description = record.version = None
        record.customary = False
        self.tries[event.case], self.telling[event.case] = Counter(event.counts), event
        self.hooks |= {event.case} if event.is_hook else set()
        self._describe(record)
        return record

    def _describe(self, record: Case) -> None:
        tries, event = +self.tries[record.case], self.telling[record.case]
        tally = ", ".join(f"{n} {outcome}" for outcome, n in tries.items()) * (len(tries) > 1)
        record.message = redact(": ".join(filter(None, [tally, event.message]))) or None
        record.rerun = event.rerun and redact(event.rerun)
        record.details |= {**event.marks.model_dump(), "seed": event.seed}
        if tries.total() > 1:
            record.details["tries"] = {str(outcome): count for outcome, count in tries.items()}
        if event.output:
            labels = {self.library.folder: f"<{self.library.name}>"}
            record.details["output"] = redact(without_our_frames(event.output), labels)
        stacks = describe_stacks(event, self.library.folder)
        if search := event.search:
            story = Story(event, search, self.library.folder)
            stacks = [*story.stacks(), *stacks]
            found: dict[str, JsonValue] = {
                "schedules": event.schedules,
                "cause": event.cause and redact(event.cause),
                "schedule": search.schedule,
                "story": [*map(redact, story.steps())],
                "uncontrolled": [*search.outside],
            }
            if search.tried_sites or search.untried_sites:
                found["places"] = {
                    "tried": len(search.tried_sites),
                    "not_reached": len(search.untried_sites),
                }
            record.details |= {key: value for key, value in found.items() if value}
        if stacks:
            record.details["stacks"] = [*map(redact, stacks)]

    def _add_fault(self, fault: Fault) -> None:
        """Tests have no rules, so their faults have a text and nothing more."""
        names = [member.case for member in fault.cases]
        text = f"{names[0]} does not pass." if fault.text.startswith("Broken rule") else fault.text
        self.faults.append(fault)
        for record in self.cases:
            if record.case in names:
                record.fault = redact(text)

    def _add(self, case: str, outcome: CaseOutcome, as_expected: bool, message: str) -> Case:
        # The runtime's own failure to build or start must stay out of conformance scores too.
        name = case if case.startswith("test/") else f"test/{case}"
        record = super()._add(name, outcome, as_expected, message)
        record.details["library"] = self.library.name
        return record
