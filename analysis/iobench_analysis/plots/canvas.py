"""The look that all plots share: size, type, ticks, and an SVG that follows dark mode."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

from iobench_analysis.compare.units import Scale, format_value, name_intervals, unit_for
from iobench_analysis.results.text import one_line
from iobench_analysis.stats.intervals import Estimate

WIDTH = 4.2
"""Inches. Narrow enough that a phone shows the labels at a readable size."""
MARGIN = 0.14
LINE = 0.17
"""The height of a line of small text, in inches."""
CHARACTER = 0.073
"""The width of an average character of a label, in inches."""
_COLUMNS = 60
"""Of small text, in a line."""

PAPER, INK, FAINT, GRID, ALERT = "#fffffe", "#1f2328", "#59636e", "#dfe3e8", "#b3261e"
_IN_THE_DARK = {
    PAPER: "#11161d",
    INK: "#e6edf3",
    FAINT: "#9ba7b4",
    GRID: "#2d3540",
    ALERT: "#ff8f85",
}

_SETTINGS = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.parse_math": False,
    "text.usetex": False,
    "text.color": INK,
    "figure.facecolor": PAPER,
    "axes.facecolor": "none",
    "axes.edgecolor": GRID,
    "axes.labelcolor": FAINT,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": GRID,
    "grid.linewidth": 0.6,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "savefig.bbox": "standard",
    "svg.fonttype": "none",
    "svg.hashsalt": "iobench",
}


class Plot(Figure):
    """A matplotlib figure that a notebook shows just as the report does."""

    description = ""
    """What it shows, for those who cannot see it."""

    def svg(self) -> str:
        drawn = io.StringIO()
        with styled():
            self.savefig(drawn, format="svg", metadata=_NO_METADATA)
        text = drawn.getvalue()
        lines = (line.strip() for line in text[text.index("<svg") :].splitlines())
        return "\n".join(lines).replace("</style>", _dark_rules() + "</style>", 1) + "\n"

    def _repr_svg_(self) -> str:
        return self.svg()


_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():  # type: ignore[arg-type]
        # Text stays text in the SVG, so the reader's own fonts supply what ours lack.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def new_plot(
    title: str,
    subtitle: str,
    height: float,
    *,
    left: float,
    right: float = MARGIN,
    above: float = 0,
    below: float = 0.3,
    notes: Sequence[tuple[str, str]] = (),
) -> tuple[Plot, Axes]:
    """A titled plot with axes `height` inches high, and coloured notes under them.

    The layout is arithmetic: matplotlib's own would draw each plot twice.
    """
    head = [(line, 10.5, "bold", INK) for line in wrapped(title, 42, 4)]
    head += [(line, 8.5, "normal", FAINT) for line in wrapped(subtitle, _COLUMNS, 8)]
    foot = [(line, colour) for note, colour in notes for line in wrapped(note, _COLUMNS, 8)]
    bottom = below + LINE * len(foot) + (0.08 if foot else 0)
    total = MARGIN + (LINE + 0.02) * len(head) + 0.08 + above + height + bottom
    plot = Plot(figsize=(WIDTH, total))
    plot.description = one_line(f"{title}. {subtitle}")
    x = MARGIN / WIDTH
    for index, (line, size, weight, colour) in enumerate(head):
        y = 1 - (MARGIN + 0.12 + (LINE + 0.02) * index) / total
        plot.text(x, y, line, size=size, weight=weight, color=colour)
    for index, (line, colour) in enumerate(reversed(foot)):
        plot.text(x, (0.1 + LINE * index) / total, line, size=8.5, color=colour)
    box = (left / WIDTH, bottom / total, (WIDTH - left - right) / WIDTH, height / total)
    return plot, plot.add_axes(box)


def message_plot(title: str, message: str) -> Plot:
    """Stands in for a plot whose data is absent, and says why."""
    with styled():
        plot, axes = new_plot(title, message, 0.01, left=MARGIN, below=0.04)
        axes.set_axis_off()
    return plot


def explained(subtitle: str, estimates: Iterable[Estimate | None], is_log: bool) -> str:
    """The subtitle, with what the plot's error bars and its scale are."""
    intervals = name_intervals(estimates).replace("range", "range of 2 or 3 rounds")
    parts = [subtitle, intervals and f"Error bars: {intervals}.", is_log and "Log scale."]
    return " ".join(part for part in parts if part)


def set_ticks(axis: Axis, ticks: Sequence[float], scale: Scale) -> None:
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick_label(value, scale)))
    axis.grid(True)


def linear_ticks(low: float, high: float, scale: Scale) -> list[float]:
    size, _ = unit_for(max(abs(low), abs(high)), scale)
    ticks = MaxNLocator(3, steps=[1, 2, 5, 10]).tick_values(low / size, high / size)
    return [round(float(tick), 9) * size for tick in ticks if low <= tick * size <= high]


def log_ticks(low: float, high: float, scale: Scale) -> list[float]:
    """Round numbers of each unit, so that sizes get 1, 10 and 100 MiB."""
    sizes = [size for size, _ in scale]
    for steps in ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7)):
        ticks = []
        for size in sizes:
            least = math.floor(math.log10(low)) if size == sizes[0] else 0
            most = math.ceil(math.log10(high)) + 1 if size == sizes[-1] else 3
            ticks += [size * step * 10.0**power for power in range(least, most) for step in steps]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) >= 3:
            break
    return ticks[:: math.ceil(len(ticks) / 4) or 1]


def _tick_label(value: float, scale: Scale) -> str:
    return format_value(value, scale, trim=True).replace(" ×", "×") if value else "0"


def wrapped(text: str, width: int, most: int) -> list[str]:
    return textwrap.wrap(one_line(text, 1000), width, max_lines=most, placeholder=" …")


def _dark_rules() -> str:
    rules = "".join(
        f'[style*="{paint}: {light}"]{{{paint}:{dark}!important}}'
        for light, dark in _IN_THE_DARK.items()
        for paint in ("fill", "stroke")
    )
    return f"@media (prefers-color-scheme:dark){{{rules}}}"
