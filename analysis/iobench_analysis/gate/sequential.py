"""Decides whether head is slower, by a rule that stays valid however often it is asked.

The data are one logarithm of head over base for each round. They are looked at only after the
numbers of rounds in `LOOKS`, and the error rate is divided among all looks. So an interval holds
the truth wherever sampling stops, and for whatever reason.

Any comparison could raise a false alarm, so the lower ends also divide the error rate among all
comparisons. The upper ends need not: a slowdown is missed only if its own interval is wrong.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

ERROR_RATE = 0.05
MISS_RATE = 0.01
"""How often an upper end may be too low, at any look."""
LOOKS = (16, 22, 30, 42, 60, 90, 140, 220, 380, 700)
MARGIN_FACTOR = 2
"""*Unchanged* rules out a slowdown of this many thresholds."""
_HINT_TAIL = 0.2
"""Lax, since a hint only asks for more rounds."""
_EXACT_ROUNDS = 220

Logs = NDArray[np.float64]
Reading = Literal["regressed", "improved", "unchanged", "undecided"]


@dataclass(frozen=True, slots=True)
class Change:
    """In percent of base. Above zero is worse."""

    value: float
    low: float
    high: float
    rounds: int


@dataclass(frozen=True, slots=True)
class Look:
    reading: Reading
    change: Change | None
    next_rounds: int | None
    """The rounds at which to look again, if that may tell more."""
    stalls: bool = False
    """The change is that of the total time, since most slices did not show it."""


@dataclass(frozen=True)
class Rule:
    threshold: float
    """In percent."""
    comparisons: int

    @property
    def margin(self) -> float:
        return MARGIN_FACTOR * self.threshold

    def look(self, rounds: Logs) -> Look:
        """Judges a row a round: the typical slice's log ratio, and that of the total time."""
        count = max((each for each in LOOKS if each <= len(rounds)), default=0)
        later = next((each for each in LOOKS if each > count), None)
        if count == 0:
            return Look("undecided", None, later)
        # Three claims of a change: slower in the typical slice, slower in total, and faster.
        tail = ERROR_RATE / (3 * len(LOOKS) * self.comparisons)
        own_tail = MISS_RATE / len(LOOKS)
        typical, total = (estimate_change(column, tail, own_tail) for column in rounds[:count].T)
        if typical.low > 0 and typical.value > self.threshold:
            return Look("regressed", typical, None)
        # A median cannot see a cost that comes only every few slices. The total can, but is noisy.
        if total.low > self.threshold:
            return Look("regressed", total, None, stalls=True)
        if typical.value < -self.threshold:
            joint = estimate_change(rounds[:count, 0], tail)
            if joint.high < 0:
                return Look("improved", joint, None)
        if typical.high < self.margin and typical.value <= self.threshold:
            # More rounds may yet show an improvement, or stalls.
            hint = estimate_change(rounds[:count, 1], _HINT_TAIL).low > self.threshold
            open_question = hint or typical.value < -self.threshold
            return Look("unchanged", typical, later if open_question else None)
        return Look("undecided", typical, later)


def estimate_change(logs: Logs, tail: float, upper_tail: float | None = None) -> Change:
    """The Hodges-Lehmann estimate, with the interval that inverts Wilcoxon's signed-rank test.

    Each end is wrong with a probability of at most its tail, for any noise that is symmetric. On
    equal code it is, since the sides' order and layouts are drawn at random.
    """
    first, second = _pairs(len(logs))
    means = np.sort(logs[first] + logs[second]) / 2
    below, above = (_means_outside(len(logs), each) for each in (tail, upper_tail or tail))
    low = means[below] if below >= 0 else -math.inf
    high = means[-1 - above] if above >= 0 else math.inf
    middle = (means[len(means) // 2] + means[(len(means) - 1) // 2]) / 2
    return Change(_percent(middle), _percent(low), _percent(high), len(logs))


def _percent(log: float) -> float:
    return 100 * math.expm1(log)


@cache
def _pairs(count: int) -> tuple[NDArray[np.intp], ...]:
    return np.triu_indices(count)


@cache
def _means_outside(count: int, tail: float) -> int:
    """The largest sum of ranks that is as rare as `tail`, or -1."""
    if count > _EXACT_ROUNDS:
        # The exact sum takes cubic time. Its tails are lighter than these, so this errs wide.
        deviation = math.sqrt(count * (count + 1) * (2 * count + 1) / 24)
        return int(count * (count + 1) / 4 + ndtri(tail) * deviation) - 1
    chances = np.zeros(count * (count + 1) // 2 + 1)
    chances[0] = 1
    for rank in range(1, count + 1):
        chances[rank:] = chances[rank:] + chances[:-rank]
        chances /= 2
    return int(np.searchsorted(np.cumsum(chances), tail, side="right")) - 1
