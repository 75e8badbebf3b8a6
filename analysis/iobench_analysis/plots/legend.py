"""The key above a plot's axes: each runtime's colour and marker, in as few lines as fit."""

import math
from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from iobench_analysis.plots.canvas import CHARACTER, MARGIN, WIDTH, Plot
from iobench_analysis.plots.palette import Style
from iobench_analysis.results.text import one_line


class Legend:
    def __init__(self, styles: Mapping[str, Style]) -> None:
        self._looks = list(styles.values())
        self._labels = [one_line(name, 24) for name in styles]
        widths = [0.4 + CHARACTER * len(label) for label in self._labels]
        room = WIDTH - 2 * MARGIN
        self._columns = max(1, len(widths) if sum(widths) <= room else int(room / max(widths)))

    @property
    def height(self) -> float:
        """Inches, for `new_plot`'s `above`."""
        return 0.2 * math.ceil(len(self._labels) / self._columns) + 0.08

    def draw(self, plot: Plot, axes: Axes) -> None:
        keys = [Line2D([], [], color=c, marker=m, markersize=5) for c, m in self._looks]
        corner = (MARGIN / WIDTH, axes.get_position().y1 + 0.08 / plot.get_figheight())
        spacing = {"borderpad": 0, "borderaxespad": 0, "columnspacing": 1.1, "handletextpad": 0.4}
        legend = plot.legend(
            keys,
            ["x"] * len(keys),
            loc="lower left",
            bbox_to_anchor=corner,
            ncols=self._columns,
            handlelength=1.6,
            **spacing,
        )
        # Set afterwards, since matplotlib gives a leading underscore a meaning of its own.
        for text, label in zip(legend.get_texts(), self._labels, strict=True):
            text.set_text(label)
