"""`iobench gate`."""

import secrets
import time
from pathlib import Path
from typing import Any

import click

from iobench.gate.options import Parsed, markdown_option, measuring_options, parse_shard


@click.command()
@click.option(
    "--base",
    required=True,
    metavar="R|GITREF",
    help="What to compare with: a git ref, a runtime, or . for the working tree.",
)
@click.option(
    "--head",
    default=".",
    metavar="R|GITREF",
    help="What is judged, in the same forms.  [default: the working tree]",
)
@measuring_options
@click.option(
    "--conformance/--no-conformance",
    default=None,
    help="Whether to compare the conformance cases too.  [default: yes, unless with --scenario]",
)
@click.option(
    "--case", "cases", multiple=True, metavar="GLOB", help="Only these cases. May be repeated."
)
@click.option(
    "--shard",
    type=Parsed("K/N", parse_shard),
    default="1/1",
    help="Run the Kth of N shares of the scenarios. `iobench merge` gives the verdict of all.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**53),
    help="For the order of turns and layouts.  [default: random]",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The results file, which must be new.  [default: gates/TIME.jsonl in iobench's cache]",
)
@markdown_option
def command(out: Path | None, markdown: Path | None, seed: int | None, **options: Any) -> None:
    """Find out whether head is slower than base, uses more memory, or has broken something.

    Both are built with this iobench's scenarios and measured here, in turns. The working tree and
    the index are only read.

    Exit status: 0 no regression; 1 a regression; 2 bad input; 3 undecided within the budget.
    """
    # Here, so that `iobench --help` does not wait for SciPy.
    from rich.console import Console

    from iobench.gate.output import show
    from iobench.gate.run import Choices, Gate
    from iobench.host.locations import cache_dir
    from iobench.process.budget import Budget
    from iobench.process.supervisor import Supervisor
    from iobench_analysis.gate.verdict import EXIT_STATUS, judge_run
    from iobench_analysis.gate.wording import verdict_sheet
    from iobench_analysis.results.output import check_writable
    from iobench_analysis.results.writer import ResultsWriter

    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.jsonl"
    out = out or cache_dir() / "gates" / name
    check_writable(out, "--out", if_exists="refuse")
    check_writable(markdown, "--markdown", out)
    with Supervisor(Budget.of_host()) as supervisor:
        gate = Gate(supervisor, Choices(**options), Console(stderr=True, soft_wrap=True))
        run = gate.run_record(secrets.randbits(32) if seed is None else seed)
        with ResultsWriter(out, run) as writer:
            verdict = judge_run(gate.measure(run, writer.write))
    click.echo(f"The results are in {out}\n", err=True)
    show(verdict_sheet(verdict), markdown)
    raise SystemExit(EXIT_STATUS[verdict.outcome])
