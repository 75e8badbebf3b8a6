"""A page for each column of the scorecard, with every workload behind it."""

from collections.abc import Iterator, Sequence

from iobench_analysis.compare.overall import Use
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Address, Cell, Inline, Row, Span
from iobench_analysis.report import links
from iobench_analysis.report.content import MOST_COMPARED, Content
from iobench_analysis.report.entries import factor, median
from iobench_analysis.report.pages import marks
from iobench_analysis.report.pages.scorecard import by_threads, explained, machine_heading
from iobench_analysis.results.text import counted

_MEMORY = (
    "The figure is the worker's peak resident memory with its page tables, unless the row names "
    "another. It leaves out what the kernel keeps for threads and sockets."
)
_CELLS = (
    "Each cell says how many times worse than the best std.Io runtime a runtime is, and gives its "
    "median. A workload's name leads to its rounds."
)


def pages(content: Content) -> Iterator[doc.Page]:
    addresses = {use.name: Address(links.use(use).page) for use in content.uses}
    for name, address in addresses.items():
        blocks: list[doc.Block] = [doc.Heading(name.capitalize(), 1)]
        blocks += [doc.Paragraph(_MEMORY)] * (name == "memory")
        for use in (each for each in content.uses if each.name == name):
            blocks.append(doc.Group([*_on_one_machine(content, use)], links.use(use).anchor))
        yield doc.Page(address, name.capitalize(), blocks, addresses)


def table(use: Use, rankings: Sequence[Ranking]) -> doc.Table:
    present = {name for each in rankings for name in each.runtimes}
    names = [name for name in use.runtimes if name in present][:MOST_COMPARED]
    rows = [Row([_name(each), *(_cell(each, name) for name in names)]) for each in rankings]
    return doc.Table(["Workload", *map(links.named_runtime, names)], rows, "cards workloads")


def _on_one_machine(content: Content, use: Use) -> Iterator[doc.Block]:
    yield from machine_heading([use])
    if any(len(each.runtimes) > 1 for each in use.counted):
        parts = {counted(int(count), "thread"): part for count, part in use.by_threads().items()}
        yield from explained([use], [by_threads(content, {"all workloads": use, **parts})])
    groups: dict[str, list[Ranking]] = {"": []}
    for each in use.rankings:
        groups.setdefault(use.omission(each), []).append(each)
    for omission, rankings in groups.items():
        if omission:
            yield doc.Heading("Not in the scorecard", note=omission)
        elif rankings:
            yield doc.Heading(counted(len(rankings), "workload"))
            yield doc.Paragraph(_CELLS, "faint")
        if rankings:
            yield table(use, rankings)
    if len(use.runtimes) > MOST_COMPARED:
        yield doc.Paragraph(f"A table has {MOST_COMPARED} runtimes at most. A workload has all.")


def _name(ranking: Ranking) -> Cell:
    label = ranking.workload.metric.label if ranking.is_headline else ""
    return Cell(links.named_workload(ranking), [label])


def _cell(ranking: Ranking, name: str) -> Cell:
    workload = ranking.workload
    if name not in ranking.runtimes:
        return marks.ABSENT
    figure = median(workload, name)
    trouble: Inline = marks.trouble(workload.measurements[name], links.workload(ranking))
    loss = ranking.losses.get(name)
    if loss is None or len(ranking.losses) < 2:
        return Cell(figure, [trouble]) if figure else Cell(trouble or Span("no figure", "faint"))
    is_best = name == ranking.best and name in ranking.contestants and not workload.unequal
    return Cell(factor(loss), [figure], "leads" * is_best)
