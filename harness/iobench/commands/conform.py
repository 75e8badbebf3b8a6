"""`iobench conform`."""

import secrets
import time
from pathlib import Path
from typing import Any

import click

from iobench.build.options import runtime_option, zig_option
from iobench.conform.choices import DEFAULT_MODE, DEFAULT_THREADS, DEFAULT_TIME_LIMIT_S, Choices
from iobench.conform.run import list_cases, run_conform

_FILE = click.Path(path_type=Path)


@click.command()
@runtime_option
@click.option(
    "--case",
    "cases",
    multiple=True,
    metavar="GLOB",
    help="A case, an area such as queue, or a pattern such as '*cancel*'. May be repeated."
    "  [default: all]",
)
@click.option(
    "--mode",
    type=click.Choice(["debug", "safe", "fast"], case_sensitive=False),
    default=DEFAULT_MODE,
    show_default=True,
    help="The build mode.",
)
@zig_option
@click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    metavar="N",
    default=DEFAULT_THREADS,
    show_default=True,
    help="Threads that run tasks, the caller's included.",
)
@click.option(
    "--repeat",
    type=click.IntRange(1, 65535),
    metavar="N",
    default=1,
    show_default=True,
    help="Run each case N times. One whose outcomes differ is flaky.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**53),
    metavar="N",
    default=0,
    show_default=True,
    help="For races and data. Each repeat adds one.",
)
@click.option(
    "--expect",
    type=_FILE,
    metavar="FILE",
    help="The known failures.  [default: each runtime's own]",
)
@click.option(
    "--write-expect",
    type=_FILE,
    metavar="FILE",
    help="Write one runtime's known failures from this run, or bring the file up to date.",
)
@click.option(
    "--out",
    type=_FILE,
    metavar="FILE",
    help="The results file, which must be new.  [default: results/conform-TIME.jsonl]",
)
@click.option("--append", is_flag=True, help="Add this run to the results in --out.")
@click.option("--junit", type=_FILE, metavar="FILE", help="Also write JUnit XML.")
@click.option(
    "--jobs",
    type=click.IntRange(1, 255),
    metavar="N",
    help="Cases at a time.  [default: 3 for each core, at most 24]",
)
@click.option(
    "--time-limit",
    "time_limit_s",
    type=click.IntRange(1, 65535),
    metavar="SECONDS",
    default=DEFAULT_TIME_LIMIT_S,
    show_default=True,
    help="For one case.",
)
@click.option(
    "--fail-fast", is_flag=True, help="End a runtime's run at its first unexpected outcome."
)
@click.option("--coverage", is_flag=True, help="Show which cases reach which vtable entry.")
@click.option("--verbose", is_flag=True, help="Explain every failure and skip, with stack traces.")
@click.option("--list", "only_list", is_flag=True, help="Name the cases, and run none.")
def command(out: Path | None, append: bool, only_list: bool, **options: Any) -> None:
    """Check runtimes against the contract of std.Io.

    Each case runs in a process and a folder of its own. The default runtimes are threaded, evented,
    evented-epoll, coro and std-evented. Outcomes are written as they come, so an interrupted run
    keeps what it finished.

    Exit status 1 means that a runtime did not build or start, or that an outcome was not the
    expected one. That includes the pass of a case that is listed as a known failure.
    """
    # The suffix keeps apart runs that start in the same second.
    fresh = f"conform-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.jsonl"
    out = out or Path("results", fresh)
    choices = Choices(out=out, if_exists="append" if append else "refuse", **options)
    if only_list:
        listed = list_cases(choices)
        width = max(len(each.case) for each in listed)
        for each in listed:
            click.echo(f"{each.case:<{width}}  {each.basis:<9}  std.{each.cites}")
    elif not run_conform(choices):
        raise SystemExit(1)
