"""Two runtimes against each other directly, on every workload that both ran."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean

from iobench_analysis.compare.overall import Use
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.compare.workload import speed_ratio
from iobench_analysis.stats.intervals import Estimate
from iobench_analysis.stats.ranks import Rank, rank_of_two


@dataclass(frozen=True, slots=True)
class Difference:
    use: Use
    ranking: Ranking
    better: str
    ratio: Estimate
    """How many times better `better` is, so at least 1."""
    rank: Rank
    """Of the other, in a test of these two alone."""
    is_paired: bool

    def lead_of(self, runtime: str) -> float:
        return self.ratio.value if runtime == self.better else 1 / self.ratio.value


@dataclass
class Pair:
    """Each list of differences goes from the first's largest win to its largest loss."""

    first: str
    second: str
    speed: list[Difference] = field(default_factory=list)
    memory: list[Difference] = field(default_factory=list)
    unequal: list[Difference] = field(default_factory=list)
    """One of the two ran on unequal terms, so these are no wins."""
    without_ratio: list[Ranking] = field(default_factory=list)
    """One of the two failed, or has a figure of zero."""

    def __bool__(self) -> bool:
        return bool(self.speed or self.memory or self.unequal or self.without_ratio)

    def mean_lead(self, differences: Iterable[Difference]) -> float:
        """The first's, as a geometric mean."""
        return geometric_mean(each.lead_of(self.first) for each in differences)


def wins(runtime: str, differences: Iterable[Difference]) -> list[Difference]:
    """The clear ones, largest first."""
    clear = (each for each in differences if each.better == runtime and each.rank is Rank.BEHIND)
    return sorted(clear, key=lambda each: -each.ratio.value)


def compare_two(uses: Sequence[Use], first: str, second: str) -> Pair:
    pair = Pair(first, second)
    for use in uses:
        for ranking in use.rankings:
            workload = ranking.workload
            if ranking.section.info.own_api or not {first, second} <= set(ranking.runtimes):
                continue
            difference = _difference(use, ranking, first, second)
            if difference is None:
                # Most workloads come twice: with their own figure, and with their memory.
                if ranking.is_headline:
                    pair.without_ratio.append(ranking)
            elif first in workload.unequal or second in workload.unequal:
                pair.unequal.append(difference)
            else:
                (pair.memory if workload.metric.is_size else pair.speed).append(difference)
    for differences in (pair.speed, pair.memory, pair.unequal):
        differences.sort(key=lambda each: -each.lead_of(first))
    return pair


def _difference(use: Use, ranking: Ranking, first: str, second: str) -> Difference | None:
    workload = ranking.workload
    if first not in workload.finishers or second not in workload.finishers:
        return None
    better, worse = sorted((first, second), key=workload.finishers.index)
    ratio = speed_ratio(
        workload.measurements[better], workload.measurements[worse], workload.metric
    )
    if ratio is None:
        return None
    if ratio.speed.value < 1:
        better, ratio = worse, ratio.inverse
    return Difference(use, ranking, better, ratio.speed, rank_of_two(ratio.gap), ratio.paired)
