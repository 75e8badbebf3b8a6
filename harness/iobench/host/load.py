"""What the hypervisor and other programs take from the machine while something is measured."""

import os
import resource
from collections.abc import Collection
from typing import NamedTuple

from iobench.host.kernel_files import read_setting

_TICKS_PER_S = os.sysconf("SC_CLK_TCK")


class Ticks(NamedTuple):
    """The columns of /proc/stat. A guest's time is counted in `user` too, so it is left out."""

    user: int = 0
    nice: int = 0
    system: int = 0
    idle: int = 0
    iowait: int = 0
    irq: int = 0
    softirq: int = 0
    steal: int = 0


def ticks_between(before: str, after: str, names: Collection[str]) -> Ticks:
    """Between two readings of /proc/stat, over the lines of these names, such as `cpu0`."""
    totals = [0] * len(Ticks._fields)
    for sign, text in ((-1, before), (1, after)):
        for name, *columns in map(str.split, text.splitlines()):
            for index, column in enumerate(columns[: len(totals)] if name in names else ()):
                totals[index] += sign * int(column)
    return Ticks(*totals)


class LoadWatch:
    """Starts when it is made. Every child that ran since must be reaped before `details`."""

    def __init__(self, cores: Collection[int], allowed: Collection[int]) -> None:
        self._cores, self._allowed = ({f"cpu{n}" for n in each} for each in (cores, allowed))
        self._own_s, self._stat = _own_user_s(), read_setting("/proc/stat")

    def details(self) -> dict[str, int]:
        """Empty if no tick has passed, or the host hides /proc/stat."""
        stat, own_ticks = read_setting("/proc/stat"), (_own_user_s() - self._own_s) * _TICKS_PER_S
        mine = ticks_between(self._stat, stat, self._cores)
        every = ticks_between(self._stat, stat, self._allowed)
        if sum(mine) <= 0 or sum(every) <= 0:
            return {}
        # User time alone: much of the kernel's is work that a runtime caused, such as writeback.
        others = max(0.0, every.user + every.nice - own_ticks)
        return {
            "steal_percent": round(100 * mine.steal / sum(mine)),
            "other_load_percent": round(100 * others / sum(every)),
            "host_ticks": sum(mine),
        }


def _own_user_s() -> float:
    who = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    return sum(resource.getrusage(each).ru_utime for each in who)
