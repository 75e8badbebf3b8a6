"""Starts the processes that are measured, holds them to the budget, and ends them."""

import contextlib
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from iobench.host import limits
from iobench.host.kernel_files import read_fields
from iobench.host.privacy import redact
from iobench.process.budget import Budget
from iobench.process.failure import Failure
from iobench.process.limits import KernelLimits
from iobench.process.output import Output
from iobench_analysis.errors import InputError

_POLL_S = 0.01
_ENDING_S = 0.001
_SELDOM_S = 0.2
_TICK_S = 0.5
_OUTPUT_KEPT_BYTES = 256 * 1024
_OUTPUT_COMPARED_BYTES = 4 * 2**20
_OUTPUT_QUOTED_CHARACTERS = 1500
# After less than this, a pipe is left alone for a moment. A write that wakes its reader is slower.
_TRICKLE_BYTES = 32 * 1024
# The kernel's cap lies this far above the budget, so that the budget is what a worker meets first.
_THREAD_SLACK = 64
# Of what was free at the start. This catches what a worker's own figures miss: kernel memory,
# and the processes that it forks.
_HOST_RESERVE = 0.15


class Streams(NamedTuple):
    """For a user's program, whose standard output and standard error are kept apart."""

    input: Path | None


class Supervisor(contextlib.AbstractContextManager["Supervisor"]):
    """`tick` is called now and then during a long wait, so that no other thread need run."""

    def __init__(self, budget: Budget | None = None) -> None:
        self.budget = budget or Budget.of_host()
        self.tick: Callable[[], None] = lambda: None
        self.poll_s = _POLL_S
        self._children: list[Child] = []
        self._id_reserve = limits.process_ids().free * _HOST_RESERVE
        self._memory_reserve = limits.physical_memory().free * _HOST_RESERVE
        self._kernel_limits = KernelLimits(self.budget.threads + _THREAD_SLACK)
        self.worker_options = self._kernel_limits.worker_options

    def __exit__(self, *_: object) -> None:
        try:
            for child in list(self._children):
                child.close()
        finally:
            self._kernel_limits.close()

    def start(
        self,
        command: Sequence[str],
        descriptors: Sequence[int] = (),
        prepare: Callable[[], None] | None = None,
        environment: Mapping[str, str] | None = None,
        cores: Collection[int] = (),
        folder: Path | None = None,
        streams: Streams | None = None,
    ) -> "Child":
        """The child inherits `descriptors`, and calls `prepare` before its program starts."""

        def before_exec() -> None:
            self._kernel_limits.enter()
            if cores:
                os.sched_setaffinity(0, cores)
            if prepare:
                prepare()

        try:
            with Path((streams and streams.input) or os.devnull).open("rb") as given:
                process = subprocess.Popen(
                    command,
                    stdin=given,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE if streams else subprocess.STDOUT,
                    pass_fds=descriptors,
                    cwd=folder,
                    env=environment,
                    start_new_session=True,
                    preexec_fn=before_exec,
                )
        except (OSError, subprocess.SubprocessError) as error:
            raise InputError(
                f"This machine cannot start {command[0]}: {error}. "
                "`iobench doctor` checks its limits and the cache."
            ) from error
        self._children.append(Child(self, process))
        self._kernel_limits.set_live(child.pid for child in self._children)
        return self._children[-1]

    @contextlib.contextmanager
    def polling_seldom(self) -> Iterator[None]:
        """Checks the budget less often, for workloads whose threads and memory do not grow.

        A file scenario empties the CPU's caches, so a look takes half a millisecond. That is paid
        by a runtime that keeps every core busy, and not by one that leaves a core idle.
        """
        self.poll_s = _SELDOM_S
        try:
            yield
        finally:
            self.poll_s = _POLL_S

    def forget(self, child: "Child") -> None:
        self._children.remove(child)
        self._kernel_limits.set_live(child.pid for child in self._children)

    def enforce_budget(self) -> None:
        """Stops the greediest child if together they have too many threads or too much memory."""
        if not self._children:
            return
        for child in self._children:
            child.observe()
        threads = max(self._kernel_limits.threads(), sum(child.threads for child in self._children))
        memory_bytes = sum(child.memory_bytes for child in self._children)
        if threads > self.budget.threads or limits.process_ids().free < self._id_reserve:
            greediest = max(self._children, key=lambda child: child.threads)
            greediest.stop(self.budget.stopped_at_threads(threads))
        elif (
            memory_bytes > self.budget.memory_bytes
            or limits.physical_memory().free < self._memory_reserve
        ):
            greediest = max(self._children, key=lambda child: child.memory_bytes)
            greediest.stop(self.budget.stopped_at_memory(memory_bytes))


class Child(contextlib.AbstractContextManager["Child"]):
    """A process in a group of its own. Its waits raise `Failure`."""

    def __init__(self, supervisor: Supervisor, process: subprocess.Popen[bytes]) -> None:
        self.pid = process.pid
        self.threads = 0
        self.memory_bytes = 0
        self.peaks = {"peak_threads": 0, "peak_rss_bytes": 0, "page_table_bytes": 0}
        self.stopped: Failure | None = None
        self._supervisor = supervisor
        self._process = process
        self._oom_kills = limits.oom_kills()
        kept_bytes = _OUTPUT_COMPARED_BYTES if process.stderr else _OUTPUT_KEPT_BYTES
        self.outputs = [
            Output(each, kept_bytes) for each in (process.stdout, process.stderr) if each
        ]
        for output in self.outputs if process.stderr else ():
            output.widen()

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def output(self) -> str:
        """The end of what it has printed, with standard error last."""
        self._drain()
        return b"".join(each.end for each in self.outputs).decode(errors="replace")

    def observe(self) -> None:
        # VmHWM starts afresh at exec, whereas ru_maxrss would keep the harness's size.
        self.threads, resident, peak_resident, page_tables = read_fields(
            f"/proc/{self.pid}/status", "Threads", "VmRSS", "VmHWM", "VmPTE"
        )
        self.memory_bytes = resident + page_tables
        for name, value in zip(self.peaks, (self.threads, peak_resident, page_tables), strict=True):
            self.peaks[name] = max(self.peaks[name], value)

    def stop(self, message: str) -> None:
        self.stopped = Failure("limit", message, self.peaks)
        self.close()

    def check_budget(self) -> None:
        self._supervisor.enforce_budget()
        if self.stopped:
            raise self.stopped

    def wait(self, timeout_s: float, doing: str, *descriptors: int) -> bool:
        """Waits until a descriptor can be read (True) or the process has ended (False)."""
        if self.stopped:
            raise self.stopped
        started = ticked = polled = time.monotonic()
        trickles = False
        while True:
            pipes = [each.pipe.fileno() for each in self.outputs if not each.pipe.closed]
            poller = select.poll()
            for each in descriptors if trickles else (*descriptors, *pipes):
                poller.register(each, select.POLLIN)
            ended = self._has_ended()
            # A process closes its pipes just before it ends, and nothing signals the end itself.
            poll_s = self._supervisor.poll_s if pipes else _POLL_S
            wait_s = poll_s if pipes and not trickles else _ENDING_S
            ready = dict(poller.poll(0 if ended else wait_s * 1000))
            if ready.keys() & descriptors:
                return True
            trickles = 0 < self._drain() < _TRICKLE_BYTES
            if ended:
                return False
            now = time.monotonic()
            if now - polled >= poll_s:
                polled = now
                self.check_budget()
            if now - started > timeout_s:
                raise Failure("timeout", self.quoted(f"still {doing} after {timeout_s:.3g} s"))
            if now - ticked > _TICK_S:
                ticked = now
                self._supervisor.tick()

    def lives_through(self, seconds: float) -> bool:
        time.sleep(seconds)
        self._drain()
        self.check_budget()
        return not self._has_ended()

    def send(self, number: signal.Signals) -> None:
        """To the whole group."""
        # Until the leader is reaped, its id cannot pass to another process.
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, number)

    def close(self) -> int:
        """Kills what is left of the group, and returns the status: minus the signal, if any."""
        if self._process.returncode is None:
            self.send(signal.SIGKILL)
            self._process.wait()
            self._supervisor.forget(self)
            with contextlib.suppress(ChildProcessError):
                while True:
                    os.waitpid(-self.pid, 0)
            self._drain()
            for output in self.outputs:
                output.pipe.close()
        return self._process.wait()

    def crash(self) -> Failure:
        """The failure of a process that has ended when it should not have."""
        status = self.close()
        if status >= 0:
            return Failure("crash", self.quoted(f"exited with status {status}"))
        if status == -signal.SIGKILL and limits.oom_kills() > self._oom_kills:
            limit = limits.memory_limit()
            cause = f"killed because the host ran out of memory; the limit is {limit.source}"
            return Failure("limit", cause, self.peaks)
        name = {each.value: each.name for each in signal.Signals}.get(-status, f"signal {-status}")
        return Failure("crash", self.quoted(f"killed by {name}"))

    def quoted(self, message: str) -> str:
        """`message`, then a panic's message and its trace, or else the last of the output."""
        output = self.output.strip()
        if (start := output.rfind("panic: ")) >= 0:
            return redact(f"{message}: {output[start:][:_OUTPUT_QUOTED_CHARACTERS]}")
        return redact(f"{message}\n{output[-_OUTPUT_QUOTED_CHARACTERS:]}".strip())

    def _has_ended(self) -> bool:
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None

    def _drain(self) -> int:
        return sum(each.drain() for each in self.outputs)
