"""One runtime's figures on one workload as text, for the pages and the terminal alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from iobench_analysis.compare.ranking import Loss
from iobench_analysis.compare.units import format_interval, format_ratio, format_ratio_interval
from iobench_analysis.compare.workload import Workload
from iobench_analysis.stats.ranks import Rank


@dataclass(frozen=True)
class Entry:
    """Whatever does not apply is empty."""

    median: str = ""
    interval: str = ""
    speed: str = ""
    speed_interval: str = ""
    rank: str = ""


def entry(workload: Workload, runtime: str) -> Entry:
    estimate = workload.estimate(runtime)
    if estimate is None:
        return Entry()
    speed, speed_interval = "1×" if runtime == workload.reference else "", ""
    if ratio := workload.ratios.get(runtime):
        is_unclear = ratio.rank is Rank.UNCLEAR and ratio.speed.rounds > 1
        speed = "~" * is_unclear + format_ratio(ratio.speed.value)
        speed_interval = format_ratio_interval(ratio.speed)
    return Entry(
        workload.metric.format(estimate.value),
        format_interval(estimate, workload.metric.scale),
        speed,
        speed_interval,
        "tie: " * bool(workload.tie and runtime in workload.leaders) + workload.rank(runtime),
    )


def median(workload: Workload, runtime: str) -> str:
    estimate = workload.estimate(runtime)
    return workload.metric.format(estimate.value) if estimate else ""


def factor(loss: Loss) -> str:
    """`~` marks a difference that is too noisy to tell."""
    return "~" * (not loss.is_certain) + format_ratio(loss.factor)


def has_property(workloads: Sequence[Workload], runtime: str) -> str:
    """`yes, 5 ms` with its longest delay, `no`, or `in 2 of 4 workloads`."""
    held = [each for each in workloads if each.holds(runtime)]
    if len(held) < len(workloads):
        return f"in {len(held):,} of {len(workloads):,} workloads" if held else "no"
    longest = max(estimate.value for each in held if (estimate := each.estimate(runtime)))
    return f"yes, {held[0].metric.format(longest)}"
