"""The options and arguments that several commands share, and the default names of outputs."""

import secrets
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from iobench.build.toolchain import DEFAULT_VERSION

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

markdown_option = click.option(
    "--markdown",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Append the table to this file as Markdown, for a pull request or a job summary.",
)

files_argument = click.argument(
    "files", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FILE..."
)


def mode_option(default: str) -> Callable[..., Any]:
    modes = click.Choice(["debug", "safe", "fast"], case_sensitive=False)
    return click.option(
        "--mode", type=modes, default=default, show_default=True, help="The build mode."
    )


def new_results_path(prefix: str, folder: Path = Path("results")) -> Path:
    # The random part separates runs that start in the same second.
    return folder / f"{prefix}{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.jsonl"
