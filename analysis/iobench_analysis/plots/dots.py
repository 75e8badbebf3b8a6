"""The chart of many scenarios at once: a band for each, with a marker for each runtime's speed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes

from iobench_analysis.compare.summary import Summary
from iobench_analysis.compare.units import TIMES
from iobench_analysis.plots import canvas
from iobench_analysis.plots.bars import set_range, write_text
from iobench_analysis.plots.canvas import ALERT, CHARACTER, FAINT, GRID, MARGIN, Plot
from iobench_analysis.plots.legend import Legend
from iobench_analysis.plots.palette import Style, style_of
from iobench_analysis.results.text import one_line
from iobench_analysis.stats.intervals import Estimate

_MOST_BANDS = 40
_MOST_RUNTIMES = 12
_MOST_FAILURE_NOTES = 5
_LONGEST_LABEL = 22
_LANE_HEIGHT = 0.07
"""Inches. Each runtime has a lane in its band, so that equal speeds do not hide each other."""
_LEAST_BAND_HEIGHT = 0.4


@dataclass(frozen=True)
class Band:
    title: str
    subtitle: str
    speeds: Mapping[str, Estimate]
    """Each `interval` runs from the lowest speed to the highest."""


def dot_chart(
    summary: Summary, title: str, subtitle: str, bands: Sequence[Band], failures: Sequence[str]
) -> Plot:
    names = [name for name in summary.runtimes if any(name in band.speeds for band in bands)]
    notes = [(note, ALERT) for note in failures[:_MOST_FAILURE_NOTES]]
    if names[_MOST_RUNTIMES:] or bands[_MOST_BANDS:] or failures[_MOST_FAILURE_NOTES:]:
        notes.append(("Some are left out here. The tables have them.", FAINT))
    bands = bands[:_MOST_BANDS]
    styles = {name: style_of(name, summary.runtimes) for name in names[:_MOST_RUNTIMES]}
    legend = Legend(styles)
    longest = max(len(text) for band in bands for text in (band.title, band.subtitle))
    left = 2 * MARGIN + CHARACTER * min(longest, _LONGEST_LABEL)
    height = sum(map(_height, bands))
    speeds = [speed for band in bands for speed in band.speeds.values()]
    with canvas.styled():
        plot, axes = canvas.new_plot(
            title, subtitle, height, left=left, above=legend.height, notes=notes
        )
        set_range(axes, speeds, TIMES, origin=1, is_log=True)
        axes.set_ylim(height, 0)
        axes.set_yticks([])
        top = 0.0
        for band in bands:
            _draw(axes, band, top, styles)
            top += _height(band)
        legend.draw(plot, axes)
    return plot


def _height(band: Band) -> float:
    return max(_LEAST_BAND_HEIGHT, _LANE_HEIGHT * (min(len(band.speeds), _MOST_RUNTIMES) + 1.5))


def _draw(axes: Axes, band: Band, top: float, styles: Mapping[str, Style]) -> None:
    middle = top + _height(band) / 2
    axes.axhline(top, color=GRID, linewidth=0.6, zorder=0.8)
    y = middle - 0.075 if band.subtitle else middle
    write_text(axes, MARGIN, y, one_line(band.title, _LONGEST_LABEL - 4), weight="bold")
    write_text(
        axes, MARGIN, y + 0.15, one_line(band.subtitle, _LONGEST_LABEL), colour=FAINT, size=8.5
    )
    shown = [name for name in styles if name in band.speeds]
    for lane, name in enumerate(shown):
        y = middle + _LANE_HEIGHT * (lane - (len(shown) - 1) / 2)
        speed, (colour, marker) = band.speeds[name], styles[name]
        if speed.interval:
            axes.plot(speed.interval, [y, y], color=colour, linewidth=1.1)
        axes.plot([speed.value], [y], marker, color=colour, markersize=6, markeredgewidth=0)
