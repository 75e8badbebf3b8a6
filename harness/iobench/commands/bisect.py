"""`iobench bisect`."""

from typing import Any

import click

from iobench.commands import _options as shared
from iobench.commands._gate_options import measuring_options


@click.command()
@click.option("--good", required=True, metavar="GITREF", help="A commit without the regression.")
@click.option(
    "--bad",
    default="HEAD",
    show_default=True,
    metavar="GITREF",
    help="A later commit that has the regression.",
)
@measuring_options
@shared.case_option(
    help="Find the commit that broke one of these conformance cases. May be repeated."
)
def command(good: str, bad: str, **options: Any) -> None:
    """Find the commit that made a scenario or a program slower or larger, or broke a case.

    This runs the gate on the two commits, and then bisects the largest regression. It is much
    faster with --scenario or --case, because it then builds nothing else. The working tree and the
    index are not changed. After Ctrl-C, the same command continues where it stopped.

    Exit status: 0 the commit was found; 1 there is no regression between the two; 2 bad input, or
    a problem with this machine; 3 only a range was found, or the gate could not decide.
    """
    # Here, so that `iobench --help` does not wait for SciPy.
    from iobench.bisect.run import EXIT_STATUS, run_bisect
    from iobench.gate.run import GateOptions
    from iobench_analysis.results.text import printable

    if options["cases"] and (options["scenarios"] or options["program"]):
        other = "--program" if options["program"] else "--scenario"
        raise click.UsageError(f"Give either {other} or --case. One search follows one of them.")
    outcome, lines = run_bisect(GateOptions(good, bad, **options))
    click.echo(printable("\n".join(["", *lines])))
    raise SystemExit(EXIT_STATUS[outcome])
