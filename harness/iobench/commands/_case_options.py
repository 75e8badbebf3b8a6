"""The options that `conform` and `test` share."""

import click

from iobench.commands import _options as shared
from iobench.conform.settings import Settings


def case_options(defaults: type[Settings]) -> shared.Decorator:
    return shared.together(
        shared.mode_option(defaults.mode),
        shared.zig_option,
        shared.threads_option(defaults.threads),
        shared.count_option(
            "--repeat",
            most=65535,
            default=defaults.repeat,
            help="Run each case N times. A case that both passes and fails is flaky.",
        ),
        shared.seed_option(
            default=defaults.seed,
            show_default=True,
            help="The seed for races, test data and the chaos runtime."
            " Each repeat uses the next number.",
        ),
        shared.count_option(
            "--time-limit",
            "time_limit_s",
            most=65535,
            metavar="SECONDS",
            default=defaults.time_limit_s,
            help="The time that one case may take.",
        ),
        click.option(
            "--fail-fast",
            is_flag=True,
            help="Stop checking a runtime at its first unexpected outcome.",
        ),
        shared.file_option("--junit", help="Also write JUnit XML."),
    )
