"""`iobench calibrate`."""

from pathlib import Path
from typing import Any

import click

from iobench.commands import _options as shared
from iobench.commands._gate_options import measuring_options


@click.command()
@click.option(
    "--on",
    "side",
    default=".",
    metavar="R|GITREF",
    help="The code to compare with itself.  [default: the working tree]",
)
@measuring_options
@shared.count_option(
    "--runs",
    most=1000,
    default=20,
    help="How many times to run the gate, including the runs that are already in --out.",
)
@shared.file_option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="results/calibration.jsonl",
    show_default=True,
    help="The results file. If it exists, the command continues from the runs in it.",
)
@shared.markdown_option
def command(side: str, runs: int, out: Path, markdown: Path | None, **options: Any) -> None:
    """Measure how reliable the gate is on this machine, and suggest a threshold.

    This compares the code with itself, linked in different orders. It counts the false alarms, and
    finds the smallest slowdown that the gate would detect. After Ctrl-C, the same command continues
    where it stopped.
    """
    # Here, so that `iobench --help` does not wait for SciPy.
    from iobench.commands._output import show
    from iobench.gate.calibration import calibrate
    from iobench.gate.run import GateOptions
    from iobench_analysis.results.output import check_writable

    check_writable(out, "--out", if_exists="append")
    check_writable(markdown, "--markdown", out)
    show(calibrate(GateOptions(side, side, **options), runs, out), markdown)
