"""Starts the `iobench` command, also as `python -m iobench`."""

import os
import signal

_ON_WINDOWS = (
    "Error: The iobench command needs Linux, macOS or a BSD. On Windows, run the conformance cases "
    "with `zig build conformance`, or use the command in WSL.\n"
)


def main() -> None:
    if os.name == "nt":
        os.write(2, _ON_WINDOWS.encode())
        raise SystemExit(2)
    # Until a command runs, there is nothing to clear up, and an import is no place for exceptions.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _exit_interrupted)
    from iobench import cli

    cli.main(prog_name="iobench")


def _exit_interrupted(*_: object) -> None:
    try:
        os.write(2, b"Error: Interrupted.\n")
    finally:
        os._exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
