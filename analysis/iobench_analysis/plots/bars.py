"""The chart of named rows in groups, each a figure with its interval or the reason it has none."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.transforms import blended_transform_factory

from iobench_analysis.compare.measurement import Measurement
from iobench_analysis.compare.metrics import Metric
from iobench_analysis.compare.ratio import Comparison, Ratio
from iobench_analysis.compare.summary import Section, Summary
from iobench_analysis.compare.units import Scale, format_ratio
from iobench_analysis.compare.workload import Workload
from iobench_analysis.plots import canvas
from iobench_analysis.plots.canvas import ALERT, CHARACTER, FAINT, INK, MARGIN, PAPER, WIDTH, Plot
from iobench_analysis.plots.palette import QUOTED, Style, style_of
from iobench_analysis.results.text import gist, one_line
from iobench_analysis.stats.intervals import Estimate

MOST_ROWS = 60
_ROW_HEIGHT = 0.215
_LOG_FROM_SPAN = 40
_LONGEST_LABEL = 22
_HEADING_COLUMNS, _HEADING_LINES = 48, 5
_HEADING_STEP = 0.8
"""From one line of a heading to the next, in rows."""
_MOST_FAILURE_NOTES = 5
_NOT_RECORDED = "not recorded"


@dataclass(frozen=True)
class Row:
    label: str
    style: Style
    estimate: Estimate | None = None
    figure: str = ""
    """Written at the right."""
    trouble: str = ""
    """Written in place of the bar, or under the plot if there is a bar too."""
    dots: Sequence[float] = ()


@dataclass(frozen=True)
class Group:
    heading: str
    rows: Sequence[Row]


def runtime_row(
    summary: Summary, measurement: Measurement, estimate: Estimate | None, figure: str, absent: str
) -> Row:
    """`absent` says why there is no figure, where no failure does."""
    trouble = explain(measurement) or ("" if figure else absent)
    name = measurement.runtime
    return Row(name, style_of(name, summary.runtimes), estimate, figure, trouble)


def measured_row(summary: Summary, measurement: Measurement, metric: Metric) -> Row:
    estimate = measurement.estimate(metric.name)
    figure = metric.format(estimate.value) if estimate else ""
    return runtime_row(summary, measurement, estimate, figure, _NOT_RECORDED)


def ratio_row(summary: Summary, measurement: Measurement, ratio: Comparison | Ratio | None) -> Row:
    speed, figure = (ratio.speed, format_ratio(ratio.speed.value)) if ratio else (None, "")
    return runtime_row(summary, measurement, speed, figure, "no figure to compare with")


def cautions(section: Section, workloads: Iterable[Workload]) -> list[str]:
    """A note for each workload whose runtimes ran on unequal terms."""
    unequal = [each for each in workloads if each.unequal][:_MOST_FAILURE_NOTES]
    return [f"{section.place(each)} is not ranked: {each.cautions[0]}." for each in unequal]


def explain(measurement: Measurement) -> str:
    """The measurement's failure with its cause; empty if it has none."""
    cause = gist(measurement.failures[0].message, 300) if measurement.failures else ""
    return ": ".join(filter(None, [measurement.trouble, cause]))


def bar_chart(
    title: str,
    subtitle: str,
    groups: Sequence[Group],
    scale: Scale,
    *,
    origin: float = 0,
    failures: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> Plot:
    """Bars from `origin`. With an origin of 1 the figures are ratios, on a log scale.

    Figures too far apart for bars become dots on a log scale, where a bar's length means nothing.
    """
    groups, left_out = _fitted(groups)
    rows = [row for group in groups for row in group.rows]
    values = [row.estimate.value for row in rows if row.estimate]
    far_apart = bool(values) and min(values) > 0 and max(values) / min(values) > _LOG_FROM_SPAN
    is_log = origin == 1 or far_apart
    positions = list(_positions(groups))
    lines = positions[-1][0] + 1
    left = 2 * MARGIN + CHARACTER * max(len(one_line(r.label, _LONGEST_LABEL)) for r in rows)
    right = 2 * MARGIN + CHARACTER * max(len(row.figure) for row in rows)
    no_room = [row for row in rows if len(row.trouble) > (0 if row.figure else _room(left))]
    troubles = [*failures, *(f"{row.label}: {row.trouble}" for row in no_room)]
    footer = [(note, ALERT) for note in list(dict.fromkeys(troubles))[:_MOST_FAILURE_NOTES]]
    footer += [(note, FAINT) for note in [*notes, *left_out]]
    with canvas.styled():
        subtitle = canvas.explained(subtitle, (row.estimate for row in rows), is_log)
        plot, axes = canvas.new_plot(
            title, subtitle, lines * _ROW_HEIGHT, left=left, right=right, notes=footer
        )
        dots = [dot for row in rows for dot in row.dots]
        set_range(axes, [row.estimate for row in rows if row.estimate], scale, origin, is_log, dots)
        axes.set_ylim(lines - 0.4, -0.6)
        axes.set_yticks([])
        for y, item in positions:
            if isinstance(item, str):
                write_text(axes, MARGIN, y, item, weight="bold", on_paper=True)
                continue
            _draw(axes, y, item, None if is_log and origin != 1 else origin)
            _write_row(axes, y, item, left)
    return plot


def _fitted(groups: Sequence[Group]) -> tuple[list[Group], list[str]]:
    kept: list[Group] = []
    room = MOST_ROWS
    for group in groups:
        if len(group.rows) <= room or not kept:
            kept.append(Group(group.heading, group.rows[:room]))
        room -= len(group.rows)
    return kept, ["Some rows are left out here. The tables have them."] if room < 0 else []


def _positions(groups: Sequence[Group]) -> Iterator[tuple[float, str | Row]]:
    y = 0.0
    for group in groups:
        # Not cut short, since the last parameter may be all that tells two groups apart.
        heading = canvas.wrapped(group.heading, _HEADING_COLUMNS, _HEADING_LINES)
        for line in heading:
            yield y + 0.3, line
            y += _HEADING_STEP
        y += 0.5 if heading else 0
        for row in group.rows:
            yield y, row
            y += 1


def set_range(
    axes: Axes,
    estimates: Sequence[Estimate],
    scale: Scale,
    origin: float,
    is_log: bool,
    dots: Sequence[float] = (),
) -> None:
    """Makes room for the figures, and for the intervals unless they would dwarf them."""
    values = [*(each.value for each in estimates), *dots]
    if not values:
        axes.set_xticks([])
        return
    if origin or not is_log:
        values.append(origin)
    ends = values + [end for each in estimates for end in each.interval or ()]
    if is_log:
        low = max(min(ends), min(values) / 2) / 1.25
        high = min(max(ends), max(values) * 2) * 1.25
        axes.set_xscale("log")
        ticks = canvas.log_ticks(low, high, scale)
    else:
        low, high = min(values) * 1.1, min(max(ends), max(values) * 1.5) * 1.04
        high = high if high > low else low + 1
        ticks = canvas.linear_ticks(low, high, scale)
    canvas.set_ticks(axes.xaxis, ticks, scale)
    axes.set_xlim(low, high)
    if origin or low < 0:
        axes.axvline(origin, color=FAINT, linewidth=0.8, zorder=0.9)


def _draw(axes: Axes, y: float, row: Row, origin: float | None) -> None:
    colour, marker = row.style
    if row.dots:
        # Earlier rounds are higher in the row, so that drift shows as a slope.
        heights = [y + 0.6 * ((i + 0.5) / len(row.dots) - 0.5) for i in range(len(row.dots))]
        axes.plot(row.dots, heights, marker, color=colour, markersize=3.6, markeredgewidth=0)
    if row.estimate is None:
        return
    value, interval = row.estimate.value, row.estimate.interval
    if origin is None:
        axes.plot([value], [y], marker, color=colour, markersize=7, markeredgewidth=0)
    elif row.style is QUOTED:
        axes.barh(y, value - origin, 0.62, origin, facecolor="none", edgecolor=colour, hatch="////")
    else:
        axes.barh(y, value - origin, 0.66, origin, color=colour)
    if interval:
        axes.plot(interval, [y, y], "|-", color=INK, linewidth=0.9, markersize=4)


def _write_row(axes: Axes, y: float, row: Row, left: float) -> None:
    write_text(axes, left - 0.08, y, one_line(row.label, _LONGEST_LABEL), align="right")
    if row.figure:
        write_text(axes, WIDTH - MARGIN, y, row.figure, align="right")
    elif row.trouble:
        colour = FAINT if row.style is QUOTED or row.trouble == _NOT_RECORDED else ALERT
        # A cause that does not fit is written under the plot.
        text = row.trouble if len(row.trouble) <= _room(left) else row.trouble.partition(": ")[0]
        write_text(
            axes, left, y, one_line(text, _room(left)), colour=colour, size=8.5, on_paper=True
        )


def _room(left: float) -> int:
    """How many characters fit in place of a bar."""
    return int((WIDTH - MARGIN - left) / (CHARACTER * 0.9))


def write_text(
    axes: Axes,
    inches: float,
    y: float,
    text: str,
    *,
    align: str = "left",
    weight: str = "normal",
    colour: str = INK,
    size: float = 9,
    on_paper: bool = False,
) -> None:
    """Writes at `inches` from the plot's left edge, and at `y` on its vertical axis."""
    place = blended_transform_factory(axes.figure.transSubfigure, axes.transData)
    backing = {"facecolor": PAPER, "edgecolor": "none", "pad": 1} if on_paper else None
    font = {"weight": weight, "color": colour, "size": size, "bbox": backing}
    axes.text(inches / WIDTH, y, text, font, transform=place, ha=align, va="center_baseline")
