"""`iobench conform`."""

from pathlib import Path
from typing import Any

import click

from iobench.build.selection import select_runtimes
from iobench.build.target import parse_target
from iobench.commands import _options as shared
from iobench.commands._case_options import case_options
from iobench.conform.recording import Outputs, run_and_record
from iobench.conform.settings import Settings
from iobench.conform.suite import default_runtimes, list_cases
from iobench.notices import notice


@click.command()
@shared.runtime_option
@shared.case_option(
    help="A case, an area such as queue, a pattern such as '*cancel*', or a rule such as"
    " rule:futex. May be repeated."
    "  [default: all]"
)
@case_options(Settings)
@click.option(
    "--target",
    type=shared.Parsed("triple", parse_target),
    help="Build for this target, such as x86-linux-musl or x86_64-windows-gnu, and run through"
    " qemu-user or Wine if this machine needs that. An emulator doubles the time limit.",
)
@shared.file_option(
    "--expect", help="The file that lists known failures.  [default: each runtime's own]"
)
@shared.file_option(
    "--write-expect",
    help="Create or update a file of known failures from this run. Needs one --runtime.",
)
@shared.results_option("results/conform-TIME.jsonl")
@shared.append_option
@shared.folder_option(
    "--repro", help="For each fault, write a Zig program that shows it without iobench."
)
@shared.count_option(
    "--jobs", most=255, help="How many cases run at once.  [default: 3 for each core, at most 24]"
)
@click.option("--coverage", is_flag=True, help="Show which cases reach which vtable entry.")
@click.option("--verbose", is_flag=True, help="Explain every failure and skip, with stack traces.")
@click.option(
    "--list",
    "only_list",
    is_flag=True,
    help="List the cases without running them. With --verbose, list them by rule.",
)
def command(
    runtimes: tuple[str, ...],
    out: Path | None,
    append: bool,
    junit: Path | None,
    repro: Path | None,
    only_list: bool,
    **options: Any,
) -> None:
    """Check runtimes against the contract of std.Io.

    Each case runs in a process and a folder of its own. The default runtimes are threaded, evented,
    evented-epoll, coro and std-evented on x86_64 and aarch64 Linux, and threaded elsewhere.
    Outcomes are written as they come, so an interrupted run keeps what it finished.

    Exit status 1 means that a runtime did not build or start, or that an outcome was not the
    expected one. That includes a known failure that now passes. Exit status 2 means bad input, or
    that this machine cannot run the cases, for example because TMPDIR is full.
    """
    settings = Settings(**options)
    if only_list:
        click.echo(list_cases(settings), nl=False)
        return
    selected = select_runtimes(runtimes or default_runtimes(settings.target), settings.zig)
    outputs = Outputs(out or shared.new_results_path("conform-"), append, junit, repro)
    runs = run_and_record(selected, settings, outputs)
    if settings.write_expect and runs[0].start:
        notice(f"{settings.write_expect} now expects these outcomes. Check its reasons.")
    elif any(run.unexpected for run in runs):
        raise SystemExit(1)
