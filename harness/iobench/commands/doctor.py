"""`iobench doctor`: what this machine can measure, and how well."""

import sys
from pathlib import Path

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from iobench.commands._options import zig_option
from iobench.doctor import kernel, noise, storage, tools
from iobench.doctor.finding import Finding, Fine, Problem


@click.command("doctor")
@zig_option
@click.option(
    "--dir",
    "folder",
    default=".",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder whose disk to examine.  [default: the working folder]",
)
def command(zig: str | None, folder: Path) -> None:
    """Check this machine for what would spoil a run.

    Says what each problem costs, and how to mend it.

    Looks at Zig, fio, the cache, io_uring, namespaces, limits, the disk and sources of noise, and
    changes nothing. Exit status: 0 if iobench can run, even with warnings; 2 if it cannot.
    """
    # First, so that the other probes do not count as load.
    disturbances = list(noise.examine())
    findings = [
        *tools.examine(zig),
        *kernel.examine(),
        storage.examine(folder.resolve()),
        *disturbances,
    ]
    Console().print(_table(findings))
    if any(isinstance(finding, Problem) and finding.fatal for finding in findings):
        sys.exit(2)


def _table(findings: list[Finding]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True, style="bold")
    table.add_column(overflow="fold")
    for finding in findings:
        if isinstance(finding, Fine):
            table.add_row(Text("ok", "green"), finding.topic, Text(finding.found))
            continue
        status = Text("broken", "bold red") if finding.fatal else Text("warning", "yellow")
        table.add_row(status, finding.topic, Text(finding.found))
        table.add_row("", "", Text.assemble(("costs: ", "dim"), finding.cost))
        table.add_row("", "", Text.assemble(("mend:  ", "dim"), finding.mend))
    return table
