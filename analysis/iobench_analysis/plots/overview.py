"""Plots across scenarios: the headline ratios, and ours beside the published figures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import geometric_mean, mode

from iobench_analysis.compare.experiments import Experiment, Panel, Quoted
from iobench_analysis.compare.metrics import Metric, describe_metric
from iobench_analysis.compare.remarks import remarks
from iobench_analysis.compare.summary import Section, Summary
from iobench_analysis.compare.units import COUNT
from iobench_analysis.compare.workload import Workload
from iobench_analysis.plots.bars import Group, Row, bar_chart, cautions, measured_row, ratio_row
from iobench_analysis.plots.canvas import Plot
from iobench_analysis.plots.dots import Band, dot_chart
from iobench_analysis.plots.palette import QUOTED
from iobench_analysis.plots.scenarios import direction
from iobench_analysis.results.records import ScenarioInfo
from iobench_analysis.results.text import counted, listing
from iobench_analysis.stats.intervals import Estimate

_MOST_REPEATS = 4


def ratio_plot(summary: Summary) -> Plot | None:
    """Speeds on each std.Io scenario, over all its workloads; None if nothing was compared."""
    timed = [
        section
        for section in summary.sections
        if not (section.superseded or section.why_unscored or section.headline.is_size)
    ]
    references = {section: _reference(section.workloads) for section in timed}
    usual = _reference([each for section in timed for each in section.workloads])
    bands = [_band(section, name, usual) for section, name in references.items() if name]
    notes = [note for section in timed for note in _left_out(summary, section)]
    if usual is None:
        return None
    subtitle = (
        "A dot is the geometric mean over a scenario's workloads, and its line runs from the "
        "lowest to the highest. Further right is better. Log scale."
    )
    return dot_chart(summary, f"Speed against {usual}", subtitle, bands, notes)


def published_plot(summary: Summary, experiment: Experiment, panel: Panel) -> Plot:
    found = panel.ours(summary)
    metric = describe_metric(panel.metric, found[0].info if found else ScenarioInfo())
    if panel.against:
        metric = replace(metric, label=f"share of {panel.against}'s {metric.label}", scale=COUNT)
    ours = [Group("Measured here", [Row(panel.scenario, QUOTED, trouble="not in these results")])]
    notes, unequal = [], []
    if found:
        # A ratio from a few rounds must not stand without the one from many.
        section, workloads = found[0], found[1][: _MOST_REPEATS if panel.against else 1]
        ours = [_measured(summary, panel, section, each, metric) for each in workloads]
        unequal = cautions(section, workloads)
        found_remarks = remarks(m for each in workloads for m in summary.shown(each))
        notes = [str(each) for each in found_remarks if each.is_usual][:2]
    theirs = [_quoted_row(each, metric, "×" if panel.against else "") for each in panel.quoted]
    return bar_chart(
        f"{panel.title}: {metric.label}",
        f"Ours are medians. {direction(metric)}",
        [*ours, Group("Published, on another machine", theirs)],
        metric.scale,
        failures=unequal,
        notes=[*notes, f"Source: {experiment.source}."],
    )


def _measured(
    summary: Summary, panel: Panel, section: Section, workload: Workload, metric: Metric
) -> Group:
    rows = [measured_row(summary, m, metric) for m in summary.shown(workload)]
    if panel.against == workload.reference is not None:
        others = (m for m in summary.shown(workload) if m.runtime != workload.reference)
        rows = [ratio_row(summary, m, workload.ratios.get(m.runtime)) for m in others] or rows
    elif panel.against:
        rows = [Row(panel.against, QUOTED, trouble="no figure to compare with")]
    is_same = panel.is_same_workload(workload)
    about = [
        "Measured here" if is_same else "Measured here, at another size",
        section.name(workload) or ("" if is_same else section.fixed),
        counted(workload.rounds, "round"),
        "not ranked" * bool(workload.unequal),
    ]
    return Group(", ".join(filter(None, about)), rows)


def _reference(workloads: Sequence[Workload]) -> str | None:
    """Threaded if it was compared at all, so that most scenarios share a scale."""
    compared = [each for each in workloads if each.ratios]
    if any("threaded" in each.finishers for each in compared):
        return "threaded"
    return mode(each.reference for each in compared) if compared else None


def _band(section: Section, reference: str, usual: str | None) -> Band:
    found: dict[str, list[float]] = {}
    for each in (w for w in section.workloads if reference in w.finishers and not w.unequal):
        for name in (name for name in each.finishers if name != reference):
            if ratio := each.compare(name, reference):
                found.setdefault(name, []).append(ratio.speed.value)
    speeds = {
        name: Estimate(geometric_mean(values), (min(values), max(values)), len(values))
        for name, values in found.items()
    }
    return Band(section.title, "" if reference == usual else f"against {reference}", speeds)


def _left_out(summary: Summary, section: Section) -> Iterator[str]:
    unequal = [each for each in section.workloads if each.unequal]
    if len(unequal) > 1:
        yield f"{len(unequal):,} workloads of {section.title} are not ranked, and so left out."
    else:
        yield from cautions(section, unequal)
    for each in section.workloads:
        if failed := [f"{m.runtime} {m.trouble}" for m in summary.shown(each) if m.failures]:
            yield f"{section.place(each)}: {listing(failed)}."


def _quoted_row(quoted: Quoted, metric: Metric, suffix: str) -> Row:
    if isinstance(quoted.value, str):
        return Row(quoted.label, QUOTED, trouble=quoted.value)
    figure = metric.format(quoted.value, trim=True) + suffix
    return Row(quoted.label, QUOTED, Estimate(quoted.value, None, 1), figure)
