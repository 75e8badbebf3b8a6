"""All that stands behind one workload's figures, for a sceptic. Every figure links to this."""

from collections.abc import Iterable, Iterator, Mapping

from iobench_analysis.compare.measurement import Measurement
from iobench_analysis.compare.metrics import Metric
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.compare.remarks import remarks
from iobench_analysis.compare.terms import LOSSES
from iobench_analysis.compare.units import format_params, name_intervals
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Cell, Inline, Row, Span, joined
from iobench_analysis.report import links, sentences
from iobench_analysis.report.content import MOST_COMPARED
from iobench_analysis.report.entries import entry, factor, median, ratio_interval
from iobench_analysis.report.pages import marks
from iobench_analysis.report.repeat import placeholder_note, workload_command
from iobench_analysis.results.text import counted, listing, one_line

_MOST_ROUNDS = 100
_MOST_METRICS = 24
_BY_ROUND = {*LOSSES, "host_ticks"}


def evidence(ranking: Ranking) -> doc.Group:
    section, workload = ranking.section, ranking.workload
    measurements = [workload.measurements[name] for name in ranking.runtimes]
    name = section.name(workload)
    params = format_params(workload.params, section.info)
    title = Span(ranking.place, link=links.workload(ranking))
    blocks: list[doc.Block] = [doc.Heading(title, note="" if params == name else params)]
    if said := sentences.standings(ranking):
        blocks.append(doc.Paragraph(" ".join(said), "standings"))
    blocks.append(_table(ranking))
    blocks += [doc.Paragraph(str(remark), "notice") for remark in remarks(measurements)]
    blocks += _failures(measurements)
    blocks += _rounds(ranking, measurements)
    blocks += _settings(measurements)
    blocks += _other_figures(ranking)
    if command := workload_command(ranking):
        notes = filter(None, (placeholder_note(m.run, m.runtime) for m in measurements))
        blocks.append(doc.Folded("Repeat it", [doc.Code(command), *map(doc.Paragraph, notes)]))
    return doc.Group(blocks, ranking.anchor, "evidence")


def _table(ranking: Ranking) -> doc.Table:
    """A column that would be empty is left out."""
    workload, memory = ranking.workload, ranking.by_memory
    intervals = name_intervals(map(workload.estimate, ranking.runtimes))
    is_against_yardstick = workload.reference not in (None, *ranking.contestants)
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
            "rank": Cell(
                joined([figures.rank, trouble if figures.median else ""], " "),
                [workload.unequal.get(name, "")],
            ),
            "rounds": Cell(f"{rounds:,}" * bool(rounds)),
            "peak memory ": Cell(median(memory.workload, name), [_loss(memory, name).text])
            if memory
            else Cell(),
        }
        for heading, cell in cells.items():
            columns.setdefault(heading, []).append(cell if cell.text else Cell(style="absent"))
    columns = {key: cells for key, cells in columns.items() if any(cell.text for cell in cells)}
    headings = [sentences.capitalized(heading.strip()) for heading in columns]
    if intervals:
        headings[0] += f" (median, {intervals})"
    rows = [
        Row([Cell(links.named_runtime(name)), *cells], "leads" * (name in workload.leaders))
        for name, *cells in zip(ranking.runtimes, *columns.values(), strict=True)
    ]
    return doc.Table(["Runtime", *headings], rows, "stacked")


def _loss(ranking: Ranking, name: str) -> Cell:
    loss = ranking.losses.get(name)
    if loss is None or not ranking.finishers or len(ranking.losses) < 2:
        return Cell()
    notes = [ratio_interval(loss.ratio, loss.rank), "not interleaved" * (not loss.is_paired)]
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
    for metric in (each.workload.metric for each in (ranking, ranking.by_memory) if each):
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


def _other_figures(ranking: Ranking) -> Iterator[doc.Block]:
    names = [name for name in ranking.runtimes if ranking.workload.estimate(name)][:MOST_COMPARED]
    rows = []
    for metric in ranking.section.other_metrics[:_MOST_METRICS]:
        found = [ranking.workload.measurements[name].median(metric.name) for name in names]
        if any(value is not None for value in found):
            cells = ("–" if value is None else metric.format(value) for value in found)
            rows.append(doc.text_row([metric.label, *cells]))
    if rows:
        yield doc.Folded("Other figures", [doc.Table(["Median", *names], rows)])


def flattened(fields: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Scalars as text, one level of nesting included. Lists are raw data, and are left out."""
    for key, value in fields.items():
        for name, item in value.items() if isinstance(value, dict) else ((key, value),):
            if isinstance(item, str):
                yield name, one_line(item, 300)
            elif isinstance(item, int | float):
                yield name, str(item).lower()
