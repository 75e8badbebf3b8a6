"""The options that `conform` and `test` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from iobench.conform.settings import Settings

FILE = click.Path(path_type=Path)

threads_option = click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    metavar="N",
    default=Settings.threads,
    show_default=True,
    help="How many threads run tasks, including the main thread.",
)

repeat_option = click.option(
    "--repeat",
    type=click.IntRange(1, 65535),
    metavar="N",
    default=1,
    show_default=True,
    help="Run each case N times. A case that both passes and fails is flaky.",
)

seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**53),
    metavar="N",
    default=0,
    show_default=True,
    help="The seed for races, test data and the chaos runtime. Each repeat uses the next number.",
)

append_option = click.option("--append", is_flag=True, help="Add this run to the results in --out.")

junit_option = click.option("--junit", type=FILE, metavar="FILE", help="Also write JUnit XML.")

fail_fast_option = click.option(
    "--fail-fast", is_flag=True, help="Stop checking a runtime at its first unexpected outcome."
)


def time_limit_option(default: int) -> Callable[..., Any]:
    return click.option(
        "--time-limit",
        "time_limit_s",
        type=click.IntRange(1, 65535),
        metavar="SECONDS",
        default=default,
        show_default=True,
        help="The time that one case may take.",
    )
