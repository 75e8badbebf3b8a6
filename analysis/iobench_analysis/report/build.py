"""From results to the files of a report."""

import gzip
from collections.abc import Sequence
from pathlib import Path

from iobench_analysis.document import html, markdown
from iobench_analysis.formats import csv
from iobench_analysis.report import links, pages
from iobench_analysis.report.content import Content
from iobench_analysis.report.gallery import Gallery
from iobench_analysis.report.readme import Readme
from iobench_analysis.results.folder import OutputFolder
from iobench_analysis.results.publishing import withheld
from iobench_analysis.results.reader import Results, RunResults
from iobench_analysis.results.writer import to_lines

PUBLISHED_RESULTS = "results.jsonl.gz"


def write_report(
    results: Results, folder: Path, *, markdown_only: bool = False, notebooks: Path | None = None
) -> list[str]:
    """Returns a complaint for each notebook that failed. The report is written regardless."""
    output = OutputFolder(folder, "report")
    output.check()
    raw = to_lines(results.runs)
    executed: dict[str, bytes] = {}
    complaints: list[str] = []
    if notebooks:
        from iobench_analysis.report.notebooks import run_notebooks  # Slow to import.

        executed, complaints = run_notebooks(notebooks, raw)
    files = {f"notebooks/{name}": data for name, data in executed.items()}
    content = Content(results, None if markdown_only else _samples_file)
    if not markdown_only:
        files |= {"data/results.jsonl": raw, "data/results.csv": csv.export(results).encode()}
        files |= _samples_by_scenario(results)
    files |= _pages(content, with_site=not markdown_only, notebooks=list(executed))
    output.write(files, remove_earlier=True)
    return complaints


def publish(results: Results, folder: Path, readme: Path | None = None) -> None:
    """Writes what a repository keeps of a run: its results, and their report as Markdown."""
    output = OutputFolder(folder, "report")
    output.check()
    summary = Readme(readme) if readme else None
    results = Results([withheld(each) for each in results.runs], results.warnings)
    content = Content(results, lambda _: PUBLISHED_RESULTS)
    files = _pages(content, with_site=False)
    # Without a time in its header, publishing the same results again changes no byte.
    files[PUBLISHED_RESULTS] = gzip.compress(to_lines(results.runs), mtime=0)
    output.write(files, remove_earlier=True)
    if summary:
        summary.update(content, folder)


def _samples_file(scenario: str) -> str:
    return f"data/{links.scenario(scenario).page}.csv"


def _samples_by_scenario(results: Results) -> dict[str, bytes]:
    found: dict[str, dict[int, RunResults]] = {}
    for place, each in enumerate(results.runs):
        for sample in each.samples:
            runs = found.setdefault(sample.scenario, {})
            runs.setdefault(place, RunResults(each.run)).samples.append(sample)
    return {
        _samples_file(name): csv.export(Results([*runs.values()], [])).encode()
        for name, runs in found.items()
    }


def _pages(content: Content, *, with_site: bool, notebooks: Sequence[str] = ()) -> dict[str, bytes]:
    gallery = Gallery(content)
    gallery.draw_essentials()
    files = {}
    if with_site:
        gallery.draw_details()
        files["style.css"] = html.style_sheet().encode()
    menu = pages.menu(content)
    for page in pages.all_pages(content, gallery.images, notebooks):
        if page.address.in_markdown:
            files[markdown.file_name(page.address)] = markdown.render_page(page).encode()
        if with_site:
            files[html.file_name(page.address)] = html.render(page, menu, content.byline).encode()
    return files | gallery.files
