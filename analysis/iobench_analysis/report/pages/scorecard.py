"""The tables of runtimes by use and by property, which sum up the benchmarks."""

from collections.abc import Iterator, Mapping, Sequence

from iobench_analysis.compare.overall import LEVEL, Use
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.compare.summary import Section
from iobench_analysis.compare.units import format_ratio
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Cell, Inline, Row, Span, joined
from iobench_analysis.report import links
from iobench_analysis.report.content import Content
from iobench_analysis.report.entries import has_property
from iobench_analysis.report.pages import marks, methods
from iobench_analysis.report.pages.labels import row_head
from iobench_analysis.report.sentences import capitalized
from iobench_analysis.results.text import counted


def scorecard(content: Content, columns: Mapping[str, Use], runtimes: Sequence[str]) -> doc.Table:
    """The uses are those of one machine. Only a `std.Io` runtime with figures gets a row."""
    columns = {label: use for label, use in columns.items() if use.contestants}
    rows = [
        Row([row_head(content, name), *(result(use, name) for use in columns.values())])
        for name in runtimes
        if any(name in use.contestants for use in columns.values())
    ]
    headings = (Span(label, link=links.use(use)) for label, use in columns.items())
    return doc.Table(["Runtime", *headings], rows, "scorecard stacked")


def by_name(uses: Sequence[Use]) -> dict[str, Use]:
    return {use.name: use for use in uses}


def machine_heading(uses: Sequence[Use]) -> list[doc.Heading]:
    """Of the uses of one machine. Empty if the report has no other."""
    named = (use for use in uses[:1] if use.qualifier)
    return [doc.Heading(use.qualifier.capitalize(), note=str(use.machine)) for use in named]


def is_compared(use: Use) -> bool:
    return any(len(each.contestants) > 1 for each in use.counted)


def caption(uses: Sequence[Use]) -> str:
    is_confined = all(each.section.confined for use in uses for each in use.counted)
    return f"Times worse than the best std.Io runtime{', at equal cores' * is_confined}."


def explained(uses: Sequence[Use], tables: Sequence[doc.Block]) -> list[doc.Block]:
    """Scorecards, with what their figures are above them, and what their marks are below."""
    if not any(map(is_compared, uses)):
        return list(tables)
    sections = {each.section for use in uses for each in use.counted}
    has_worst = any(len({each.section for each in use.counted}) > 1 for use in uses)
    notes: list[Inline] = [
        "1.00× is the best. Each scenario counts once, and a runtime's best and "
        "worst fifth of them are left out. Bold scores "
        f"lead, or are within {LEVEL - 1:.0%} or within the noise of the lead.",
        "These runs did not confine the runtimes to equal cores."
        * any(not (each.confined or each.runs[-1].imported_from) for each in sections),
        Span("Method", link=methods.address("The scorecard")),
    ]
    return [
        doc.Paragraph(caption(uses) + " Under each is its worst scenario." * has_worst, "caption"),
        *tables,
        doc.Paragraph(joined(notes, " "), "faint"),
    ]


def result(use: Use, name: str) -> Cell:
    overall = use.results.get(name)
    if overall is None:
        return marks.ABSENT
    notes: list[Inline] = []
    text = Span("not ranked" if overall.has_unranked else "no figure", "faint", links.use(use))
    if overall.losses and not is_compared(use):
        text = Span(counted(len(overall.losses), "workload"), "faint", links.use(use))
    elif overall.losses:
        text = Span(format_ratio(overall.score), link=links.use(use))
        if (worst := overall.worst) and len(overall.parts) > 1:
            words = f"{worst.section.scenario} {format_ratio(worst.factor)}"
            notes.append(Span(words, "worst", links.part(use, worst.section)))
        if len(overall.losses) < len(use.counted):
            notes.append(f"on {len(overall.losses):,} of {len(use.counted):,}")
    if failed := overall.failures:
        first = failed[0].workload.measurements[name].failures[0].outcome
        where = links.workload(failed[0]) if len(failed) == 1 else links.runtime(name, "failures")
        notes.append(marks.outcome(first, where, f"{len(failed):,} failed"))
    return Cell(text, notes, "leads" * (name in use.leaders and len(use.contestants) > 1))


def properties(
    content: Content, uses: Sequence[Use], runtimes: Sequence[str]
) -> Iterator[doc.Table]:
    claims: dict[Section, list[Ranking]] = {}
    for each in (each for use in uses for each in use.rankings if each.workload.delay_ns):
        claims.setdefault(each.section, []).append(each)
    rows = []
    for name in runtimes:
        ran = ([r.workload for r in each if name in r.runtimes] for each in claims.values())
        cells = [Cell(has_property(each, name)) if each else marks.ABSENT for each in ran]
        if any(cell is not marks.ABSENT for cell in cells):
            rows.append(Row([row_head(content, name), *cells]))
    headings = (
        Span(capitalized(about.claim), link=links.scenario(section.scenario))
        for section in claims
        if (about := section.info.property)
    )
    if rows:
        yield doc.Table(["Runtime", *headings], rows, "properties stacked")
