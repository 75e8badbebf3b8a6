"""How each scenario moved from run to run."""

from collections.abc import Sequence

from iobench_analysis.compare.history import Timeline
from iobench_analysis.compare.summary import Section
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Cell, Row, Span
from iobench_analysis.report import links
from iobench_analysis.report.content import Content, Images
from iobench_analysis.results.text import counted

_FEWEST_RUNS = 4
_LEAD = (
    "This page follows each scenario from run to run. A different machine, scenario version or "
    "number of cores starts a new plot."
)
_CAUTION = (
    "Runs are not interleaved with each other, so the machine can cause a change point. Suspect "
    "that when every runtime changes at once."
)


def page(content: Content, images: Images) -> doc.Page:
    blocks: list[doc.Block] = [
        doc.Heading("History", 1),
        doc.Paragraph(_LEAD, "lead"),
        doc.Paragraph(_CAUTION),
    ]
    for section, timelines in content.history.items():
        title = Span(section.title, link=links.scenario(section.scenario))
        blocks.append(doc.Heading(title, note=str(section.machine)))
        blocks.append(doc.Plots(images.history.get(section, [])))
        blocks.append(_changes(section, timelines))
    return doc.Page(links.HISTORY, "History", blocks)


def _changes(section: Section, timelines: Sequence[Timeline]) -> doc.Block:
    rows = []
    for timeline in timelines:
        for change in timeline.changes:
            size = f"{change.size}, {'better' if change.is_better else 'worse'}"
            cells = [
                Cell(section.place(timeline.workload)),
                Cell(change.measurement.runtime),
                Cell(Span(change.commit, "code")),
                *(Cell(section.headline.format(each)) for each in (change.before, change.after)),
                Cell(size, style="" if change.is_better else "short"),
            ]
            rows.append(Row(cells))
    if rows:
        return doc.Table(["Workload", "Runtime", "Change point", "Before", "After", "Change"], rows)
    longest = max(timeline.length for timeline in timelines)
    most = f"No workload has figures from more than {counted(longest, 'run')}"
    if longest < _FEWEST_RUNS:
        text = f"{most}, and it takes {_FEWEST_RUNS} to find a change point."
        return doc.Paragraph(text, "faint")
    return doc.Paragraph(f"There is no change point. {most}.", "faint")
