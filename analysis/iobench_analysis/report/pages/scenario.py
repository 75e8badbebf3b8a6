"""A page for each scenario: what it measures, its plots, and each of its workloads."""

from collections.abc import Iterator

from iobench_analysis.compare.experiments import scan_gains
from iobench_analysis.compare.summary import Section
from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Inline, Span, joined
from iobench_analysis.report import links
from iobench_analysis.report.content import Content, Images
from iobench_analysis.report.pages import marks, methods
from iobench_analysis.report.pages.evidence import evidence

_MOST_SIBLINGS = 40
_SUPERSEDED = (
    "These figures are from an earlier version of the scenario, or were measured without confined "
    "cores. They are not comparable with those above."
)
_NO_ROOM = (
    "This report has more scenarios than room for plots. To see this scenario's plots, make a "
    "report with fewer scenarios."
)


def pages(content: Content, images: Images) -> Iterator[doc.Page]:
    siblings = {name: links.scenario(name) for name in list(content.scenarios)[:_MOST_SIBLINGS]}
    for name, sections in content.scenarios.items():
        blocks = [
            doc.Group([*_section(content, images, each)], style="article") for each in sections
        ]
        yield doc.Page(links.scenario(name), name, blocks, siblings)


def _section(content: Content, images: Images, section: Section) -> Iterator[doc.Block]:
    yield from _introduction(section)
    if gains := scan_gains(section):
        yield doc.Bullets([f"On {gain.runtime}, {gain.sentence}." for gain in gains])
    if images.is_cut and section not in images.headline:
        yield doc.Paragraph(_NO_ROOM, "faint")
    yield doc.Plots(images.headline.get(section, []))
    rankings = content.rankings[section]
    if len(rankings) > 2:
        names = [Span(section.name(r.workload), link=links.workload(r)) for r in rankings]
        yield doc.Group([doc.Heading("Workloads"), doc.Bullets(names, "columns")])
    for ranking in [*rankings, *content.growths.get(section, [])]:
        yield evidence(content, ranking)
    for name in filter(content.summary.unbuilt.__contains__, section.runtimes):
        label: Inline = [f"{name} ", marks.outcome("build_failed")]
        yield doc.Folded(label, [marks.message(content.summary.unbuilt[name])])
    if plots := [*images.spread.get(section, []), *images.costs.get(section, [])]:
        yield doc.Group(
            [doc.Heading("Spread and other figures"), doc.Plots(plots)], in_markdown=False
        )
    info = section.info
    params = [(Span(key, "code"), p.description) for key, p in info.params.items() if p.description]
    if params:
        yield doc.Heading("Parameters")
        yield doc.Facts(params)
    if info.source:
        source: list[doc.Block] = [
            doc.Heading("Source", note=info.source_path or ""),
            doc.Code(info.source, is_zig=True),
        ]
        yield doc.Group(source, in_markdown=False)


def _introduction(section: Section) -> Iterator[doc.Block]:
    info = section.info
    yield doc.Heading(section.title, 1)
    topic = methods.topic_of(section)
    facts: list[Inline] = [
        "" if info.version is None else f"Version {info.version}",
        Span(f"Method: {topic.lower()}", link=methods.address(topic)) if topic else "",
        str(section.machine),
        section.disk and f"disk: {section.disk}",
    ]
    yield doc.Paragraph(joined(facts, " · "), "byline")
    if section.superseded:
        yield doc.Paragraph(_SUPERSEDED, "notice")
    if info.description:
        yield doc.Paragraph(info.description, "lead")
    if info.why:
        yield doc.Paragraph([Span("Why it matters.", "strong"), f" {info.why}"])
    if info.own_api:
        text = f"This runs on {info.own_api}'s own API, not through std.Io, and is in no score."
        yield doc.Paragraph(text, "notice")
    elif section.why_unscored:
        yield doc.Paragraph(f"{section.why_unscored}, so its times are in no score.", "notice")
