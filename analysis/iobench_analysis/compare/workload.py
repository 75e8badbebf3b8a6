"""Runtimes side by side on one workload: their medians, their ratios, and their ranks."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

from iobench_analysis.compare.measurement import Measurement
from iobench_analysis.compare.metrics import Metric
from iobench_analysis.compare.ratio import Comparison, Ratio, speed_ratio
from iobench_analysis.compare.terms import unequal_terms
from iobench_analysis.results.records import ParamValue
from iobench_analysis.stats.intervals import Estimate
from iobench_analysis.stats.ranks import NEGLIGIBLE, Rank, shared_tail, tail_among

REFERENCES = ("fio", "threaded")
"""Ratios are taken against the first of these that has a figure."""

MOST_COMPARED = 16
"""Runtimes in the columns of one table, and in pairs. Pairs grow as the square."""

LEAST_SHARE_TO_HOLD = 0.8
"""Of the rounds, for a property."""

SAME = f"same within {NEGLIGIBLE - 1:.0%}"
UNCLEAR = "too noisy to tell"
NOT_RANKED = "not ranked"


@dataclass(eq=False)
class Workload:
    """One scenario with one set of parameters."""

    params: dict[str, ParamValue]
    metric: Metric
    measurements: dict[str, Measurement]
    delay_ns: float | None = None
    """Of a property: the delay that a runtime avoids or suffers. There is then no ratio."""
    _comparisons: dict[tuple[str, str], Comparison | None] = field(default_factory=dict, repr=False)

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
        if len(self.measured) < 2 or self.delay_ns:
            return None
        bases = [
            name for name in self.measured if self.measurements[name].samples[0].side == "base"
        ]
        return next(name for name in [*bases, *REFERENCES, *self.measured] if name in self.measured)

    @cached_property
    def ratios(self) -> dict[str, Comparison]:
        """Each other runtime's speed against the reference."""
        if (reference := self.reference) is None:
            return {}
        found = {name: self.compare(name, reference) for name in self.measured if name != reference}
        return {name: ratio for name, ratio in found.items() if ratio}

    @cached_property
    def _places(self) -> dict[str, int]:
        """The best median first."""
        medians = {name: e.value for name in self.measurements if (e := self.estimate(name))}
        order = sorted(medians, key=medians.__getitem__, reverse=self.metric.higher_is_better)
        return {name: place for place, name in enumerate(order)}

    @cached_property
    def finishers(self) -> list[str]:
        """Those that failed in no round, the best median first."""
        return [name for name in self._places if not self.measurements[name].failures]

    @cached_property
    def unequal(self) -> dict[str, str]:
        """How any runtime's terms differed from the others'. Then nothing is ranked."""
        if self.metric.is_size or self.delay_ns:  # Unequal cores and a busy host change ratios.
            return {}
        return unequal_terms([self.measurements[name] for name in self.finishers])

    def holds(self, runtime: str) -> bool:
        """Whether it has the property. A disturbed round is forgiven, but a habit is not."""
        values = self.measurements[runtime].values(self.metric.name)
        kept = sum(value < (self.delay_ns or 0) / 2 for _, value in values)
        return runtime in self.finishers and kept >= LEAST_SHARE_TO_HOLD * len(values)

    def compare(self, runtime: str, other: str) -> Comparison | None:
        """The one source of verdicts. None for a property, and if a figure is missing or zero."""
        if self.delay_ns or runtime not in self._places or other not in self._places:
            return None
        better, worse = sorted((runtime, other), key=self._places.__getitem__)
        if (better, worse) not in self._comparisons:
            ratio = self._ratio(better, worse)
            has_failed = self.measurements[better].failures or self.measurements[worse].failures
            tail = None if has_failed or self.unequal else self._tail
            self._comparisons[better, worse] = Comparison.of(ratio, tail) if ratio else None
        found = self._comparisons[better, worse]
        return found.inverse if found and runtime != better else found

    def _ratio(self, runtime: str, other: str) -> Ratio | None:
        return speed_ratio(self.measurements[runtime], self.measurements[other], self.metric)

    @cached_property
    def _tail(self) -> float:
        if len(self.finishers) > MOST_COMPARED:
            return tail_among(len(self.finishers))
        ratios = (self._ratio(*pair) for pair in combinations(self.finishers, 2))
        return shared_tail([ratio.gap for ratio in ratios if ratio])

    @cached_property
    def ranks(self) -> dict[str, Rank]:
        """Against the best median. Empty unless two finished, with two rounds or more each."""
        rounds = [len(self.measurements[name].values(self.metric.name)) for name in self.finishers]
        if len(rounds) < 2 or min(rounds) < 2:
            return {}
        leader, *others = self.finishers
        found = {n: each.rank for n in others if (each := self.compare(leader, n)) and each.rank}
        return {leader: Rank.LEADER, **found} if len(found) == len(others) else {}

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
        if self.delay_ns:
            return "yes" if self.holds(runtime) else "no"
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
