"""Each runtime over a group of scenarios, against the best `std.Io` runtime of each workload."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import geometric_mean

from iobench_analysis.compare.summary import Section, Summary, runtime_order
from iobench_analysis.compare.workload import Workload, speed_ratio
from iobench_analysis.stats.ranks import Rank

GROUPS = ("tasks", "servers", "files", "processes")
MEMORY_FACTOR = 10
"""A runtime is named if it needs this many times the memory of another."""


@dataclass(frozen=True)
class Loss:
    """How many times worse than the best one runtime is on one workload."""

    section: Section
    workload: Workload
    factor: float
    is_certain: bool = True


@dataclass(frozen=True)
class Overall:
    group: str
    runtime: str
    is_yardstick: bool
    losses: list[Loss]
    """On the workloads that it finished. A yardstick's factor can be below 1."""
    workloads: int
    """How many the group has in all."""

    @property
    def mean(self) -> float:
        return geometric_mean(loss.factor for loss in self.losses)

    @property
    def worst(self) -> Loss:
        return max(self.losses, key=lambda loss: loss.factor)


def overall(summary: Summary) -> list[Overall]:
    """By group, with the yardsticks last. Workloads on unequal terms do not count."""
    groups: dict[str, list[tuple[Section, Workload]]] = {name: [] for name in GROUPS}
    for section, workload in _through_std_io(summary):
        if not workload.unequal and _contestants(summary, workload):
            groups.setdefault(section.info.group or "", []).append((section, workload))
    found = []
    for group, workloads in groups.items():
        losses: dict[str, list[Loss]] = {}
        for section, workload in workloads:
            for name in workload.measurements.keys() - summary.unbuilt.keys():
                losses.setdefault(name, [])
            for name, loss in _losses(summary, section, workload):
                losses[name].append(loss)
        for name in sorted(losses, key=lambda n: (summary.is_yardstick(n), runtime_order(n))):
            is_yardstick = summary.is_yardstick(name)
            if losses[name] or not is_yardstick:
                found.append(Overall(group, name, is_yardstick, losses[name], len(workloads)))
    return found


def memory_losses(summary: Summary) -> dict[str, list[Loss]]:
    """By `std.Io` runtime, each scenario on which it needs far more memory; the worst first."""
    found: dict[str, dict[Section, Loss]] = {}
    for section, workload in _through_std_io(summary):
        measurements = (workload.measurements[name] for name in _contestants(summary, workload))
        peaks = {m.runtime: e.value for m in measurements if (e := m.estimate("peak_rss_bytes"))}
        least = min(peaks.values(), default=0)
        for name, peak in peaks.items():
            if least > 0 and peak >= MEMORY_FACTOR * least:
                loss = Loss(section, workload, peak / least)
                if loss.factor > found.setdefault(name, {}).setdefault(section, loss).factor:
                    found[name][section] = loss
    return {
        name: sorted(found[name].values(), key=lambda loss: -loss.factor)
        for name in sorted(found, key=runtime_order)
    }


def _through_std_io(summary: Summary) -> Iterator[tuple[Section, Workload]]:
    for section in summary.sections:
        if not section.info.own_api and not section.superseded:
            yield from ((section, workload) for workload in section.workloads)


def _contestants(summary: Summary, workload: Workload) -> list[str]:
    return [name for name in workload.finishers if not summary.is_yardstick(name)]


def _losses(summary: Summary, section: Section, workload: Workload) -> Iterator[tuple[str, Loss]]:
    ranks = workload.ranks_among(_contestants(summary, workload))
    best = next(iter(ranks), "")
    for name in workload.finishers if best else ():
        ratio = speed_ratio(
            workload.measurements[best], workload.measurements[name], workload.metric
        )
        if ratio and name in ranks:
            is_certain = ranks[name] is not Rank.UNCLEAR
            yield name, Loss(section, workload, max(ratio.speed.value, 1), is_certain)
        elif ratio:
            is_certain = Rank.UNCLEAR not in workload.ranks_among([best, name]).values()
            yield name, Loss(section, workload, ratio.speed.value, is_certain)
