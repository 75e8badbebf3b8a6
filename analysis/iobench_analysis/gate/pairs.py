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

MEMORY = "memory_bytes"
"""The figure that `memory_bytes` gives."""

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
    value = memory_bytes(sample) if headline == MEMORY else metric_value(sample.metrics, headline)
    return max(value or 0, 1e-9)


def memory_bytes(sample: Sample) -> float:
    return sample.metrics.get("peak_rss_bytes", 0) + sample.metrics.get("page_table_bytes", 0)


def _row(pair: Pair, headline: str) -> tuple[float, float]:
    total = math.log(figure(pair.head, headline) / figure(pair.base, headline))
    if headline.endswith("_per_s"):
        total = -total
    turns = _turns(pair) if headline in _OF_WALL_TIME else []
    if not turns:
        return total, total
    bases, heads = zip(*turns, strict=True)
    # A neighbour that takes the core spoils a slice or two, so the median turn stands for all.
    typical = median(math.log(head / base) for base, head in turns)
    return total + typical, total + math.log(sum(heads) / sum(bases))


def _turns(pair: Pair) -> list[tuple[float, float]]:
    """Each slice's part of its sample's time. Unlike its time, that is free of the operations.

    The time that other programs took is left out, but only where both sides know it. Otherwise
    load would count against the side that does not.
    """
    sides = pair.base, pair.head
    times = [[max(each or 0, 1) for each in _by_slice(side, "slices_ns")] for side in sides]
    if len(times[0]) != len(times[1]):
        return []
    lost = zip(*(_by_slice(side, "preempted_ns") for side in sides), strict=False)
    base_ns, head_ns = map(sum, times)
    turns = []
    for base, head in zip(*times, strict=True):
        base_lost, head_lost = next(lost, (None, None))
        if base_lost is None or head_lost is None:
            base_lost = head_lost = 0
        turns.append((max(base - base_lost, 1) / base_ns, max(head - head_lost, 1) / head_ns))
    return turns


def _by_slice(sample: Sample, key: str) -> list[int | None]:
    values = sample.details.get(key)
    return [v if isinstance(v, int) else None for v in values] if isinstance(values, list) else []
