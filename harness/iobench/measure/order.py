"""The order in which a run takes the rounds of its workloads.

A host changes for seconds or minutes at a time, and not alike for all runtimes: with two virtual
cores far apart, one that shares much memory between threads is three times slower. Consecutive
rounds would all meet the same spell, and agree on a wrong figure. Spread over the run, few of them
meet it, and their interval shows what the host did.
"""

from collections.abc import Sequence
from fractions import Fraction

from iobench.measure.workload import Workload


def visits(workloads: Sequence[Workload]) -> list[int]:
    """Indices of workloads: once for each round of one that is spread, and otherwise once."""
    counts = [each.rounds if each.is_spread else 1 for each in workloads]
    places = ((Fraction(n, count), i) for i, count in enumerate(counts) for n in range(count))
    return [index for _, index in sorted(places)]
