"""Medians and ratios with 95% intervals. Pure functions on one value a round."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean, median

from scipy.special import bdtr, stdtrit

CONFIDENCE = 0.95
DISTRIBUTION_FREE_ROUNDS = 6
"""With fewer, even the values' whole range holds the true median less than 95% of the time."""

RANGE_ROUNDS = 3
"""Up to this many, a 95% interval is too wide to say anything, and the range takes its place."""

_TAIL = (1 - CONFIDENCE) / 2


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    interval: tuple[float, float] | None
    """None when the data cannot say how far off `value` may be."""
    rounds: int

    @property
    def is_range(self) -> bool:
        """Whether `interval` is only the range of the values, and no 95% interval."""
        return self.interval is not None and self.rounds <= RANGE_ROUNDS

    def includes(self, value: float) -> bool:
        """Whether there is an interval, and `value` lies in it."""
        return self.interval is not None and self.interval[0] <= value <= self.interval[1]


def estimate_median(values: Sequence[float]) -> Estimate:
    """The median of independent values, with its interval.

    From six values on, the interval lies between two of them and assumes nothing about their
    distribution. For four or five it is their range, widened to Student's interval on their
    logarithms. For two or three it is their range alone.
    """
    if not values:
        raise ValueError("no values")
    ordered = sorted(values)
    count = len(ordered)
    interval: tuple[float, float] | None = None
    if count >= DISTRIBUTION_FREE_ROUNDS:
        outside = _values_outside(count)
        interval = ordered[outside], ordered[-1 - outside]
    elif count > RANGE_ROUNDS:
        low, high = _few_values_interval(ordered)
        interval = min(low, ordered[0]), max(high, ordered[-1])
    elif count > 1:
        interval = ordered[0], ordered[-1]
    return Estimate(median(ordered), interval, count)


def paired_ratio(numerators: Sequence[float], denominators: Sequence[float]) -> Estimate:
    """The median ratio of positive values that were measured side by side.

    What slowed both members of a pair, such as a busy neighbour, cancels out.
    """
    logs = [math.log(a) - math.log(b) for a, b in zip(numerators, denominators, strict=True)]
    ratios = estimate_median([bounded_exp(log) for log in logs])
    # The geometric middle, so that swapping the sides gives exactly the inverse.
    return Estimate(bounded_exp(median(logs)), ratios.interval, ratios.rounds)


def unpaired_ratio(numerators: Sequence[float], denominators: Sequence[float]) -> Estimate:
    """The ratio of two medians of positive values. Its interval holds 1 when theirs overlap."""
    top, bottom = estimate_median(numerators), estimate_median(denominators)
    interval = None
    if top.interval and bottom.interval:
        interval = top.interval[0] / bottom.interval[1], top.interval[1] / bottom.interval[0]
        if top.is_range or bottom.is_range:
            interval = min(numerators) / max(denominators), max(numerators) / min(denominators)
    return Estimate(top.value / bottom.value, interval, min(top.rounds, bottom.rounds))


@cache
def _values_outside(count: int) -> int:
    """How many values each end of the interval leaves out, by the sign test."""
    return bisect_right(range(count // 2), _TAIL, key=lambda k: float(bdtr(k, count, 0.5))) - 1


def _few_values_interval(ordered: Sequence[float]) -> tuple[float, float]:
    if ordered[0] == ordered[-1]:
        return ordered[0], ordered[0]
    if ordered[0] > 0:
        low, high = _student_interval([math.log(value) for value in ordered])
        return bounded_exp(low), bounded_exp(high)
    low, high = _student_interval(ordered)
    return (max(low, 0) if ordered[0] == 0 else low), high


def _student_interval(values: Sequence[float]) -> tuple[float, float]:
    count, mean = len(values), fmean(values)
    variance = sum((value - mean) ** 2 for value in values) / (count - 1)
    half = float(stdtrit(count - 1, 1 - _TAIL)) * math.sqrt(variance / count)
    return mean - half, mean + half


def bounded_exp(log: float) -> float:
    """Stays positive and finite, however wild the values."""
    return math.exp(max(-200, min(log, 200)))
