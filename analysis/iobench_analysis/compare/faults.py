"""The failed cases of one runtime, grouped by their likely cause."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from iobench_analysis.results.records import Case, Owner, Severity

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
OWNERS: tuple[Owner, ...] = get_args(Owner)


@dataclass(frozen=True)
class Fault:
    title: str
    cases: list[Case]
    """The best one to start from comes first."""

    @property
    def is_customary(self) -> bool:
        cost = self.cases[0].cost
        return cost.customary if cost else all(case.customary for case in self.cases)

    @property
    def severity(self) -> Severity | None:
        cost = self.cases[0].cost
        return cost.severity if cost else None

    @property
    def owner(self) -> Owner | None:
        return owner_of(self.cases[0])

    @property
    def outcomes(self) -> list[str]:
        return list(dict.fromkeys(case.outcome for case in self.cases))


def owner_of(case: Case) -> Owner | None:
    """What Threaded shares with itself is its own."""
    is_its_own = case.owner == "threaded" == case.runtime.partition("@")[0]
    return "runtime" if is_its_own else case.owner


def faults(cases: Iterable[Case]) -> list[Fault]:
    """The worst come first, then the runtime's own, those against the contract, and the largest."""
    groups: dict[str, list[Case]] = {}
    for case in sorted((case for case in cases if case.has_failed), key=_awkwardness):
        groups.setdefault(case.fault or case.case, []).append(case)
    return sorted((Fault(title, group) for title, group in groups.items()), key=_mildness)


def _mildness(fault: Fault) -> tuple[int, int, bool, int, str]:
    severity = SEVERITIES.index(fault.severity) if fault.severity else len(SEVERITIES)
    owner = OWNERS.index(fault.owner or "runtime")
    return severity, owner, fault.is_customary, -len(fault.cases), fault.title


def _awkwardness(case: Case) -> tuple[bool | int, ...]:
    """The best start is the case that the run chose and repeated. Failing that, it is the runtime's
    own, tests the very rule that the fault names, and ends at once."""
    is_of_another_rule = (case.description or "") not in (case.fault or "")
    standing = not case.repeats, bool(case.blocked_by), OWNERS.index(case.owner or "runtime")
    return *standing, case.customary, is_of_another_rule, case.outcome == "timeout", len(case.case)
