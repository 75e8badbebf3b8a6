"""Plots of any scenario, chosen from the shape of its parameters alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from iobench_analysis.compare.measurement import Measurement
from iobench_analysis.compare.metrics import Metric
from iobench_analysis.compare.summary import ParamsKey, Section, Summary, params_key
from iobench_analysis.compare.units import format_param, format_params, param_scale
from iobench_analysis.compare.workload import Workload
from iobench_analysis.plots import canvas
from iobench_analysis.plots.bars import Group, Row, bar_chart, cautions, measured_row, runtime_row
from iobench_analysis.plots.canvas import Plot
from iobench_analysis.plots.lines import line_chart
from iobench_analysis.results.text import counted, one_line

_SHORTEST_SWEEP = 3
_MOST_SWEEPS = 3
_MOST_DOTS = 100
_PERCENT = ((1, "%"),)


@dataclass(frozen=True)
class Sweep:
    """Workloads that differ in one numeric parameter only."""

    key: str
    points: list[tuple[float, Workload]]


def metric_plots(summary: Summary, section: Section, metric: Metric) -> list[Plot]:
    """A line chart for each sweep, and bars for the workloads that are in none."""
    sweeps = _sweeps(section)
    swept = {workload for sweep in sweeps for _, workload in sweep.points}
    single = [each for each in section.workloads if each not in swept]
    plots = [workload_bars(summary, section, single, metric)] if single else []
    return plots + [_sweep_plot(summary, section, sweep, metric) for sweep in sweeps]


def sweep_plots(summary: Summary, section: Section, key: str, metric: Metric) -> list[Plot]:
    """A line chart for each set of workloads that differ in this parameter only."""
    sweeps = _sweeps_of(section, key, shortest=2)
    return [_sweep_plot(summary, section, sweep, metric) for sweep in sweeps]


def cost_plot(summary: Summary, section: Section, metric: Metric) -> Plot:
    """One plot of a secondary metric: the first sweep that has it, or else two workloads."""

    def has_it(workload: Workload) -> bool:
        return any(m.estimate(metric.name) for m in workload.measurements.values())

    for sweep in _sweeps(section):
        if sum(has_it(workload) for _, workload in sweep.points) >= _SHORTEST_SWEEP:
            return _sweep_plot(summary, section, sweep, metric)
    having = [*filter(has_it, section.workloads)] or section.workloads
    return workload_bars(summary, section, [*dict.fromkeys([having[0], having[-1]])], metric)


def workload_bars(
    summary: Summary, section: Section, workloads: Sequence[Workload], metric: Metric
) -> Plot:
    groups = [
        Group(section.name(each), [measured_row(summary, m, metric) for m in summary.shown(each)])
        for each in workloads
    ]
    subtitle = _subtitle(section, section.fixed, metric)
    notes = cautions(section, workloads)
    return bar_chart(_title(section, metric), subtitle, groups, metric.scale, failures=notes)


def spread_plot(summary: Summary, section: Section) -> Plot:
    """Every round of the headline figure, as its distance from the median."""
    groups = [
        Group(section.name(each), [_spread_row(summary, m, section) for m in summary.shown(each)])
        for each in section.workloads
    ]
    subtitle = f"Each round's {section.headline.label}, as a distance from the median."
    return bar_chart(f"{one_line(section.title, 60)}: spread", subtitle, groups, _PERCENT)


def direction(metric: Metric) -> str:
    return "Higher is better." if metric.higher_is_better else "Lower is better."


def _title(section: Section, metric: Metric) -> str:
    return f"{one_line(section.title, 60)}: {metric.label}"


def _subtitle(section: Section, fixed: str, metric: Metric) -> str:
    parts = [
        fixed and f"{fixed}.",
        section.info.own_api and f"On {section.info.own_api}'s own API, not std.Io.",
        "Medians.",
        metric == section.headline and direction(metric),
    ]
    return " ".join(part for part in parts if part)


def _spread_row(summary: Summary, measurement: Measurement, section: Section) -> Row:
    estimate = measurement.estimate(section.headline.name)
    if estimate is None or abs(estimate.value) < 1e-30:
        return runtime_row(summary, measurement, None, "", "no figure")
    dots = [
        100 * (value / estimate.value - 1) for _, value in measurement.values(section.headline.name)
    ]
    if len(dots) > _MOST_DOTS:
        dots = [min(dots), *dots[:: math.ceil(len(dots) / _MOST_DOTS)], max(dots)]
    row = runtime_row(summary, measurement, None, counted(estimate.rounds, "round"), "")
    return replace(row, dots=dots)


def _sweeps(section: Section) -> list[Sweep]:
    found = [each for key in section.varied for each in _sweeps_of(section, key, _SHORTEST_SWEEP)]
    return sorted(found, key=lambda sweep: -len(sweep.points))[:_MOST_SWEEPS]


def _sweeps_of(section: Section, key: str, shortest: int) -> list[Sweep]:
    groups: dict[ParamsKey, list[tuple[float, Workload]]] = {}
    for each in section.workloads:
        value = each.params.get(key)
        if isinstance(value, int | float) and not isinstance(value, bool):
            rest = params_key({k: v for k, v in each.params.items() if k != key})
            groups.setdefault(rest, []).append((value, each))
    long_enough = (points for points in groups.values() if len(points) >= shortest)
    return [Sweep(key, sorted(points, key=lambda point: point[0])) for points in long_enough]


def _sweep_plot(summary: Summary, section: Section, sweep: Sweep, metric: Metric) -> Plot:
    series: dict[str, list[tuple[float, str, Measurement]]] = {}
    for x, workload in sweep.points:
        place = f"{sweep.key}={format_param(sweep.key, x, section.info)}"
        for measurement in summary.shown(workload):
            series.setdefault(measurement.runtime, []).append((x, place, measurement))
    fixed = {key: value for key, value in sweep.points[0][1].params.items() if key != sweep.key}
    subtitle = _subtitle(section, format_params(fixed, section.info), metric)
    xs = [x for x, _ in sweep.points]
    with canvas.styled():
        title, notes = _title(section, metric), cautions(section, (w for _, w in sweep.points))
        plot, axes = line_chart(summary, title, subtitle, series, metric, cautions=notes)
        scale = param_scale(sweep.key, section.info)
        is_log = xs[0] > 0 and xs[-1] / xs[0] >= 8
        if is_log:
            axes.set_xscale("log")
        spaced = (canvas.log_ticks if is_log else canvas.linear_ticks)(xs[0], xs[-1], scale)
        canvas.set_ticks(axes.xaxis, xs if _are_well_apart(xs, is_log) else spaced, scale)
        axes.set_xlabel(one_line(sweep.key, 60))
    return plot


def _are_well_apart(xs: Sequence[float], is_log: bool) -> bool:
    """Whether each of the values has room for a label of its own."""
    places = [math.log(x) if is_log else x for x in xs]
    gaps = (after - before for before, after in pairwise(places))
    return min(gaps) > (places[-1] - places[0]) / 5.5
