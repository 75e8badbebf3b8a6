"""Turns the events of one conformance runner into records."""

from collections.abc import Iterable, Iterator

from iobench.conform.runner import End, Event, Fault, Finished, NoStart, Outdated
from iobench.host.privacy import redact
from iobench_analysis.results.records import Case, CaseOutcome, Cost


class Transcript:
    def __init__(self, name: str, mode: str | None) -> None:
        """`name` is the runtime's."""
        self.cases: list[Case] = []
        self.unexpected: set[str] = set()
        """The names of the cases whose outcome was not the expected one."""
        self.faults: list[Fault] = []
        self.text = ""
        """The results for a person, once the run has ended. It may name private paths."""
        self._name, self._mode = name, mode

    def take(self, events: Iterable[Event]) -> Iterator[Case]:
        """Yields each record as it comes, and keeps it in `cases`. It gets `fault` at the end."""
        for event in events:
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

    def _unstarted(self, event: NoStart) -> Case:
        self.text = f"{self._name} did not start: {event.message}\n{event.output}"
        message = f"the runtime did not start: {event.message}"
        record = self._add("runtime/starts", event.outcome, False, message)
        record.fault = "The runtime does not start."
        if event.output:
            record.details["output"] = redact(event.output)
        return record

    def _add(self, case: str, outcome: CaseOutcome, as_expected: bool, message: str) -> Case:
        record = Case(
            runtime=self._name,
            case=case,
            outcome=outcome,
            mode=self._mode,
            message=redact(message) or None,
        )
        self.cases.append(record)
        if not as_expected:
            self.unexpected.add(case)
        return record
