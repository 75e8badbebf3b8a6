"""Two runtimes against each other directly, on every workload that both ran."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from iobench_analysis.compare.overall import Use
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.compare.ratio import Comparison
from iobench_analysis.stats.ranks import Rank


@dataclass(frozen=True, slots=True)
class Difference:
    ranking: Ranking
    better: str
    """The one with the better median."""
    comparison: Comparison
    """Of that one against the other."""

    @property
    def factor(self) -> float:
        return self.comparison.speed.value

    @property
    def is_clear(self) -> bool:
        return self.comparison.rank is Rank.BEHIND


@dataclass
class Pair:
    """Each list of differences goes from the first's largest win to its largest loss."""

    first: str
    second: str
    speed: list[Difference] = field(default_factory=list)
    memory: list[Difference] = field(default_factory=list)
    unequal: list[Difference] = field(default_factory=list)
    """The workload ran on unequal terms, so these are no wins."""
    without_ratio: list[Ranking] = field(default_factory=list)
    """It tests a property, or one of the two failed or has a figure of zero."""

    def __bool__(self) -> bool:
        return bool(self.speed or self.memory or self.unequal or self.without_ratio)


def wins(runtime: str, differences: Iterable[Difference]) -> int:
    """Only clear ones count."""
    return sum(each.better == runtime and each.is_clear for each in differences)


def compare_two(uses: Sequence[Use], first: str, second: str) -> Pair:
    pair = Pair(first, second)
    for use in uses:
        for ranking in use.rankings:
            workload = ranking.workload
            if ranking.section.info.own_api or not {first, second} <= set(ranking.runtimes):
                continue
            both = [name for name in workload.finishers if name in (first, second)]
            comparison = workload.compare(*both) if len(both) == 2 else None
            if comparison is None:
                pair.without_ratio += [ranking] * ranking.is_headline
                continue
            ranked = pair.memory if workload.metric.is_size else pair.speed
            difference = Difference(ranking, both[0], comparison)
            (pair.unequal if workload.unequal else ranked).append(difference)

    def lead(each: Difference) -> float:
        return each.factor ** (each.is_clear * (1 if each.better == first else -1))

    for differences in (pair.speed, pair.memory, pair.unequal):
        differences.sort(key=lead, reverse=True)
    return pair
