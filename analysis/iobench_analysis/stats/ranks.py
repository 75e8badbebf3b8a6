"""Of two series: is one behind, are they the same, or can the data not tell?"""

import math
from collections.abc import Collection
from enum import Enum, auto

from iobench_analysis.stats.gaps import Gap

ERROR_RATE = 0.05
NEGLIGIBLE = 1.02
"""A smaller ratio is no difference, however certain."""

_MARGIN = math.log(NEGLIGIBLE)


class Rank(Enum):
    LEADER = auto()
    SAME = auto()
    """Shown to be within `NEGLIGIBLE` of the other."""
    UNCLEAR = auto()
    """Shown to be neither the same nor behind."""
    BEHIND = auto()


def tail_among(count: int) -> float:
    """Each comparison's error rate. Any side may come first by chance, so all pairs count."""
    return ERROR_RATE / max(count * (count - 1), 1)


def rank(gap: Gap, tail: float) -> Rank:
    """Of the side with the worse median. `gap` is how much worse it is, in logarithms.

    Under drift, that side can win round by round. The evidence then conflicts: neither is behind.
    """
    low, high = gap.interval(tail)
    if gap.value > _MARGIN and low > 0:
        return Rank.BEHIND
    return Rank.SAME if max(-low, high) <= _MARGIN else Rank.UNCLEAR


def shared_tail(gaps: Collection[Gap]) -> float:
    """The one error rate for all pairs of a workload, by Holm's method.

    A pair that is clearly apart no longer counts as a comparison.
    """
    while True:
        tail = ERROR_RATE / (2 * max(len(gaps), 1))
        close = [gap for gap in gaps if rank(gap, tail) is not Rank.BEHIND]
        if len(close) == len(gaps):
            return tail
        gaps = close
