"""All that stands behind one workload's figures, for a sceptic. Every figure links to this."""

from collections.abc import Iterable, Iterator, Mapping

from iobench_analysis.compare.measurement import Measurement
from iobench_analysis.compare.memory import peaks
from iobench_analysis.compare.metrics import MEMORY, Metric
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.compare.remarks import remarks
from iobench_analysis.compare.terms import LOSSES
from iobench_analysis.compare.units import (
    format_bytes,
    format_params,
    format_ratio_interval,
    name_intervals,
)
from iobench_analysis.compare.workload import LEAST_SHARE_TO_HOLD, MOST_COMPARED, SAME, UNCLEAR
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Cell, Inline, Row, Span, joined
from iobench_analysis.report import links, sentences
from iobench_analysis.report.content import Content
from iobench_analysis.report.entries import entry, factor
from iobench_analysis.report.pages import marks, methods
from iobench_analysis.report.pages.labels import column_head, row_head
from iobench_analysis.report.repeat import placeholder_note, workload_command
from iobench_analysis.results.text import counted, listing, one_line
from iobench_analysis.stats.ranks import Rank

_MOST_ROUNDS = 100
_MOST_METRICS = 24
_BY_ROUND = {*LOSSES, "host_ticks"}


def evidence(content: Content, ranking: Ranking) -> doc.Group:
    section, workload = ranking.section, ranking.workload
    measurements = [workload.measurements[name] for name in ranking.runtimes]
    name = section.name(workload)
    params = format_params(workload.params, section.info)
    growth = f": {workload.metric.label}" * (not ranking.is_headline)
    title = Span(ranking.place + growth, link=links.workload(ranking))
    blocks: list[doc.Block] = [doc.Heading(title, note="" if params == name else params)]
    if said := sentences.standings(ranking):
        blocks.append(doc.Paragraph(" ".join(said), "standings"))
    blocks += _definition(ranking)
    blocks.append(_table(content, ranking))
    blocks += [doc.Paragraph(str(remark), "notice") for remark in remarks(measurements)]
    blocks += _failures(measurements)
    blocks += _rounds(ranking, measurements)
    blocks += _settings(measurements)
    blocks += _other_figures(content, ranking)
    if command := workload_command(ranking):
        notes = filter(None, [placeholder_note({m.runtime: m.run for m in measurements})])
        blocks.append(doc.Folded("Repeat it", [doc.Code(command), *map(doc.Paragraph, notes)]))
    blocks.append(doc.Paragraph(_sources(content, ranking), "faint"))
    return doc.Group(blocks, ranking.anchor, "evidence")


def _definition(ranking: Ranking) -> Iterator[doc.Block]:
    """Of a figure that is not simply the scenario's headline."""
    section, workload = ranking.section, ranking.workload
    if ranking.baseline:
        start = section.name(ranking.baseline)
        yield doc.Paragraph(f"This is the growth of the peak memory from {start}, divided evenly.")
    if workload.delay_ns and section.info.property:
        limit = workload.metric.format(workload.delay_ns / 2, trim=True)
        yield doc.Paragraph(
            f"A runtime {section.info.property.claim} if its {workload.metric.label} is below "
            f"{limit} in {LEAST_SHARE_TO_HOLD:.0%} of the rounds or more."
        )


def _sources(content: Content, ranking: Ranking) -> Inline:
    section = ranking.section
    raw_data = content.raw_data and Span("Raw data", link=content.raw_data(section.scenario))
    method = Span("Method", link=methods.address_of(section))
    return joined([method, Span("Terms", link=links.TERMS), raw_data or ""], " · ")


def _table(content: Content, ranking: Ranking) -> doc.Table:
    """A column that would be empty is left out."""
    workload = ranking.workload
    intervals = name_intervals(map(workload.estimate, ranking.runtimes))
    is_against_yardstick = workload.reference not in (None, *ranking.contestants)
    peak = peaks(ranking)
    columns: dict[str, list[Cell]] = {}
    for name in ranking.runtimes:
        measurement, figures = workload.measurements[name], entry(workload, name)
        trouble = marks.trouble(measurement) or ("" if figures.median else "no figure")
        rounds = len(measurement.values(workload.metric.name))
        cells = {
            workload.metric.label: Cell(figures.median or trouble, [figures.interval]),
            "times worse than the best": _loss(ranking, name),
            f"{workload.metric.merit} against {workload.reference}": Cell(
                figures.speed * is_against_yardstick, [figures.speed_interval]
            ),
            "holds" if workload.delay_ns else "rank": Cell(
                joined(
                    [_rank(ranking, name) or figures.rank, trouble if figures.median else ""], " "
                ),
                [workload.unequal.get(name, "")],
            ),
            "rounds": Cell(f"{rounds:,}" * bool(rounds)),
            "peak memory ": Cell(format_bytes(peak[name]) if name in peak else ""),
        }
        for heading, cell in cells.items():
            columns.setdefault(heading, []).append(cell if cell.text else Cell(style="absent"))
    columns = {key: cells for key, cells in columns.items() if any(cell.text for cell in cells)}
    headings = [sentences.capitalized(heading.strip()) for heading in columns]
    if intervals:
        headings[0] += f" (median, {intervals})"
    rows = [
        Row([row_head(content, name), *cells], "leads" * (name in ranking.leaders))
        for name, *cells in zip(ranking.runtimes, *columns.values(), strict=True)
    ]
    return doc.Table(["Runtime", *headings], rows, "stacked")


def _rank(ranking: Ranking, name: str) -> str:
    """In the same comparison as the ratio beside it: with the best `std.Io` runtime, if any."""
    workload, loss = ranking.workload, ranking.losses.get(name)
    if not workload.ranks or not ranking.finishers or loss is None:
        return ""
    if name == ranking.best:
        scope = " of std.Io" * (workload.finishers != ranking.finishers)
        return "best median" if ranking.tie else workload.metric.superlative + scope
    if loss.rank is Rank.BEHIND:
        return "ahead" if loss.factor < 1 else "behind"
    return SAME if loss.rank is Rank.SAME else UNCLEAR


def _loss(ranking: Ranking, name: str) -> Cell:
    loss = ranking.losses.get(name)
    if loss is None or not ranking.finishers or len(ranking.losses) < 2:
        return Cell()
    notes = [format_ratio_interval(loss.ratio), "not interleaved" * (not loss.is_paired)]
    return Cell(factor(loss), [joined(notes)])


def _failures(measurements: Iterable[Measurement]) -> Iterator[doc.Block]:
    for measurement in measurements:
        for failure in measurement.failures:
            what = marks.outcome(failure.outcome, words=measurement.describe(failure))
            label: Inline = [f"{measurement.runtime} ", what]
            is_short = len(failure.message) < 500
            yield doc.Folded(label, [marks.message(failure.message)], is_open=is_short)


def _rounds(ranking: Ranking, measurements: list[Measurement]) -> Iterator[doc.Block]:
    blocks: list[doc.Block] = []
    for metric in (ranking.workload.metric, ranking.section.metric(MEMORY)):
        facts = [(m.runtime, text) for m in measurements if (text := _values(m, metric))]
        if facts:
            blocks += [doc.Paragraph(f"{sentences.capitalized(metric.label)}:"), doc.Facts(facts)]
    lost = [(m.runtime, text) for m in measurements if (text := _time_lost(m))]
    if lost:
        blocks += [doc.Paragraph("The most that the host took in a round:"), doc.Facts(lost)]
    if blocks:
        yield doc.Folded("Each round", blocks)


def _values(measurement: Measurement, metric: Metric) -> str:
    """In the order in which they were measured."""
    values = sorted(measurement.values(metric.name))
    text = ", ".join([metric.format(value) for _, value in values[:_MOST_ROUNDS]])
    if (more := len(values) - _MOST_ROUNDS) > 0:
        return f"{text}, and {counted(more, 'more round')} in the results file"
    return text


def _time_lost(measurement: Measurement) -> str:
    most = {
        cause: max((v for _, v in measurement.details(key)), default=0)
        for key, cause in LOSSES.items()
    }
    return ", ".join(f"{share:.0f}% for {cause}" for cause, share in most.items() if share >= 0.5)


def _settings(measurements: Iterable[Measurement]) -> Iterator[doc.Block]:
    """What each runtime really used: for each detail, the values that it took."""
    facts = []
    for measurement in measurements:
        seen: dict[str, dict[str, None]] = {}
        for sample in measurement.samples[:_MOST_ROUNDS]:
            for key, value in flattened(sample.details):
                if key not in _BY_ROUND:
                    seen.setdefault(key, {})[value] = None
        if seen:
            text = " · ".join(f"{key}={listing([*values], 4)}" for key, values in seen.items())
            facts.append((measurement.runtime, text))
    if facts:
        yield doc.Folded("Settings in effect", [doc.Facts(facts)])


def _other_figures(content: Content, ranking: Ranking) -> Iterator[doc.Block]:
    names = [name for name in ranking.runtimes if ranking.workload.estimate(name)][:MOST_COMPARED]
    rows = []
    for metric in ranking.section.other_metrics[:_MOST_METRICS]:
        found = [ranking.workload.measurements[name].median(metric.name) for name in names]
        if any(value is not None for value in found):
            cells = ("–" if value is None else metric.format(value) for value in found)
            rows.append(doc.text_row([metric.label, *cells]))
    if rows:
        headings = ["Median", *(column_head(content, name) for name in names)]
        yield doc.Folded("Other figures", [doc.Table(headings, rows)])


def flattened(fields: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Scalars as text, one level of nesting included. Lists are raw data, and are left out."""
    for key, value in fields.items():
        for name, item in value.items() if isinstance(value, dict) else ((key, value),):
            if isinstance(item, str):
                yield name, one_line(item, 300)
            elif isinstance(item, int | float):
                yield name, str(item).lower()
