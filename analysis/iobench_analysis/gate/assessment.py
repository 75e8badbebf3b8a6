"""Judges one workload from the samples so far, and says which rounds it still wants."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from iobench_analysis.compare.metrics import metric_value
from iobench_analysis.gate.failures import assess_failures
from iobench_analysis.gate.findings import Assessment, Finding, Status, Want, cause_of
from iobench_analysis.gate.pairs import MEMORY, Pair, figure, log_ratios, memory_bytes, pairs_of
from iobench_analysis.gate.plan import Acceptance, GatedWorkload, Plan
from iobench_analysis.gate.sequential import (
    ERROR_RATE,
    LOOKS,
    Change,
    Rule,
    estimate_change,
)
from iobench_analysis.results.records import Sample

FEW_ROUNDS = 6
"""For memory, and for time that is not gated: the fewest that give a 95% interval."""
STALLS = "the time is lost in stalls, which most slices do not show"
FAR_SLOWER = 25
"""In percent. What is not gated has regressed if two measurements are both wholly above this."""

_SUSPECT, _SETTLED = 4, 1 / 8
"""The urgency of a workload that looks slower, and of one whose verdict is hardly in doubt."""


def assess(plan: Plan, workload: GatedWorkload, samples: Sequence[Sample]) -> Assessment:
    """`samples` are the workload's own."""
    if broken := assess_failures(plan, workload, samples):
        return broken
    result = Assessment()
    for sample in samples:
        if sample.outcome != "ok":
            result.warnings.append(f"{workload.label} failed in one round, {cause_of(sample)}")
        elif workload.timed and metric_value(sample.metrics, workload.headline) is None:
            remark = f"does not report its headline, {workload.headline}"
            finding = Finding("not compared", workload.label, remark=remark)
            return Assessment([finding], gaps=[f"{workload.label} {remark}."])
    # Of a user's program, such as that its output has changed.
    remarks = (s.message for s in samples if s.outcome == "ok" and "used_io" in s.details)
    result.warnings += [f"{workload.label}: {each}" for each in dict.fromkeys(remarks) if each]
    first, second = pairs_of(samples, "first"), pairs_of(samples, "confirmation")
    least = LOOKS[0] if workload.gated_figures else FEW_ROUNDS
    least = least if workload.timed else 1
    if len(first) < least:
        result.wants.append(Want("first", least - len(first), required=True))
        return result
    for metric in dict.fromkeys([*workload.gated_figures, workload.headline]):
        wants: list[Want] = []
        if metric in workload.gated_figures:
            time = _time(plan, workload, metric, first, second, wants)
        else:
            time = _watch(workload, first, second, wants)
        time = _with_acceptance(time, plan.acceptance("time", workload.scenario))
        result.findings += [time] if workload.timed or time.remark else []
        result.wants += [] if time.status == "accepted" else wants
    memory = _memory(plan, workload, first, second, result.wants)
    result.findings.append(_with_acceptance(memory, plan.acceptance("memory", workload.scenario)))
    return result


def _watch(
    workload: GatedWorkload, first: list[Pair], second: list[Pair], wants: list[Want]
) -> Finding:
    """A time that is not gated. If it seems far slower, a few more rounds settle that."""
    metric = workload.headline

    def finding(status: Status, pairs: list[Pair], remark: str = "") -> Finding:
        change = estimate_change(log_ratios(pairs, metric)[:, 0], ERROR_RATE / 2)
        base = median(figure(pair.base, metric) for pair in pairs)
        return Finding(status, workload.label, metric, base, change, remark)

    def is_far_slower(pairs: list[Pair]) -> bool:
        logs = log_ratios(pairs, metric)[:, 0]
        if len(pairs) < FEW_ROUNDS:
            return bool(min(logs) > math.log1p(FAR_SLOWER / 100))
        return estimate_change(logs, ERROR_RATE / 2).low > FAR_SLOWER

    if not is_far_slower(first):
        return finding("not gated", first)
    if len(first) < FEW_ROUNDS:
        wants.append(Want("first", 1, required=False, urgency=math.inf))
        return finding("not gated", first)
    if len(second) < FEW_ROUNDS:
        wants.append(Want("confirmation", FEW_ROUNDS - len(second), False, urgency=math.inf))
        return finding("undecided", first, "not confirmed yet")
    if is_far_slower(second):
        return finding("regressed", second, f"not gated, but over {FAR_SLOWER}% worse")
    remark = f"a first measurement was over {FAR_SLOWER}% worse, but that was not confirmed"
    return finding("not gated", second, remark)


def _time(
    plan: Plan,
    workload: GatedWorkload,
    metric: str,
    first: list[Pair],
    second: list[Pair],
    wants: list[Want],
) -> Finding:
    rule = Rule(workload.gated_figures[metric], plan.comparisons)

    def finding(status: Status, pairs: list[Pair], change: Change | None, remark: str) -> Finding:
        base = median(figure(pair.base, metric) for pair in pairs)
        return Finding(status, workload.label, metric, base, change, remark, rule.threshold)

    look = rule.look(log_ratios(first, metric))
    assert look.change
    if look.reading != "regressed":
        if look.next_rounds:
            urgency = _SUSPECT if look.change.value > rule.threshold else 1.0
            urgency = urgency if look.reading == "undecided" else _SETTLED
            wants.append(Want("first", look.next_rounds - len(first), False, urgency))
        return finding(look.reading, first, look.change, "")

    again = rule.look(log_ratios(second, metric))
    if again.next_rounds:
        required = again.change is None
        urgency = _SUSPECT if again.reading == "undecided" else _SETTLED
        wants.append(Want("confirmation", again.next_rounds - len(second), required, urgency))
    if again.change is None:
        return finding("undecided", first, look.change, "not confirmed yet")
    remark = f"a first measurement was {look.change.value:.1f}% worse, but that was not confirmed"
    if again.reading == "regressed":
        remark = STALLS * again.stalls
    return finding(again.reading, second, again.change, remark)


def _memory(
    plan: Plan, workload: GatedWorkload, first: list[Pair], second: list[Pair], wants: list[Want]
) -> Finding:
    """Memory varies little, so it has regressed only if every one of a few rounds says so."""

    def judge(pairs: list[Pair]) -> Finding:
        sizes = [(memory_bytes(each.base), memory_bytes(each.head)) for each in pairs[:FEW_ROUNDS]]
        bases, heads = np.maximum(sizes, 1).T
        base = float(np.median(bases))
        limit = plan.tolerated_growth_bytes(base)
        status: Status = "unchanged"
        if min(heads - bases) > limit:
            status = "regressed"
        elif max(heads - bases) < -limit:
            status = "improved"
        change = estimate_change(np.log(heads / bases), ERROR_RATE / 2)
        return Finding(status, workload.label, MEMORY, base, change)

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
