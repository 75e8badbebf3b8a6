"""A runtime in a conformance run, and what became of its cases."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

from iobench.build.programs import BuildFailure, Built
from iobench.build.provenance import runtime_info
from iobench.build.runtime import RuntimeSource
from iobench.conform.choices import Choices
from iobench.conform.runner import Finished, NoStart, Start, events
from iobench.host.privacy import redact
from iobench_analysis.results.records import Case, CaseOutcome, RuntimeInfo

# It is in the defaults to show how Zig's own event loop stands, so that is no fault of the run.
_KNOWN_NOT_TO_BUILD = "std-evented"


@dataclass(frozen=True)
class Verdict:
    """A `case` record, with what the terminal may show but a results file may not."""

    record: Case
    as_expected: bool
    message: str
    output: str
    rerun: str
    reached: list[str] = field(default_factory=list)

    @property
    def expectation(self) -> str:
        outcomes = " or ".join(self.record.expected_outcomes)
        return ": ".join(filter(None, [f"expected {outcomes}", self.record.reason]))


class Candidate:
    def __init__(
        self, runtime: RuntimeSource, build: Built | BuildFailure, choices: Choices
    ) -> None:
        """Has the runner check the user's input, and start the runtime once."""
        self.runtime = runtime
        self.name = runtime.name
        self.verdicts: list[Verdict] = []
        self._build = build
        self._choices = choices
        self._arguments = choices.runner_arguments(runtime)
        found = (
            [*events(build.executable, [*self._arguments, "--dry-run"])]
            if isinstance(build, Built)
            else []
        )
        self.start = next((event for event in found if isinstance(event, Start)), None)
        """None for a runtime that does not build or does not start."""
        self._no_start = next((event for event in found if isinstance(event, NoStart)), None)

    @property
    def info(self) -> RuntimeInfo:
        info = runtime_info(self.runtime, self._build)
        if self.start:
            info.backend, info.threads = self.start.backend, self.start.threads
        return info

    @property
    def unexpected(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if not verdict.as_expected]

    def run(self) -> Iterator[Verdict]:
        """Yields each verdict as it comes, and keeps it."""
        for verdict in self._verdicts():
            self.verdicts.append(verdict)
            yield verdict

    def _verdicts(self) -> Iterator[Verdict]:
        if isinstance(self._build, BuildFailure):
            yield self._unbuilt(self._build)
        elif self._no_start:
            yield self._unstarted(self._no_start)
        else:
            with closing(events(self._build.executable, self._arguments)) as stream:
                for event in stream:
                    if isinstance(event, Finished):
                        yield self._finished(event)
                    elif isinstance(event, NoStart):
                        self.start = None
                        yield self._unstarted(event)

    def _finished(self, event: Finished) -> Verdict:
        rerun = self._choices.rerun(self.runtime, event.case, event.seed)
        record = self._record(event.case, event.outcome, event.message, event.output)
        record.expected = event.expected[0] if len(event.expected) == 1 else event.expected
        record.reason = event.reason and redact(event.reason)
        record.version, record.cites = event.version, f"std.{event.cites}"
        record.customary = event.basis == "customary"
        record.duration_ns = event.duration_ns
        if event.outcome not in ("pass", "skipped"):
            record.rerun = redact(rerun)
        if event.reached:
            record.details["reached"] = [*event.reached]
        return Verdict(record, event.as_expected, event.message, event.output, rerun, event.reached)

    def _unbuilt(self, failure: BuildFailure) -> Verdict:
        record = self._record("runtime/builds", "build_failed", "", "")
        record.message = failure.public_message
        is_known = self.runtime.built_in == _KNOWN_NOT_TO_BUILD
        if is_known:
            record.expected, record.reason = "build_failed", "std.Io.Evented does not compile."
        return Verdict(record, is_known, failure.message, "", "")

    def _unstarted(self, event: NoStart) -> Verdict:
        message = f"the runtime did not start: {event.message}"
        record = self._record("runtime/starts", event.outcome, message, event.output)
        rerun = self._choices.rerun(self.runtime, None, self._choices.seed)
        return Verdict(record, False, message, event.output, rerun)

    def _record(self, case: str, outcome: CaseOutcome, message: str, output: str) -> Case:
        return Case(
            runtime=self.name,
            case=case,
            outcome=outcome,
            mode=self._choices.mode,
            message=redact(message) if message else None,
            details={"output": redact(output)} if output else {},
        )
