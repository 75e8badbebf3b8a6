"""Waits until a worker has stopped using the CPU, so that it does not disturb the next slice."""

import time
from pathlib import Path

from iobench.host.kernel_files import read_setting

_PAUSE_S = 100e-6
_MAX_THREADS_INSPECTED = 16
_MAX_SPIN_NS = 100 * 10**6
_MAX_WAIT_S = 2
_CLOCK_MONOTONIC_COARSE = 6
_TICK_S = time.clock_getres(_CLOCK_MONOTONIC_COARSE)


def wait_until_idle(pid: int, threads: int) -> bool:
    """False if the process goes on spinning."""
    first_ns = before_ns = cpu_ns(pid)
    deadline = time.monotonic() + _MAX_WAIT_S
    # Another process's CPU clock moves only at a tick or a switch, so a short pause proves nothing
    # by itself. Ask each thread whether it runs or, where they are too many, wait out a tick.
    inspect = threads <= _MAX_THREADS_INSPECTED
    while before_ns - first_ns < _MAX_SPIN_NS and time.monotonic() < deadline:
        time.sleep(_PAUSE_S if inspect else _TICK_S + _PAUSE_S)
        running = inspect and _has_running_thread(pid)
        after_ns = cpu_ns(pid)
        if after_ns == before_ns and not running:
            return True
        before_ns = after_ns
    return False


def cpu_ns(pid: int) -> int:
    try:
        return time.clock_gettime_ns(~pid << 3 | 2)  # What clock_getcpuclockid computes.
    except OSError:
        return 0


def _has_running_thread(pid: int) -> bool:
    try:
        threads = list(Path(f"/proc/{pid}/task").iterdir())
    except OSError:
        return False
    # The state follows the name, which is in parentheses and may hold some.
    return any(read_setting(each / "stat").rpartition(") ")[2][:1] == "R" for each in threads)
