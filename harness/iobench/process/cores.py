"""Which cores the workers of a round get."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from iobench.host import machine


@dataclass(frozen=True)
class Cores:
    workers: tuple[int, ...]
    others: tuple[int, ...]
    """The rest of those that iobench may use."""

    @staticmethod
    def for_round(allowed: Collection[int], count: int, round_: int) -> "Cores":
        """Cores differ in speed from moment to moment, so each round starts at the next one."""
        ordered = sorted(allowed, key=lambda core: (machine.place_in_core(core), core))
        start = round_ % len(ordered)
        turned = (*ordered[start:], *ordered[:start])
        return Cores(turned[:count], turned[count:])


@contextmanager
def staying_on(cores: Collection[int]) -> Iterator[None]:
    """Confines the harness itself. With no cores, it stays as it is."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores or before)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
