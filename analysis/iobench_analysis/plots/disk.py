"""Plots of the file scenarios: the engine against fio, and what each io_uring feature is worth."""

from collections.abc import Iterator, Sequence

from iobench_analysis.compare.experiments import FILE_FEATURES
from iobench_analysis.compare.measurement import Measurement
from iobench_analysis.compare.ratio import speed_ratio
from iobench_analysis.compare.summary import CORES, Section, Summary, params_key
from iobench_analysis.compare.units import TIMES, format_params
from iobench_analysis.compare.workload import Workload
from iobench_analysis.plots.bars import Group, Row, bar_chart, cautions, ratio_row
from iobench_analysis.plots.canvas import Plot, message_plot
from iobench_analysis.plots.palette import style_of
from iobench_analysis.results.text import counted

_SCENARIOS = ("file-read", "file-write")
_PUBLISHED = {"depth": 64, "pattern": "sequential", "cache": "direct", **FILE_FEATURES}


def parity(summary: Summary) -> Plot:
    """`direct` against fio on each workload, beside fio against itself where that was run."""
    groups, notes = [], []
    for section in _sections(summary):
        for each in section.workloads:
            if each.reference == "fio" and "direct" in each.measurements:
                shown = filter(None, map(each.measurements.get, ("direct", "fio-again")))
                rows = [ratio_row(summary, m, each.ratios.get(m.runtime)) for m in shown]
                about = counted(each.rounds, "round") + ", not ranked" * bool(each.unequal)
                heading = f"{_heading(section, each)} ({about})"
                groups.append(Group(heading, rows))
                notes += cautions(section, [each])
    title = "Bandwidth against fio"
    if not groups:
        return message_plot(title, "These results do not hold both direct and fio.")
    subtitle = "Median ratios within a round. Further right is better."
    return bar_chart(title, subtitle, groups, TIMES, origin=1, failures=notes)


def features(summary: Summary) -> Plot:
    """The bandwidth with each feature, over that of the same workload without it."""
    groups = [group for section in _sections(summary) for group in _worth(summary, section)]
    title = "The effect of each io_uring feature"
    if not groups:
        return message_plot(title, "No feature was switched off here. --profile standard does so.")
    subtitle = (
        "Bandwidth with the feature, divided by bandwidth without it. "
        "Both are from one run, but did not take turns, so the machine's changes count too."
    )
    return bar_chart(title, subtitle, groups, TIMES, origin=1)


def _sections(summary: Summary) -> Iterator[Section]:
    return filter(None, map(summary.section, _SCENARIOS))


def _worth(summary: Summary, section: Section) -> Iterator[Group]:
    for workload in section.workloads:
        having = section.history[params_key(workload.params)]
        for feature in FILE_FEATURES:
            lacking = section.history.get(params_key(workload.params | {feature: "off"}))
            if lacking is None or lacking is having:
                continue
            rows = [
                _worth_row(summary, section, feature, *pair)
                for name in ("direct", "fio")
                if (pair := _of_one_run(having.get(name, []), lacking.get(name, [])))
            ]
            if rows:
                yield Group(f"{feature}: {_heading(section, workload)}", rows)


def _of_one_run(
    these: Sequence[Measurement], those: Sequence[Measurement]
) -> tuple[Measurement, Measurement] | None:
    """From the newest run that has both. Two runs differ by more than most features are worth."""
    pairs = ((this, that) for this in reversed(these) for that in those if this.run is that.run)
    return next(pairs, None)


def _worth_row(
    summary: Summary, section: Section, feature: str, measurement: Measurement, other: Measurement
) -> Row:
    if refusal := measurement.samples[0].details.get(f"{feature}_refused"):
        style = style_of(measurement.runtime, summary.runtimes)
        return Row(measurement.runtime, style, trouble=f"not available: {refusal}")
    ratio = speed_ratio(measurement, other, section.headline, pair=False)
    return ratio_row(summary, measurement, ratio)


def _heading(section: Section, workload: Workload) -> str:
    """The sizes of the file and the block, and whatever else is not as published."""
    shown = {
        key: value
        for key, value in workload.params.items()
        if key in ("size", "block", "threads", CORES) or _PUBLISHED.get(key, value) != value
    }
    return ", ".join(filter(None, [section.scenario, format_params(shown, section.info)]))
