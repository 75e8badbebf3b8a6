"""The events of a conformance runner."""

import json
import os
import tempfile
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from iobench.conform.emulators import Emulator
from iobench.conform.events import Process, read_events, started
from iobench.host.locations import cache_dir
from iobench_analysis.results.records import (
    NOT_FAILURES,
    CaseOutcome,
    Owner,
    Repeats,
    RuntimeInfo,
    Severity,
)


class Start(BaseModel):
    """The runtime has been started and stopped once, with no work."""

    kind: Literal["start"]
    name: str | None
    zig: str
    mode: str
    seed: int
    target: str | None
    """None on 64-bit Linux without an emulator."""
    emulator: str | None
    backend: str | None
    threads: int | None
    cases: int
    notes: list[str]
    left_out: list[str]

    def describe(self, info: RuntimeInfo) -> None:
        """Adds what only a running program can tell."""
        info.backend, info.threads = self.backend, self.threads
        if self.target:
            info.target, info.emulator = self.target, self.emulator


class NoStart(BaseModel):
    """The adapter never handed over an `Io`."""

    kind: Literal["no_start"]
    outcome: CaseOutcome
    message: str
    output: str


class Marks(BaseModel):
    used_io: bool
    own_threaded: bool


class Frame(BaseModel):
    function: str
    file: str
    line: int


class Position(BaseModel):
    task: int
    has_started: bool
    stack: int
    """An index into `Finished.search_stacks`. Until the task starts, where it was spawned."""


class Scene(BaseModel):
    """A departure from the calm schedule. runtimes/chaos/Schedule.zig explains the kinds."""

    kind: str
    value: int
    failure: str | None
    at: Position
    had_stopped: bool
    next: Position | None


class Unfinished(BaseModel):
    at: Position
    origin: int
    cause: str | None
    awaited: int | None
    alike: int


class Access(BaseModel):
    task: int
    is_write: bool
    is_atomic: bool
    stack: int


class Exhibit(BaseModel):
    title: str
    stack: int


class Search(BaseModel):
    """harness/src/conformance/runner/search/Account.zig explains the fields."""

    outside: list[str]
    needs_real_time: bool
    cut_short: Literal["not_repeatable", "ports"] | None
    other_failures: int
    tried_sites: list[str]
    untried_sites: list[str]
    schedule: str | None
    replays: bool
    departures: int
    story: list[Scene]
    last_task: int
    unfinished: list[Unfinished]
    unlisted: int
    race: list[Access]
    exhibits: list[Exhibit]


class Finished(BaseModel):
    kind: Literal["case"]
    case: str
    version: int
    cites: str
    rule: str
    statement: str
    not_offered: str | None
    basis: Literal["contract", "customary"]
    outcome: CaseOutcome
    expected: list[CaseOutcome]
    as_expected: bool
    reason: str | None
    message: str
    output: str
    rerun: str | None
    duration_ns: int
    reached: list[str]
    calls: list[str]
    unfinished: list[str]
    seed: int
    counts: dict[CaseOutcome, int]
    cause: str | None
    """Set for a finding of `iobench test --faults`."""
    is_hook: bool
    marks: Marks
    stacks: list[list[Frame]]
    """Only for a library's tests: where it failed, or after a timeout where each thread was."""
    tasks: list[list[Frame]]
    """The same for each task that was inside a call to the `Io`."""
    schedules: int
    search: Search | None
    search_stacks: list[list[Frame]]

    @property
    def has_failed(self) -> bool:
        return self.outcome not in NOT_FAILURES


class Member(BaseModel):
    case: str
    owner: Owner
    blocked_by: str | None


class Fault(BaseModel):
    """Failed cases with one likely cause. The first is the one to show, and failed with `seed`."""

    kind: Literal["fault"]
    text: str
    cases: list[Member]
    severity: Severity
    rule: str | None
    is_customary: bool
    repeats: Repeats
    seed: int
    file: str
    """The file of the first case, as Zig names it: `net.unix` for net/unix.zig."""


class Outdated(BaseModel):
    """This case passed, as did all the others that its line of the expectations names."""

    kind: Literal["outdated"]
    case: str


class Turn(BaseModel):
    """One of the runner's jobs waits for the variables with which to try a library's test."""

    kind: Literal["turn"]
    job: int
    case: str


class Listed(BaseModel):
    kind: Literal["listed"]


class End(BaseModel):
    kind: Literal["end"]
    text: str
    """What the runner prints without `--json`."""


Event = Start | NoStart | Listed | Turn | Finished | Fault | Outdated | End
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])


def events(
    executable: Path,
    arguments: Sequence[str],
    env: Mapping[str, str] | None = None,
    answer: Callable[[Turn], Mapping[str, str]] = lambda _: {},
    emulator: Emulator | None = None,
) -> Generator[Event, None, None]:
    """Yields events as they come. Closing the generator ends the runner, and so its cases."""
    with ExitStack() as stack:
        command, errors = [str(executable)], None
        if emulator:
            command, env = [emulator.program, *command], emulator.environment
            # An emulator has its own things to say, and Wine's server keeps the stream open.
            errors = stack.enter_context(tempfile.TemporaryFile(dir=cache_dir()))
        process = stack.enter_context(started(command, arguments, env, errors))
        for event in read_events(process, EVENT, "conformance runner", errors):
            yield event
            if isinstance(event, NoStart):
                return
            if isinstance(event, Turn):
                _send(process, answer(event))


def _send(process: Process, variables: Mapping[str, str]) -> None:
    assert process.stdin
    # As lists of bytes, since they need not be UTF-8.
    pairs = [[[*os.fsencode(text)] for text in pair] for pair in variables.items()]
    with suppress(BrokenPipeError):  # The runner has ended, and its status says why.
        os.write(process.stdin.fileno(), json.dumps(pairs).encode() + b"\n")
