"""Finds the conformance cases that passed on base and do not on head.

Head runs every case once. Those that do not pass there are repeated on both sides, and only the
repeats are judged, so a case that is flaky on both cannot raise an alarm by luck.
"""

from collections.abc import Sequence

from iobench_analysis.compare.cell import outcome_words
from iobench_analysis.gate.assessment import Assessment, Finding
from iobench_analysis.gate.plan import Plan
from iobench_analysis.results.records import Case
from iobench_analysis.results.text import gist


def assess_cases(plan: Plan, cases: Sequence[Case]) -> Assessment:
    result = Assessment()
    repeats = [each for each in cases if each.details.get("stage") == "confirmation"]
    bases = {(each.details.get("pair"), each.case): each for each in repeats if each.side == "base"}
    for head in (each for each in repeats if each.side == "head"):
        base = bases.get((head.details.get("pair"), head.case))
        if base is None or base.outcome != "pass":
            continue
        label = f"{head.runtime}: case {head.case}"
        if head.outcome in ("pass", "flaky"):
            result.warnings.append(f"{label} fails now and then on head, and did not on base.")
        elif acceptance := plan.acceptance("case", head.case):
            result.findings.append(Finding("accepted", label, remark=acceptance.reason))
        else:
            remark = f"on head: {outcome_words(head.outcome)} ({gist(head.message or '')})"
            result.findings.append(Finding("regressed", label, remark=remark))
    return result
