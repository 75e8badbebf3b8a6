"""Each runtime over a group of workloads, against the best `std.Io` runtime of each workload."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import geometric_mean

from iobench_analysis.compare.ranking import Loss, Ranking
from iobench_analysis.compare.summary import Section, Summary, runtime_order
from iobench_analysis.results.machines import Machine
from iobench_analysis.stats.ranks import NEGLIGIBLE

USES = ("tasks", "servers", "files", "processes", "memory")
"""The scenarios' groups, and the memory of every workload."""

LEAST_SHARE_TO_LEAD = 0.9
"""A runtime that finished few workloads has a mean over easier work, and so cannot lead."""

UNEQUAL = "The runtimes ran on unequal terms"


@dataclass(frozen=True)
class Overall:
    runtime: str
    is_yardstick: bool
    losses: list[Loss]
    """On the workloads that count and that it finished."""
    failures: list[Ranking]
    has_unranked: bool
    """Whether it finished a workload whose terms were unequal. Those are in no mean."""

    @property
    def mean(self) -> float:
        return geometric_mean(loss.factor for loss in self.losses)

    @property
    def error(self) -> float:
        """The standard error of the mean's logarithm, from the noise within each workload."""
        return math.sqrt(sum(loss.variance for loss in self.losses)) / len(self.losses)

    @property
    def worst(self) -> Loss:
        return max(self.losses, key=lambda loss: loss.factor)


@dataclass(eq=False)
class Use:
    """The workloads of one kind of work, on one machine."""

    name: str
    machine: Machine
    rankings: list[Ranking]
    qualifier: str = ""
    """The machine's name, if there is another to tell it from."""

    @property
    def place(self) -> int:
        """In the scorecard's order."""
        return USES.index(self.name) if self.name in USES else len(USES)

    @cached_property
    def runtimes(self) -> list[str]:
        """The `std.Io` runtimes, and then the yardsticks."""
        names = {name for each in self.rankings for name in each.runtimes}
        return sorted(names, key=lambda name: (name not in self.contestants, runtime_order(name)))

    @cached_property
    def contestants(self) -> set[str]:
        return {name for each in self.rankings for name in each.contestants}

    def omission(self, ranking: Ranking) -> str:
        """Why a workload counts in no mean. Empty if it counts."""
        if ranking.section.info.own_api:
            return "The scenario uses a runtime's own API"
        if not ranking.contestants:
            return "No std.Io runtime ran"
        if len(ranking.contestants) == 1 < len(self.contestants):
            return "Only one std.Io runtime ran"
        if not ranking.finishers:
            return "No std.Io runtime finished"
        if ranking.workload.unequal:
            return UNEQUAL
        return "" if ranking.losses else "A figure is zero, so there is no ratio"

    @cached_property
    def counted(self) -> list[Ranking]:
        return [each for each in self.rankings if not self.omission(each)]

    @cached_property
    def results(self) -> dict[str, Overall]:
        """A yardstick is here only if it has a workload in common with a `std.Io` runtime."""
        shared = [each for each in self.rankings if each.contestants]
        unequal = [each for each in shared if self.omission(each) == UNEQUAL]
        found = (
            Overall(
                name,
                name not in self.contestants,
                [each.losses[name] for each in self.counted if name in each.losses],
                [each for each in shared if name in each.failed],
                any(name in each.losses for each in unequal),
            )
            for name in self.runtimes
        )
        return {
            each.runtime: each
            for each in found
            if each.losses or each.failures or each.has_unranked or not each.is_yardstick
        }

    @cached_property
    def leaders(self) -> list[str]:
        """The best mean, and those that are within 2% or two standard errors of it."""
        least = max(LEAST_SHARE_TO_LEAD * len(self.counted), 1)
        means = [e for e in self.results.values() if len(e.losses) >= least and not e.is_yardstick]
        has_rounds = any(loss.ratio.rounds > 1 for each in means for loss in each.losses)
        if not means or not has_rounds:
            return []
        first = min(means, key=lambda each: each.mean)
        return [
            each.runtime
            for each in means
            if math.log(each.mean / first.mean)
            <= max(math.log(NEGLIGIBLE), 2 * math.hypot(each.error, first.error))
        ]

    def by_threads(self) -> dict[float, "Use"]:
        """Its workloads for each number of threads, if it sweeps them."""
        found: dict[float, list[Ranking]] = {}
        for each in (each for each in self.rankings if "threads" in each.workload.params):
            found.setdefault(each.workload.threads, []).append(each)
        parts = {count: Use(self.name, self.machine, found[count]) for count in sorted(found)}
        return parts if len(parts) > 1 else {}


def rankings(summary: Summary) -> dict[Section, list[Ranking]]:
    return {
        section: [Ranking.of(summary, section, each) for each in section.workloads]
        for section in summary.sections
    }


def uses(summary: Summary, ranked: dict[Section, list[Ranking]]) -> list[Use]:
    """For each machine, in the order of `USES`. Superseded figures are left out."""
    found: dict[Machine, dict[str, list[Ranking]]] = {
        machine: {name: [] for name in USES} for machine in summary.machines
    }
    for section, each in ranked.items():
        if not section.superseded:
            found[section.machine].setdefault(_use_of(section), []).extend(each)
            found[section.machine]["memory"] += (
                ranking.by_memory for ranking in each if ranking.by_memory and ranking.contestants
            )
    several_machines = len({section.machine for section in ranked}) > 1
    return [
        Use(name, machine, each, summary.machines[machine] * several_machines)
        for machine, by_name in found.items()
        for name, each in by_name.items()
        if each
    ]


def _use_of(section: Section) -> str:
    if section.headline.is_size:
        return "memory"
    return "imported" if section.runs[-1].imported_from else section.info.group or USES[0]
