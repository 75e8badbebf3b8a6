"""The chart of a line for each runtime: over a parameter, or over runs."""

import math
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from iobench_analysis.compare.measurement import Measurement
from iobench_analysis.compare.metrics import Metric
from iobench_analysis.compare.summary import Summary
from iobench_analysis.plots import canvas
from iobench_analysis.plots.bars import explain
from iobench_analysis.plots.canvas import ALERT, FAINT, Plot
from iobench_analysis.plots.legend import Legend
from iobench_analysis.plots.palette import Style, style_of
from iobench_analysis.results.text import one_line

Series = Sequence[tuple[float, str, Measurement]]
"""For each point: where it lies, what to call that place, and what was measured there."""

_MOST_LINES = 12
_MOST_MARKERS = 60
_MOST_NOTES = 4
_LOG_FROM_SPAN = 20


def line_chart(
    summary: Summary,
    title: str,
    subtitle: str,
    series: Mapping[str, Series],
    metric: Metric,
    *,
    below: float = 0.5,
    cautions: Sequence[str] = (),
) -> tuple[Plot, Axes]:
    """Call within `canvas.styled()`. The caller sets up the horizontal axis."""
    notes = _failure_notes(series) + [(note, ALERT) for note in cautions[:_MOST_NOTES]]
    if len(series) > _MOST_LINES:
        notes.append(("Some runtimes are left out here. The tables have them.", FAINT))
    styles = {name: style_of(name, summary.runtimes) for name in list(series)[:_MOST_LINES]}
    estimates = [e for name in styles for *_, m in series[name] if (e := m.estimate(metric.name))]
    values = [each.value for each in estimates] or [1]
    ends = values + [end for each in estimates for end in each.interval or ()]
    is_log = min(values) > 0 and max(values) / min(values) > _LOG_FROM_SPAN
    legend = Legend(styles)
    subtitle = canvas.explained(subtitle, estimates, is_log)
    plot, axes = canvas.new_plot(
        title, subtitle, 2.1, left=0.85, right=0.3, above=legend.height, below=below, notes=notes
    )
    if is_log:
        low, high = max(min(ends), min(values) / 2) / 1.3, min(max(ends), max(values) * 2) * 1.3
        axes.set_yscale("log")
        canvas.set_ticks(axes.yaxis, canvas.log_ticks(low, high, metric.scale), metric.scale)
    else:
        low, high = min(0, *values), max(min(max(ends), max(values) * 1.5) * 1.12, 0) or 1
        canvas.set_ticks(axes.yaxis, canvas.linear_ticks(low, high, metric.scale), metric.scale)
    axes.set_ylim(low, high)
    for place, (name, style) in enumerate(styles.items()):
        _draw(axes, series[name], metric, style, place)
    legend.draw(plot, axes)
    return plot, axes


def _draw(axes: Axes, series: Series, metric: Metric, style: Style, place: int) -> None:
    points = [(x, m.estimate(metric.name)) for x, _, m in series]
    # A failure breaks the line rather than being bridged.
    values = [estimate.value if estimate else math.nan for _, estimate in points]
    marker = style.marker if len(points) <= _MOST_MARKERS else ""
    xs = [x for x, _ in points]
    axes.plot(xs, values, color=style.colour, marker=marker, markersize=4.5, linewidth=1.4)
    spans = [(x, *e.interval) for x, e in points if e and e.interval]
    if spans and marker:
        places, lows, highs = zip(*spans, strict=True)
        axes.vlines(places, lows, highs, color=style.colour, linewidth=1)
    if failed := [x for x, _, m in series if m.failures]:
        edge = axes.get_xaxis_transform()
        heights = [0.97 - 0.05 * place] * len(failed)
        axes.plot(failed, heights, "x", color=style.colour, markeredgewidth=1.8, transform=edge)


def _failure_notes(series: Mapping[str, Series]) -> list[tuple[str, str]]:
    notes = []
    for name, points in series.items():
        if failed := [(place, m) for _, place, m in points if m.failures]:
            place, measurement = failed[0]
            more = f" and {len(failed) - 1:,} more" if len(failed) > 1 else ""
            notes.append(f"× {one_line(name, 24)} at {place}{more}: {explain(measurement)}")
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES - 1 :] = [f"× {len(notes) - _MOST_NOTES + 1} more runtimes failed."]
    return [(note, ALERT) for note in notes]
