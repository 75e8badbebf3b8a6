"""`iobench publish`: results and their Markdown report, in a form to commit."""

from pathlib import Path

import click

from iobench.commands import _options as shared
from iobench_analysis.results.reader import read_results
from iobench_analysis.results.text import print_warnings


@click.command()
@shared.files_argument
@shared.folder_option(
    "--out",
    required=True,
    help="Where they go. Replaces an earlier publication, and leaves other files alone.",
)
@shared.file_option(
    "--readme",
    help="Also put the scorecard and the findings between this Markdown file's scorecard markers.",
)
def command(files: tuple[Path, ...], out: Path, readme: Path | None) -> None:
    """Write results and their Markdown report, in a form to commit.

    Of a runtime that was built elsewhere, only the name, version, figures and outcomes remain.
    Paths leave the recorded commands, and stack traces and quoted source leave the messages.
    """
    results = read_results(*files)
    print_warnings(results.warnings)
    # Imported here, so that --help and a mistyped file name do not wait for matplotlib.
    from iobench_analysis.report.build import PUBLISHED_RESULTS, publish

    publish(results, out, readme)
    click.echo(f"Wrote {out / 'report.md'} and {out / PUBLISHED_RESULTS}")
    if readme:
        click.echo(f"Updated {readme}")
