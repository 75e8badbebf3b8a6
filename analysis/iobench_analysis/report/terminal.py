"""The table that closes a benchmark run."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from iobench_analysis.compare.cell import Cell
from iobench_analysis.compare.experiments import scan_gains
from iobench_analysis.compare.summary import Section, Summary
from iobench_analysis.compare.units import format_interval, format_ratio, format_ratio_interval
from iobench_analysis.compare.workload import Workload
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import Run, Sample
from iobench_analysis.results.text import gist, one_line

_HEADINGS = ("", "median", "95% interval", "speed", "", "")
_RIGHT_ALIGNED = (1, 3)
_COSTS = ("cpu_ns", "peak_rss_bytes", "peak_threads", "peak_sleeping_tasks", "lateness_p99_ns")
_FILE_COSTS = ("ops_per_s", "cpu_ns_per_gb", "latency_p50_ns", "latency_p99_ns", "peak_threads")
_SERVER_COSTS = ("cpu_ns_per_op", "latency_p50_ns", "latency_p99_ns", "latency_p999_ns")
_LEGEND = (
    "Speed is against the runtime marked 1×, paired by round; higher is better. "
    "Overlapping intervals are ties. One round gives no interval."
)


def print_summary(console: Console, run: Run, samples: Sequence[Sample]) -> None:
    """Medians, intervals, ratios, ties, and failures with their causes."""
    summary = Summary([RunResults(run, list(samples))])
    for section in summary.sections:
        runtimes = [name for name in section.runtimes if name not in summary.unbuilt]
        if runtimes:
            console.print()
            for line in _section_lines(section, runtimes):
                console.print(line)
    if summary.unbuilt:
        console.print()
    for name, message in summary.unbuilt.items():
        console.print(Text(f"{one_line(name)}: build_failed: {gist(message, 100)}", "yellow"))
    if any(each.ratios for section in summary.sections for each in section.workloads):
        console.print(Text(f"\n{_LEGEND}", "dim"))


def _section_lines(section: Section, runtimes: list[str]) -> Iterator[Text | Padding]:
    about = [section.headline.label, section.fixed]
    if section.info.own_api:
        about.append(f"{section.info.own_api}'s own API, not std.Io")
    title = one_line(section.scenario)
    yield Text.assemble((title, "bold"), "  ", one_line("; ".join(filter(None, about))))
    rows = {
        cell: _columns(workload, cell)
        for workload in section.workloads
        for cell in workload.cells.values()
        if cell.runtime in runtimes
    }
    widths = [max(map(cell_len, column)) for column in zip(_HEADINGS, *rows.values(), strict=True)]
    if any(workload.measured for workload in section.workloads):
        yield _aligned(_HEADINGS, widths, "dim")
    for workload in section.workloads:
        if label := section.label(workload):
            yield Text(f" {one_line(label)}", "cyan")
        for cell in filter(rows.__contains__, workload.cells.values()):
            style = "green" if workload.standing(cell.runtime) else ""
            yield _aligned(rows[cell], widths, "yellow" if cell.failures else style)
            if costs := _costs(section, cell):
                yield Padding(Text(costs, "dim"), (0, 0, 0, 5), expand=False)
            for failure in cell.failures:
                if cause := _cause(cell, failure.outcome, failure.rounds, failure.message):
                    yield Padding(Text(cause, "yellow"), (0, 0, 0, 5), expand=False)
    for gain in scan_gains(section):
        yield Text(f" {one_line(gain.runtime)}: {one_line(gain.sentence)}")
    for remark in dict.fromkeys(remark for cell in rows for remark in cell.remarks):
        yield Padding(Text(f"Note: {one_line(remark, 300)}", "dim"), (0, 0, 0, 1), expand=False)


def _columns(workload: Workload, cell: Cell) -> tuple[str, ...]:
    name = one_line(cell.runtime, 40)
    estimate = workload.estimate(cell.runtime)
    if estimate is None:
        return name, cell.failures[0].outcome if cell.failures else "no figure", "", "", "", ""
    speed = ("1×" if cell.runtime == workload.reference else ""), ""
    if ratio := workload.ratios.get(cell.runtime):
        speed = format_ratio(ratio.speed.value), format_ratio_interval(ratio.speed)
    metric = workload.metric
    figure = metric.format(estimate.value), format_interval(estimate, metric.scale)
    return name, *figure, *speed, workload.standing(cell.runtime)


def _costs(section: Section, cell: Cell) -> str:
    if section.headline.name == "bytes_per_s" and cell.estimate("latency_p50_ns"):
        names: Sequence[str] = _FILE_COSTS
    elif section.info.kind == "cold":
        names = _COSTS
    else:
        names = _SERVER_COSTS if cell.estimate("latency_p50_ns") else ()
    metrics = (section.metric(name) for name in names if name != section.headline.name)
    found = ((metric, cell.estimate(metric.name)) for metric in metrics)
    return ", ".join(f"{metric.label} {metric.format(e.value)}" for metric, e in found if e)


def _cause(cell: Cell, outcome: str, rounds: int, message: str) -> str:
    partly = rounds < len(cell.samples)
    share = f"{outcome} in {rounds} of {len(cell.samples)} rounds" if partly else ""
    return ": ".join(filter(None, [share, gist(message, 300)]))


def _aligned(columns: Sequence[str], widths: Sequence[int], style: str) -> Text:
    padded = []
    for index, (text, width) in enumerate(zip(columns, widths, strict=True)):
        gap = " " * (width - cell_len(text))
        padded.append(gap + text if index in _RIGHT_ALIGNED else text + gap)
    return Text(("   " + "  ".join(padded)).rstrip(), style)
