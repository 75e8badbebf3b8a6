"""Samples a worker's stacks with perf. Its events are the kernel's own, and need no hardware."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from iobench.profile.tools import output_of
from iobench_analysis.profile.costs import Subject

ADVICE = (
    "To get them, install perf (linux-perf or linux-tools-generic), and run: "
    "sudo sysctl kernel.perf_event_paranoid=1"
)
KERNEL_HIDDEN = (
    "The shares of functions leave out time in the kernel. To include it, run: "
    "sudo sysctl kernel.perf_event_paranoid=1"
)

# An odd rate, so that the samples do not keep step with a timer.
_EVENTS = {"time": ("-e", "cpu-clock", "-F", "7919"), "memory": ("-e", "page-faults", "-c", "1")}
_TIME = re.compile(r" *(\d+\.\d+):")
_FRAME = re.compile(r"\t *([0-9a-f]+) (.*)\)$")
_KERNEL_ADDRESSES = 2**63


class RawFrame(NamedTuple):
    address: int
    symbol: str
    in_program: bool

    @property
    def in_kernel(self) -> bool:
        return self.address >= _KERNEL_ADDRESSES


RawStacks = Counter[tuple[RawFrame, ...]]
"""The innermost frame comes first."""


def command(out: Path, subject: Subject) -> tuple[str, ...]:
    # Without these, perf copies programs into the home folder, and takes a second to end.
    lean = ("--no-buildid", "--no-buildid-cache", "--no-bpf-event")
    options = (*_EVENTS[subject], "--call-graph", "fp", "--clockid", "monotonic", *lean)
    return ("perf", "record", *options, "-o", str(out), "--")


def check(scratch: Path, subject: Subject) -> None:
    """Raises ToolError."""
    output_of([*command(scratch, subject), "true"])


def read_stacks(data: Path, program: Path, window_s: tuple[float, float] | None) -> RawStacks:
    """`window_s` is on the monotonic clock. Raises ToolError."""
    script = ["perf", "script", "--force", "--no-inline", "-F", "time,ip,sym,dso", "-i", str(data)]
    return parse_stacks(output_of(script), program.resolve(), window_s or (0, math.inf))


def parse_stacks(script: str, program: Path, window_s: tuple[float, float]) -> RawStacks:
    stacks = RawStacks()
    for sample, count in Counter(_in_window(script, *window_s)).items():
        frames = []
        for match in filter(None, map(_FRAME.match, sample.splitlines())):
            symbol = match[2].removesuffix(f" ({program}")
            in_program = symbol != match[2]
            symbol = symbol if in_program else symbol.rpartition(" (")[0]
            frames.append(RawFrame(int(match[1], 16), symbol, in_program))
        if frames:
            stacks[tuple(frames)] += count
    return stacks


def _in_window(script: str, start_s: float, end_s: float) -> list[str]:
    samples = (each.strip("\n").partition("\n") for each in script.split("\n\n"))
    timed = ((_TIME.match(heading), frames) for heading, _, frames in samples)
    return [frames for time, frames in timed if time and start_s <= float(time[1]) <= end_s]
