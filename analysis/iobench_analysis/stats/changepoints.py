"""Finds where a series of positive figures moves to a new level. A pure function."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

SMALLEST_CHANGE = 0.03
SHORTEST_LEVEL = 2
"""A single run that stands out is an outlier, not a level."""

_FALSE_ALARMS = 0.01
_MAD_TO_SIGMA = 1.4826


def change_points(values: Sequence[float]) -> list[int]:
    """The indices at which a new level starts.

    Optimal partitioning proposes them. Each must then pass a t-test between its two levels,
    corrected for the places where it could have been, and move the median by `SMALLEST_CHANGE`.
    """
    if len(values) < 2 * SHORTEST_LEVEL or min(values) <= 0:
        return []
    logs = np.log(np.asarray(values, dtype=float))
    points = _propose(logs)
    while points:
        edges = [0, *points, len(logs)]
        levels = [logs[start:end] for start, end in pairwise(edges)]
        strengths = [_strength(before, after, len(logs)) for before, after in pairwise(levels)]
        if min(strengths) > 1:
            break
        del points[strengths.index(min(strengths))]
    return points


def _propose(logs: NDArray[np.float64]) -> list[int]:
    """The split with the least squared error, plus a penalty for each level."""
    # Steps between neighbours show the noise, whatever the levels are.
    noise = _MAD_TO_SIGMA * float(np.median(np.abs(np.diff(logs)))) / math.sqrt(2)
    scaled = (logs - np.median(logs)) / max(noise, SMALLEST_CHANGE / 10)
    sums, penalty = np.append(0, np.cumsum(scaled)), 3 * math.log(len(logs))
    # For each prefix, the cost of its best split, and where the last level of that split starts.
    costs, last_starts = np.append(0, np.full(len(logs), np.inf)), [0] * (len(logs) + 1)
    for end in range(SHORTEST_LEVEL, len(logs) + 1):
        starts = np.arange(end - SHORTEST_LEVEL + 1)
        # A level's squared error, without the sum of squares, which is the same in every split.
        totals = costs[starts] - (sums[end] - sums[starts]) ** 2 / (end - starts) + penalty
        costs[end], last_starts[end] = totals.min(), int(totals.argmin())
    points = [len(logs)]
    while start := last_starts[points[0]]:
        points.insert(0, start)
    return points[:-1]


def _strength(before: NDArray[np.float64], after: NDArray[np.float64], places: int) -> float:
    """Above 1 for a change that is both large enough and certain enough."""
    if abs(np.median(after) - np.median(before)) < math.log1p(SMALLEST_CHANGE):
        return 0
    from scipy.stats import ttest_ind_from_stats  # Slow to import, and most reports have no change.

    # A level without noise has no t, so it is given a trace of noise.
    old, new = ((each.mean(), max(each.std(ddof=1), 1e-12), len(each)) for each in (before, after))
    t = float(ttest_ind_from_stats(*old, *new).statistic)
    return float(abs(t) / stdtrit(len(before) + len(after) - 2, 1 - _FALSE_ALARMS / (2 * places)))
