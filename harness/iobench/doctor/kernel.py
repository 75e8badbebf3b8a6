"""What the kernel offers and allows."""

import mmap
import platform
from collections.abc import Iterator

from iobench.doctor.finding import Finding, Fine, Problem
from iobench.fixtures.network import namespace_problem
from iobench.host import limits
from iobench.host.kernel_files import read_number
from iobench.host.machine import io_uring_problem
from iobench.process.budget import MEMORY_SHARE, THREAD_SHARE
from iobench_analysis.compare.units import format_bytes

# The sizes of the published experiments.
_MOST_SLEEPERS = 50_000
_PORTS = 1000
# A million coroutines with a page of stack each, and their page tables.
_MEMORY_BYTES_WANTED = 5 * 2**30
_MADV_GUARD_INSTALL = 102

_RAISE_THREADS = {
    "kernel.pid_max": "sudo sysctl kernel.pid_max=4194304",
    "kernel.threads-max": "sudo sysctl kernel.threads-max=250000",
    "ulimit -u": "ulimit -u 250000",
}


def examine() -> Iterator[Finding]:
    yield from (_io_uring(), _namespaces(), _threads(), _memory(), _descriptors(), _stack_guards())


def _io_uring() -> Finding:
    if problem := io_uring_problem():
        return Problem(
            "io_uring",
            f"not available: {problem}",
            "evented and coro fall back to epoll, fio to libaio; a runtime that needs it fails",
            "sudo sysctl kernel.io_uring_disabled=0, or run the container with a seccomp profile"
            " that allows io_uring",
        )
    return Fine("io_uring", f"available on Linux {platform.release()}")


def _namespaces() -> Finding:
    if problem := namespace_problem():
        return Problem(
            "namespaces",
            problem,
            "portscan runs on loopback with no delay, so it measures no waiting",
            "allow unprivileged user namespaces and access to /dev/net/tun, or run as root",
        )
    return Fine("namespaces", "a network namespace with a delay can be made")


def _threads() -> Finding:
    limit = limits.thread_limit()
    budget = int(limit.free * THREAD_SHARE)
    found = f"a worker may start {budget:,}; {limit.source} is {limit.maximum:,}"
    if budget > _MOST_SLEEPERS:
        return Fine("threads", found)
    return Problem(
        "threads",
        found,
        f"a runtime with a thread for each task ends as `limit` before {_MOST_SLEEPERS:,} sleepers",
        _RAISE_THREADS.get(limit.source, "raise it: docker run --pids-limit, systemd's TasksMax="),
    )


def _memory() -> Finding:
    limit = limits.memory_limit()
    budget = int(limit.free * MEMORY_SHARE)
    found = (
        f"workers may use {format_bytes(budget)}; {limit.source} is {format_bytes(limit.maximum)}"
    )
    if budget >= _MEMORY_BYTES_WANTED:
        return Fine("memory", found)
    cost = "the largest sizes of sleep and coroutines may end as `limit`"
    return Problem(
        "memory", found, cost, "end other programs, or ask for smaller sizes with --param"
    )


def _descriptors() -> Finding:
    most = limits.descriptor_limit()
    found = f"a process may open {most:,}"
    if most > 2 * _PORTS:
        return Fine("descriptors", found)
    cost = f"a concurrent scan of {_PORTS:,} ports may run out of them"
    return Problem("descriptors", found, cost, "raise `nofile` in /etc/security/limits.conf")


def _stack_guards() -> Finding:
    if _has_guard_regions():
        return Fine("stack guards", "guard pages cost no mapping (MADV_GUARD_INSTALL)")
    mappings = read_number("/proc/sys/vm/max_map_count") or 65530
    found = f"a guarded stack costs two mappings, and vm.max_map_count is {mappings:,}"
    if mappings // 2 > _MOST_SLEEPERS:
        return Fine("stack guards", found)
    cost = f"no runtime can guard more than about {mappings // 2:,} stacks"
    mend = "sudo sysctl vm.max_map_count=1048576, or use Linux 6.13 or later"
    return Problem("stack guards", found, cost, mend)


def _has_guard_regions() -> bool:
    with mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE) as page:
        try:
            page.madvise(_MADV_GUARD_INSTALL)
        except OSError:
            return False
    return True
