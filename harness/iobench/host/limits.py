"""How many threads, how much memory and how many descriptors the host allows."""

import os
import re
import resource
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from iobench.host.cgroups import enclosing_groups
from iobench.host.kernel_files import read_fields, read_number, read_setting

_CAP_IPC_LOCK = 14


@dataclass(frozen=True)
class Limit:
    source: str
    """The setting that imposes it."""
    maximum: int
    used: int

    @property
    def free(self) -> int:
        return max(0, self.maximum - self.used)


def thread_limit() -> Limit:
    """The limit on threads and processes that leaves the least room."""
    return min(thread_limits(), key=lambda limit: limit.free)


def memory_limit() -> Limit:
    """The limit on memory that leaves the least room. Swap does not count."""
    return min(_memory_limits(), key=lambda limit: limit.free)


def descriptor_limit() -> int:
    """The most descriptors that one process can have, once it has raised its soft limit."""
    return resource.getrlimit(resource.RLIMIT_NOFILE)[1]


def locked_memory_limit() -> int | None:
    """The bytes that rings and their registered buffers may take. None if there is no limit."""
    soft = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
    granted = re.search(r"CapEff:\s*(\w+)", read_setting("/proc/self/status"))
    exempt = is_host_root() and granted and int(granted[1], 16) >> _CAP_IPC_LOCK & 1
    return None if exempt or soft == resource.RLIM_INFINITY else soft


def process_ids() -> Limit:
    """Every thread of the machine takes one."""
    # The fourth field is "runnable/existing".
    existing = read_setting("/proc/loadavg").partition("/")[2].partition(" ")[0]
    maximum = read_number("/proc/sys/kernel/pid_max") or 32768
    return Limit("kernel.pid_max", maximum, int(existing or 0))


def physical_memory() -> Limit:
    total, available = read_fields("/proc/meminfo", "MemTotal", "MemAvailable")
    return Limit("RAM", total, total - available)


def oom_kills() -> int:
    """How many processes the kernel has killed for lack of memory since it started."""
    return read_fields("/proc/vmstat", "oom_kill")[0]


def is_host_root() -> bool:
    """Whether this is the kernel's user 0, and not merely that of a user namespace."""
    mapping = read_setting("/proc/self/uid_map").split()
    return os.getuid() == 0 and mapping[:2] in ([], ["0", "0"])


def user_threads() -> int:
    """The threads that count against `ulimit -u`: none for root, whom the kernel exempts."""
    if is_host_root():
        return 0
    statuses = (
        read_fields(path / "status", "Uid", "Threads") for path in Path("/proc").glob("[0-9]*")
    )
    return sum(threads for user, threads in statuses if user == os.getuid())


def thread_limits() -> Iterator[Limit]:
    ids = process_ids()
    yield ids
    if maximum := read_number("/proc/sys/kernel/threads-max"):
        yield Limit("kernel.threads-max", maximum, ids.used)
    if (soft := resource.getrlimit(resource.RLIMIT_NPROC)[0]) != resource.RLIM_INFINITY:
        yield Limit("ulimit -u", soft, user_threads())
    for group in enclosing_groups("pids"):
        if maximum := read_number(group / "pids.max"):
            yield Limit("the cgroup's pids.max", maximum, read_number(group / "pids.current") or 0)


def _memory_limits() -> Iterator[Limit]:
    yield physical_memory()
    for group in enclosing_groups("memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            if maximum := read_number(group / name):
                # The page cache is left out, since the kernel gives it back.
                used = sum(read_fields(group / "memory.stat", "anon", "total_rss"))
                yield Limit(f"the cgroup's {name}", maximum, used)
