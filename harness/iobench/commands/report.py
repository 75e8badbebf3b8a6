"""`iobench report`: results files to a static site and Markdown files."""

import gc
from pathlib import Path

import click

from iobench.commands import _options as shared
from iobench_analysis.errors import InputError
from iobench_analysis.results.reader import read_results
from iobench_analysis.results.text import print_warnings


@click.command()
@shared.files_argument
@shared.folder_option(
    "--out",
    required=True,
    help="Where index.html and report.md go. Files that iobench did not write are left alone.",
)
@click.option("--markdown-only", is_flag=True, help="Write only the Markdown and its images.")
@shared.folder_option(
    "--notebooks",
    help="Also run the jupytext notebooks in DIR on these results; `built-in` for ours.",
)
def command(
    files: tuple[Path, ...], out: Path, markdown_only: bool, notebooks: Path | None
) -> None:
    """Turn results into a static site and a Markdown report.

    Benchmark and conformance results may be mixed. Several runs of a scenario give its history.
    """
    # Nearly all of a report's objects live to its end. At Python's default rate, looking for
    # garbage among them takes a quarter of a large report's time.
    gc.set_threshold(50_000)
    results = read_results(*files)
    gc.freeze()
    print_warnings(results.warnings)
    # Imported here, so that --help and a mistyped file name do not wait for matplotlib.
    from iobench_analysis.report.build import write_report

    complaints = write_report(results, out, markdown_only=markdown_only, notebooks=notebooks)
    click.echo(f"Wrote {out / ('report.md' if markdown_only else 'index.html')}")
    if complaints:
        raise InputError("\n".join(complaints))
