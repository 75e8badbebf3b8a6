"""Our figures beside those that others published."""

from collections.abc import Iterator

from iobench_analysis.compare.experiments import Experiment
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Span, joined
from iobench_analysis.report import links
from iobench_analysis.report.content import Content, Images

_TITLE = "Published experiments"
_LEAD = (
    "Others published these experiments, and this suite repeats them. Their figures were measured "
    "on other machines, so compare the ratios and not the times."
)


def page(content: Content, images: Images) -> doc.Page:
    blocks: list[doc.Block] = [doc.Heading(_TITLE, 1), doc.Paragraph(_LEAD, "lead")]
    for each in content.experiments:
        ours = [links.named_workload(ranking) for ranking in dict.fromkeys(_ours(content, each))]
        source = Span(each.source, link=each.url)
        parts: list[doc.Block] = [
            doc.Heading(each.title),
            doc.Paragraph(f"{each.workload} {each.differences}"),
            doc.Facts([("Source", source), ("Ours", joined(ours, " · "))]),
            doc.Plots(images.published.get(each.key, [])),
        ]
        blocks.append(doc.Group(parts, each.key))
    return doc.Page(links.EXPERIMENTS, _TITLE, blocks)


def _ours(content: Content, experiment: Experiment) -> Iterator[Ranking]:
    for section, workloads in filter(None, (p.ours(content.summary) for p in experiment.panels)):
        rankings = {each.workload: each for each in content.rankings[section]}
        yield from (rankings[each] for each in workloads)
