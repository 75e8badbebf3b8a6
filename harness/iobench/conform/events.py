"""Starts the runner or the fuzzer, and reads the lines that it prints with `--json`."""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from iobench_analysis.errors import InputError
from iobench_analysis.results.text import one_line, printable

_BAD_INPUT = 2
_INTERRUPTED = 130

Process = subprocess.Popen[bytes]
E = TypeVar("E")


@contextmanager
def started(
    executable: Path, arguments: Sequence[str], env: Mapping[str, str] | None = None
) -> Iterator[Process]:
    """The program ends with the block, and so do the processes that it supervises."""
    with subprocess.Popen(
        [executable, "--json", *arguments],
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,  # Not a temporary file: the error may be that TMPDIR is full.
        process_group=0,  # Ctrl-C is for this process, which then ends the program.
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def read_events(process: Process, kinds: TypeAdapter[E], program: str) -> Iterator[E]:
    """Yields events as they come. Raises InputError at the end if the program has complained."""
    errors = b""
    for line in process.stdout or ():
        if errors or not line.startswith(b"{"):
            errors += line
            continue
        try:
            event = kinds.validate_json(line)
        except ValidationError as error:
            shown = one_line(line.decode(errors="replace"), 200)
            raise InputError(f"The {program} printed an unknown line: {shown}") from error
        yield event
    status, text = process.wait(), printable(errors.decode(errors="replace")).strip()
    if status == _INTERRUPTED:
        raise KeyboardInterrupt
    if status == _BAD_INPUT:
        raise InputError(text.removeprefix("error: "))
    if status not in (0, 1) or text:
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        raise InputError(f"The {program} {how}. {text}".rstrip())
