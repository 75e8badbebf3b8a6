"""The failed cases of one runtime, grouped by their likely cause."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from iobench_analysis.compare.measurement import outcome_words
from iobench_analysis.results.records import Case
from iobench_analysis.results.text import gist

_NUMBERS = re.compile(r"\b\d\w*")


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


def has_failed(case: Case) -> bool:
    return case.outcome not in ("pass", "skipped")


def faults(cases: Iterable[Case]) -> list[Fault]:
    """Those against the contract come first, and then the largest."""
    groups: dict[str, list[Case]] = {}
    for case in filter(has_failed, cases):
        groups.setdefault(case.fault or _likely_cause(case), []).append(case)
    found = []
    for group in groups.values():
        group.sort(key=_awkwardness)
        found.append(Fault(group[0].fault or _title(group[0]), group))
    return sorted(found, key=lambda fault: (fault.is_customary, -len(fault.cases), fault.title))


def _awkwardness(case: Case) -> tuple[bool, bool, bool, int]:
    """The best start is a case of the very rule that the fault names, and one that ends at once."""
    is_of_another_rule = (case.description or "") not in (case.fault or "")
    return case.customary, is_of_another_rule, case.outcome == "timeout", len(case.case)


def _likely_cause(case: Case) -> str:
    """Older results name no fault. Their reason or their message has to do."""
    return case.reason or _NUMBERS.sub("0", _title(case))


def _title(case: Case) -> str:
    if case.reason:
        return case.reason
    message = gist(case.message or "", 1000)
    # A hang or a crash has the same message wherever it happens.
    is_vague = case.outcome != "fail" or not message
    where = f"{case.cites or case.case}: " if is_vague else ""
    return where + (message or outcome_words(case.outcome))
