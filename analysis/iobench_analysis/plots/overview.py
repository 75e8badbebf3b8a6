"""Plots across scenarios: the headline ratios, and ours beside the published figures."""

from dataclasses import replace

from iobench_analysis.compare.experiments import Experiment, Panel, Quoted, featured, most_telling
from iobench_analysis.compare.metrics import Metric, describe_metric
from iobench_analysis.compare.summary import Section, Summary
from iobench_analysis.compare.units import COUNT, TIMES, format_params, format_ratio
from iobench_analysis.compare.workload import Workload
from iobench_analysis.plots.bars import Group, Row, bar_chart, cautions, measured_row
from iobench_analysis.plots.canvas import Plot
from iobench_analysis.plots.dots import Band, dot_chart
from iobench_analysis.plots.palette import QUOTED
from iobench_analysis.plots.scenarios import direction
from iobench_analysis.results.records import ScenarioInfo
from iobench_analysis.stats.intervals import Estimate

_MOST_BARS = 24


def ratio_plot(summary: Summary) -> Plot | None:
    """Speeds on one workload of each std.Io scenario; None if nothing was compared."""
    compared, failures = [], []
    for section in summary.sections:
        if section.superseded or section.info.own_api:
            continue
        shown = featured(section)
        chosen = most_telling(section) or next((c for c in reversed(shown) if c.ratios), None)
        if chosen:
            compared.append((section, chosen))
            failures += cautions(section, [chosen])
        failures += [
            f"{_heading(section, each)}: {m.runtime} {m.trouble}."
            for each in shown
            for m in summary.shown(each)
            if m.failures and (each is not chosen or m.runtime == each.reference)
        ]
    if not compared:
        return None
    references = [workload.reference for _, workload in compared]
    usual = max(references, key=references.count)
    title = f"Speed against {usual}"
    subtitle = "Median ratios. Further right is better."
    if sum(len(workload.ratios) for _, workload in compared) > _MOST_BARS:
        # Dots leave no room to write a failure in, so all of them go under the plot.
        failures += [
            f"{_heading(section, each)}: {m.runtime} {m.trouble}."
            for section, each in compared
            for m in summary.shown(each)
            if m.failures and m.runtime != each.reference
        ]
        bands = [_band(section, workload, usual) for section, workload in compared]
        return dot_chart(summary, title, subtitle, bands, failures)
    groups = []
    for section, workload in compared:
        other = f", against {workload.reference}" if workload.reference != usual else ""
        rows = _ratio_rows(summary, section, workload)
        groups.append(Group(_heading(section, workload) + other, rows))
    return bar_chart(title, subtitle, groups, TIMES, origin=1, failures=failures)


def published_plot(summary: Summary, experiment: Experiment, panel: Panel) -> Plot:
    found = panel.ours(summary)
    metric = describe_metric(panel.metric, found[0].info if found else ScenarioInfo())
    if panel.against:
        metric = replace(metric, label=f"share of {panel.against}'s {metric.label}", scale=COUNT)
    ours = Group("Measured here", [Row(panel.scenario, QUOTED, trouble="not in these results")])
    notes, unequal = [], []
    if found:
        section, workload = found
        measurements = summary.shown(workload)
        rows = [measured_row(summary, m, metric) for m in measurements]
        if panel.against == workload.reference is not None:
            rows = _ratio_rows(summary, section, workload) or rows
        elif panel.against:
            rows = [Row(panel.against, QUOTED, trouble="no figure to compare with")]
        unequal = cautions(section, [workload])
        same = panel.is_same_workload(workload)
        ours = Group("Measured here" if same else "Measured here, at another size", rows)
        params = format_params(workload.params, section.info)
        notes = [f"Here: {params}."] if params else []
        notes += list(dict.fromkeys(remark for m in measurements for remark in m.remarks))[:2]
    theirs = [_quoted_row(each, metric, "×" if panel.against else "") for each in panel.quoted]
    return bar_chart(
        f"{panel.title}: {metric.label}",
        f"Ours are medians. {direction(metric)}",
        [ours, Group("Published, on another machine", theirs)],
        metric.scale,
        failures=unequal,
        notes=[*notes, f"Source: {experiment.source}."],
    )


def _heading(section: Section, workload: Workload) -> str:
    return ", ".join(filter(None, [section.title, section.label(workload)]))


def _band(section: Section, workload: Workload, usual: str | None) -> Band:
    other = f"against {workload.reference}" if workload.reference != usual else ""
    speeds = {name: ratio.speed for name, ratio in workload.ratios.items()}
    return Band(section.title, ", ".join(filter(None, [other, section.label(workload)])), speeds)


def _ratio_rows(summary: Summary, section: Section, workload: Workload) -> list[Row]:
    rows = []
    for name, measurement in workload.measurements.items():
        if name != workload.reference and name not in summary.unbuilt:
            ratio = workload.ratios.get(name)
            row = measured_row(summary, measurement, section.headline)
            figure = format_ratio(ratio.speed.value) if ratio else ""
            rows.append(replace(row, estimate=ratio.speed if ratio else None, figure=figure))
    return rows


def _quoted_row(quoted: Quoted, metric: Metric, suffix: str) -> Row:
    if isinstance(quoted.value, str):
        return Row(quoted.label, QUOTED, trouble=quoted.value)
    figure = metric.format(quoted.value, trim=True) + suffix
    return Row(quoted.label, QUOTED, Estimate(quoted.value, None, 1), figure)
