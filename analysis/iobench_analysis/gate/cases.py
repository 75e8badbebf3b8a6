"""Finds the conformance cases that passed on base and do not on head.

Head runs every case once. Those that do not pass there are repeated on both sides, and only the
repeats are judged, so a case that is flaky on both cannot raise an alarm by luck.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from iobench_analysis.gate.findings import Assessment, Finding, Status, cause_of
from iobench_analysis.gate.plan import Acceptance, SideName, Stage
from iobench_analysis.results.records import Case

PASSED = "passed on head"
_OTHER_ZIG = "not part of this Zig version"
"""The runner's reason for a skip that says nothing about the runtime."""


def case_label(case: Case) -> str:
    return f"{case.runtime}: case {case.case}"


def assess_cases(
    cases: Sequence[Case], acceptance_of: Callable[[str], Acceptance | None]
) -> tuple[Assessment, Counter[str]]:
    """Also counts the cases that are no finding, by what became of them."""

    def records(side: SideName, *stages: Stage) -> dict[tuple[str, str], Case]:
        found = (c for s in stages for c in cases if (c.side, c.details.get("stage")) == (side, s))
        return {(str(each.details.get("pair")), each.case): each for each in found}

    result, counts, uncompared = Assessment(), Counter[str](), []
    bases, repeated = records("base", "first", "confirmation"), records("head", "confirmation")
    for key, head in records("head", "first", "confirmation").items():
        base, label = bases.get(key), case_label(head)
        is_suspect = key in repeated and base is not None and base.outcome == "pass"
        if is_suspect and head.outcome in ("pass", "flaky"):
            result.warnings.append(f"{label} sometimes fails on head, and never failed on base.")
        elif is_suspect and head.message != _OTHER_ZIG:
            acceptance = acceptance_of(head.case)
            remark = acceptance.reason if acceptance else cause_of(head)
            status: Status = "accepted" if acceptance else "regressed"
            result.findings.append(Finding(status, label, remark=remark))
        else:
            counts[_fate(base, head)] += 1
            uncompared += [head] * (head.outcome != "pass" and key not in repeated)
    if not cases:
        result.gaps.append("The conformance cases were not run.")
    elif len(uncompared) == counts.total() > 0 and not (result.findings or result.warnings):
        example = f"{uncompared[0].case}, {cause_of(uncompared[0])}"
        result.gaps.append(f"No conformance case passes on either side. The first is {example}.")
    return result, counts


def _fate(base: Case | None, head: Case) -> str:
    """Completes "3 cases …"."""
    if head.outcome == "pass":
        return PASSED
    if head.outcome == "skipped":
        return "skipped"
    if base is None or not base.has_failed:
        return "failed on head and did not run on base"
    if head.outcome == base.outcome == "unsupported":
        return "unsupported on both sides"
    return "failed on both sides"
