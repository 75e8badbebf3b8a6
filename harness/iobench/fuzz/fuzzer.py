"""The events of a fuzzer."""

import signal
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from iobench.conform.events import Process, read_events, started
from iobench_analysis.results.records import CaseOutcome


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
    with started([executable], arguments) as process, _passing_on_signals(process):
        yield from read_events(process, _EVENT, "fuzzer")


@contextmanager
def _passing_on_signals(process: Process) -> Iterator[None]:
    """The fuzzer reports what it has after the first one, and a second one ends it at once."""
    received: list[int] = []

    def pass_on(number: int, _: object) -> None:
        received.append(number)
        process.send_signal(signal.SIGINT)

    before = {number: signal.signal(number, pass_on) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if received:  # However the fuzzer then ended.
            raise KeyboardInterrupt
