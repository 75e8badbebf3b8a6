"""Counts a worker's system calls by name, with strace."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from iobench.profile.tools import output_of

ADVICE = "To get them, install strace, and allow ptrace (in Docker, --cap-add SYS_PTRACE)."

_CALL = re.compile(r"\d+ +(\w+)\(")
# The worker's own: it takes a command, reads its clocks, and replies.
_SLICE_BEGINS = re.compile(r'\d+ +(read\(\d+, |<\.\.\. read resumed> ?)"slice \d')
_CLOCKS = re.compile(r"\d+ +(getrusage\(|clock_gettime\(CLOCK_PROCESS_CPUTIME_ID)")
_RESULT = re.compile(r'\d+ +write\(\d+, "\{\\"event\\":\\"result')


def command(out: Path) -> tuple[str, ...]:
    # With -D the worker stays the harness's own child, whose memory and threads it watches.
    return ("strace", "-D", "-f", "-qq", "-s", "24", "-e", "signal=none", "-o", str(out), "--")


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
