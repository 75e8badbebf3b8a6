"""`iobench export`: results in another tool's format."""

from pathlib import Path

import click

from iobench.commands import _options as shared
from iobench_analysis.report.export import FORMATS, export
from iobench_analysis.results.output import check_writable, write_whole
from iobench_analysis.results.reader import read_results
from iobench_analysis.results.text import print_warnings


@click.command()
@shared.files_argument
@click.option(
    "--format",
    "format_name",
    required=True,
    type=click.Choice(FORMATS),
    help="One of the formats above.",
)
@shared.file_option("--out", help="Write to this new file instead of standard output.")
def command(files: tuple[Path, ...], format_name: str, out: Path | None) -> None:
    """Write results in another tool's format.

    \b
    csv       One row for each sample and each case
    markdown  The report without its images
    gobench   Go's benchmark format, for benchstat
    bmf       Bencher Metric Format
    github    The customSmallerIsBetter format of github-action-benchmark
    """
    check_writable(out, "--out", if_exists="refuse")
    results = read_results(*files)
    exported = export(results, format_name).encode()
    print_warnings(results.warnings)
    if out:
        write_whole(out, exported)
    else:
        click.echo(exported, nl=False)
