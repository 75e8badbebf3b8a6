"""`iobench gate`."""

from pathlib import Path
from typing import Any

import click

from iobench.commands import _options as shared
from iobench.commands._gate_options import measuring_options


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
    help="What to judge: a git ref, a runtime, or . for the working tree."
    "  [default: the working tree]",
)
@measuring_options
@click.option(
    "--conformance/--no-conformance",
    default=None,
    help="Whether to compare the conformance cases too."
    "  [default: yes for a runtime of the repository, unless --scenario or --program is given]",
)
@shared.case_option(help="Run only these cases. May be repeated.")
@click.option(
    "--explain/--no-explain",
    default=True,
    help="Whether to profile both sides of each regression afterwards.  [default: yes]",
)
@click.option(
    "--shard",
    type=shared.Parsed("K/N", shared.parse_shard),
    default="1/1",
    help="Run part K of N of the scenarios. `iobench merge` gives the verdict for all parts.",
)
@shared.random_seed_option(help="The seed for the order of turns and layouts.  [default: random]")
@shared.results_option("gates/TIME.jsonl in iobench's cache")
@shared.markdown_option
def command(out: Path | None, markdown: Path | None, seed: int, **options: Any) -> None:
    """Check whether head is slower than base, uses more memory, or is less correct.

    The subject is a runtime, or your own programs and scenarios. Both sides are built, and measured
    alternately on this machine. The working tree and the index are not changed.

    Exit status: 0 no regression; 1 a regression; 2 no verdict, because of bad input or a problem
    with this machine; 3 still undecided when the time budget ran out.
    """
    # Here, so that `iobench --help` does not wait for SciPy.
    from iobench.commands._output import show
    from iobench.gate.run import GateOptions, run_gate
    from iobench.host.locations import cache_dir
    from iobench_analysis.gate.verdict import EXIT_STATUS
    from iobench_analysis.gate.wording import verdict_sheet
    from iobench_analysis.results.output import check_writable

    out = out or shared.new_results_path("", cache_dir() / "gates")
    check_writable(out, "--out", if_exists="refuse")
    check_writable(markdown, "--markdown", out)
    verdict = run_gate(GateOptions(**options), out, seed)
    click.echo(f"The results are in {out}\n", err=True)
    show(verdict_sheet(verdict), markdown)
    raise SystemExit(EXIT_STATUS[verdict.outcome])
