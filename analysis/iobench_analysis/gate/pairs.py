"""Turns one workload's samples into one figure a round."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from iobench_analysis.compare.metrics import metric_value
from iobench_analysis.gate.plan import Stage
from iobench_analysis.gate.sequential import Logs
from iobench_analysis.results.records import Sample

_OF_WALL_TIME = ("ns_per_op", "bytes_per_s", "ops_per_s")


@dataclass(frozen=True)
class Pair:
    """A round in which both sides succeeded."""

    base: Sample
    head: Sample


def pairs_of(samples: Iterable[Sample], stage: Stage) -> list[Pair]:
    done = [s for s in samples if s.outcome == "ok" and s.details.get("stage") == stage]
    bases = {each.round: each for each in done if each.side == "base"}
    heads = {each.round: each for each in done if each.side == "head"}
    return [Pair(bases[number], heads[number]) for number in sorted(bases.keys() & heads.keys())]


def log_ratios(pairs: Sequence[Pair], headline: str) -> Logs:
    """A row a round, as `Rule.look` takes it. Above zero, head is worse."""
    return np.array([_row(pair, headline) for pair in pairs]).reshape(-1, 2)


def figure(sample: Sample, headline: str) -> float:
    """Positive, so that it has a logarithm: a figure may be zero where a clock is coarse."""
    return max(metric_value(sample.metrics, headline) or 0, 1e-9)


def memory_bytes(sample: Sample) -> float:
    return sample.metrics.get("peak_rss_bytes", 0) + sample.metrics.get("page_table_bytes", 0)


def _row(pair: Pair, headline: str) -> tuple[float, float]:
    total = math.log(figure(pair.head, headline) / figure(pair.base, headline))
    if headline.endswith("_per_s"):
        total = -total
    bases, heads = _slice_shares(pair.base), _slice_shares(pair.head)
    if headline not in _OF_WALL_TIME or not bases or len(bases) != len(heads):
        return total, total
    # A neighbour that takes the core spoils a slice or two, so the median turn stands for all.
    return total + median(math.log(h / b) for b, h in zip(bases, heads, strict=True)), total


def _slice_shares(sample: Sample) -> list[float]:
    """Each slice's part of the sample's time. Unlike its time, that is free of the operations."""
    slices = sample.details.get("slices_ns")
    listed = slices if isinstance(slices, list) else []
    times = [max(each, 1) for each in listed if isinstance(each, int)]
    return [each / sum(times) for each in times]
