"""`iobench compare`."""

from pathlib import Path

import click

from iobench.commands import _options as shared
from iobench.host.privacy import redact
from iobench_analysis.results.reader import read_results
from iobench_analysis.results.text import print_warnings


@click.command()
@click.argument("a", type=shared.PATH)
@click.argument("b", type=shared.PATH)
@shared.markdown_option
def command(a: Path, b: Path, markdown: Path | None) -> None:
    """Put two results files side by side.

    Their runs did not take turns, so the machine's drift counts as a difference. This gives no
    verdict, and exits with 0 whatever it shows; `iobench gate` gives one.
    """
    # Here, so that `iobench --help` does not wait for SciPy.
    from iobench.commands._output import show
    from iobench_analysis.gate.stored import compare_runs
    from iobench_analysis.results.output import check_writable

    check_writable(markdown, "--markdown", a, b)
    before, after = read_results(a), read_results(b)
    print_warnings(before.warnings + after.warnings)
    show(compare_runs(before.runs, after.runs, [redact(str(a)), redact(str(b))]), markdown)
