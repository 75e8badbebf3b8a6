"""The pages of a report, one module for each kind. The site and the Markdown share them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Address, Page
from iobench_analysis.report import links
from iobench_analysis.report.content import Content, Images
from iobench_analysis.report.pages import (
    conformance,
    experiments,
    history,
    method,
    overview,
    pairs,
    runtime,
    scenario,
    start,
    use,
)
from iobench_analysis.report.pages.labels import newer_releases


def menu(content: Content) -> dict[str, Address]:
    """The pages that these results have, of those that every page links to."""
    entries = {
        "Overview": links.OVERVIEW,
        "Workloads": content.uses and Address(links.use(content.uses[0]).page),
        "Compare": content.pairs and links.PAIRS,
        "Conformance": any(content.matrices.values()) and links.CONFORMANCE,
        "Experiments": content.experiments and links.EXPERIMENTS,
        "History": content.history and links.HISTORY,
        "Method": links.METHOD,
        "Try it": links.START,
    }
    return {label: each for label, each in entries.items() if isinstance(each, Address)}


def all_pages(content: Content, images: Images, notebooks: Sequence[str] = ()) -> Iterator[Page]:
    """One at a time, because those of a large report do not fit in memory together."""
    footnotes = [doc.Paragraph(text, "faint") for text in newer_releases(content)]
    for page in _pages(content, images, notebooks):
        is_said = page.address.page == links.OVERVIEW.page
        ending = [*footnotes * (not is_said), doc.Paragraph(start.invitation(), "faint")]
        yield replace(page, blocks=[*page.blocks, doc.Group(ending, style="ending")])
    yield start.page()


def _pages(content: Content, images: Images, notebooks: Sequence[str]) -> Iterator[Page]:
    yield overview.page(content, images, menu(content))
    yield from use.pages(content)
    yield from pairs.pages(content)
    yield from runtime.pages(content)
    if any(content.matrices.values()):
        yield conformance.page(content)
    yield from scenario.pages(content, images)
    if content.experiments:
        yield experiments.page(content, images)
    if content.history:
        yield history.page(content, images)
    yield method.page(content, notebooks)
