"""One measurement against another: the ratio, and the verdict on it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from iobench_analysis.compare.measurement import Measurement, side_by_side
from iobench_analysis.compare.metrics import Metric
from iobench_analysis.stats.gaps import Gap, paired_gap, unpaired_gap
from iobench_analysis.stats.intervals import Estimate, bounded_exp, paired_ratio, unpaired_ratio
from iobench_analysis.stats.ranks import Rank, rank, tail_among


@dataclass(frozen=True)
class Ratio:
    """One measurement against another. The values are positive, and in pairs if `paired`."""

    numerators: list[float]
    denominators: list[float]
    paired: bool

    @cached_property
    def speed(self) -> Estimate:
        """Above 1 is better than the other side, whichever way the metric runs."""
        return (paired_ratio if self.paired else unpaired_ratio)(self.numerators, self.denominators)

    @cached_property
    def gap(self) -> Gap:
        logs = ([*map(math.log, values)] for values in (self.numerators, self.denominators))
        return (paired_gap if self.paired else unpaired_gap)(*logs)

    @property
    def is_tie(self) -> bool:
        """Whether a test of these two alone finds no difference. A range is no such test."""
        if self.speed.is_range:
            low, high = self.gap.interval(tail_among(2))
            return low <= 0 <= high
        return self.speed.includes(1)


def speed_ratio(
    measurement: Measurement, against: Measurement, metric: Metric, *, pair: bool = True
) -> Ratio | None:
    """How many times as fast the first is. Paired by round if the two took turns in one run."""
    top, bottom = (measurement, against) if metric.higher_is_better else (against, measurement)
    tops, bottoms = top.values(metric.name), bottom.values(metric.name)
    if not tops or not bottoms or min(value for _, value in tops + bottoms) < 1e-30:
        return None
    return Ratio(*side_by_side(top, tops, bottom, bottoms, pair=pair))


@dataclass(frozen=True, slots=True)
class Comparison:
    """All that any page may say of two runtimes on one workload."""

    speed: Estimate
    """Of the first against the second. Its interval excludes 1 only if the verdict is clear."""
    rank: Rank | None
    """Of the worse of the two. None if the workload does not rank them."""
    paired: bool
    variance: float
    """Of the ratio's logarithm. Infinite after a single round."""

    @staticmethod
    def of(ratio: Ratio, tail: float | None) -> "Comparison":
        """`ratio` is that of the better median against the worse."""
        speed, means = ratio.speed, ratio.gap.means
        variance = min(each.variance if each.freedom else math.inf for each in means)
        place = None if tail is None else rank(ratio.gap, tail)
        if tail is not None and speed.interval and not speed.is_range:
            ends = [*map(bounded_exp, ratio.gap.interval(tail)), speed.value]
            ends += [1] * (place is Rank.UNCLEAR)
            speed = replace(speed, interval=(min(ends), max(ends)))
        elif place is Rank.UNCLEAR and not speed.includes(1):
            # The range of so few rounds would look like evidence.
            speed = replace(speed, interval=None)
        return Comparison(speed, place, ratio.paired, variance)

    @property
    def inverse(self) -> "Comparison":
        ends = self.speed.interval
        interval = ends and (1 / ends[1], 1 / ends[0])
        return replace(self, speed=Estimate(1 / self.speed.value, interval, self.speed.rounds))
