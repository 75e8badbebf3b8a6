"""`iobench import`: the JSON of zBench, fio, hyperfine or a runner as a results file."""

from pathlib import Path

import click

from iobench.commands import _options as shared
from iobench_analysis.results.output import check_writable
from iobench_analysis.results.text import counted, listing, print_warnings
from iobench_analysis.results.writer import write_results


@click.command("import")
@shared.files_argument
@shared.file_option("--out", required=True, help="The results file to create.")
@click.option(
    "--runtime",
    metavar="NAME",
    help="The runtime name to give the samples or the cases.",
)
def command(files: tuple[Path, ...], out: Path, runtime: str | None) -> None:
    """Convert the JSON output of fio, hyperfine, zBench or a runner into a results file.

    iobench recognises the tool from the file's content. Imported samples are never compared with
    samples that iobench measured. A runner is the program that `zig build` installs to run the
    conformance cases on another machine.
    """
    # Here, so that --help stays quick.
    from iobench.conform.saved import read_saved
    from iobench_analysis.formats.importers import import_files

    check_writable(out, "--out", if_exists="refuse")
    results = import_files(files, runtime, read_saved)
    print_warnings(results.warnings)
    write_results(out, results.runs)
    counts = [
        f"{counted(len(r) - 1, 'sample' if r.samples else 'case')} from {r.run.imported_from}"
        for r in results.runs
    ]
    click.echo(f"Wrote {listing(counts)} to {out}", err=True)
