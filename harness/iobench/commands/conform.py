"""`iobench conform`."""

from pathlib import Path
from typing import Any

import click

from iobench.build.selection import select_runtimes
from iobench.commands._case_options import (
    FILE,
    append_option,
    fail_fast_option,
    junit_option,
    repeat_option,
    seed_option,
    threads_option,
    time_limit_option,
)
from iobench.commands._options import mode_option, new_results_path, runtime_option, zig_option
from iobench.conform import terminal
from iobench.conform.recording import Outputs, run_and_record
from iobench.conform.settings import Settings
from iobench.conform.suite import DEFAULT_RUNTIMES, list_cases


@click.command()
@runtime_option
@click.option(
    "--case",
    "cases",
    multiple=True,
    metavar="GLOB",
    help="A case, an area such as queue, a pattern such as '*cancel*', or a rule such as"
    " rule:futex. May be repeated."
    "  [default: all]",
)
@mode_option(Settings.mode)
@zig_option
@threads_option
@repeat_option
@seed_option
@click.option(
    "--expect",
    type=FILE,
    metavar="FILE",
    help="The file that lists known failures.  [default: each runtime's own]",
)
@click.option(
    "--write-expect",
    type=FILE,
    metavar="FILE",
    help="Create or update a file of known failures from this run. Needs one --runtime.",
)
@click.option(
    "--out",
    type=FILE,
    metavar="FILE",
    help="The results file, which must be new.  [default: results/conform-TIME.jsonl]",
)
@append_option
@junit_option
@click.option(
    "--repro",
    type=FILE,
    metavar="DIR",
    help="For each fault, write a Zig program that shows it without iobench.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1, 255),
    metavar="N",
    help="How many cases run at once.  [default: 3 for each core, at most 24]",
)
@time_limit_option(Settings.time_limit_s)
@fail_fast_option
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
    evented-epoll, coro and std-evented. Outcomes are written as they come, so an interrupted run
    keeps what it finished.

    Exit status 1 means that a runtime did not build or start, or that an outcome was not the
    expected one. That includes a known failure that now passes. Exit status 2 means bad input, or
    that this machine cannot run the cases, for example because TMPDIR is full.
    """
    settings = Settings(**options)
    if only_list:
        click.echo(list_cases(settings), nl=False)
        return
    selected = select_runtimes(runtimes or DEFAULT_RUNTIMES, settings.zig)
    outputs = Outputs(out or new_results_path("conform-"), append, junit, repro)
    runs = run_and_record(selected, settings, outputs)
    if settings.write_expect and runs[0].start:
        terminal.notice(f"{settings.write_expect} now expects these outcomes. Check its reasons.")
    elif any(run.unexpected for run in runs):
        raise SystemExit(1)
