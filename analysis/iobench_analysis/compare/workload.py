"""Runtimes side by side on one workload: their medians, their ratios, and who ties."""

from dataclasses import dataclass
from functools import cached_property

from iobench_analysis.compare.cell import Cell
from iobench_analysis.compare.metrics import Metric
from iobench_analysis.results.records import ParamValue
from iobench_analysis.stats.intervals import Estimate, paired_ratio, unpaired_ratio

REFERENCES = ("fio", "threaded")
"""Ratios are taken against the first of these that has a figure."""

NEGLIGIBLE = 1.02
"""A smaller difference is no finding, however certain."""


@dataclass(frozen=True)
class Ratio:
    speed: Estimate
    """Above 1 is better than the other side, whichever way the metric runs."""
    paired: bool

    @property
    def is_tie(self) -> bool:
        interval = self.speed.interval
        return interval is not None and interval[0] <= 1 <= interval[1]


def speed_ratio(cell: Cell, against: Cell, metric: Metric, *, pair: bool = True) -> Ratio | None:
    """How many times as fast `cell` is. Paired by round where the two took turns in one run."""
    top, bottom = (cell, against) if metric.higher_is_better else (against, cell)
    tops, bottoms = top.values(metric.name), bottom.values(metric.name)
    numerator, denominator = top.estimate(metric.name), bottom.estimate(metric.name)
    if not numerator or not denominator or min(value for _, value in tops + bottoms) < 1e-30:
        return None
    if pair and cell.run is against.run and cell.run.interleaved:
        top_rounds, bottom_rounds = dict(tops), dict(bottoms)
        shared = sorted(top_rounds.keys() & bottom_rounds.keys())
        if shared and len(top_rounds) == len(tops) and len(bottom_rounds) == len(bottoms):
            pairs = [top_rounds[n] for n in shared], [bottom_rounds[n] for n in shared]
            return Ratio(paired_ratio(*pairs), paired=True)
    return Ratio(unpaired_ratio(numerator, denominator), paired=False)


@dataclass(eq=False)
class Workload:
    """One scenario with one set of parameters."""

    params: dict[str, ParamValue]
    metric: Metric
    cells: dict[str, Cell]

    def estimate(self, runtime: str) -> Estimate | None:
        cell = self.cells.get(runtime)
        return cell.estimate(self.metric.name) if cell else None

    @cached_property
    def measured(self) -> list[str]:
        return [runtime for runtime in self.cells if self.estimate(runtime)]

    @cached_property
    def reference(self) -> str | None:
        """The runtime that ratios are taken against; None if there are not two to compare."""
        if len(self.measured) < 2:
            return None
        bases = [name for name in self.measured if self.cells[name].samples[0].side == "base"]
        return next(name for name in [*bases, *REFERENCES, *self.measured] if name in self.measured)

    @cached_property
    def ratios(self) -> dict[str, Ratio]:
        """Each other runtime's speed against the reference."""
        if self.reference is None:
            return {}
        against = self.cells[self.reference]
        found = {
            name: speed_ratio(self.cells[name], against, self.metric)
            for name in self.measured
            if name != self.reference
        }
        return {name: ratio for name, ratio in found.items() if ratio}

    @cached_property
    def speeds(self) -> dict[str, Estimate]:
        """Of those in the running, fastest first. One that failed in some round is not."""
        speeds = {name: ratio.speed for name, ratio in self.ratios.items()}
        if self.reference:
            speeds[self.reference] = Estimate(1, (1, 1), 0)
        order = sorted(speeds, key=lambda name: -speeds[name].value)
        return {name: speeds[name] for name in order if not self.cells[name].failures}

    @cached_property
    def leaders(self) -> list[str]:
        """The fastest runtime, then those whose interval overlaps its own. Empty if undecided."""
        speeds = list(self.speeds.values())
        if len(speeds) < 2 or any(speed.interval is None for speed in speeds):
            return []
        return [name for name, speed in self.speeds.items() if speed.overlaps(speeds[0])]

    @property
    def span(self) -> float:
        """How many times as fast the fastest is as the slowest."""
        speeds = [speed.value for speed in self.speeds.values()]
        return max(speeds) / min(speeds)

    def standing(self, runtime: str) -> str:
        """`fastest` (`leanest`, of a size), `tie` for that, or empty."""
        if runtime not in self.leaders:
            return ""
        return self.metric.superlative if len(self.leaders) == 1 else "tie"
