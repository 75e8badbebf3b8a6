"""`iobench doctor`: what this machine can measure, and how well."""

from pathlib import Path

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from iobench.commands import _options as shared
from iobench.doctor import kernel, noise, storage, tools
from iobench.doctor.check import Check, Fine, Problem
from iobench.host import system


@click.command("doctor")
@shared.zig_option
@click.option(
    "--dir",
    "folder",
    default=".",
    type=shared.EXISTING_FOLDER,
    help="Check the disk that contains this folder.  [default: the current folder]",
)
def command(zig: str | None, folder: Path) -> None:
    """Check this machine for anything that would prevent a run or make its figures less reliable.

    This looks at Zig, fio, the cache, TMPDIR, io_uring, namespaces, limits, the disk and sources of
    noise. For each problem, it says what the effect is and how to fix it. It changes no setting.

    Exit status: 0 if iobench can run, even with warnings; 2 if it cannot.
    """
    if system.is_linux():
        # First, so that the other checks do not count as load.
        noises = list(noise.examine())
        checks = [
            *tools.examine(zig),
            *kernel.examine(),
            storage.examine(folder.resolve()),
            *noises,
        ]
    else:
        effect = "nothing can be measured or fuzzed, and the cases that need Linux are skipped"
        other = Problem("system", f"this is {system.name()}", effect, "use Linux for those")
        checks = [*tools.examine(zig), other]
    Console().print(_table(checks))
    if any(isinstance(check, Problem) and check.fatal for check in checks):
        raise SystemExit(2)


def _table(checks: list[Check]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True, style="bold")
    table.add_column(overflow="fold")
    for check in checks:
        if isinstance(check, Fine):
            table.add_row(Text("ok", "green"), check.topic, Text(check.found))
            continue
        status = Text("broken", "bold red") if check.fatal else Text("warning", "yellow")
        table.add_row(status, check.topic, Text(check.found))
        table.add_row("", "", Text(f"As a result, {check.effect}."))
        table.add_row("", "", Text(f"To fix this, {check.fix}"))
    return table
