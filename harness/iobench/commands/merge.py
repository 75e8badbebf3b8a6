"""`iobench merge`: several results files as one."""

from pathlib import Path

import click

from iobench.commands._options import files_argument, markdown_option
from iobench_analysis.errors import InputError
from iobench_analysis.results.output import write_whole
from iobench_analysis.results.reader import read_results
from iobench_analysis.results.text import counted, print_warnings
from iobench_analysis.results.writer import to_lines


@click.command()
@files_argument
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A new results file.",
)
@markdown_option
def command(files: tuple[Path, ...], out: Path, markdown: Path | None) -> None:
    """Join results files into one, and judge the shards of a gate as a whole.

    Runs stay separate and keep every field. A run that is given twice is written once.

    For a gate, every shard must be there once, and the exit status is that of `iobench gate`.
    """
    # Here, so that `iobench --help` does not wait for SciPy.
    from iobench.commands._output import show
    from iobench_analysis.gate.verdict import EXIT_STATUS, judge_shards
    from iobench_analysis.gate.wording import verdict_sheet
    from iobench_analysis.results.output import check_writable

    check_writable(markdown, "--markdown", out, *files)
    results = read_results(*files)
    print_warnings(results.warnings)
    verdict = judge_shards(results.runs)
    if markdown and not verdict:
        raise InputError("--markdown writes a gate's verdict, and these are not one gate's runs.")
    write_whole(out, to_lines(results.runs))
    click.echo(f"Wrote {counted(len(results.runs), 'run')} to {out}", err=True)
    if verdict:
        show(verdict_sheet(verdict), markdown)
        raise SystemExit(EXIT_STATUS[verdict.outcome])
