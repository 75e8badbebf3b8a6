"""The failed cases of one runtime, grouped by their likely cause."""

from collections.abc import Iterable
from dataclasses import dataclass

from iobench_analysis.results.records import Case


@dataclass(frozen=True)
class Fault:
    title: str
    cases: list[Case]
    """The best one to start from comes first."""

    @property
    def is_customary(self) -> bool:
        return all(case.customary for case in self.cases)

    @property
    def outcomes(self) -> list[str]:
        return list(dict.fromkeys(case.outcome for case in self.cases))


def faults(cases: Iterable[Case]) -> list[Fault]:
    """Those against the contract come first, and then the largest."""
    groups: dict[str, list[Case]] = {}
    for case in sorted((case for case in cases if case.has_failed), key=_awkwardness):
        groups.setdefault(case.fault or case.case, []).append(case)
    found = (Fault(title, group) for title, group in groups.items())
    return sorted(found, key=lambda fault: (fault.is_customary, -len(fault.cases), fault.title))


def _awkwardness(case: Case) -> tuple[bool, bool, bool, int]:
    """The best start is a case of the very rule that the fault names, and one that ends at once."""
    is_of_another_rule = (case.description or "") not in (case.fault or "")
    return case.customary, is_of_another_rule, case.outcome == "timeout", len(case.case)
