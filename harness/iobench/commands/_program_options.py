"""The options with which a command takes a user's own program."""

import functools
from collections.abc import Callable
from typing import Any

import click

from iobench.commands import _options as shared
from iobench.inputs.url import parse_url
from iobench.measure.program import ProgramOptions

_OPTIONS = shared.together(
    click.option(
        "--program",
        type=shared.PATH,
        help="Your own program: a Zig file, or a package's folder. Its arguments go after --.",
    ),
    click.option(
        "--step",
        metavar="NAME",
        help="The step of the package's build that runs or installs the program, or the name of"
        " the executable.  [default: run, or else install]",
    ),
    shared.build_option("build_options"),
    click.option(
        "--prepare",
        metavar="COMMAND",
        help="A shell command that runs before each run of the program, and is not timed.",
    ),
    shared.file_option("--input", help="The program's standard input.  [default: none]"),
    click.option(
        "--serves",
        type=shared.Parsed("url", parse_url),
        help="The program is a server. Load it at this address on loopback, and then stop it.",
    ),
    click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[-- ARGS]"),
)


def program_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command `program`, which is `ProgramOptions` or None, and `build_options`."""

    @functools.wraps(command)
    def with_program(**options: Any) -> None:
        path, arguments = options.pop("program"), options.pop("arguments")
        more = {name: options.pop(name) for name in ("step", "prepare", "input", "serves")}
        given = [f"--{name}" for name, value in more.items() if value is not None]
        if not path and arguments:
            raise click.UsageError(
                f"Got the unexpected argument {arguments[0]!r}. Only a --program takes arguments."
            )
        if not path and given:
            raise click.UsageError(f"{given[0]} is for a program. Name one with --program.")
        program = path and ProgramOptions(
            path, options=options["build_options"], arguments=arguments, **more
        )
        command(program=program, **options)

    return _OPTIONS(with_program)
