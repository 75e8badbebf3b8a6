"""The first page, for someone who chooses a runtime."""

from collections.abc import Iterator, Mapping

from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Address, Inline, Span, joined
from iobench_analysis.report import links
from iobench_analysis.report.caveats import caveats, interests, own_runtimes, where_measured
from iobench_analysis.report.content import Content, Images
from iobench_analysis.report.findings import Finding, failure_places, findings, unequal_terms
from iobench_analysis.report.pages import correctness, marks, use
from iobench_analysis.report.pages.labels import newer_releases
from iobench_analysis.report.pages.scorecard import (
    by_name,
    explained,
    machine_heading,
    properties,
    scorecard,
)
from iobench_analysis.report.sentences import places
from iobench_analysis.results.text import counted

_FEW_WORKLOADS = 12
_MOST_FAILURES = 20
_PROPERTIES = (
    "A time is the longest delay on any workload. A ratio would only repeat the stall's length."
)


def page(content: Content, images: Images, menu: Mapping[str, Address]) -> doc.Page:
    found = findings(content)
    answer = [found[0], *(each for each in found[1:] if each.evidence == links.CONFORMANCE)]
    rest = [_with_evidence(each) for each in found if each not in answer]
    blocks = [
        doc.Heading(["Zig's ", Span("std.Io", "code"), " runtimes, compared"], 1),
        *_warnings(content),
        doc.Group([doc.Paragraph(" ".join(each.text for each in answer))], "answer"),
        doc.Group([doc.Paragraph(_trust(content), "notice")], "trust"),
        doc.Group([*_scorecards(content)], "scorecard"),
        doc.Group([*correctness.summed_up(content, content.contestants)], "correctness"),
        doc.Group([doc.Heading("Findings"), doc.Bullets(rest)] * bool(rest), "findings"),
        *_properties(content),
        *_few_workloads(content),
        *_failures(content),
        *_limits(content, found),
        *_contents(content, menu),
        doc.Group([*_scenarios(content), doc.Plots(images.ratios)], style="beside"),
    ]
    return doc.Page(links.OVERVIEW, "std.Io runtimes compared", blocks)


def _trust(content: Content) -> Inline:
    parts: list[Inline] = [*interests(content.summary), *newer_releases(content)]
    limits = Span("More limits", link=Address(links.OVERVIEW.page, "limits"))
    return joined([*parts, where_measured(content.summary), limits], " ")


def _scorecards(content: Content) -> Iterator[doc.Block]:
    """Each machine has its own."""
    cards: list[doc.Block] = []
    for uses in content.machines.values():
        if (table := scorecard(content, by_name(uses), content.contestants)).rows:
            cards += [*machine_heading(uses), table]
    yield from explained(content.uses, cards)


def _properties(content: Content) -> Iterator[doc.Block]:
    for uses in content.machines.values():
        for table in properties(content, uses, content.contestants):
            heading = doc.Heading("Properties", note=uses[0].qualifier)
            yield doc.Group([heading, table, doc.Paragraph(_PROPERTIES, "faint")])


def _with_evidence(finding: Finding) -> Inline:
    link = Span("Details", link=finding.evidence) if finding.evidence else ""
    return joined([finding.text, link], " ")


def _warnings(content: Content) -> Iterator[doc.Block]:
    if count := len(content.warnings):
        link = Span(counted(count, "warning"), link=Address(links.METHOD.page, "warnings"))
        yield doc.Paragraph(["Reading the results gave ", link, "."], "notice")


def _few_workloads(content: Content) -> Iterator[doc.Block]:
    """A short run has room for all its figures here."""
    if sum(map(len, content.rankings.values())) <= _FEW_WORKLOADS:
        for each in content.uses:
            if any(ranking.is_headline for ranking in each.rankings):
                yield doc.Heading(each.name.capitalize(), note=each.qualifier)
                yield use.table(content, each, [r for r in each.rankings if r.is_headline])


def _failures(content: Content) -> Iterator[doc.Block]:
    rankings = [each for use in content.uses for each in use.rankings if each.is_headline]
    items: list[Inline] = []
    for (name, outcome), found in failure_places(rankings).items():
        where = Span(places(found), link=links.runtime(name, "failures"))
        items.append([f"{name}: ", marks.outcome(outcome), " on ", where, "."])
    for name in content.unbuilt:
        items.append([f"{name}: ", marks.outcome("build_failed", links.runtime(name)), "."])
    if len(items) > _MOST_FAILURES:
        items[_MOST_FAILURES:] = ["The runtimes' own pages have the other failures."]
    if items:
        yield doc.Group([doc.Heading("What failed"), doc.Bullets(items)], "failures")


def _limits(content: Content, found: list[Finding]) -> Iterator[doc.Block]:
    unequal = unequal_terms(each for use in content.uses for each in use.rankings)
    is_said = unequal is None or unequal in found
    items: list[Inline] = [*filter(None, [own_runtimes(content.summary), content.byline])]
    items += [_with_evidence(unequal)] if unequal and not is_said else []
    items += caveats(content.summary)
    items.append([Span("The terms", link=links.TERMS), " give each runtime's settings."])
    yield doc.Group([doc.Heading("How far to trust this"), doc.Bullets(items)], "limits")


def _contents(content: Content, menu: Mapping[str, Address]) -> Iterator[doc.Block]:
    uses = {each.name: Address(links.use(each).page) for each in content.uses}
    others = {label: each for label, each in menu.items() if label not in ("Overview", "Workloads")}
    lists = {
        "Every workload": [Span(name, link=address) for name, address in uses.items()],
        "One runtime": [links.named_runtime(name) for name in content.runtimes],
        "More": [Span(label, link=address) for label, address in others.items()],
    }
    yield doc.Heading("In this report")
    yield doc.Facts([(label, joined(items, " · ")) for label, items in lists.items() if items])


def _scenarios(content: Content) -> Iterator[doc.Block]:
    items = [
        (Span(name, link=links.scenario(name)), sections[0].info.description or "")
        for name, sections in content.scenarios.items()
    ]
    if items:
        yield doc.Group([doc.Heading("Scenarios"), doc.Facts(items)], "scenarios")
