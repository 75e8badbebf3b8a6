"""What the kernel itself enforces on workers, so that it holds when the harness is slow or dead."""

import contextlib
import ctypes
import os
import resource
import signal
import subprocess
from collections.abc import Iterable
from pathlib import Path

from iobench.host import limits
from iobench.host.cgroups import own_group
from iobench.host.kernel_files import read_number

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_GROUP_PREFIX = "iobench-"
_UNUSED_USERS = 0x7000_0000  # From here on, no distribution hands out user ids.
_libc = ctypes.CDLL(None, use_errno=True)

# Each line of its input lists the process groups then alive. The input ends with the harness,
# however that ends.
_JANITOR = """
while read -r line; do groups=$line; done
[ -z "$groups" ] || kill -s KILL -- $groups
[ -n "$1" ] || exit
for attempt in 1 2 3 4 5 6 7 8 9 10; do
    rmdir -- "$1" && exit
    kill -s KILL -- $(cat -- "$1/cgroup.procs")
    sleep 0.5
done
"""


class KernelLimits:
    """Caps the threads of the processes that enter it, and ends them when the harness ends.

    The cap is `ulimit -u`. Root is exempt from it, so there is also a pids cgroup where one can be
    made, and otherwise `worker_options` have a worker take another real user id.
    """

    def __init__(self, max_threads: int) -> None:
        self._harness = os.getpid()
        self._max_user_threads = limits.user_threads() + max_threads
        self._group = _make_group(max_threads)
        exempt = limits.is_host_root() and self._group is None
        self.worker_options = [f"--real-user={_UNUSED_USERS + self._harness}"] if exempt else []
        # What a worker forks then falls to us, and not to an init that may never reap it.
        _libc.prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, "iobench-janitor", self._group or ""],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def enter(self) -> None:
        """Runs in a new process, between fork and exec."""
        _libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != self._harness:
            os._exit(1)
        soft, hard = resource.getrlimit(resource.RLIMIT_NPROC)
        if soft == resource.RLIM_INFINITY or soft > self._max_user_threads:
            resource.setrlimit(resource.RLIMIT_NPROC, (self._max_user_threads, hard))
        resource.setrlimit(resource.RLIMIT_NOFILE, (limits.descriptor_limit(),) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(OSError):
            # Should memory run out in spite of the budget, the worker is what the kernel kills.
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")
        if self._group:
            with contextlib.suppress(OSError):
                (self._group / "cgroup.procs").write_bytes(b"0")

    def threads(self) -> int:
        """Those of the workers' children too. Zero without a cgroup."""
        return (self._group and read_number(self._group / "pids.current")) or 0

    def set_live(self, process_groups: Iterable[int]) -> None:
        assert self._janitor.stdin
        line = " ".join(f"-{group}" for group in process_groups)
        with contextlib.suppress(BrokenPipeError):
            self._janitor.stdin.write(f"{line}\n".encode())

    def close(self) -> None:
        self._janitor.communicate()
        _libc.prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(0))


def _make_group(max_threads: int) -> Path | None:
    if (parent := own_group("pids")) is None:
        return None
    for stale in parent.glob(f"{_GROUP_PREFIX}*"):
        if not Path("/proc", stale.name.removeprefix(_GROUP_PREFIX)).exists():
            with contextlib.suppress(OSError):
                stale.rmdir()
    group = parent / f"{_GROUP_PREFIX}{os.getpid()}"
    try:
        group.mkdir()
    except OSError:
        return None
    with contextlib.suppress(OSError), (group / "pids.max").open("r+b", buffering=0) as setting:
        setting.write(b"%d" % max_threads)
        return group
    group.rmdir()
    return None
