"""The command-line options that `gate` and `calibrate` share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from iobench.build.options import zig_option
from iobench.gate.settings import (
    DEFAULT_BUDGET_S,
    DEFAULT_THRESHOLD,
    FILE_NAME,
    parse_budget,
    parse_percent,
)
from iobench_analysis.gate.plan import MAX_SHARDS

DEFAULT_LAYOUTS = 64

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


markdown_option = click.option(
    "--markdown",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Append the table to this file as Markdown, for a pull request or a job summary.",
)

_MEASURING = (
    click.option(
        "--runtime",
        "runtimes",
        multiple=True,
        metavar="R",
        help="The runtime to take from the repository. May be repeated."
        "  [default: iobench/*.toml; in iobench's own repository, evented]",
    ),
    click.option(
        "--scenario",
        "scenarios",
        multiple=True,
        metavar="S",
        help="Only this one: a name, or a .zig file of your own. May be repeated.",
    ),
    click.option(
        "--all",
        "time_all",
        is_flag=True,
        help="Also time the scenarios that are otherwise checked only for failures and memory.",
    ),
    click.option(
        "--param",
        "params",
        multiple=True,
        metavar="KEY=VALUE",
        help="Hold a parameter at a value. Repeat a key to sweep it.",
    ),
    click.option(
        "--threshold",
        type=Parsed("percent", parse_percent),
        help="The slowdown that is tolerated, in scenarios that have no threshold of their own."
        f"  [default: {DEFAULT_THRESHOLD:g}]",
    ),
    click.option(
        "--budget",
        "budget_s",
        type=Parsed("time", parse_budget),
        help=f"How long to go on sampling what is unclear.  [default: {DEFAULT_BUDGET_S}s]",
    ),
    click.option(
        "--settings",
        "settings_file",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help=f"Options win over it.  [default: {FILE_NAME}, here or at the repository's top]",
    ),
    click.option(
        "--threads",
        type=click.IntRange(1, 1024),
        metavar="N",
        default=1,
        show_default=True,
        help="Threads that run tasks, the caller's included.",
    ),
    zig_option,
    click.option(
        "--mode",
        type=click.Choice(["debug", "safe", "fast"], case_sensitive=False),
        default="fast",
        show_default=True,
        help="The build mode. A debug build has one layout.",
    ),
    click.option(
        "--layouts",
        type=click.IntRange(1, 256),
        metavar="N",
        default=DEFAULT_LAYOUTS,
        show_default=True,
        help="In how many orders each side's functions are linked.",
    ),
)


def measuring_options(command: _Command) -> _Command:
    for option in reversed(_MEASURING):
        command = option(command)
    return command
