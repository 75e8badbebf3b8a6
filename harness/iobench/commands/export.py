"""`iobench export`: results in another tool's format."""

from pathlib import Path

import click

from iobench.commands._options import files_argument
from iobench_analysis.formats import exporters
from iobench_analysis.results.output import write_whole
from iobench_analysis.results.reader import read_results
from iobench_analysis.results.text import print_warnings


@click.command()
@files_argument
@click.option(
    "--format",
    "format_name",
    required=True,
    type=click.Choice(exporters.FORMATS),
    help="One of the formats above.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A new file to write, in place of standard output.",
)
def command(files: tuple[Path, ...], format_name: str, out: Path | None) -> None:
    """Write results in another tool's format.

    \b
    csv       a row for each sample and case
    markdown  the report, without images
    gobench   Go's benchmark text, for benchstat
    bmf       Bencher Metric Format
    github    github-action-benchmark's customSmallerIsBetter
    """
    results = read_results(*files)
    exported = exporters.export(results, format_name).encode()
    print_warnings(results.warnings)
    if out:
        write_whole(out, exported)
    else:
        click.echo(exported, nl=False)
