"""The command-line options that `gate`, `calibrate` and `bisect` share."""

import click

from iobench.commands import _options as shared
from iobench.commands._program_options import program_options
from iobench.gate.settings import (
    DEFAULT_BUDGET_S,
    DEFAULT_LAYOUTS,
    DEFAULT_THREADS,
    DEFAULT_THRESHOLD,
    FILE_NAME,
    FINE_LAYOUTS,
    FINE_THRESHOLD,
    MAX_THREADS,
    parse_budget,
    parse_percent,
)

measuring_options = shared.together(
    click.option(
        "--runtime",
        "runtimes",
        multiple=True,
        metavar="R",
        help="The runtime to build from each commit. May be repeated."
        "  [default: iobench/*.toml; threaded for --program, or for your own code without such a"
        " file; in iobench's own repository, evented]",
    ),
    shared.scenario_option(
        help="Measure only this scenario: a name, or a .zig file of your own. May be repeated."
    ),
    program_options,
    click.option(
        "--all",
        "time_all",
        is_flag=True,
        help="Also time the scenarios that are otherwise checked only for failures, memory and"
        " gross slowdowns.",
    ),
    shared.param_option(help="Set a parameter. Repeat a key to measure several values."),
    click.option(
        "--threshold",
        type=shared.Parsed("percent", parse_percent),
        help="The tolerated slowdown in percent, for scenarios without their own threshold."
        f"  [default: {DEFAULT_THRESHOLD:g}]",
    ),
    click.option(
        "--budget",
        "budget_s",
        type=shared.Parsed("time", parse_budget),
        help=f"How long to keep measuring undecided workloads.  [default: {DEFAULT_BUDGET_S}s]",
    ),
    shared.file_option(
        "--settings",
        "settings_file",
        help="The settings file. Options override it."
        f"  [default: {FILE_NAME} in the current folder or the root of the repository]",
    ),
    shared.count_option(
        "--threads",
        most=MAX_THREADS,
        multiple=True,
        help="How many threads run tasks, including the main thread. May be repeated."
        f"  [default: {' and '.join(map(str, DEFAULT_THREADS))}]",
    ),
    shared.zig_option,
    shared.mode_option("fast"),
    shared.count_option(
        "--layouts",
        most=256,
        help="How many times to link each side, with its functions in different orders."
        " A debug build is linked once."
        f"  [default: {DEFAULT_LAYOUTS}; {FINE_LAYOUTS} for a threshold below {FINE_THRESHOLD}]",
    ),
)
