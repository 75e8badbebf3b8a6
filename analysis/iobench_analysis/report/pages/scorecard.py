"""The table of runtimes by use, with each one's typical and worst result against the best."""

from collections.abc import Iterator, Mapping, Sequence

from iobench_analysis.compare.conformance import Column
from iobench_analysis.compare.overall import Use
from iobench_analysis.compare.units import format_ratio
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Cell, Inline, Row, Span, joined
from iobench_analysis.report import links
from iobench_analysis.report.content import Content
from iobench_analysis.report.entries import factor
from iobench_analysis.report.pages import marks
from iobench_analysis.results.text import counted


def scorecard(content: Content, uses: Sequence[Use], runtimes: Sequence[str]) -> doc.Table:
    """`uses` are those of one machine. A runtime that has nothing to show gets no row."""
    columns = {use.name: use for use in uses if use.contestants}
    is_tested = any(matrix.columns for matrix in content.matrices.values())
    headings: list[Inline] = [Span(name, link=links.use(use)) for name, use in columns.items()]
    headings += [Span("correctness", link=links.CONFORMANCE)] * is_tested
    rows = []
    for name in runtimes:
        cells = [_result(use, name) for use in columns.values()]
        cells += [_correctness(content, name)] * is_tested
        if any(cell is not marks.ABSENT for cell in cells):
            rows.append(_row(content, name, cells))
    return doc.Table(["Runtime", *headings], rows, "scorecard stacked")


def by_threads(content: Content, parts: Mapping[str, Use]) -> doc.Table:
    """One use, with a column for each part of it."""
    names = [name for name in content.runtimes if any(name in p.results for p in parts.values())]
    rows = [_row(content, name, [_result(part, name) for part in parts.values()]) for name in names]
    return doc.Table(["Runtime", *parts], rows, "scorecard stacked")


def machine_heading(uses: Sequence[Use]) -> list[doc.Heading]:
    """Of the uses of one machine. Empty if the report has no other."""
    named = (use for use in uses[:1] if use.qualifier)
    return [doc.Heading(use.qualifier.capitalize(), note=str(use.machine)) for use in named]


def explained(uses: Sequence[Use], tables: Sequence[doc.Block]) -> list[doc.Block]:
    """Scorecards, with what their figures are above them, and what their marks are below."""
    if not any(len(each.runtimes) > 1 for use in uses for each in use.counted):
        return list(tables)
    sections = {each.section for use in uses for each in use.counted}
    results = [each for use in uses for each in use.results.values()]
    is_confined = all(each.confined for each in sections)
    is_imported = all(each.runs[-1].imported_from for each in sections)
    caption = f"Times worse than the best std.Io runtime{', at equal cores' * is_confined}"
    notes = [
        "The first figure is the geometric mean over the workloads. The leaders are in bold.",
        "These runs did not confine the runtimes to equal cores."
        * (not (is_confined or is_imported)),
        "~ marks a difference that is too noisy to tell."
        * any(each.losses and not each.worst.is_certain for each in results),
        "A yardstick does the same work without std.Io, and can be below 1."
        * any(each.is_yardstick for each in results),
    ]
    return [
        doc.Paragraph(f"{caption}. 1.00× is the best.", "caption"),
        *tables,
        doc.Paragraph(joined(notes, " "), "faint"),
    ]


def _row(content: Content, name: str, cells: list[Cell]) -> Row:
    info = content.summary.about(name)
    about = "yardstick" if info.yardstick else "this suite's own" if info.own else info.version
    head = Cell(links.named_runtime(name), [about or ""])
    return Row([head, *cells], "yardstick" * info.yardstick)


def _result(use: Use, name: str) -> Cell:
    result = use.results.get(name)
    if result is None:
        return marks.ABSENT
    notes: list[Inline] = []
    text = Span("not ranked" if result.has_unranked else "no figure", "faint", links.use(use))
    is_compared = any(len(each.runtimes) > 1 for each in use.counted)
    if result.losses and not is_compared:
        text = Span(counted(len(result.losses), "workload"), "faint", links.use(use))
    elif result.losses:
        worst = result.worst
        text = Span(format_ratio(result.mean), link=links.use(use))
        notes.append(Span(f"worst {factor(worst)}", link=links.workload(worst.ranking)))
        if len(result.losses) + len(result.failures) < len(use.counted):
            notes.append(f"on {len(result.losses):,} of {len(use.counted):,}")
    if failed := result.failures:
        first = failed[0].workload.measurements[name].failures[0].outcome
        where = links.workload(failed[0]) if len(failed) == 1 else links.runtime(name, "failures")
        notes.append(marks.outcome(first, where, f"{len(failed):,} failed"))
    return Cell(text, notes, "leads" * (name in use.leaders and len(use.contestants) > 1))


def _correctness(content: Content, name: str) -> Cell:
    """Of a runtime with several builds, the weakest."""
    column, notes = content.matrix.weakest(name), [*_other_checks(content, name)]
    if column is None:
        if name in content.matrix.unbuilt:
            return Cell(marks.outcome("build_failed", links.runtime(name)), notes)
        return Cell(notes[0], notes[1:]) if notes else marks.ABSENT
    score, faults = column.contract, links.runtime(name, "conformance")
    if column.faults and column.names_faults:
        notes[:0] = [Span(words, link=faults) for words in _fault_counts(column)]
    shares = [each.contract.share for each in content.matrix.columns if not each.info.target]
    is_best = score.share == max(shares) and len(shares) > 1
    text = Span(f"{score.passed:,}/{score.judged:,}", link=faults)
    return Cell([text, " ", Span(f"{score.unit}s", "unit")], notes, "leads" * is_best)


def _fault_counts(column: Column) -> Iterator[str]:
    if not column.grades_faults:
        if count := sum(not fault.is_customary for fault in column.faults):
            yield counted(count, "fault")
        return
    own = sum(fault.owner == "runtime" for fault in column.faults)
    yield f"{counted(len(column.faults), 'fault')}, {own:,} its own"
    if losing := sum(fault.severity == "data_loss" for fault in column.faults):
        yield f"{losing:,} can lose data"
    if column.contract.blocked:
        yield f"{counted(column.contract.blocked, 'rule')} blocked"


def _other_checks(content: Content, name: str) -> Iterator[Inline]:
    if places := {each.info.place for each in content.matrix.of(name)} - {""}:
        where = links.runtime(name, "conformance")
        yield Span(f"checked on {counted(len(places), 'other target')}", link=where)
    if columns := content.matrices["fuzz"].of(name):
        count = max(len(column.faults) for column in columns)
        yield Span(counted(count, "fuzz finding"), link=links.runtime(name, "fuzz"))
    if columns := content.matrices["test"].of(name):
        count = max(len(column.fault_of) for column in columns)
        yield Span(counted(count, "failed test"), link=links.runtime(name, "test"))
