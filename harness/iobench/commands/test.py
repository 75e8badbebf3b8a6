"""`iobench test`."""

from pathlib import Path
from typing import Any

import click

from iobench.build.selection import select_runtimes
from iobench.commands import _options as shared
from iobench.commands._case_options import case_options
from iobench.conform.recording import Outputs
from iobench.gate.settings import parse_budget
from iobench.host.locations import cache_dir
from iobench.library.run import check_io_was_used, check_replay, default_runtimes, run_tests
from iobench.library.settings import LibrarySettings
from iobench.library.source import DEFAULT_STEP, find_library
from iobench.notices import notice


@click.command()
@click.argument("path", type=shared.PATH)
@shared.runtime_option
@click.option(
    "--step",
    metavar="NAME",
    default=DEFAULT_STEP,
    show_default=True,
    help="The step of the package's build that runs the tests.",
)
@shared.build_option("options")
@click.option(
    "--filter",
    "--test-filter",
    "filters",
    multiple=True,
    metavar="TEXT",
    help="Run only the tests whose names contain this, as `zig test` does. May be repeated.",
)
@shared.case_option(
    help="A test's full name, as in the results file, or a pattern. May be repeated."
)
@case_options(LibrarySettings)
@click.option(
    "--faults",
    is_flag=True,
    help="Run each test again and again, each time with one error, cancel or timeout, and report "
    "what that shows of the library. This is the runtime faults, in place of the default ones.",
)
@click.option(
    "--budget",
    "budget_s",
    type=shared.Parsed("time", parse_budget),
    help="How long chaos, races and faults search each test."
    "  [default: 2s for chaos, 0.4s for races, 1.2s to 5s for faults]",
)
@click.option(
    "--schedule",
    metavar="TEXT",
    help="Run this schedule in place of a search. The command that replays a failure has it.",
)
@click.option(
    "--shard",
    type=shared.Parsed("K/N", shared.parse_shard),
    default="1/1",
    help="As job K of N in a CI matrix, use seeds that the other jobs do not.",
)
@shared.file_option("--expect", help="The file that lists known failures.")
@shared.file_option(
    "--write-expect", help="Create or update a file of known failures from this run."
)
@shared.results_option("a file in iobench's cache")
@shared.append_option
@shared.count_option(
    "--jobs",
    most=255,
    default=LibrarySettings.jobs,
    help="How many tests run at once. A search also uses the jobs that no other test needs.",
)
@click.option(
    "--in-place",
    is_flag=True,
    help="Run the tests in the package's own folder, and not in a copy of it.",
)
@click.option("--verbose", is_flag=True, help="List every test, and explain every failure in full.")
def command(
    runtimes: tuple[str, ...],
    faults: bool,
    shard: tuple[int, int],
    out: Path | None,
    append: bool,
    junit: Path | None,
    **options: Any,
) -> None:
    """Run a library's own tests, with std.testing.io being each runtime in turn.

    PATH is a Zig file, or the folder of a package. Each test runs in a process of its own. The
    default runtimes are threaded, evented, coro, inline-async, chaos and races. The last two search
    each test's schedules, for failures and for data races. Away from Linux, only threaded and
    inline-async run.

    Exit status 1 means that a runtime did not build or start, or that an outcome was not the
    expected one. Exit status 2 means bad input, such as a library that does not compile or whose
    tests never use std.testing.io, or a problem with this machine.
    """
    options["seed"] = (options["seed"] + (shard[0] - 1) * options["repeat"]) % 2**64
    settings = LibrarySettings(**options)
    library = find_library(settings.path, settings.step, settings.options)
    if faults and not any(each.strip().lower().partition("@")[0] == "faults" for each in runtimes):
        runtimes = (*runtimes, "faults")
    selected = select_runtimes(runtimes or default_runtimes(), settings.zig or library.zig)
    if settings.schedule is not None:
        check_replay(selected, settings)
    # The working directory is likely to be the library's, which must stay as it is.
    outputs = Outputs(
        out or shared.new_results_path("test-", cache_dir() / "results"), append, junit
    )
    runs = run_tests(library, selected, settings, outputs)
    if settings.write_expect and all(run.start for run in runs):
        notice(f"{settings.write_expect} now expects these outcomes. Check its reasons.")
    elif any(run.unexpected for run in runs):
        raise SystemExit(1)
    elif not settings.cases:  # That is how a failure is run again, whatever the test uses.
        check_io_was_used(library, runs)
