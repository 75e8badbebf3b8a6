"""What one runtime spent on one workload."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from iobench_analysis.profile.stacks import Stacks

Subject = Literal["time", "memory"]
"""What to explain. Stacks are sampled by the clock for time, and at page faults for memory."""

_LEAST_RATIO = 1.1
_DEVIATIONS = 4


@dataclass
class Tally:
    """Totals over `ops` operations."""

    ops: int = 0
    totals: Counter[str] = field(default_factory=Counter)

    def per_op(self, name: str) -> float:
        return self.totals[name] / max(1, self.ops)

    def differs(self, other: "Tally", name: str) -> bool:
        """Whether an event's rates differ by a tenth, and by more than chance would explain."""
        low, high = sorted((self.per_op(name), other.per_op(name)))
        pooled = (self.totals[name] + other.totals[name]) / (self.ops + other.ops)
        chance = math.sqrt(pooled * (1 / self.ops + 1 / other.ops))
        return high > _LEAST_RATIO * low and high - low > _DEVIATIONS * chance


@dataclass
class Costs:
    """A part that could not be collected is empty."""

    name: str
    counts: Tally = field(default_factory=Tally)
    """Times, allocations, page faults and context switches."""
    system_calls: Tally = field(default_factory=Tally)
    peaks: dict[str, float] = field(default_factory=dict)
    """The memory and the threads of one process."""
    stacks: Stacks = field(default_factory=Counter)
    sampled_processes: int = 0
