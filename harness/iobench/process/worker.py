"""The harness's end of the worker protocol: docs/adding-a-scenario.md#the-worker-protocol."""

import contextlib
import json
import os
import select
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, JsonValue, NonNegativeInt, PositiveInt, ValidationError

from iobench.host.privacy import redact
from iobench.process.exhaustion import name_limit
from iobench.process.failure import Failure
from iobench.process.histogram import Histogram
from iobench.process.supervisor import Supervisor
from iobench_analysis.results.jsonfile import explain
from iobench_analysis.results.records import Sample

_MAX_LINE_BYTES = 128 * 1024
# Looking at the budgets takes a core for a moment, which would show in a slice's latencies.
_UNWATCHED_S = 0.1

Event = dict[str, Any]
_Reply = TypeVar("_Reply", bound=BaseModel)


class Description(BaseModel):
    """What the adapter said that its runtime really got."""

    backend: str | None = None
    threads: int | None = None
    stack_bytes: int | None = None
    settings: str | None = None
    libc: bool | None = None


class _Metric(BaseModel):
    name: str
    value: int


class Result(BaseModel):
    """Of a cold run or of one slice."""

    ops: PositiveInt
    wall_ns: NonNegativeInt
    preempted_ns: NonNegativeInt | None = None
    """The part of a slice in which other programs had the core, where the worker can tell."""
    user_cpu_ns: NonNegativeInt
    """Since the runtime started, as is the next."""
    system_cpu_ns: NonNegativeInt
    counts: dict[str, NonNegativeInt] = {}
    """From a build for profiling, and also since the runtime started."""
    metrics: list[_Metric] = []
    details: dict[str, str] = {}
    histograms: list[Histogram] = []

    def own_metrics(self) -> dict[str, int]:
        return {metric.name: metric.value for metric in self.metrics}

    def cpu_metrics(self, since: "Result | None" = None) -> dict[str, int]:
        user_ns = self.user_cpu_ns - (since.user_cpu_ns if since else 0)
        system_ns = self.system_cpu_ns - (since.system_cpu_ns if since else 0)
        return {"cpu_ns": user_ns + system_ns, "user_cpu_ns": user_ns, "system_cpu_ns": system_ns}


class _End(BaseModel):
    shutdown_ns: NonNegativeInt = 0


class _Failed(BaseModel):
    outcome: Literal["wrong", "limit", "unsupported", "crash"]
    message: str


class Worker(contextlib.AbstractContextManager["Worker"]):
    """One worker process. Each method raises `Failure` if the worker does not do its part."""

    def __init__(
        self,
        supervisor: Supervisor,
        executable: Path,
        arguments: Sequence[str],
        timeout_s: float,
        launch: "Launch | None" = None,
    ) -> None:
        launch = launch or Launch()
        self.description = Description()
        self._timeout_s = timeout_s
        self._unread = b""
        their_commands, commands = os.pipe()
        replies, their_replies = os.pipe()
        self._commands = os.fdopen(commands, "wb", buffering=0)
        self._replies = os.fdopen(replies, "rb", buffering=0)
        options = [f"--commands={their_commands}", f"--replies={their_replies}"]
        options += supervisor.worker_options
        try:
            self.child = supervisor.start(
                [*launch.tool, str(executable), *options, *arguments, *launch.arguments],
                (their_commands, their_replies, *launch.descriptors),
                launch.prepare,
                cores=launch.cores,
            )
        except BaseException:
            self._close_channel()
            raise
        finally:
            os.close(their_commands)
            os.close(their_replies)

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.child.close()
        self._close_channel()

    def fileno(self) -> int:
        """Can be read when a reply has come."""
        return self._replies.fileno()

    def wait_until_ready(self) -> None:
        self.receive("starting", "ready")

    def run_slice(self, ops: int) -> Result:
        self.begin_slice(ops)
        return self.end_slice(ops)

    def begin_slice(self, ops: int) -> None:
        with contextlib.suppress(BrokenPipeError):  # Reading tells what became of it.
            self._commands.write(b"slice %d\n" % ops)

    def end_slice(self, ops: int) -> Result:
        self._has_reply_within(_UNWATCHED_S)
        result = self.result()
        if result.ops < ops:
            raise Failure("wrong", f"did {result.ops} operations when asked for {ops}")
        return result

    def run_once(self) -> Result:
        """Of a cold scenario."""
        return self.result()

    def result(self) -> Result:
        return validated(Result, self.receive("running", "result"))

    def details(self, threads: int) -> dict[str, JsonValue]:
        """What the runtime really got, when it was asked for that many threads."""
        return self.description.model_dump(include={"backend", "threads"}) | {
            "threads_honoured": self.description.threads == threads
        }

    def annotate(self, sample: Sample) -> Sample:
        """Adds what this worker knows of a sample that was made from its results."""
        return sample

    def finish(self) -> int:
        """Lets the runtime shut down, and returns the nanoseconds that it took."""
        self._commands.close()
        end = validated(_End, self.receive("shutting down", "end"))
        self.child.wait(self._timeout_s, "shutting down")
        if self.child.close() != 0:
            raise self.child.crash()
        return end.shutdown_ns

    def receive(self, doing: str, *expected: str) -> Event:
        """The next event, which must be of an expected kind. `doing` explains a timeout."""
        deadline = time.monotonic() + self._timeout_s
        while time.monotonic() < deadline:
            event = self._read_event(doing)
            # First, so that a runtime which gives up at the kernel's cap is seen to be over budget.
            self.child.check_budget()
            if event["event"] in expected:
                return event
            if event["event"] == "failed":
                raise self._failure(validated(_Failed, event))
            if event["event"] != "runtime":
                raise Failure("crash", f"said {event['event']!r} while {doing}")
            self.description = validated(Description, event)
        raise Failure("timeout", f"still {doing} after {self._timeout_s:.3g} s")

    def replies_before(self, other: "Worker") -> bool:
        """Waits until one of the two has something to say, or this one has ended."""
        if not self._unread:
            pipes = self._replies.fileno(), other._replies.fileno()
            self.child.wait(self._timeout_s, "starting", *pipes)
        return bool(self._unread) or self._has_reply_within(0)

    def _has_reply_within(self, seconds: float) -> bool:
        poller = select.poll()
        poller.register(self._replies, select.POLLIN)
        return bool(poller.poll(seconds * 1000))

    def _failure(self, failed: _Failed) -> Failure:
        if failed.outcome != "limit":
            return Failure(failed.outcome, self.child.quoted(failed.message))
        message = f"{failed.message}; {name_limit(self.child.pid, failed.message)}"
        return Failure("limit", self.child.quoted(message), self.child.peaks)

    def _read_event(self, doing: str) -> Event:
        while b"\n" not in self._unread and len(self._unread) < _MAX_LINE_BYTES:
            readable = self.child.wait(self._timeout_s, doing, self._replies.fileno())
            chunk = self._replies.read(_MAX_LINE_BYTES) if readable else b""
            if not chunk:
                self.child.wait(self._timeout_s, doing)
                raise self.child.crash()
            self._unread += chunk
        line, _, self._unread = self._unread.partition(b"\n")
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(event := json.loads(line), dict) and "event" in event:
                return event
        raise Failure("crash", redact(f"sent a reply that is no event: {line[:80]!r}"))

    def _close_channel(self) -> None:
        self._commands.close()
        self._replies.close()


@dataclass(frozen=True)
class Launch:
    """What a worker's process starts with."""

    arguments: tuple[str, ...] = ()
    descriptors: tuple[int, ...] = ()
    cores: tuple[int, ...] = ()
    """By default, those of the harness."""
    prepare: Callable[[], None] | None = None
    """Runs in the new process, before its program starts."""
    worker: Callable[[Supervisor, Path, Sequence[str], float, "Launch"], Worker] = Worker
    tool: tuple[str, ...] = ()
    """The start of a command that runs the worker, such as a profiler's."""

    def adding(self, *arguments: str, descriptor: int | None = None) -> "Launch":
        descriptors = self.descriptors + (() if descriptor is None else (descriptor,))
        return replace(self, arguments=self.arguments + arguments, descriptors=descriptors)


def validated(kind: type[_Reply], event: Event) -> _Reply:
    try:
        return kind.model_validate(event)
    except ValidationError as error:
        raise Failure("wrong", f"sent an impossible {event['event']} ({explain(error)})") from error
