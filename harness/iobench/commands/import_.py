"""`iobench import`: the JSON of zBench, fio or hyperfine as a results file."""

from pathlib import Path

import click

from iobench.commands._options import files_argument
from iobench_analysis.results.output import write_whole
from iobench_analysis.results.text import counted, listing, print_warnings
from iobench_analysis.results.writer import to_lines


@click.command("import")
@files_argument
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A new results file.",
)
@click.option("--runtime", metavar="NAME", help="What was measured, if the files do not say.")
def command(files: tuple[Path, ...], out: Path, runtime: str | None) -> None:
    """Turn the JSON of zBench, fio or hyperfine into results.

    The tool is recognised by the content. Its samples are marked as not interleaved.
    """
    from iobench_analysis.formats.importers import import_files  # Here, so that --help stays quick.

    results = import_files(files, runtime)
    print_warnings(results.warnings)
    write_whole(out, to_lines(results.runs))
    counts = [f"{counted(len(r.samples), 'sample')} of {r.run.imported_from}" for r in results.runs]
    click.echo(f"Wrote {listing(counts)} to {out}", err=True)
