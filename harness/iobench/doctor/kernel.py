"""What the kernel offers and allows."""

import errno
import mmap
import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from iobench.doctor import probes
from iobench.doctor.check import Check, Fine, Problem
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
    "kernel.pid_max": "run: sudo sysctl kernel.pid_max=4194304",
    "kernel.threads-max": "run: sudo sysctl kernel.threads-max=250000",
    "ulimit -u": "run: ulimit -u 250000",
}
# Each setting that can deny user namespaces, with the value that does and a value that does not.
_NAMESPACE_SETTINGS = {
    "kernel.apparmor_restrict_unprivileged_userns": (1, 0),  # Ubuntu 24.04 and later.
    "kernel.unprivileged_userns_clone": (0, 1),
    "user.max_user_namespaces": (0, 15000),
}


def examine() -> Iterator[Check]:
    yield from (_io_uring(), _namespaces(), _fuse(), _seccomp())
    yield from (_threads(), _memory(), _descriptors(), _stack_guards())


def _io_uring() -> Check:
    if problem := io_uring_problem():
        return Problem(
            "io_uring",
            f"not available: {problem}",
            "evented and coro use epoll, fio uses libaio, and a runtime that needs io_uring fails",
            "allow io_uring in the container's seccomp profile, or run:"
            " sudo sysctl kernel.io_uring_disabled=0",
        )
    return Fine("io_uring", f"available on Linux {platform.release()}")


def _namespaces() -> Check:
    if problem := namespace_problem():
        return namespace_advice(problem, Path("/proc/sys"))
    return Fine("namespaces", "iobench can create a network namespace with a delay")


def namespace_advice(problem: str, sysctls: Path) -> Problem:
    effect = "portscan runs on loopback, where it measures no waiting"
    denying = [
        f"{name}={allowed}"
        for name, (denied, allowed) in _NAMESPACE_SETTINGS.items()
        if read_number(sysctls / name.replace(".", "/")) == denied
    ]
    if "/dev/net/tun" in problem:
        return Problem("namespaces", problem, effect, "give this user access to /dev/net/tun")
    fix = f"run: sudo sysctl {' '.join(denying)}"
    if not denying:
        fix = (
            "allow user namespaces in the container's security profile. On an Ubuntu host, also"
            " run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
        )
    return Problem("namespaces", problem, f"some conformance cases are skipped, and {effect}", fix)


def _fuse() -> Check:
    if failed := probe("fuse"):
        return fuse_advice(*failed, Path("/proc/sys"))
    return Fine("FUSE", "conformance cases can mount a disk that is slow or that fails")


def fuse_advice(step: str, code: int, sysctls: Path) -> Problem:
    reason = os.strerror(code)
    if step == "namespace":
        found, fix = f"no mount namespace: {reason}", namespace_advice(reason, sysctls).fix
    elif step == "device" and code in (errno.EACCES, errno.EPERM):
        found = f"this user may not open /dev/fuse: {reason}"
        fix = "run `sudo chmod 666 /dev/fuse`, or start the container with --device /dev/fuse"
    elif step == "device":
        found = f"/dev/fuse is missing: {reason}"
        fix = "run `sudo modprobe fuse`, or start the container with --device /dev/fuse"
    else:
        found = f"a FUSE file system cannot be mounted: {reason}"
        fix = "allow FUSE mounts in the container's security profile, or run as root"
    effect = "the conformance cases on a slow, hung or failing disk are skipped"
    return Problem("FUSE", found, effect, fix)


def _seccomp() -> Check:
    if failed := probe("seccomp"):
        return seccomp_advice(*failed)
    return Fine("seccomp", "conformance cases can make the kernel refuse system calls")


def seccomp_advice(step: str, code: int) -> Problem:
    reason = os.strerror(code)
    if step != "listener":
        return Problem(
            "seccomp",
            f"a filter cannot be installed: {reason}",
            "the conformance cases in which the kernel refuses a call are skipped",
            "use a kernel with CONFIG_SECCOMP_FILTER, and allow seccomp in the container's profile",
        )
    fix = "use Linux 5.7 or later, and allow the seccomp call in the container's profile"
    if code == errno.EBUSY:
        fix = "run iobench outside the sandbox that already supervises its system calls"
    effect = "the conformance cases in which a call fails only for a while are skipped"
    return Problem("seccomp", f"a filter cannot have a supervisor: {reason}", effect, fix)


def probe(subject: str) -> tuple[str, int] | None:
    """The step of `probes` that failed, and its errno."""
    command = [sys.executable, "-I", "-S", probes.__file__, subject]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:  # A sandbox may kill a process that makes a call that it forbids.
        return "start", errno.EPERM
    if not done.stdout:
        return None
    step, code = done.stdout.split()
    return step, int(code)


def _threads() -> Check:
    limit = limits.thread_limit()
    budget = int(limit.free * THREAD_SHARE)
    found = f"a worker may start {budget:,} threads; {limit.source} is {limit.maximum:,}"
    if budget > _MOST_SLEEPERS:
        return Fine("threads", found)
    return Problem(
        "threads",
        found,
        f"a runtime that needs a thread for each task cannot run {_MOST_SLEEPERS:,} tasks at once",
        _RAISE_THREADS.get(limit.source, "raise Docker's --pids-limit or systemd's TasksMax"),
    )


def _memory() -> Check:
    limit = limits.memory_limit()
    budget = int(limit.free * MEMORY_SHARE)
    found = (
        f"workers may use {format_bytes(budget)}; {limit.source} is {format_bytes(limit.maximum)}"
    )
    if budget >= _MEMORY_BYTES_WANTED:
        return Fine("memory", found)
    effect = "the largest sizes of sleep and coroutines may run out of memory"
    return Problem(
        "memory", found, effect, "close other programs, or choose smaller sizes with --param"
    )


def _descriptors() -> Check:
    most = limits.descriptor_limit()
    found = f"a process may open {most:,} descriptors"
    if most > 2 * _PORTS:
        return Fine("descriptors", found)
    effect = f"a concurrent scan of {_PORTS:,} ports may run out of descriptors"
    return Problem("descriptors", found, effect, "raise `nofile` in /etc/security/limits.conf")


def _stack_guards() -> Check:
    if _has_guard_regions():
        return Fine("stack guards", "guard pages need no extra mappings (MADV_GUARD_INSTALL)")
    mappings = read_number("/proc/sys/vm/max_map_count") or 65530
    found = f"a guarded stack needs two mappings, and vm.max_map_count is {mappings:,}"
    if mappings // 2 > _MOST_SLEEPERS:
        return Fine("stack guards", found)
    effect = f"no runtime can guard more than about {mappings // 2:,} stacks"
    fix = "use Linux 6.13 or later, or run: sudo sysctl vm.max_map_count=1048576"
    return Problem("stack guards", found, effect, fix)


def _has_guard_regions() -> bool:
    with mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE) as page:
        try:
            page.madvise(_MADV_GUARD_INSTALL)
        except OSError:
            return False
    return True
