"""Who is behind the leader, who is the same, and of whom the data cannot tell."""

import math
from collections.abc import Callable, Sequence
from enum import Enum, auto

from iobench_analysis.stats.gaps import Gap

ERROR_RATE = 0.05
NEGLIGIBLE = 1.02
"""A smaller ratio is no difference, however certain."""

_MARGIN = math.log(NEGLIGIBLE)


class Rank(Enum):
    LEADER = auto()
    SAME = auto()
    """Shown to be within `NEGLIGIBLE` of the leader."""
    UNCLEAR = auto()
    """Shown to be neither the same nor behind."""
    BEHIND = auto()


def tail_among(count: int) -> float:
    """Each comparison's error rate. Any side may come first by chance, so all pairs count."""
    return ERROR_RATE / max(count * (count - 1), 1)


def rank_of_two(gap: Gap) -> Rank:
    """What `rank` says of the worse of two runtimes, whichever way `gap` was taken."""
    low, high = gap.interval(tail_among(2))
    if (gap.value > _MARGIN and low > 0) or (gap.value < -_MARGIN and high < 0):
        return Rank.BEHIND
    return Rank.SAME if max(map(abs, gap.interval(ERROR_RATE))) <= _MARGIN else Rank.UNCLEAR


def rank(names: Sequence[str], lag: Callable[[str, str], Gap]) -> dict[str, Rank]:
    """Ranks `names`, given with the best median first. The result starts with the leader.

    `lag(a, b)` is how much worse `a` is than `b`, in logarithms.
    """
    # Under drift the best median can belong to one that loses round by round.
    leader = min(names, key=lambda name: lag(name, names[0]).value)
    gaps = {name: lag(name, leader) for name in names if name != leader}
    ranks = {leader: Rank.LEADER} | dict.fromkeys(gaps, Rank.BEHIND)
    # As in Holm's method: those that are clearly behind leave, and no longer count as comparisons.
    while True:
        tail = tail_among(len(gaps) + 1)
        close = {
            name: gap
            for name, gap in gaps.items()
            if gap.value <= _MARGIN or gap.interval(tail)[0] <= 0
        }
        if len(close) == len(gaps):
            break
        gaps = close
    for name, gap in gaps.items():
        # Choosing the leader widens the gaps, so it makes no false claim of sameness likelier.
        is_same = max(map(abs, gap.interval(ERROR_RATE / len(gaps)))) <= _MARGIN
        ranks[name] = Rank.SAME if is_same else Rank.UNCLEAR
    return ranks
