"""Each runtime over a group of workloads, against the best `std.Io` runtime of each workload."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import geometric_mean

from iobench_analysis.compare.memory import growths
from iobench_analysis.compare.ranking import Loss, Ranking
from iobench_analysis.compare.summary import Section, Summary, runtime_order
from iobench_analysis.results.machines import Machine
from iobench_analysis.stats.ranks import NEGLIGIBLE, Rank

USES = ("tasks", "servers", "files", "processes", "programs", "memory")
"""The scenarios' groups, and the memory that a task or a connection adds."""

LEAST_SHARE_TO_LEAD = 0.9
"""A runtime that finished few workloads has a score over easier work, and so cannot lead."""

LEVEL = 1.05
"""Scores closer than this share the lead, since a second run could reverse them."""

UNEQUAL = "The runtimes ran on unequal terms"
NOISE = "The rounds are too noisy to rank"


@dataclass(frozen=True)
class Part:
    """One runtime on the workloads of one scenario."""

    section: Section
    losses: list[Loss]

    @cached_property
    def factor(self) -> float:
        return geometric_mean(loss.factor for loss in self.losses)

    @property
    def variance(self) -> float:
        """Of the factor's logarithm, from the noise within each workload."""
        return sum(loss.variance for loss in self.losses) / len(self.losses) ** 2


@dataclass(frozen=True)
class Overall:
    runtime: str
    is_yardstick: bool
    losses: list[Loss]
    """On the workloads that count and that it finished."""
    failures: list[Ranking]
    has_unranked: bool
    """Whether it finished a workload that is in no score."""

    @cached_property
    def parts(self) -> dict[Section, Part]:
        found: dict[Section, Part] = {}
        for loss in self.losses:
            section = loss.ranking.section
            found.setdefault(section, Part(section, [])).losses.append(loss)
        return found

    @cached_property
    def _middle(self) -> list[Part]:
        """Without the best and the worst fifth; from three scenarios on, at least one of each."""
        parts = sorted(self.parts.values(), key=lambda part: part.factor)
        cut = max(len(parts) // 5, len(parts) >= 3)
        return parts[cut : len(parts) - cut]

    @property
    def score(self) -> float:
        return geometric_mean(part.factor for part in self._middle)

    @property
    def error(self) -> float:
        """The standard error of the score's logarithm."""
        return math.sqrt(sum(part.variance for part in self._middle)) / len(self._middle)

    @property
    def worst(self) -> Part | None:
        """Of the scenarios in which it is clearly behind on some workload."""
        behind = (
            part
            for part in self.parts.values()
            if part.factor > NEGLIGIBLE and any(loss.rank is Rank.BEHIND for loss in part.losses)
        )
        return max(behind, key=lambda part: part.factor, default=None)


@dataclass(eq=False)
class Use:
    """The workloads of one kind of work, on one machine."""

    name: str
    machine: Machine
    rankings: list[Ranking]
    qualifier: str = ""
    """The machine's name, if there is another to tell it from."""
    whole: "Use | None" = None
    """The use that this is a part of, which decides what is noise."""

    @cached_property
    def runtimes(self) -> list[str]:
        """The `std.Io` runtimes, and then the yardsticks."""
        names = {name for each in self.rankings for name in each.runtimes}
        return sorted(names, key=lambda name: (name not in self.contestants, runtime_order(name)))

    @cached_property
    def contestants(self) -> set[str]:
        return {name for each in self.rankings for name in each.contestants}

    def omission(self, ranking: Ranking) -> str:
        """Why a workload counts in no score. Empty if it counts."""
        return NOISE if ranking in (self.whole or self)._noise else self._unfit(ranking)

    def _unfit(self, ranking: Ranking) -> str:
        if ranking.is_headline and ranking.section.why_unscored:
            return ranking.section.why_unscored
        if not ranking.contestants:
            return "No std.Io runtime ran"
        if len(ranking.contestants) == 1 < len(self.contestants):
            return "Only one std.Io runtime ran"
        if not ranking.finishers:
            return "No std.Io runtime finished"
        if ranking.workload.unequal:
            return UNEQUAL
        if ranking.waits_for_client:
            return "The client that timed the replies had no core of its own"
        return "" if ranking.losses else "A figure is zero, so there is no ratio"

    @cached_property
    def _noise(self) -> set[Ranking]:
        fit = [each for each in self.rankings if not self._unfit(each)]
        steady: dict[Section, list[Ranking]] = {each.section: [] for each in fit}
        for each in (each for each in fit if not each.is_noise):
            steady[each.section].append(each)
        return {
            each for each in fit if each.is_noise and not _is_needed(each, steady[each.section])
        }

    @cached_property
    def counted(self) -> list[Ranking]:
        return [each for each in self.rankings if not self.omission(each)]

    @cached_property
    def results(self) -> dict[str, Overall]:
        """A yardstick is here only if it has a workload in common with a `std.Io` runtime."""
        shared = [each for each in self.rankings if each.contestants]
        omitted = [each for each in shared if self.omission(each)]
        found = (
            Overall(
                name,
                name not in self.contestants,
                [each.losses[name] for each in self.counted if name in each.losses],
                [each for each in shared if name in each.failed],
                any(name in each.workload.finishers for each in omitted),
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
        """The best score, and those that are within `LEVEL` or two standard errors of it."""
        least = max(LEAST_SHARE_TO_LEAD * len(self.counted), 1)
        fit = [e for e in self.results.values() if len(e.losses) >= least and not e.is_yardstick]
        if not any(loss.ratio.rounds > 1 for each in fit for loss in each.losses):
            return []
        first = min(fit, key=lambda each: each.score)
        return [
            each.runtime
            for each in fit
            if math.log(each.score / first.score)
            <= max(math.log(LEVEL), 2 * math.hypot(each.error, first.error))
        ]

    def by_threads(self) -> dict[float, "Use"]:
        """Its workloads for each number of threads, if it sweeps them."""
        found: dict[float, list[Ranking]] = {}
        for each in (each for each in self.rankings if "threads" in each.workload.params):
            found.setdefault(each.workload.threads, []).append(each)
        parts = {n: Use(self.name, self.machine, found[n], whole=self) for n in sorted(found)}
        return parts if len(parts) > 1 else {}


def _is_needed(noisy: Ranking, steady: list[Ranking]) -> bool:
    """Whether some runtime clearly loses less here than on its scenario's steady workloads.

    Only a workload that nobody clearly loses is noise, so leaving it out can overstate a loss.
    """
    doubt = 2 * math.sqrt(max(noisy.losses[name].variance for name in noisy.finishers))
    for name in noisy.finishers:
        others = [each.losses[name].factor for each in steady if name in each.losses]
        if others and math.log(geometric_mean(others) / noisy.losses[name].factor) > doubt:
            return True
    return False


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
            found[section.machine]["memory"] += growths(each)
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
