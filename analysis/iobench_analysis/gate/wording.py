"""A verdict in words and cells, the same for a terminal and for Markdown."""

import math
from collections.abc import Iterable

from iobench_analysis.compare.metrics import Metric, describe_metric
from iobench_analysis.compare.units import format_bytes
from iobench_analysis.document.model import Row, Span, numeric, text_row
from iobench_analysis.document.sheet import Sheet, sheet
from iobench_analysis.gate.assessment import FAR_SLOWER
from iobench_analysis.gate.cases import PASSED
from iobench_analysis.gate.findings import Finding
from iobench_analysis.gate.sequential import MARGIN_FACTOR, Change
from iobench_analysis.gate.verdict import Verdict
from iobench_analysis.results.records import ScenarioInfo
from iobench_analysis.results.text import counted, listing

DIRECTION = "A change above zero is worse for a time or a size, and better for a rate."

_COLUMNS = (
    *("Workload", "Figure", "Verdict"),
    *numeric("Change", "Interval", "Base", "Head", "Rounds", "Threshold"),
)
_GROUPS = ("tasks", "servers", "files", "processes")
_STYLES = {
    "regressed": "strong bad",
    "undecided": "notice",
    "not compared": "notice",
    "accepted": "aside",
    "improved": "good",
    "unchanged": "",
    "not gated": "faint",
}
"""In the order of the table."""
_TITLE_STYLES = {"passed": "good", "regressed": "bad"}


def verdict_sheet(verdict: Verdict) -> Sheet:
    plan = verdict.plan
    shown = [f for f in verdict.findings if (f.metric, f.status) != ("memory_bytes", "unchanged")]
    shown.sort(key=lambda finding: list(_STYLES).index(finding.status))
    scenarios = {w.label: verdict.scenarios.get(w.scenario, ScenarioInfo()) for w in plan.workloads}
    shard = f" Shard {verdict.shard} of {plan.shards}." if verdict.shard else ""
    return sheet(
        title=Span(_title(verdict), _TITLE_STYLES.get(verdict.outcome, "notice")),
        lead=f"Head is {plan.head}, and base is {plan.base}.{shard} {_coverage(verdict)}".rstrip(),
        headings=_COLUMNS,
        rows=[_row(finding, scenarios.get(finding.label, ScenarioInfo())) for finding in shown],
        warnings=verdict.gaps + verdict.warnings,
        legend=" ".join(_legend(verdict)),
        explanations=[(each.title, each.lines) for each in verdict.explanations],
    )


def format_percent(value: float) -> str:
    return f"{value:+,.1f}%".replace("-", "−")


def head_over_base(percent_worse: float, metric: Metric) -> float:
    factor = 1 + percent_worse / 100
    if metric.higher_is_better:
        return 1 / factor if factor else math.inf
    return factor


def change_cells(change: Change, metric: Metric) -> tuple[str, str]:
    """The change and its interval, in the direction in which the figure itself moved."""
    value, *ends = (
        100 * (head_over_base(each, metric) - 1) for each in (change.value, change.low, change.high)
    )
    interval = " to ".join(map(format_percent, sorted(ends))) if math.isfinite(change.high) else ""
    return format_percent(value), interval


def _coverage(verdict: Verdict) -> str:
    """What really got a verdict on its time, which may be less than was planned."""
    judged = {each.label for each in verdict.findings if each.threshold}
    workloads = [each for each in verdict.plan.workloads if each.label in judged]
    if not workloads:
        return ""
    # The groups say how much of a runtime was covered, and nothing about a user's own code.
    infos = [verdict.scenarios.get(each.scenario, ScenarioInfo()) for each in workloads]
    found = {each.group for each in infos if not all(e.spec or e.program for e in infos)}
    text = f"The gate judged the time of {counted(len(workloads), 'workload')}"
    if groups := [each for each in _GROUPS if each in found]:
        text += f" ({listing(groups)})"
    if threads := sorted({each.threads for each in workloads if each.threads}):
        text += f" at {listing([*map(str, threads[:-1]), counted(threads[-1], 'thread')])}"
    if groups and (missing := [each for each in _GROUPS if each not in found]):
        text += f". It did not cover {listing(missing)}"
    return f"{text}."


def _title(verdict: Verdict) -> str:
    def labels(status: str) -> str:
        return listing(list(dict.fromkeys(each.label for each in verdict.having(status))), 3)

    match verdict.outcome:
        case "regressed":
            return f"Regressed: {labels('regressed')}"
        case "incomplete":
            return f"No verdict: {verdict.gaps[0]}"
        case "undecided":
            return f"Undecided: {labels('undecided')}"
    counts = {each: len(verdict.having(each)) for each in ("improved", "accepted", "not compared")}
    asides = [f"{count} {status}" for status, count in counts.items() if count]
    asides += [
        f"{counted(n, 'case')} {fate}" for fate, n in verdict.cases.items() if fate != PASSED
    ]
    if not verdict.findings:
        asides.append("this shard has no scenario")
    elif not any(each.gated_figures for each in verdict.plan.workloads):
        asides.append("no time was gated")
    lead = "Passed" if counts["accepted"] else "Passed: no regression"
    return f"{lead} ({', '.join(asides)})" if asides else lead


def _row(finding: Finding, scenario: ScenarioInfo) -> Row:
    what, numbers = "", [""] * 5
    if finding.metric and (change := finding.change):
        metric = describe_metric(finding.metric, scenario)
        what = "time" if finding.metric == "ns_per_op" else metric.label
        # Head's own median is not paired with base's, so noise could put it on the wrong side.
        figures = finding.base, finding.base * head_over_base(change.value, metric)
        numbers = [*change_cells(change, metric), *map(metric.format, figures), str(change.rounds)]
    threshold = f"{finding.threshold:g}%" if finding.threshold else ""
    cells = finding.label, what, finding.status, *numbers, threshold
    return text_row(cells, _STYLES[finding.status], finding.remark)


def _legend(verdict: Verdict) -> Iterable[str]:
    plan = verdict.plan
    yield DIRECTION
    if any(each.gated_figures for each in plan.workloads):
        yield f"'Unchanged' excludes a slowdown of {MARGIN_FACTOR} times the threshold."
        yield (
            f"The intervals of {counted(plan.comparisons, 'gated time')} are jointly 95% certain "
            "at their better ends, and each is 99% certain at its worse end."
        )
    if steady := sum(each.metric == "memory_bytes" for each in verdict.having("unchanged")):
        yield (
            f"Memory did not grow by both {plan.memory_threshold:g}% and "
            f"{format_bytes(plan.memory_floor_bytes)} in {counted(steady, 'workload')}."
        )
    untimed = dict.fromkeys(each.scenario for each in plan.workloads if not each.timed)
    if untimed:
        names = listing(list(untimed), 20)
        yield f"Checked only for failures, memory and slowdowns above {FAR_SLOWER}%: {names}."
    if verdict.cases:
        fates = [f"{counted(count, 'case')} {fate}" for fate, count in verdict.cases.most_common()]
        yield f"Conformance: {listing(fates)}."
    elif not plan.conformance:
        yield "Conformance was not checked."
    if verdict.outcome == "undecided":
        yield "Try a larger --budget, or the threshold that `iobench calibrate` suggests."
