"""The runtimes of one workload against its best `std.Io` runtime."""

import math
from dataclasses import dataclass
from functools import cached_property

from iobench_analysis.compare.summary import Section, Summary
from iobench_analysis.compare.workload import SAME, UNCLEAR, Workload
from iobench_analysis.results.text import slug
from iobench_analysis.stats.intervals import Estimate
from iobench_analysis.stats.ranks import Rank

MOST_DOUBT = 1.25
"""A ratio that is too noisy to tell still says something if two standard errors are below this."""


@dataclass(frozen=True, slots=True)
class Loss:
    """How many times worse than the best one runtime is on one workload."""

    ranking: "Ranking"
    runtime: str
    factor: float
    """Below 1 only for a yardstick."""
    ratio: Estimate
    rank: Rank | None
    """Of the worse of the two. None if the workload does not rank them."""
    variance: float = 0
    """Of the factor's logarithm."""
    is_paired: bool = True

    @property
    def is_certain(self) -> bool:
        """False if it is too noisy to tell whether there is a difference."""
        return self.rank is not Rank.UNCLEAR

    @property
    def is_noise(self) -> bool:
        """Whether the rounds show neither a difference nor that any difference is small."""
        return not self.is_certain and 2 * math.sqrt(self.variance) > math.log(MOST_DOUBT)


@dataclass(eq=False)
class Ranking:
    section: Section
    workload: Workload
    runtimes: list[str]
    """Those that were built, and so ran or failed."""
    contestants: list[str]
    """Of them, the `std.Io` runtimes."""
    baseline: Workload | None = None
    """If present, the figure is the growth in memory from that workload to this one."""

    @staticmethod
    def of(summary: Summary, section: Section, workload: Workload) -> "Ranking":
        runtimes = [m.runtime for m in summary.shown(workload)]
        contestants = [name for name in runtimes if not summary.is_yardstick(name)]
        return Ranking(section, workload, runtimes, [] if section.info.own_api else contestants)

    @cached_property
    def place(self) -> str:
        return self.section.place(self.workload)

    @cached_property
    def anchor(self) -> str:
        """Names the workload within its scenario, the same way in every report."""
        params = (f"{key} {value}" for key, value in sorted(self.workload.params.items()))
        words = ["growth" * bool(self.baseline), self.section.qualifier, *params]
        return slug(" ".join(filter(None, words)) or "figures")

    @property
    def is_headline(self) -> bool:
        """Whether it ranks by the scenario's own figure."""
        return self.baseline is None

    @cached_property
    def finishers(self) -> list[str]:
        """The contestants that failed in no round, the best median first."""
        return [name for name in self.workload.finishers if name in self.contestants]

    @cached_property
    def failed(self) -> list[str]:
        """The runtimes that failed in some round. Only one runtime can have its own API."""
        harmless = {"unsupported"} if self.section.info.own_api else set()
        return [
            name
            for name in self.runtimes
            if {each.outcome for each in self.workload.measurements[name].failures} - harmless
        ]

    @cached_property
    def best(self) -> str | None:
        """Without a `std.Io` runtime, the workload's reference stands in."""
        return next(iter(self.finishers), self.workload.reference)

    @cached_property
    def losses(self) -> dict[str, Loss]:
        """Of each runtime that finished. Empty for a property, and if a figure is zero."""
        names = [] if self.workload.delay_ns else self.workload.finishers
        found = {name: loss for name in names if (loss := self._loss(name))}
        return found if found.keys() >= set(self.finishers) else {}

    @cached_property
    def leaders(self) -> list[str]:
        """The best `std.Io` runtime, then those not shown to be behind it. Without any, of all."""
        if not self.finishers or not self.workload.ranks:
            return self.workload.leaders
        return [name for name in self.finishers if self.losses[name].rank is not Rank.BEHIND]

    @cached_property
    def tie(self) -> str:
        """Why there are several `leaders`."""
        if not self.finishers or len(self.leaders) < 2:
            return self.workload.tie * (not self.finishers)
        return SAME if all(self.losses[name].is_certain for name in self.leaders) else UNCLEAR

    @cached_property
    def is_noise(self) -> bool:
        """Whether no contestant is clearly behind, and half of their places are luck."""
        others = [self.losses[name] for name in self.finishers[1:] if name in self.losses]
        if any(loss.rank is Rank.BEHIND for loss in others):
            return False
        return bool(others) and 2 * sum(loss.is_noise for loss in others) >= len(others)

    @cached_property
    def waits_for_client(self) -> bool:
        """Whether the figure is a latency, timed by a client that queued for the server's cores."""
        measurements = self.workload.measurements.values()
        return self.workload.metric.name.startswith("latency_") and any(
            each.samples[0].details.get("client_has_a_core") is False for each in measurements
        )

    def _loss(self, name: str) -> Loss | None:
        if self.best is None:
            return None
        if name == self.best:
            return Loss(self, name, 1, Estimate(1, None, 0), Rank.LEADER)
        if (found := self.workload.compare(self.best, name)) is None:
            return None
        factor = max(found.speed.value, 1) if name in self.contestants else found.speed.value
        return Loss(self, name, factor, found.speed, found.rank, found.variance, found.paired)
