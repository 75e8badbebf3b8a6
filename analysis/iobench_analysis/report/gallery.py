"""Draws a report's plots, the most telling first, up to a fixed number."""

from collections.abc import Iterable

from iobench_analysis.compare.metrics import DERIVED, Metric
from iobench_analysis.compare.summary import Section
from iobench_analysis.document.model import Image
from iobench_analysis.plots.canvas import Plot
from iobench_analysis.plots.overview import published_plot, ratio_plot
from iobench_analysis.plots.scenarios import cost_plot, metric_plots, spread_plot
from iobench_analysis.plots.timeline import timeline_plot
from iobench_analysis.report.content import Content, Images
from iobench_analysis.results.text import slug

MOST_PLOTS = 150
"""Drawing is the slow part of a report. The tables hold every figure regardless."""

_MOST_COST_PLOTS = 6
_MOST_TIMELINES = 4
_PIXELS_PER_INCH = 96
_FIRST_PLOTTED = {"cpu_ns", "cpu_ns_per_op", "peak_rss_bytes"}
# Shown in the tables alone: they split or echo a figure that has a plot.
_NOT_PLOTTED = {"user_cpu_ns", "system_cpu_ns", "page_table_bytes", "open_ports", "shutdown_ns"}
_NOT_PLOTTED |= {"lateness_p50_ns", "lateness_max_ns", "lateness_p999_ns", "client_busy_percent"}
_NOT_PLOTTED |= {"client_lag_p50_ns", "client_lag_p99_ns", "client_lag_p999_ns"}
_NOT_PLOTTED |= {"client_lag_typical_p99_ns", "lateness_typical_p99_ns"}


class Gallery:
    def __init__(self, content: Content) -> None:
        self.images = Images()
        self.files: dict[str, bytes] = {}
        self._content = content
        self._summary = content.summary

    def draw_essentials(self) -> None:
        """Those that the Markdown shows too."""
        summary, images = self._summary, self.images
        if ratios := ratio_plot(summary):
            images.ratios = self._keep("ratios", [ratios])
        for experiment in self._content.experiments:
            panels = [panel for panel in experiment.panels if panel.ours(summary)]
            plots = (published_plot(summary, experiment, panel) for panel in panels)
            images.published[experiment.key] = self._keep(f"published/{experiment.key}", plots)
        for section in summary.sections:
            if self._has_room(MOST_PLOTS * 2 // 3):
                drawn = metric_plots(summary, section, section.headline)
                images.headline[section] = self._keep(_name("scenarios", section), drawn)
        for section, timelines in self._content.history.items():
            chosen = sorted(timelines, key=lambda each: (not each.changes, -each.length))
            if self._has_room():
                plots = (timeline_plot(summary, t) for t in chosen[:_MOST_TIMELINES])
                images.history[section] = self._keep(_name("history", section), plots)

    def draw_details(self) -> None:
        summary, images = self._summary, self.images
        measured = [s for s in summary.sections if any(each.measured for each in s.workloads)]
        for section in measured:
            if self._has_room():
                spread = [spread_plot(summary, section)]
                images.spread[section] = self._keep(_name("spread", section), spread)
        # Equal shares of what is left, so that the last scenario fares as well as the first.
        for place, section in enumerate(measured):
            if self._has_room():
                share = (MOST_PLOTS - len(self.files)) // (len(measured) - place)
                metrics = _worth_a_plot(section)[: min(max(share, 1), _MOST_COST_PLOTS)]
                plots = (cost_plot(summary, section, metric) for metric in metrics)
                images.costs[section] = self._keep(_name("costs", section), plots)

    def _has_room(self, limit: int = MOST_PLOTS) -> bool:
        self.images.is_cut |= len(self.files) >= limit
        return len(self.files) < limit

    def _keep(self, name: str, plots: Iterable[Plot]) -> list[Image]:
        images = []
        for plot in plots:
            path, number = f"plots/{name}.svg", 1
            while path in self.files:
                number += 1
                path = f"plots/{name}.{number}.svg"
            self.files[path] = plot.svg().encode()
            width, height = (round(side * _PIXELS_PER_INCH) for side in plot.get_size_inches())
            images.append(Image(path, plot.description, width, height))
        return images


def _worth_a_plot(section: Section) -> list[Metric]:
    """CPU and memory first. A figure on which all runtimes agree is left to the table."""
    echoes = _NOT_PLOTTED | set(DERIVED.get(section.headline.name, ())[:2])

    def varies(metric: Metric) -> bool:
        return len({e.value for m in section.measurements if (e := m.estimate(metric.name))}) > 1

    metrics = [m for m in section.other_metrics if m.name not in echoes and varies(m)]
    return sorted(metrics, key=lambda metric: metric.name not in _FIRST_PLOTTED)


def _name(folder: str, section: Section) -> str:
    return f"{folder}/{slug(section.scenario)}"
