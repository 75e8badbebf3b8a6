"""Counts a worker's system calls by name, with strace."""

import math
import re
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from iobench.profile.tools import output_of

ADVICE = "To get them, install strace, and allow ptrace (in Docker, --cap-add SYS_PTRACE)."

_CALL = re.compile(r"\d+ +(\w+)\(")
_TIMED_CALL = re.compile(r"\d+ +([\d.]+) (\w+)\(")
# The worker's own: it takes a command, reads its clocks, and replies.
_SLICE_BEGINS = re.compile(r'\d+ +(read\(\d+, |<\.\.\. read resumed> ?)"slice \d')
_CLOCKS = re.compile(r"\d+ +(getrusage\(|clock_gettime\(CLOCK_PROCESS_CPUTIME_ID)")
_RESULT = re.compile(r'\d+ +write\(\d+, "\{\\"event\\":\\"result')


def command(out: Path, *, with_times: bool = False) -> tuple[str, ...]:
    # With -D the worker stays the harness's own child, whose memory and threads it watches.
    options = ("-D", "-f", "-qq", "-s", "24", *["-ttt"] * with_times)
    return ("strace", *options, "-e", "signal=none", "-o", str(out), "--")


def check(scratch: Path) -> None:
    """Raises ToolError."""
    output_of(["strace", "-o", str(scratch), "true"])


def count_calls(trace: Iterable[str]) -> Counter[str] | None:
    """Those of the last slice, or of a cold scenario up to its result. None without a result."""
    calls, finished = Counter[str](), None
    for line in trace:
        if _SLICE_BEGINS.match(line):
            calls = Counter()
        elif _RESULT.match(line):
            finished, calls = calls, Counter()
        elif (call := _CALL.match(line)) and not _CLOCKS.match(line):
            calls[call[1]] += 1
    return finished


def count_within(trace: Iterable[str], window_s: tuple[float, float] | None) -> Counter[str] | None:
    """For a user's program, and a trace with times. The window is on the monotonic clock."""
    start_s, end_s = window_s or (-math.inf, math.inf)
    offset_s = time.time() - time.monotonic()
    calls = filter(None, map(_TIMED_CALL.match, trace))
    found = Counter(call[2] for call in calls if start_s <= float(call[1]) - offset_s <= end_s)
    return found or None
