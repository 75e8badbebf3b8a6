"""The runtimes of one workload against its best `std.Io` runtime."""

from dataclasses import dataclass
from functools import cached_property

from iobench_analysis.compare.metrics import MEMORY
from iobench_analysis.compare.summary import Section, Summary
from iobench_analysis.compare.workload import Workload, speed_ratio
from iobench_analysis.results.text import slug
from iobench_analysis.stats.intervals import Estimate
from iobench_analysis.stats.ranks import Rank, rank_of_two


@dataclass(frozen=True, slots=True)
class Loss:
    """How many times worse than the best one runtime is on one workload."""

    ranking: "Ranking"
    runtime: str
    factor: float
    """Below 1 only for a yardstick."""
    ratio: Estimate
    rank: Rank
    """Of the worse of the two."""
    variance: float = 0
    """Of the factor's logarithm."""
    is_paired: bool = True

    @property
    def is_certain(self) -> bool:
        """False if it is too noisy to tell whether there is a difference."""
        return self.rank is not Rank.UNCLEAR


@dataclass(eq=False)
class Ranking:
    section: Section
    workload: Workload
    runtimes: list[str]
    """Those that were built, and so ran or failed."""
    contestants: list[str]
    """Of them, the `std.Io` runtimes."""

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
        return slug(" ".join(filter(None, [self.section.qualifier, *params])) or "figures")

    @property
    def is_headline(self) -> bool:
        """Whether it ranks by the scenario's own figure."""
        return self.workload.metric.name == self.section.headline.name

    @cached_property
    def by_memory(self) -> "Ranking | None":
        """The same rounds by their peak memory, unless the scenario is about memory itself."""
        if self.workload.metric.is_size:
            return None
        metric = self.section.metric(MEMORY)
        workload = Workload(self.workload.params, metric, self.workload.measurements)
        ranking = Ranking(self.section, workload, self.runtimes, self.contestants)
        return ranking if workload.measured else None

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
    def _ranks(self) -> dict[str, Rank]:
        if self.finishers == self.workload.finishers and self.workload.ranks:
            return self.workload.ranks
        return self.workload.ranks_among(self.finishers)

    @cached_property
    def best(self) -> str | None:
        """Without a `std.Io` runtime, the workload's reference stands in."""
        return next(iter([*self._ranks, *self.finishers]), self.workload.reference)

    @cached_property
    def losses(self) -> dict[str, Loss]:
        """Of each runtime that finished. Empty if a figure of zero allows no ratio."""
        names = self.workload.finishers
        found = {name: loss for name in names if (loss := self._loss(name))}
        return found if found.keys() >= set(self.finishers) else {}

    def _loss(self, name: str) -> Loss | None:
        workload = self.workload
        if self.best is None:
            return None
        if name == self.best:
            return Loss(self, name, 1, Estimate(1, None, 0), Rank.LEADER)
        best, other = workload.measurements[self.best], workload.measurements[name]
        if (ratio := speed_ratio(best, other, workload.metric)) is None:
            return None
        place = self._ranks.get(name) or rank_of_two(ratio.gap)
        factor = max(ratio.speed.value, 1) if name in self.contestants else ratio.speed.value
        variance = ratio.gap.means[0].variance
        return Loss(self, name, factor, ratio.speed, place, variance, ratio.paired)
