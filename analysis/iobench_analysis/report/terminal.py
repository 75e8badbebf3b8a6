"""What `iobench bench` prints at its end: each workload's figures, and one screen on them all."""

from collections.abc import Iterator, Sequence

from rich.console import Console

from iobench_analysis.compare.experiments import scan_gains
from iobench_analysis.compare.measurement import Measurement
from iobench_analysis.compare.memory import far_larger_peaks
from iobench_analysis.compare.overall import NOISE, Part, Use, rankings, uses
from iobench_analysis.compare.remarks import remarks
from iobench_analysis.compare.summary import Section, Summary
from iobench_analysis.compare.units import RANGE, format_ratio, name_intervals
from iobench_analysis.compare.workload import Workload
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Paragraph, numeric, text_row
from iobench_analysis.document.terminal import print_blocks
from iobench_analysis.report.entries import entry, has_property, median
from iobench_analysis.report.findings import failure_places, unequal_terms
from iobench_analysis.report.sentences import capitalized, places
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import Run, Sample, outcome_words
from iobench_analysis.results.text import gist, listing

_FEW_WORKLOADS = 6
_FEW_OF_ONE_SCENARIO = 12
_MOST_PLACES = 4
_ALWAYS_NAMED_MEMORY_FACTOR = 50
_RATIOS = (
    "Ratios are against the runtime marked 1×, paired by round. Higher is better. ~ marks noise."
)
_RANKS = "Where a table has ranks, a runtime without one is clearly behind the leader."
_RANGES = "A range spans two or three rounds, and is not a confidence interval."
_CAPTION = "Times worse than the best std.Io runtime (1.00× is the best)"
_MORE = "The report and --verbose have every figure."


def print_summary(
    console: Console, run: Run, samples: Sequence[Sample], *, verbose: bool = False
) -> None:
    """A short run shows all its figures, and a longer one only with `verbose`."""
    summary = Summary([RunResults(run, list(samples))])
    count = sum(len(section.workloads) for section in summary.sections)
    is_few = count <= (_FEW_OF_ONE_SCENARIO if len(summary.sections) == 1 else _FEW_WORKLOADS)
    every_use = uses(summary, rankings(summary))
    timed = [use for use in every_use if use.counted]
    parts = [*_details(summary)] if verbose or is_few else []
    if count > 1 and len({name for use in timed for name in use.results}) > 1:
        parts += _groups(timed)
    elif not parts:
        rows = [text_row(_figures(s)) for s in summary.sections if not s.info.own_api]
        parts += [Paragraph(""), doc.Table(["workload", "median"], rows)]
    parts += _memory(every_use)
    if not is_few:
        parts += _left_out(summary, every_use)
    for name, message in summary.unbuilt.items():
        parts.append(Paragraph(f"{name} did not build: {gist(message, 120)}", "notice"))
    if not (verbose or is_few):
        parts.append(Paragraph(_MORE, "faint"))
    print_blocks(console, parts)


def _details(summary: Summary) -> Iterator[doc.Block]:
    for section in summary.sections:
        if any(name not in summary.unbuilt for name in section.runtimes):
            own_api = section.info.own_api and f"{section.info.own_api}'s own API, not std.Io"
            claim = f"whether it {each.claim}" if (each := section.info.property) else ""
            about = "; ".join(filter(None, [section.headline.label, section.fixed, own_api, claim]))
            yield doc.Heading(section.title, note=about)
            yield doc.Group([*_section(summary, section)], indent=1)
    workloads = [each for section in summary.sections for each in section.workloads]
    if any(each.ratios for each in workloads):
        yield from (Paragraph(""), Paragraph(_RATIOS, "faint"))
    if any(each.ranks for each in workloads):
        yield Paragraph(_RANKS, "faint")
    if any(e.is_range for each in workloads for e in map(each.estimate, each.measurements) if e):
        yield Paragraph(_RANGES, "faint")


def _section(summary: Summary, section: Section) -> Iterator[doc.Block]:
    for workload in section.workloads:
        if label := section.label(workload):
            yield Paragraph(label, "aside")
        built = [m for m in workload.measurements.values() if m.runtime not in summary.unbuilt]
        yield doc.Group([*_workload(section, workload, built)], indent=2)
    for gain in scan_gains(section):
        yield Paragraph(f"On {gain.runtime}, {gain.sentence}.")
    for remark in remarks(section.measurements):
        yield Paragraph(f"Note: {remark}", "faint")


def _workload(
    section: Section, workload: Workload, measurements: list[Measurement]
) -> Iterator[doc.Block]:
    interval = name_intervals(map(workload.estimate, workload.measured))
    said = RANGE if interval == RANGE.strip() else ""
    rows = []
    for name in workload.measured:
        row = entry(workload, name)
        texts = [row.median, row.interval, row.speed, row.speed_interval, row.rank]
        is_doubtful = workload.measurements[name].failures or workload.unequal
        style = "notice" if is_doubtful else "good" * (name in workload.leaders)
        rows.append(text_row([name, *(text.removeprefix(said) for text in texts)], style))
    figure, merit = numeric("median", workload.metric.merit)
    yield doc.Table(["", figure, interval, merit, interval, ""], rows)
    metrics = [section.metric(name) for name in section.info.shown if name != workload.metric.name]
    rows = []
    for measurement in measurements:
        figures = [
            m.format(e.value) if (e := measurement.estimate(m.name)) else "" for m in metrics
        ]
        if any(figures):
            rows.append(text_row([measurement.runtime, *figures], "faint"))
    yield doc.Table(["", *numeric(*(metric.label for metric in metrics))], rows)
    for caution in workload.cautions:
        yield Paragraph(f"{caution}.", "notice")
    for measurement in measurements:
        for failure in measurement.failures:
            parts = [measurement.runtime, measurement.describe(failure), gist(failure.message, 300)]
            yield Paragraph(": ".join(filter(None, parts)), "notice")
        if not measurement.failures and measurement.runtime not in workload.measured:
            yield Paragraph(f"{measurement.runtime}: no figure", "notice")


def _memory(every_use: Sequence[Use]) -> Iterator[doc.Block]:
    """Each scenario on which a `std.Io` runtime needs far more memory; the worst first."""
    ranked = (each for use in every_use for each in use.rankings if each.is_headline)
    for name, worst in far_larger_peaks(ranked).items():
        found = [f"{format_ratio(times)} on {each.section.title}" for times, each in worst]
        large = sum(times >= _ALWAYS_NAMED_MEMORY_FACTOR for times, _ in worst)
        if where := listing(found, max(large + 1, _MOST_PLACES)):
            yield Paragraph(f"{name} needs far more memory than the best: {where}.", "notice")


def _left_out(summary: Summary, every_use: Sequence[Use]) -> Iterator[doc.Block]:
    """What counts in no score."""
    ranked = [each for use in every_use for each in use.rankings if each.is_headline]
    for section in summary.sections:
        if about := section.info.property:
            answers = (
                f"{name} {has_property(ran, name)}"
                for name in section.runtimes
                if name not in summary.unbuilt
                and (ran := [each for each in section.workloads if name in each.measurements])
            )
            yield Paragraph(f"{capitalized(about.claim)}: {'; '.join(answers)}.")
    if noisy := [each for use in every_use for each in use.rankings if use.omission(each) == NOISE]:
        yield Paragraph(f"Too noisy to rank: {places(noisy)}.", "notice")
    if unequal := unequal_terms(ranked):
        yield Paragraph(unequal.text, "notice")
    for (name, outcome), found in failure_places(ranked).items():
        titles = list(dict.fromkeys(each.section.title for each in found))
        where = found[0].place if len(found) == 1 else listing(titles, _MOST_PLACES)
        failures = found[0].workload.measurements[name].failures
        cause = next(gist(each.message) for each in failures if each.outcome == outcome)
        parts = [name, f"{outcome_words(outcome)} on {where}", cause]
        yield Paragraph(": ".join(filter(None, parts)), "notice")
    if own := [": ".join(_figures(s)) for s in summary.sections if s.info.own_api]:
        yield Paragraph(f"Not through std.Io, so not ranked: {'; '.join(own)}.")


def _groups(timed: Sequence[Use]) -> Iterator[doc.Block]:
    rows = []
    for use in timed:
        for place, each in enumerate(use.results.values()):
            name = each.runtime + "*" * each.is_yardstick
            count = f"{len(each.losses)}/{len(use.counted)}"
            figures = ["–", count, "–", "no figure"]
            if each.losses:
                figures = [format_ratio(each.score), count, *_worst(each.worst)]
            style = (
                "faint" if each.is_yardstick else "notice" * (len(each.losses) < len(use.counted))
            )
            rows.append(text_row(["" if place else use.name, name, *figures], style))
    yield doc.Heading(_CAPTION)
    yield doc.Table(["", "", *numeric("score", "done", "worst"), "on"], rows, "cropped")
    results = [each for use in timed for each in use.results.values()]
    legend = [
        "Each scenario counts once, and the best and worst fifth of them are left out.",
        any(each.is_yardstick for each in results) and "* marks a yardstick, not std.Io.",
    ]
    yield Paragraph(" ".join(part for part in legend if part), "faint")


def _worst(part: Part | None) -> list[str]:
    return [format_ratio(part.factor), part.section.title] if part else ["", ""]


def _figures(section: Section) -> list[str]:
    """A scenario's last workload, which ends its longest sweep, and its medians."""
    last = next((each for each in reversed(section.workloads) if each.measured), None)
    if last is None:
        return [section.title, "no figure"]
    return [section.place(last), ", ".join(f"{n} {median(last, n)}" for n in last.measured)]
