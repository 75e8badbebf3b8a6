"""The options and arguments that several commands share, and the default names of outputs.

Where the help differs from command to command, the option is a function that takes it as `help`.
"""

import re
import secrets
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from iobench.build.toolchain import DEFAULT_VERSION
from iobench_analysis.gate.plan import MAX_SHARDS

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

PATH = click.Path(path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

file_option = partial(click.option, type=PATH, metavar="FILE")
folder_option = partial(click.option, type=PATH, metavar="DIR")
scenario_option = partial(click.option, "--scenario", "scenarios", multiple=True, metavar="S")
param_option = partial(click.option, "--param", "params", multiple=True, metavar="KEY=VALUE")
case_option = partial(click.option, "--case", "cases", multiple=True, metavar="GLOB")
seed_option = partial(click.option, "--seed", type=click.IntRange(0, 2**53), metavar="N")
random_seed_option = partial(seed_option, default=lambda: secrets.randbits(32))

runtime_option = click.option(
    "--runtime",
    "runtimes",
    multiple=True,
    metavar="R",
    help="A built-in name, a .zig adapter or a .toml manifest (FILE.toml:VARIANT for one variant),"
    " with an optional @VERSION of Zig. May be repeated.",
)

zig_option = click.option(
    "--zig",
    metavar="VERSION|PATH",
    help="The Zig to build with: a release from 0.16 on, or a compiler's path."
    f"  [default: the version in the manifest, or {DEFAULT_VERSION}]",
)

markdown_option = file_option(
    "--markdown",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Append the table to this file as Markdown, for a pull request or a job summary.",
)

append_option = click.option("--append", is_flag=True, help="Add this run to the results in --out.")

files_argument = click.argument("files", nargs=-1, required=True, type=PATH, metavar="FILE...")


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


def count_option(*names: str, most: int, **more: Any) -> Decorator:
    more = {"metavar": "N", "show_default": "default" in more, **more}
    return click.option(*names, type=click.IntRange(1, most), **more)


def build_option(name: str) -> Decorator:
    text = "An option for the package's build, as for `zig build`. May be repeated."
    return click.option("-D", name, multiple=True, metavar="NAME[=VALUE]", help=text)


def threads_option(default: int) -> Decorator:
    text = "How many threads run tasks, including the main thread."
    return count_option("--threads", most=1024, default=default, help=text)


def mode_option(default: str) -> Decorator:
    modes = click.Choice(["debug", "safe", "fast"], case_sensitive=False)
    return click.option(
        "--mode", type=modes, default=default, show_default=True, help="The build mode."
    )


def results_option(default: str) -> Decorator:
    return file_option("--out", help=f"The results file, which must be new.  [default: {default}]")


def together(*options: Decorator) -> Decorator:
    """One decorator for all of them, which keeps their order in the help."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def new_results_path(prefix: str, folder: Path = Path("results")) -> Path:
    # The random part separates runs that start in the same second.
    return folder / f"{prefix}{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.jsonl"
