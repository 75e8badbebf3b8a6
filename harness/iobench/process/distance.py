"""How far apart two cores are: the time that one takes to read what the other has just written.

On real hardware it is fixed. A hypervisor moves virtual cores, for seconds or minutes, to where
they share no cache, and tells the guest nothing.
"""

import random
import time
from array import array
from functools import cache

from iobench.process.cores import staying_on

_LINKS = 1024
_WORDS_PER_LINK = 32
"""Four cache lines, since a processor fetches a line's neighbours with it."""
_TRIES = 3


def distance_ns(writer: int, reader: int) -> int:
    """For one cache line, with the interpreter's own time. The least of a few: noise only adds."""
    ring, times = array("Q", _ring()), []
    for _ in range(_TRIES):
        with staying_on([writer]):
            ring[:] = _ring()
            with staying_on([reader]):
                at, start_ns = 0, time.perf_counter_ns()
                for _ in range(_LINKS):
                    at = ring[at]
                times.append(time.perf_counter_ns() - start_ns)
    return min(times) // _LINKS


@cache
def _ring() -> "array[int]":
    """Each link holds the index of the next, in an order that the processor cannot foresee."""
    size = _LINKS * _WORDS_PER_LINK
    links = random.Random(0).sample(range(0, size, _WORDS_PER_LINK), _LINKS)
    ring = array("Q", [0]) * size
    for link, following in zip(links, [*links[1:], links[0]], strict=True):
        ring[link] = following
    return ring
