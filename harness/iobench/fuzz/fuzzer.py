"""Runs a built fuzzer, and reads the lines that it prints with `--json`."""

import signal
import subprocess
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from iobench.conform.runner import check_status
from iobench_analysis.results.records import CaseOutcome

_INTERRUPTED = 130


class _Event(BaseModel):
    text: str
    """What the fuzzer prints for it without `--json`."""


class Start(_Event):
    kind: Literal["start"]
    backend: str | None
    threads: int | None
    notes: list[str]


class Progress(_Event):
    kind: Literal["progress"]


class Notice(_Event):
    kind: Literal["notice"]


class Finding(_Event):
    kind: Literal["finding"]
    name: str
    outcome: CaseOutcome
    reason: str | None
    """From the expectations, if they list it."""
    steps: int
    program: list[str]
    runtime_did: str
    reference_did: str
    shows: str
    rerun: str
    file: str | None


class Also(_Event):
    """A later finding that probably has the cause of the one called `first`."""

    kind: Literal["also"]
    first: str
    name: str


class End(_Event):
    kind: Literal["end"]
    summary: str
    elapsed_ms: int


Event = Start | Progress | Notice | Finding | Also | End
_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])


def events(executable: Path, arguments: Sequence[str]) -> Generator[Event, None, None]:
    """Yields events as they come. After Ctrl-C it yields the rest, and then raises that."""
    with subprocess.Popen(
        [executable, "--json", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        process_group=0,
    ) as process:
        errors = b""
        try:
            with _passing_on_signals(process) as signals:
                for line in process.stdout or ():
                    if errors or not line.startswith(b"{"):
                        errors += line
                    else:
                        yield _EVENT.validate_json(line)
                process.wait()
        finally:
            process.kill()
    if signals or process.returncode == _INTERRUPTED:
        raise KeyboardInterrupt
    check_status(process.returncode, errors.decode(errors="replace"), "fuzzer")


@contextmanager
def _passing_on_signals(process: subprocess.Popen[bytes]) -> Iterator[list[int]]:
    """The fuzzer reports what it has after the first one, and a second one ends it at once."""
    received: list[int] = []

    def pass_on(number: int, _: object) -> None:
        received.append(number)
        process.send_signal(signal.SIGINT)

    before = {number: signal.signal(number, pass_on) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
