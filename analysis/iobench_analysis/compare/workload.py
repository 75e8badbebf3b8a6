"""Runtimes side by side on one workload: their medians, their ratios, and their ranks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from iobench_analysis.compare.measurement import Measurement, side_by_side
from iobench_analysis.compare.metrics import Metric
from iobench_analysis.compare.terms import unequal_terms
from iobench_analysis.results.records import ParamValue
from iobench_analysis.stats.gaps import Gap, paired_gap, unpaired_gap
from iobench_analysis.stats.intervals import Estimate, paired_ratio, unpaired_ratio
from iobench_analysis.stats.ranks import NEGLIGIBLE, Rank, rank, tail_among

REFERENCES = ("fio", "threaded")
"""Ratios are taken against the first of these that has a figure."""

SAME = f"same within {NEGLIGIBLE - 1:.0%}"
UNCLEAR = "too noisy to tell"
NOT_RANKED = "not ranked"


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
    def inverse(self) -> "Ratio":
        return Ratio(self.denominators, self.numerators, self.paired)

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


@dataclass(eq=False)
class Workload:
    """One scenario with one set of parameters."""

    params: dict[str, ParamValue]
    metric: Metric
    measurements: dict[str, Measurement]

    def estimate(self, runtime: str) -> Estimate | None:
        measurement = self.measurements.get(runtime)
        return measurement.estimate(self.metric.name) if measurement else None

    @cached_property
    def measured(self) -> list[str]:
        return [runtime for runtime in self.measurements if self.estimate(runtime)]

    @property
    def threads(self) -> float:
        """1 unless the run swept them."""
        threads = self.params.get("threads", 1)
        return 1 if isinstance(threads, str) else threads

    @property
    def rounds(self) -> int:
        return max(len(each.samples) for each in self.measurements.values())

    @cached_property
    def reference(self) -> str | None:
        """The runtime that ratios are taken against; None if there are not two to compare."""
        if len(self.measured) < 2:
            return None
        bases = [
            name for name in self.measured if self.measurements[name].samples[0].side == "base"
        ]
        return next(name for name in [*bases, *REFERENCES, *self.measured] if name in self.measured)

    @cached_property
    def ratios(self) -> dict[str, Ratio]:
        """Each other runtime's speed against the reference."""
        if self.reference is None:
            return {}
        against = self.measurements[self.reference]
        found = {
            name: speed_ratio(self.measurements[name], against, self.metric)
            for name in self.measured
            if name != self.reference
        }
        return {name: ratio for name, ratio in found.items() if ratio}

    @cached_property
    def finishers(self) -> list[str]:
        """Those that failed in no round, the best median first."""
        medians = {
            name: estimate.value
            for name, m in self.measurements.items()
            if not m.failures and (estimate := self.estimate(name))
        }
        return sorted(medians, key=medians.__getitem__, reverse=self.metric.higher_is_better)

    @cached_property
    def unequal(self) -> dict[str, str]:
        """How any runtime's terms differed from the others'. Then nothing is ranked."""
        if self.metric.is_size:  # Unequal cores and a busy host change times.
            return {}
        return unequal_terms([self.measurements[name] for name in self.finishers])

    def ranks_among(self, names: Sequence[str]) -> dict[str, Rank]:
        """Of some `finishers`, the leader first. Empty if their figures allow no ranks."""

        def lag(name: str, other: str) -> Gap:
            ratio = speed_ratio(self.measurements[other], self.measurements[name], self.metric)
            assert ratio, "every figure is positive"
            return ratio.gap

        values = (
            value for name in names for _, value in self.measurements[name].values(self.metric.name)
        )
        if not names or self.unequal or min(values) < 1e-30:
            return {}
        return rank(names, lag)

    @cached_property
    def ranks(self) -> dict[str, Rank]:
        """Empty unless at least two finished, with two rounds or more each."""
        rounds = [len(self.measurements[name].values(self.metric.name)) for name in self.finishers]
        return self.ranks_among(self.finishers) if len(rounds) > 1 and min(rounds) > 1 else {}

    @cached_property
    def leaders(self) -> list[str]:
        """The leader, then those that are not shown to be behind it."""
        return [name for name, place in self.ranks.items() if place is not Rank.BEHIND]

    @cached_property
    def tie(self) -> str:
        """Why there are several `leaders`: `UNCLEAR` if that holds for any, otherwise `SAME`."""
        if len(self.leaders) < 2:
            return ""
        return UNCLEAR if Rank.UNCLEAR in self.ranks.values() else SAME

    def rank(self, runtime: str) -> str:
        """In words. Empty for a runtime that is behind, or that has too few rounds."""
        place = self.ranks.get(runtime)
        if place is Rank.LEADER:
            return SAME if Rank.SAME in self.ranks.values() else self.tie or self.metric.superlative
        if self.unequal and runtime in self.finishers:
            return NOT_RANKED
        return SAME if place is Rank.SAME else UNCLEAR if place is Rank.UNCLEAR else ""

    @property
    def cautions(self) -> list[str]:
        """A clause for each runtime whose terms were unequal."""
        return [
            f"{name} {self.unequal[name]}" for name in self.measurements if name in self.unequal
        ]

    def standing(self, runtime: str) -> str:
        """For the frame's column `standing`. `rank` says it more exactly."""
        if runtime not in self.leaders:
            return ""
        return "tie" if self.tie else "leanest" if self.metric.is_size else "fastest"
