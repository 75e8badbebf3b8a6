"""The order in which a run takes the rounds of its workloads.

A host changes for seconds or minutes at a time, and not alike for all runtimes. Consecutive rounds
would all meet the same spell, and agree on a wrong figure, so they are spread over the run.

One spell is too common for that to be enough. While a hypervisor keeps two cores far apart, a
runtime whose threads share much memory is up to three times slower, and others are not. So a round
that crosses cores gives way to other work until they are close again. Nothing waits idle, no sample
is dropped, and no runtime's figure has a say in the order.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from iobench.host import machine
from iobench.measure.workload import Workload
from iobench.process.cores import Cores
from iobench.process.distance import distance_ns

_APART_NS = 80
"""Beyond the least distance seen. Noise adds up to 60 ns, and losing a shared cache 120 or more."""
_CROSSING_SHARE = Fraction(2, 3)
"""Rounds that cross cores are planned for this part of the run, to leave work to give way to."""

Pair = tuple[int, int]


@dataclass(frozen=True, order=True)
class Visit:
    """One round of a workload that is spread, or all rounds of another."""

    place: Fraction
    index: int
    pairs: Sequence[Pair] = field(compare=False)
    """The cores between which its work passes."""
    distance_ns: int | None = None
    """The greatest among them, just before the round."""


def visits(
    workloads: Sequence[Workload], measure: Callable[[int, int], int] = distance_ns
) -> Iterator[Visit]:
    """Each is chosen when the last is done. First rounds come first, in the workloads' order."""
    planned = deque(sorted(visit for each in enumerate(workloads) for visit in _plan(*each)))
    due: deque[Visit] = deque()
    least: dict[Pair, int] = {}
    while planned or due:
        if due:
            found = {pair: measure(*pair) for pair in due[0].pairs}
            least |= {pair: min(ns, least.get(pair, ns)) for pair, ns in found.items()}
            apart = any(ns > least[pair] + _APART_NS for pair, ns in found.items())
            if not (apart and due[0].place and planned):
                yield replace(due.popleft(), distance_ns=max(found.values()))
                continue
        if (visit := planned.popleft()).pairs:
            due.append(visit)
        else:
            yield visit


def _plan(index: int, workload: Workload) -> Iterator[Visit]:
    if not workload.is_spread:
        yield Visit(Fraction(0), index, ())
        return
    for round_ in range(workload.rounds):
        pairs = _pairs(workload, round_)
        place = Fraction(round_, workload.rounds) * (_CROSSING_SHARE if pairs else 1)
        yield Visit(place, index, pairs)


def _pairs(workload: Workload, round_: int) -> list[Pair]:
    """None for a published experiment: it has all the cores, but mostly waits."""
    cores = Cores.for_round(machine.allowed_cores(), workload.cores, round_)
    first, *rest = *cores.workers, *(cores.others[:1] if workload.needs.client else ())
    return [] if workload.scenario.published else [(first, core) for core in rest]
