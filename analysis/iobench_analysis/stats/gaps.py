"""How far one series lies above another, with an interval at any level of confidence.

The sign test cannot serve here. With 3 to 9 rounds, its smallest error rate is larger than what
remains of 5% once that is divided among several comparisons.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean, median
from typing import NamedTuple

from scipy.special import stdtrit

_METHODS = ((0.0, 0.7), (0.2, 0.2))
"""The share of values trimmed at each end, and the method's share of the error rate.

The plain mean is the sharper on clean data, and the trimmed mean survives a disturbed round. The
shares add up to less than 1, because the trimmed interval is too narrow for few values.
"""


class _Mean(NamedTuple):
    value: float
    variance: float
    freedom: int


@dataclass(frozen=True, slots=True)
class Gap:
    value: float
    """The median difference."""
    means: tuple[_Mean, ...]
    """One for each of `_METHODS`."""

    def interval(self, tail: float) -> tuple[float, float]:
        """The narrower of the methods' intervals. Each end is wrong with a chance of `tail`."""
        half, middle = min(
            (_quantile(mean.freedom, tail * share) * math.sqrt(mean.variance), mean.value)
            if mean.freedom
            else (math.inf, 0)
            for mean, (_, share) in zip(self.means, _METHODS, strict=True)
        )
        return middle - half, middle + half


def paired_gap(these: Sequence[float], those: Sequence[float]) -> Gap:
    """Of values that were measured side by side: what disturbed both cancels out."""
    differences = [this - that for this, that in zip(these, those, strict=True)]
    return Gap(median(differences), tuple(_mean(differences, trim) for trim, _ in _METHODS))


def unpaired_gap(these: Sequence[float], those: Sequence[float]) -> Gap:
    sides = ((_mean(these, trim), _mean(those, trim)) for trim, _ in _METHODS)
    means = (
        _Mean(a.value - b.value, a.variance + b.variance, min(a.freedom, b.freedom))
        for a, b in sides
    )
    return Gap(median(these) - median(those), tuple(means))


def _mean(values: Sequence[float], trim: float) -> _Mean:
    """The trimmed mean, with Yuen's estimate of its variance. Untrimmed, that is Student's."""
    cut = int(trim * len(values))
    kept = sorted(values)[cut : len(values) - cut]
    winsorized = kept + [kept[0], kept[-1]] * cut
    centre = fmean(winsorized)
    squares = sum((value - centre) ** 2 for value in winsorized)
    return _Mean(fmean(kept), squares / max(len(kept) * (len(kept) - 1), 1), len(kept) - 1)


@cache
def _quantile(freedom: int, tail: float) -> float:
    return float(stdtrit(freedom, 1 - tail))
