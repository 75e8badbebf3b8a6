"""A page for each scenario: what it measures, its plots, and each of its workloads."""

from collections.abc import Iterator

from iobench_analysis.compare.experiments import scan_gains
from iobench_analysis.compare.summary import Section
from iobench_analysis.document.model import (
    Block,
    Bullets,
    Code,
    Facts,
    Folded,
    Group,
    Heading,
    Inline,
    Page,
    Paragraph,
    Plots,
    Span,
    joined,
)
from iobench_analysis.report import links
from iobench_analysis.report.content import Content, Images
from iobench_analysis.report.pages import marks, method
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


def pages(content: Content, images: Images) -> Iterator[Page]:
    siblings = {name: links.scenario(name) for name in list(content.scenarios)[:_MOST_SIBLINGS]}
    for name, sections in content.scenarios.items():
        blocks = [Group([*_section(content, images, each)], style="article") for each in sections]
        yield Page(links.scenario(name), name, blocks, siblings)


def _section(content: Content, images: Images, section: Section) -> Iterator[Block]:
    yield from _introduction(section)
    if gains := scan_gains(section):
        yield Bullets([f"On {gain.runtime}, {gain.sentence}." for gain in gains])
    if images.is_cut and section not in images.headline:
        yield Paragraph(_NO_ROOM, "faint")
    yield Plots(images.headline.get(section, []))
    rankings = content.rankings[section]
    if len(rankings) > 2:
        names = [Span(section.name(r.workload), link=links.workload(r)) for r in rankings]
        yield Group([Heading("Workloads"), Bullets(names, "columns")])
    for ranking in rankings:
        yield evidence(ranking)
    for name in filter(content.summary.unbuilt.__contains__, section.runtimes):
        label: Inline = [f"{name} ", marks.outcome("build_failed")]
        yield Folded(label, [marks.message(content.summary.unbuilt[name])])
    if plots := [*images.spread.get(section, []), *images.costs.get(section, [])]:
        yield Group([Heading("Spread and other figures"), Plots(plots)], in_markdown=False)
    info = section.info
    params = [(Span(key, "code"), p.description) for key, p in info.params.items() if p.description]
    if params:
        yield Heading("Parameters")
        yield Facts(params)
    if info.source:
        source: list[Block] = [
            Heading("Source", note=info.source_path or ""),
            Code(info.source, is_zig=True),
        ]
        yield Group(source, in_markdown=False)


def _introduction(section: Section) -> Iterator[Block]:
    info = section.info
    yield Heading(section.title, 1)
    topic = method.topic_of(section)
    facts: list[Inline] = [
        "" if info.version is None else f"Version {info.version}",
        Span(f"Method: {topic.lower()}", link=method.address(topic)) if topic else "",
        str(section.machine),
        section.disk and f"disk: {section.disk}",
    ]
    yield Paragraph(joined(facts, " · "), "byline")
    if section.superseded:
        yield Paragraph(_SUPERSEDED, "notice")
    if info.description:
        yield Paragraph(info.description, "lead")
    if info.why:
        yield Paragraph([Span("Why it matters.", "strong"), f" {info.why}"])
    if info.own_api:
        text = f"This runs on {info.own_api}'s own API, not through std.Io, and is in no score."
        yield Paragraph(text, "notice")
