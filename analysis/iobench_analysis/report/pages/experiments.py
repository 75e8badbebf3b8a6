"""Our figures beside those that others published."""

from collections.abc import Iterator, Sequence

from iobench_analysis.compare.experiments import Experiment
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.compare.reproduction import PARITY_TOLERANCE, TOLERANCE, Outcome, outcomes
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Cell, Row, Span, joined
from iobench_analysis.report import links
from iobench_analysis.report.content import Content, Images

_TITLE = "Published experiments"
_LEAD = (
    "Others published these experiments, and this suite repeats them. Their figures were measured "
    "on other machines, so compare the ratios and not the times. A result is reproduced if our "
    f"ratio is within {TOLERANCE - 1:.0%} of theirs, or within {PARITY_TOLERANCE - 1:.0%} for the "
    "comparison with fio."
)
_NOT_RUN = (
    "Not judged: these results lack the published size, or a runtime that the source compared."
)


def page(content: Content, images: Images) -> doc.Page:
    blocks: list[doc.Block] = [doc.Heading(_TITLE, 1), doc.Paragraph(_LEAD, "lead")]
    for each in content.experiments:
        ours = [links.named_workload(ranking) for ranking in dict.fromkeys(_ours(content, each))]
        source = Span(each.source, link=each.url)
        parts: list[doc.Block] = [
            doc.Heading(each.title),
            doc.Paragraph(each.workload),
            *_outcomes(outcomes(content.summary, each)),
            doc.Paragraph(each.differences),
            doc.Facts([("Source", source), ("Ours", joined(ours, " · "))]),
            doc.Plots(images.published.get(each.key, [])),
        ]
        blocks.append(doc.Group(parts, each.key))
    return doc.Page(links.EXPERIMENTS, _TITLE, blocks)


def _outcomes(found: Sequence[Outcome]) -> Iterator[doc.Block]:
    if not found:
        yield doc.Paragraph(_NOT_RUN, "notice")
        return
    rows = [
        Row(
            [
                Cell(e.subject),
                Cell(e.published),
                Cell(e.ours, [e.interval]),
                Cell(Span(e.verdict, "strong")),
            ]
        )
        for e in found
    ]
    yield doc.Table(["Result", "Published", "Here", "Verdict"], rows, "stacked")
    yield from map(doc.Paragraph, filter(None, dict.fromkeys(each.why for each in found)))


def _ours(content: Content, experiment: Experiment) -> Iterator[Ranking]:
    for section, workloads in filter(None, (p.ours(content.summary) for p in experiment.panels)):
        rankings = {each.workload: each for each in content.rankings[section]}
        yield from (rankings[each] for each in workloads)
