"""How much of the host the workers may take, all together."""

from dataclasses import dataclass

from iobench.host import limits
from iobench.host.limits import Limit
from iobench_analysis.compare.units import format_bytes
from iobench_analysis.errors import InputError

THREAD_SHARE = 0.5
MEMORY_SHARE = 0.75
DISK_SHARE = 0.75
"""Each of what is free when the run starts."""

_MIN_THREADS = 8


@dataclass(frozen=True)
class Budget:
    threads: int
    memory_bytes: int
    thread_limit: Limit
    memory_limit: Limit

    @staticmethod
    def of_host(max_threads: int | None = None, max_memory_bytes: int | None = None) -> "Budget":
        """The arguments can lower the budget, but never raise it."""
        thread_limit, memory_limit = limits.thread_limit(), limits.memory_limit()
        threads = int(thread_limit.free * THREAD_SHARE)
        memory_bytes = int(memory_limit.free * MEMORY_SHARE)
        if threads < _MIN_THREADS:
            raise InputError(
                f"Only {thread_limit.free} more threads are allowed here ({thread_limit.source} "
                f"is {thread_limit.maximum}). Raise that limit, or end some processes."
            )
        return Budget(
            min(threads, max_threads or threads),
            min(memory_bytes, max_memory_bytes or memory_bytes),
            thread_limit,
            memory_limit,
        )

    def stopped_at_threads(self, threads: int) -> str:
        return (
            f"stopped by iobench at {threads} threads; the host's limit is "
            f"{self.thread_limit.maximum} ({self.thread_limit.source}), "
            f"and the budget is {self.threads}"
        )

    def stopped_at_memory(self, memory_bytes: int) -> str:
        return (
            f"stopped by iobench at {format_bytes(memory_bytes)} of memory; the host's limit is "
            f"{format_bytes(self.memory_limit.maximum)} ({self.memory_limit.source}), "
            f"and the budget is {format_bytes(self.memory_bytes)}"
        )
