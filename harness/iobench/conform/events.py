"""Starts the runner or the fuzzer, and reads the lines that it prints with `--json`."""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeVar

from pydantic import TypeAdapter, ValidationError

from iobench_analysis.errors import InputError
from iobench_analysis.results.text import one_line, printable

_BAD_INPUT = 2
_INTERRUPTED = 130

Process = subprocess.Popen[bytes]
E = TypeVar("E")


@contextmanager
def started(
    command: Sequence[str | Path],
    arguments: Sequence[str],
    env: Mapping[str, str] | None = None,
    errors: IO[bytes] | None = None,
) -> Iterator[Process]:
    """The program ends with the block, and so do the processes that it supervises."""
    with subprocess.Popen(
        [*command, "--json", *arguments],
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # By default not a temporary file: the error may be that TMPDIR is full.
        stderr=errors or subprocess.STDOUT,
        process_group=0,  # Ctrl-C is for this process, which then ends the program.
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def read_events(
    process: Process, kinds: TypeAdapter[E], program: str, apart: IO[bytes] | None = None
) -> Iterator[E]:
    """Yields events as they come. Raises InputError at the end if the program has complained.

    `apart` is the `errors` of `started`. It counts only if the program did not end in order.
    """
    errors, has_spoken = b"", False
    for line in process.stdout or ():
        if errors or not line.startswith(b"{"):
            errors += line
            continue
        try:
            event = kinds.validate_json(line)
        except ValidationError as error:
            shown = one_line(line.decode(errors="replace"), 200)
            raise InputError(f"The {program} printed an unknown line: {shown}") from error
        has_spoken = True
        yield event
    status = process.wait()
    if apart and not (status in (0, 1) and has_spoken):
        apart.seek(0)
        errors += apart.read()
    text = printable(errors.decode(errors="replace")).strip()
    if status == _INTERRUPTED:
        raise KeyboardInterrupt
    if status == _BAD_INPUT:
        raise InputError(text.partition("error: ")[2] or text)
    if status not in (0, 1) or text:
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        raise InputError(f"The {program} {how}. {text}".rstrip())
