"""Keeps a full or closed standard output from ending a command before it has saved its files."""

import io
import os
import select
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO


class _Output(io.FileIO):
    """After its first error, which it keeps, it discards what it is given."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        while self.error is None:
            try:
                return os.write(self.fileno(), data)
            except BlockingIOError:  # The parent process made the pipe non-blocking.
                select.select([], [self], [])
            except OSError as error:
                self.error = error
        return len(data)


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Lets the command finish, and then exits with an error if standard output failed."""
    if sys.stdout is not sys.__stdout__:  # The caller takes the output itself.
        yield
        return
    sys.stdout, output = _reopen(1, sys.stdout)
    sys.stderr, _ = _reopen(2, sys.stderr)
    status: object = 0
    try:
        yield
    except SystemExit as ending:
        status = ending.code
    sys.stdout.flush()
    if isinstance(output.error, BrokenPipeError):
        # A reader such as `head` has seen enough. Other programs end quietly with this status.
        status = status or 128 + signal.SIGPIPE
    elif output.error:
        print(f"Error: Cannot write to standard output: {output.error.strerror}.", file=sys.stderr)
        status = 2
    raise SystemExit(status)


def _reopen(descriptor: int, stream: TextIO | None) -> tuple[TextIO, _Output]:
    if stream is None:
        # It was closed. Writes still fail, but no results file can take its number.
        os.dup2(os.open(os.devnull, os.O_RDONLY), descriptor)
    output = _Output(descriptor, "w", closefd=False)
    # A terminal that lacks µ or × must not cost the table at the end of a long run.
    encoding = stream.encoding if stream else None
    text = io.TextIOWrapper(io.BufferedWriter(output), encoding, "replace", line_buffering=True)
    return text, output
