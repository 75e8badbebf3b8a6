"""From results to the files of a report."""

import gzip
from pathlib import Path

from iobench_analysis.formats import csv
from iobench_analysis.report import pages
from iobench_analysis.report.content import Content
from iobench_analysis.report.folder import check_folder, write_folder
from iobench_analysis.report.gallery import Gallery
from iobench_analysis.results.publishing import withheld
from iobench_analysis.results.reader import Results
from iobench_analysis.results.writer import to_lines

PUBLISHED_RESULTS = "results.jsonl.gz"


def write_report(
    results: Results, folder: Path, *, markdown_only: bool = False, notebooks: Path | None = None
) -> list[str]:
    """Returns a complaint for each notebook that failed. The report is written regardless."""
    check_folder(folder)
    content = Content(results)
    gallery = Gallery(content)
    files = _markdown(content, gallery)
    raw = to_lines(results.runs)
    executed: dict[str, bytes] = {}
    complaints: list[str] = []
    if notebooks:
        from iobench_analysis.report.notebooks import run_notebooks  # Slow to import.

        executed, complaints = run_notebooks(notebooks, raw)
        files |= {f"notebooks/{name}": data for name, data in executed.items()}
    if not markdown_only:
        gallery.draw_details()
        site = pages.site(content, gallery.images, list(executed))
        files |= {name: page.encode() for name, page in site.items()}
        files["data/results.jsonl"] = raw
        files["data/results.csv"] = csv.export(results).encode()
    write_folder(folder, files | gallery.files)
    return complaints


def publish(results: Results, folder: Path) -> None:
    """Writes what a repository keeps of a run: its results, and their report as Markdown."""
    check_folder(folder)
    results = Results([withheld(each) for each in results.runs], results.warnings)
    content = Content(results)
    gallery = Gallery(content)
    files = _markdown(content, gallery)
    # Without a time in its header, publishing the same results again changes no byte.
    files[PUBLISHED_RESULTS] = gzip.compress(to_lines(results.runs), mtime=0)
    write_folder(folder, files | gallery.files)


def _markdown(content: Content, gallery: Gallery) -> dict[str, bytes]:
    gallery.draw_essentials()
    return {"report.md": pages.markdown(content, gallery.images).encode()}
