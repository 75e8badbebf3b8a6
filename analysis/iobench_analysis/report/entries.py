"""One runtime's figures on one workload as text, for the pages and the terminal alike."""

from dataclasses import dataclass

from iobench_analysis.compare.ranking import Loss
from iobench_analysis.compare.units import format_interval, format_ratio, format_ratio_interval
from iobench_analysis.compare.workload import Workload
from iobench_analysis.stats.intervals import Estimate
from iobench_analysis.stats.ranks import Rank

BORDERLINE = "borderline"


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
        speed, speed_interval = format_ratio(ratio.speed.value), format_ratio_interval(ratio.speed)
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


def ratio_interval(ratio: Estimate, rank: Rank) -> str:
    """Ranks have a test of their own, which can find a difference that the interval does not."""
    is_borderline = rank is Rank.BEHIND and ratio.includes(1)
    return format_ratio_interval(ratio) + f", {BORDERLINE}" * is_borderline


def factor(loss: Loss) -> str:
    """`~` marks a difference that is too noisy to tell."""
    return "~" * (not loss.is_certain) + format_ratio(loss.factor)
