"""Percentiles from the histograms that workers and the outside client send."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import median_high

from pydantic import BaseModel, NonNegativeInt, PositiveInt

_PER_MILLE = {"p50": 500, "p99": 990, "p999": 999}


class Histogram(BaseModel):
    name: str
    buckets: list[tuple[NonNegativeInt, PositiveInt]]
    """Nanoseconds, and how many durations were that long."""


def percentiles(histograms: Iterable[Histogram]) -> dict[str, int]:
    """Metrics such as `latency_p99_ns`, by nearest rank over all histograms of one name."""
    merged: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for histogram in histograms:
        for ns, count in histogram.buckets:
            merged[histogram.name][ns] += count
    metrics: dict[str, int] = {}
    for name, counts in merged.items():
        total, seen = counts.total(), 0
        for ns, count in sorted(counts.items()):
            seen += count
            for label, per_mille in _PER_MILLE.items():
                if seen * 1000 >= total * per_mille:
                    metrics.setdefault(f"{name}_{label}_ns", ns)
    return metrics


def typical_p99(slices: Iterable[Histogram]) -> dict[str, int]:
    """Metrics such as `latency_typical_p99_ns`: the median over the slices of each one's p99.

    One pause of the host sets the p99 of all slices together, but it spoils only one of these.
    """
    found: defaultdict[str, list[int]] = defaultdict(list)
    for each in (each for each in slices if each.buckets):
        found[each.name].append(percentiles([each])[f"{each.name}_p99_ns"])
    return {f"{name}_typical_p99_ns": median_high(values) for name, values in found.items()}
