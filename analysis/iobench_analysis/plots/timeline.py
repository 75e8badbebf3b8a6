"""One workload over successive runs, with its change points marked."""

import math

from iobench_analysis.compare.history import Timeline, run_label
from iobench_analysis.compare.summary import Summary
from iobench_analysis.compare.units import format_params
from iobench_analysis.plots import canvas
from iobench_analysis.plots.canvas import INK, PAPER, Plot
from iobench_analysis.plots.lines import line_chart
from iobench_analysis.plots.palette import style_of
from iobench_analysis.plots.scenarios import direction
from iobench_analysis.results.text import one_line

_MOST_LABELS = 12
_MOST_MARKS = 20


def timeline_plot(summary: Summary, timeline: Timeline) -> Plot:
    section, metric = timeline.section, timeline.section.headline
    places = {id(run): place for place, run in enumerate(timeline.runs)}
    labels = [run_label(run) for run in timeline.runs]
    series = {
        runtime: [(places[id(m.run)], labels[places[id(m.run)]], m) for m in measurements]
        for runtime, measurements in timeline.measurements.items()
        if any(m.estimate(metric.name) for m in measurements)
        or measurements[-1] in summary.shown(timeline.workload)
    }
    params = format_params(timeline.workload.params, section.info)
    marked = timeline.changes and "Dashed: a change point."
    subtitle = " ".join(filter(None, [params and f"{params}.", direction(metric), marked or ""]))
    title = f"{one_line(section.title, 60)}: {metric.label}, by run"
    below = 0.25 + 0.05 * max(map(len, labels))
    with canvas.styled():
        plot, axes = line_chart(summary, title, subtitle, series, metric, below=below)
        step = math.ceil(len(labels) / _MOST_LABELS)
        axes.set_xticks(range(0, len(labels), step), labels[::step])
        axes.tick_params("x", labelrotation=40, labelsize=8.5)
        for label in axes.get_xticklabels():
            label.set(horizontalalignment="right", rotation_mode="anchor")
        axes.set_xlim(-0.5, len(labels) - 0.5)
        for change in timeline.changes[-_MOST_MARKS:]:
            x = places[id(change.measurement.run)] - 0.5
            colour = style_of(change.measurement.runtime, summary.runtimes).colour
            axes.axvline(x, color=colour, linestyle="--", linewidth=1)
            box = {"facecolor": PAPER, "edgecolor": colour, "pad": 1.5, "linewidth": 0.8}
            axes.annotate(
                change.size,
                (x, change.after),
                (5, 8),
                textcoords="offset points",
                color=INK,
                size=8.5,
                bbox=box,
            )
    return plot
