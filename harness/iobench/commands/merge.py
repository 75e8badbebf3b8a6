"""`iobench merge`: several results files as one."""

from pathlib import Path

import click

from iobench.commands import _options as shared
from iobench_analysis.results.output import check_writable
from iobench_analysis.results.text import counted, print_warnings


@click.command()
@shared.files_argument
@shared.file_option("--out", required=True, help="The results file to create.")
@shared.markdown_option
def command(files: tuple[Path, ...], out: Path, markdown: Path | None) -> None:
    """Join results files into one. If they are the shards of a gate, print its verdict.

    The runs stay separate and keep every field. If you give a run twice, it is written once.

    For a gate, give every shard exactly once. The exit status is then that of `iobench gate`.
    """
    # Here, so that `iobench --help` does not wait for SciPy.
    from iobench.commands._output import show
    from iobench_analysis.gate.merge import merge_files
    from iobench_analysis.gate.verdict import EXIT_STATUS
    from iobench_analysis.gate.wording import verdict_sheet

    check_writable(out, "--out", if_exists="refuse")
    check_writable(markdown, "--markdown", out, *files)
    results, verdict = merge_files(files, out, needs_verdict=markdown is not None)
    print_warnings(results.warnings)
    click.echo(f"Wrote {counted(len(results.runs), 'run')} to {out}", err=True)
    if verdict:
        show(verdict_sheet(verdict), markdown)
        raise SystemExit(EXIT_STATUS[verdict.outcome])
