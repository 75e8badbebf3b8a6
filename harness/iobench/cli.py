"""The `iobench` command: finds the subcommands and turns errors into exit statuses."""

import importlib
import pkgutil
import signal
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from iobench import commands
from iobench.build.cache_use import using_cache
from iobench.host.system import require_linux
from iobench.inputs.nearest import nearest
from iobench.streams import guarded_streams
from iobench_analysis.errors import InputError

_NEED_LINUX = ("bench", "bisect", "calibrate", "fuzz", "gate", "list", "profile")


class _BadInput(click.ClickException):
    exit_code = 2


class _Interrupted(click.ClickException):
    # Click's own status for Ctrl-C is 1, which here means a regression.
    exit_code = 130


@contextmanager
def _interruptible() -> Iterator[None]:
    """Ctrl-C ends this with KeyboardInterrupt, even if an import turns that into another error."""
    is_interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal is_interrupted
        is_interrupted = True
        raise KeyboardInterrupt

    before = signal.getsignal(signal.SIGINT)
    if before != signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except Exception as error:
        if is_interrupted:
            raise KeyboardInterrupt from error
        raise
    finally:
        signal.signal(signal.SIGINT, before)


def _command_modules() -> dict[str, str]:
    names = (found.name for found in pkgutil.iter_modules(commands.__path__))
    return {name.rstrip("_"): name for name in names if not name.startswith("_")}


class _Commands(click.Group):
    """Imports a command only when it is called, so that `list` does not wait for pandas."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_command_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        modules = _command_modules()
        if cmd_name not in modules:
            if ctx.resilient_parsing:
                return None
            meant = nearest(cmd_name, modules)
            ctx.fail(f"There is no command {cmd_name!r}. The nearest is {meant!r}.")
        module = importlib.import_module(f"{commands.__name__}.{modules[cmd_name]}")
        command: click.Command = module.command
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if name in _NEED_LINUX and not ctx.resilient_parsing and not {"-h", "--help"} & {*rest}:
            require_linux(f"`iobench {name}`")
        return name, command, rest

    def main(self, *args: Any, **kwargs: Any) -> Any:
        with guarded_streams():
            return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _interruptible(), using_cache():
                return super().invoke(ctx)
        except InputError as error:
            raise _BadInput(str(error)) from error
        except KeyboardInterrupt as error:
            raise _Interrupted("Interrupted.") from error
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        # Python's own status for an exception is 1 too.
        except (OSError, MemoryError) as error:
            cause = str(error) or "Out of memory"
            raise _BadInput(f"A problem with this machine stopped iobench: {cause}") from error
        except Exception as error:
            traceback.print_exc()
            raise _BadInput(f"iobench stopped because of an unexpected error: {error}") from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="iobench")
def main() -> None:
    """Benchmark and conformance suite for Zig's std.Io runtimes.

    Exit status: 0 success; 1 a regression, or an unexpected outcome; 2 bad input, or a problem with
    this machine; 3 the gate could not decide.
    """
