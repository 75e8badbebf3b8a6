"""Judges one workload from the samples so far, and says which rounds it still wants."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Literal

import numpy as np

from iobench_analysis.compare.cell import outcome_words
from iobench_analysis.gate.pairs import Pair, figure, log_ratios, memory_bytes, pairs_of
from iobench_analysis.gate.plan import Acceptance, GatedWorkload, Plan, Stage
from iobench_analysis.gate.sequential import (
    ERROR_RATE,
    LOOKS,
    Change,
    Reading,
    Rule,
    estimate_change,
)
from iobench_analysis.results.records import Sample
from iobench_analysis.results.text import gist

FEW_ROUNDS = 6
"""For memory, and for time that is not gated: the fewest that give a 95% interval."""
FAILURES_TO_BELIEVE = 2

Status = Reading | Literal["accepted", "not gated", "not compared"]


@dataclass(frozen=True)
class Finding:
    """A row of the gate's table."""

    status: Status
    label: str
    metric: str | None = None
    """None where the question is whether it works at all."""
    figures: tuple[float, float] | None = None
    """The medians of base and of head."""
    change: Change | None = None
    remark: str = ""


@dataclass(frozen=True)
class Want:
    stage: Stage
    rounds: int
    """How many more."""
    required: bool
    """There is no verdict without them, so the time budget does not apply."""


@dataclass
class Assessment:
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    wants: list[Want] = field(default_factory=list)

    @property
    def want(self) -> Want | None:
        return max(self.wants, key=lambda want: want.required, default=None)


def assess(plan: Plan, workload: GatedWorkload, samples: Sequence[Sample]) -> Assessment:
    """`samples` are the workload's own."""
    failed = [each for each in samples if each.outcome != "ok"]
    if finding := _breakage(workload, failed):
        return Assessment([finding])
    result = Assessment()
    result.warnings = [f"{workload.label}: once, and not again, {_cause(each)}" for each in failed]
    first, second = pairs_of(samples, "first"), pairs_of(samples, "confirmation")
    least = FEW_ROUNDS if workload.threshold is None else LOOKS[0]
    least = least if workload.timed else 1
    if len(first) < least:
        result.wants.append(Want("first", least - len(first), required=True))
        return result
    if workload.timed:
        time = _time(plan, workload, first, second, result.wants)
        result.findings.append(_with_acceptance(time, plan.acceptance("time", workload.scenario)))
        if result.findings[0].status == "accepted":
            result.wants.clear()
    memory = _memory(plan, workload, first, second, result.wants)
    result.findings.append(_with_acceptance(memory, plan.acceptance("memory", workload.scenario)))
    return result


def _breakage(workload: GatedWorkload, failed: Sequence[Sample]) -> Finding | None:
    base, head = ([each for each in failed if each.side == side] for side in ("base", "head"))
    if _is_broken(base):
        causes = [_cause(side[-1]) for side in (base, head) if side]
        return Finding("not compared", workload.label, remark="; ".join(causes))
    if _is_broken(head):
        return Finding("regressed", workload.label, remark=_cause(head[-1]))
    return None


def _is_broken(failed: Sequence[Sample]) -> bool:
    certain = any(each.outcome == "build_failed" for each in failed)
    return certain or len(failed) >= FAILURES_TO_BELIEVE


def _cause(sample: Sample) -> str:
    return f"on {sample.side}: {outcome_words(sample.outcome)} ({gist(sample.message or '')})"


def _time(
    plan: Plan, workload: GatedWorkload, first: list[Pair], second: list[Pair], wants: list[Want]
) -> Finding:
    def finding(status: Status, pairs: list[Pair], change: Change | None, remark: str) -> Finding:
        base = median(figure(pair.base, workload.headline) for pair in pairs)
        head = median(figure(pair.head, workload.headline) for pair in pairs)
        return Finding(status, workload.label, workload.headline, (base, head), change, remark)

    logs = log_ratios(first, workload.headline)
    if workload.threshold is None:
        return finding("not gated", first, estimate_change(logs[:, 0], ERROR_RATE / 2), "")
    rule = Rule(workload.threshold, plan.comparisons)
    look = rule.look(logs)
    if look.reading != "regressed":
        if look.next_rounds:
            wants.append(Want("first", look.next_rounds - len(first), required=False))
        return finding(look.reading, first, look.change, "")

    again = rule.look(log_ratios(second, workload.headline))
    if again.next_rounds:
        required = again.change is None
        wants.append(Want("confirmation", again.next_rounds - len(second), required))
    if again.change is None:
        return finding("undecided", first, look.change, "not confirmed yet")
    assert look.change
    remark = f"a first reading of {look.change.value:+.1f}% was not confirmed"
    if again.reading == "regressed":
        remark = "in stalls that most slices do not show" if again.stalls else ""
    return finding(again.reading, second, again.change, remark)


def _memory(
    plan: Plan, workload: GatedWorkload, first: list[Pair], second: list[Pair], wants: list[Want]
) -> Finding:
    """Memory varies little, so it has regressed only if every one of a few rounds says so."""

    def judge(pairs: list[Pair]) -> Finding:
        sizes = [(memory_bytes(each.base), memory_bytes(each.head)) for each in pairs[:FEW_ROUNDS]]
        bases, heads = np.maximum(sizes, 1).T
        limit = max(plan.memory_floor_bytes, np.median(bases) * plan.memory_threshold / 100)
        status: Status = "unchanged"
        if min(heads - bases) > limit:
            status = "regressed"
        elif max(heads - bases) < -limit:
            status = "improved"
        figures = float(np.median(bases)), float(np.median(heads))
        change = estimate_change(np.log(heads / bases), ERROR_RATE / 2)
        return Finding(status, workload.label, "memory_bytes", figures, change)

    finding = judge(first)
    if finding.status != "unchanged" and len(first) < FEW_ROUNDS:
        wants.append(Want("first", 1, required=True))
    if finding.status != "regressed" or len(first) < FEW_ROUNDS:
        return finding
    if len(second) < FEW_ROUNDS:
        wants.append(Want("confirmation", FEW_ROUNDS - len(second), required=True))
        return finding
    return judge(second)


def _with_acceptance(finding: Finding, acceptance: Acceptance | None) -> Finding:
    if not acceptance or not acceptance.up_to or not finding.change:
        return finding
    worst = {"regressed": finding.change.value, "undecided": finding.change.high}
    if finding.status not in worst:
        return finding
    if worst[finding.status] <= acceptance.up_to:
        remark = f"up to {acceptance.up_to:g}%: {acceptance.reason}"
        return replace(finding, status="accepted", remark=remark)
    return replace(finding, remark=f"only {acceptance.up_to:g}% is accepted")
