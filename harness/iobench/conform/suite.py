"""The library entry: builds the runner for each runtime, and turns its cases into records.

Bad input and trouble with the host raise `InputError`, from `prepare_runs` or during `run`. A
runtime that does not build or start is a result: one record, `runtime/builds` or `runtime/starts`.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from iobench.build.programs import BuildFailure, Built, build_all
from iobench.build.provenance import runtime_info
from iobench.build.runtime import RuntimeSource
from iobench.build.selection import REFERENCE, select_runtimes
from iobench.conform.runner import End, Event, Fault, Finished, NoStart, Outdated, Start, events
from iobench.conform.settings import Settings
from iobench.host.privacy import redact
from iobench_analysis.errors import InputError
from iobench_analysis.results.records import Case, CaseOutcome, Cost, RuntimeInfo
from iobench_analysis.results.text import gist, printable

DEFAULT_RUNTIMES = ("threaded", "evented", "evented-epoll", "coro", "std-evented")


class SuiteRun:
    """The chosen cases on one runtime."""

    def __init__(
        self, runtime: RuntimeSource, build: Built | BuildFailure, settings: Settings
    ) -> None:
        self.runtime = runtime
        self.cases: list[Case] = []
        self.unexpected: set[str] = set()
        """The names of the cases whose outcome was not the expected one."""
        self.faults: list[Fault] = []
        self.text = ""
        """The results for a person, once the run has ended. It may name private paths."""
        self._build = build
        self._settings = settings
        self._arguments = settings.runner_arguments(runtime)
        found = [*self._events("--dry-run")]
        self.start = next((event for event in found if isinstance(event, Start)), None)
        """None for a runtime that does not build or does not start."""

    @property
    def info(self) -> RuntimeInfo:
        info = runtime_info(self.runtime, self._build)
        if self.start:
            info.backend, info.threads = self.start.backend, self.start.threads
        return info

    def run(self) -> Iterator[Case]:
        """Yields each record as it comes, and keeps it in `cases`. It gets `fault` at the end."""
        if isinstance(self._build, BuildFailure):
            yield self._unbuilt(self._build)
        with closing(self._events()) as stream:
            for event in stream:
                if isinstance(event, Finished):
                    yield self._finished(event)
                elif isinstance(event, NoStart):
                    yield self._unstarted(event)
                elif isinstance(event, Fault):
                    self._add_fault(event)
                elif isinstance(event, Outdated):
                    self.unexpected.add(event.case)
                elif isinstance(event, End):
                    self.text = event.text

    def _events(self, *flags: str) -> Generator[Event, None, None]:
        if isinstance(self._build, Built):
            yield from events(self._build.executable, [*self._arguments, *flags])

    def _finished(self, event: Finished) -> Case:
        record = self._add(event.case, event.outcome, event.as_expected, event.message)
        record.expected = event.expected[0] if len(event.expected) == 1 else event.expected
        record.reason = event.reason and redact(event.reason)
        record.version, record.cites = event.version, f"std.{event.cites}"
        record.customary = event.basis == "customary"
        record.duration_ns = event.duration_ns
        record.rerun = event.rerun and redact(event.rerun)
        record.rule, record.description = event.rule, event.statement
        record.not_offered = event.not_offered
        if event.output:
            record.details["output"] = redact(event.output)
        for key in ("reached", "calls", "unfinished"):
            if lines := getattr(event, key):
                record.details[key] = [*map(redact, lines)] if key == "calls" else lines
        return record

    def _add_fault(self, fault: Fault) -> None:
        self.faults.append(fault)
        records = {record.case: record for record in self.cases}
        cost = Cost(severity=fault.severity, rule=fault.rule, customary=fault.is_customary)
        for member in fault.cases:
            record = records[member.case]
            record.fault, record.cost = redact(fault.text), cost
            record.owner, record.blocked_by = member.owner, member.blocked_by
        if fault.repeats.runs:
            records[fault.cases[0].case].repeats = fault.repeats

    def _unbuilt(self, failure: BuildFailure) -> Case:
        is_known = self.runtime.declares("may_not_build")
        record = self._add("runtime/builds", "build_failed", is_known, "")
        record.message, record.fault = failure.public_message, "The runtime does not build."
        if is_known:
            record.expected, record.reason = "build_failed", "It is known not to compile."
        is_brief = is_known and not self._settings.verbose
        cause = f", as expected: {gist(failure.message)}" if is_brief else f":\n{failure.message}"
        self.text = f"{self.runtime.name} does not build{cause}"
        return record

    def _unstarted(self, event: NoStart) -> Case:
        self.start = None
        self.text = f"{self.runtime.name} did not start: {event.message}\n{event.output}"
        message = f"the runtime did not start: {event.message}"
        record = self._add("runtime/starts", event.outcome, False, message)
        record.fault = "The runtime does not start."
        if event.output:
            record.details["output"] = redact(event.output)
        return record

    def _add(self, case: str, outcome: CaseOutcome, as_expected: bool, message: str) -> Case:
        record = Case(
            runtime=self.runtime.name,
            case=case,
            outcome=outcome,
            mode=self._settings.mode,
            message=redact(message) or None,
        )
        self.cases.append(record)
        if not as_expected:
            self.unexpected.add(case)
        return record


def check_have_io(runtimes: Sequence[RuntimeSource]) -> None:
    if name := next((each.name for each in runtimes if each.declares("file_engine")), None):
        raise InputError(f"{name} is not a std.Io, so there is nothing to check. Leave it out.")


def prepare_runs(runtimes: Sequence[RuntimeSource], settings: Settings) -> list[SuiteRun]:
    """Builds each runner, and has it check the input and the host and start its runtime once."""
    check_have_io(runtimes)
    builds = build_all(runtimes, "conformance", settings.mode)
    return [SuiteRun(*pair, settings) for pair in zip(runtimes, builds, strict=True)]


def list_cases(settings: Settings) -> str:
    """The suite is the same for every runtime, so this asks the one that always builds."""
    (runtime,) = select_runtimes([REFERENCE], settings.zig)
    (build,) = build_all([runtime], "conformance", Settings.mode)
    if isinstance(build, BuildFailure):
        raise InputError(f"The conformance runner does not build:\n{printable(build.message)}")
    found = [*events(build.executable, [*settings.runner_arguments(runtime), "--list"])]
    return next(event.text for event in found if isinstance(event, End))
