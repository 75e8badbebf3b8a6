"""A verdict in words and cells, the same for a terminal and for Markdown."""

import math
from collections.abc import Iterable

from iobench_analysis.compare.metrics import describe_metric
from iobench_analysis.compare.units import format_bytes
from iobench_analysis.gate.assessment import Finding
from iobench_analysis.gate.sequential import MARGIN_FACTOR, Change
from iobench_analysis.gate.tables import Row, Sheet
from iobench_analysis.gate.verdict import Verdict
from iobench_analysis.results.records import ScenarioInfo
from iobench_analysis.results.text import counted, listing

_COLUMNS = ("Workload", "Figure", "Verdict", "Change", "Interval", "Base", "Head", "Rounds")
_STYLES = {
    "regressed": "bold red",
    "undecided": "yellow",
    "not compared": "yellow",
    "accepted": "cyan",
    "improved": "green",
    "unchanged": "",
    "not gated": "dim",
}
"""In the order of the table."""
_TITLE_STYLES = {"passed": "bold green", "regressed": "bold red"}


def verdict_sheet(verdict: Verdict) -> Sheet:
    plan = verdict.plan
    shown = [f for f in verdict.findings if (f.metric, f.status) != ("memory_bytes", "unchanged")]
    shown.sort(key=lambda finding: list(_STYLES).index(finding.status))
    shard = f" Shard {verdict.shard} of {plan.shards}." if verdict.shard else ""
    return Sheet(
        title=_title(verdict),
        title_style=_TITLE_STYLES.get(verdict.outcome, "bold yellow"),
        lead=f"Head is {plan.head}, and base is {plan.base}.{shard}",
        columns=_COLUMNS,
        rows=[_row(finding) for finding in shown],
        warnings=verdict.gaps + verdict.warnings,
        legend=" ".join(_legend(verdict)),
    )


def format_percent(value: float) -> str:
    return f"{value:+,.1f}%".replace("-", "−")


def change_cells(change: Change | None) -> tuple[str, str]:
    if change is None:
        return "", ""
    bounded = math.isfinite(change.high)
    interval = f"{format_percent(change.low)} to {format_percent(change.high)}" if bounded else ""
    return format_percent(change.value), interval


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
    if not verdict.findings:
        asides.append("this shard has no scenario")
    elif all(each.threshold is None for each in verdict.plan.workloads):
        asides.append("no time was gated")
    lead = "Passed" if counts["accepted"] else "Passed: no regression"
    return f"{lead} ({', '.join(asides)})" if asides else lead


def _row(finding: Finding) -> Row:
    what, figures = "", ["", ""]
    if finding.metric and finding.figures:
        metric = describe_metric(finding.metric, ScenarioInfo())
        what = "time" if finding.metric == "ns_per_op" else metric.label
        figures = [metric.format(each) for each in finding.figures]
    rounds = str(finding.change.rounds) if finding.change else ""
    cells = finding.label, what, finding.status, *change_cells(finding.change), *figures, rounds
    return Row(cells, _STYLES[finding.status], finding.remark)


def _legend(verdict: Verdict) -> Iterable[str]:
    plan = verdict.plan
    by_threshold: dict[float, dict[str, None]] = {}
    for each in plan.workloads:
        if each.threshold is not None:
            by_threshold.setdefault(each.threshold, {})[each.scenario] = None
    yield "Above zero is worse."
    for threshold, scenarios in by_threshold.items():
        scope = f" for {listing(list(scenarios))}" if len(by_threshold) > 1 else ""
        yield (
            f"The threshold{scope} is {threshold:g}%, and unchanged rules out a slowdown of "
            f"{MARGIN_FACTOR * threshold:g}%."
        )
    if by_threshold:
        yield f"The intervals of {counted(plan.comparisons, 'gated time')} hold together at 95%."
    if steady := sum(each.metric == "memory_bytes" for each in verdict.having("unchanged")):
        yield (
            f"Memory did not grow by both {plan.memory_threshold:g}% and "
            f"{format_bytes(plan.memory_floor_bytes)} in {counted(steady, 'workload')}."
        )
    untimed = dict.fromkeys(each.scenario for each in plan.workloads if not each.timed)
    if untimed:
        yield f"Not timed, but checked for failures and memory: {listing(list(untimed), 20)}."
    if verdict.cases_run:
        yield f"{counted(verdict.cases_run, 'conformance case')} ran on head."
    elif not plan.conformance:
        yield "Conformance was not checked."
    if verdict.outcome == "undecided":
        yield "A larger --budget may decide it; `iobench calibrate` suggests a threshold."
