"""The pages of a report, one module for each kind. The site and the Markdown share them."""

from collections.abc import Iterator, Sequence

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
    use,
)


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
    }
    return {label: each for label, each in entries.items() if isinstance(each, Address)}


def all_pages(content: Content, images: Images, notebooks: Sequence[str] = ()) -> Iterator[Page]:
    """One at a time, because those of a large report do not fit in memory together."""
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
