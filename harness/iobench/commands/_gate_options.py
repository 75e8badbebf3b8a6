"""The command-line options that `gate` and `calibrate` share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from iobench.commands._options import mode_option, zig_option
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
from iobench_analysis.gate.plan import MAX_SHARDS

_Command = TypeVar("_Command", bound=Callable[..., None])


class Parsed(click.ParamType[Any]):
    """`parse` raises ValueError with a text that completes a sentence about the value."""

    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(str(value))
        except ValueError as error:
            self.fail(f"{value!r} {error}.")


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,4})\s*/\s*([0-9]{1,4})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_SHARDS:
        raise ValueError(f"is not K/N with 1 ≤ K ≤ N ≤ {MAX_SHARDS}, such as 2/4")
    return int(match[1]), int(match[2])


_MEASURING = (
    click.option(
        "--runtime",
        "runtimes",
        multiple=True,
        metavar="R",
        help="The runtime to build from each commit. May be repeated."
        "  [default: iobench/*.toml; in iobench's own repository, evented]",
    ),
    click.option(
        "--scenario",
        "scenarios",
        multiple=True,
        metavar="S",
        help="Measure only this scenario: a name, or a .zig file of your own. May be repeated.",
    ),
    click.option(
        "--all",
        "time_all",
        is_flag=True,
        help="Also time the scenarios that are otherwise checked only for failures, memory and"
        " gross slowdowns.",
    ),
    click.option(
        "--param",
        "params",
        multiple=True,
        metavar="KEY=VALUE",
        help="Set a parameter. Repeat a key to measure several values.",
    ),
    click.option(
        "--threshold",
        type=Parsed("percent", parse_percent),
        help="The tolerated slowdown in percent, for scenarios without their own threshold."
        f"  [default: {DEFAULT_THRESHOLD:g}]",
    ),
    click.option(
        "--budget",
        "budget_s",
        type=Parsed("time", parse_budget),
        help=f"How long to keep measuring undecided workloads.  [default: {DEFAULT_BUDGET_S}s]",
    ),
    click.option(
        "--settings",
        "settings_file",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="The settings file. Options override it."
        f"  [default: {FILE_NAME} in the current folder or the root of the repository]",
    ),
    click.option(
        "--threads",
        type=click.IntRange(1, MAX_THREADS),
        metavar="N",
        multiple=True,
        help="How many threads run tasks, including the main thread. May be repeated."
        f"  [default: {' and '.join(map(str, DEFAULT_THREADS))}]",
    ),
    zig_option,
    mode_option("fast"),
    click.option(
        "--layouts",
        type=click.IntRange(1, 256),
        metavar="N",
        help="How many times to link each side, with its functions in different orders."
        " A debug build is linked once."
        f"  [default: {DEFAULT_LAYOUTS}; {FINE_LAYOUTS} for a threshold below {FINE_THRESHOLD}]",
    ),
)


def measuring_options(command: _Command) -> _Command:
    for option in reversed(_MEASURING):
        command = option(command)
    return command
