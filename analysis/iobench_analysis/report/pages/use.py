"""A page for each column of the scorecard, with every workload behind it."""

from collections.abc import Iterator, Sequence

from iobench_analysis.compare.memory import FAR_LARGER, far_larger_peaks, fixed_costs
from iobench_analysis.compare.overall import Use
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.compare.summary import Section
from iobench_analysis.compare.units import format_bytes, format_ratio
from iobench_analysis.compare.workload import MOST_COMPARED
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Address, Cell, Inline, Row, Span, joined
from iobench_analysis.report import links
from iobench_analysis.report.content import Content
from iobench_analysis.report.entries import factor, median
from iobench_analysis.report.pages import marks, methods
from iobench_analysis.report.pages.labels import column_head, row_head
from iobench_analysis.report.pages.scorecard import (
    explained,
    is_compared,
    machine_heading,
    scorecard,
)
from iobench_analysis.results.text import counted

_CELLS = (
    "Each cell below says how many times worse than the best std.Io runtime a runtime is, and "
    "gives its median. ~ marks a difference that is too noisy to tell. A yardstick does the "
    "same work without std.Io, and can be below 1. A workload's name leads to its rounds."
)
_FIXED = (
    "The smallest peak of any workload, with the program's code and any libc. It is in no score."
)


def pages(content: Content) -> Iterator[doc.Page]:
    addresses = {use.name: Address(links.use(use).page) for use in content.uses}
    for name, address in addresses.items():
        blocks: list[doc.Block] = [doc.Heading(name.capitalize(), 1)]
        blocks += [doc.Paragraph(methods.TOPICS["Memory"])] * (name == "memory")
        for use in (each for each in content.uses if each.name == name):
            blocks.append(doc.Group([*_on_one_machine(content, use)], links.use(use).anchor))
        yield doc.Page(address, name.capitalize(), blocks, addresses)


def table(
    content: Content, use: Use, rankings: Sequence[Ranking], section: Section | None = None
) -> doc.Table:
    """With `section`, the first row has each runtime's figure for that scenario."""
    present = {name for each in rankings for name in each.runtimes}
    names = [name for name in use.runtimes if name in present][:MOST_COMPARED]
    rows = [Row([_name(each), *(_cell(each, name) for name in names)]) for each in rankings]
    if section and len(rankings) > 1 and is_compared(use):
        means = (_mean(use, section, name, len(rankings)) for name in names)
        rows.insert(0, Row([Cell("Geometric mean"), *means], "strong"))
    headings = (column_head(content, name) for name in names)
    return doc.Table(["Workload", *headings], rows, "cards workloads")


def _on_one_machine(content: Content, use: Use) -> Iterator[doc.Block]:
    yield from machine_heading([use])
    if is_compared(use):
        parts = {counted(int(count), "thread"): part for count, part in use.by_threads().items()}
        card = scorecard(content, {"all workloads": use, **parts}, content.contestants)
        yield from explained([use], [card])
    yield doc.Paragraph(_CELLS, "faint")
    scored: dict[Section, list[Ranking]] = {}
    omitted: dict[str, list[Ranking]] = {}
    for each in use.rankings:
        if omission := use.omission(each):
            omitted.setdefault(omission, []).append(each)
        else:
            scored.setdefault(each.section, []).append(each)
    for section, rankings in scored.items():
        title = Span(section.title, link=links.scenario(section.scenario))
        heading = doc.Heading(title)
        blocks: list[doc.Block] = [heading, table(content, use, rankings, section)]
        yield doc.Group(blocks, links.part(use, section).anchor, "part")
    for omission, rankings in omitted.items():
        yield doc.Heading("Not in the scorecard", note=omission)
        yield table(content, use, rankings)
    if len(use.runtimes) > MOST_COMPARED:
        yield doc.Paragraph(f"A table has {MOST_COMPARED} runtimes at most. A workload has all.")
    if use.name == "memory":
        yield from _peaks(content, content.machines[use.machine])


def _peaks(content: Content, uses: Sequence[Use]) -> Iterator[doc.Block]:
    rankings = [each for use in uses for each in use.rankings if each.is_headline]
    fixed, larger = fixed_costs(rankings), far_larger_peaks(rankings)
    rows = []
    for name in (name for name in content.runtimes if name in fixed):
        places = [
            Span(f"{format_ratio(times)} on {each.section.title}", link=links.workload(each))
            for times, each in larger.get(name, [])
        ]
        cells = [Cell(format_bytes(fixed[name])), Cell(joined(places), style="long")]
        rows.append(Row([row_head(content, name), *cells]))
    if rows:
        headings = ["Runtime", "Fixed cost", f"Peaks over {FAR_LARGER} times the best"]
        heading = doc.Heading("Fixed cost", anchor="fixed-cost")
        yield from (heading, doc.Paragraph(_FIXED), doc.Table(headings, rows))


def _mean(use: Use, section: Section, name: str, workloads: int) -> Cell:
    part = use.results[name].parts.get(section) if name in use.results else None
    if part is None:
        return marks.ABSENT
    share = f"on {len(part.losses):,} of {workloads:,}" * (len(part.losses) < workloads)
    return Cell(format_ratio(part.factor), [share])


def _name(ranking: Ranking) -> Cell:
    return Cell(links.named_workload(ranking), [ranking.workload.metric.label])


def _cell(ranking: Ranking, name: str) -> Cell:
    workload = ranking.workload
    if name not in ranking.runtimes:
        return marks.ABSENT
    figure = median(workload, name)
    trouble: Inline = marks.trouble(workload.measurements[name], links.workload(ranking))
    if workload.delay_ns and figure:
        return Cell(workload.rank(name), [figure, trouble])
    loss = ranking.losses.get(name)
    if loss is None or len(ranking.losses) < 2:
        return Cell(figure, [trouble]) if figure else Cell(trouble or Span("no figure", "faint"))
    is_best = name in ranking.leaders and name in ranking.contestants
    return Cell(factor(loss), [figure], "leads" * is_best)
