"""Chooses the few parameters that tell each workload of a scenario from the others."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

from iobench_analysis.results.records import ParamValue

Params = Mapping[str, ParamValue]

MOST_KEYS = 3

_SHORTEST_SWEEP = 3
"""Two values are a workload and its variant, and only the variant needs the name."""


def distinguishing(workloads: Sequence[Params], varied: Sequence[str]) -> list[Params]:
    """For each workload, a part of its parameters. No two workloads get the same part.

    Of many parameters, those go that have the value of most workloads, except in a sweep over them.
    Then those go that the rest implies, numbers first, because a size is often only chosen to suit
    the other parameters.
    """
    whole = [{key: value for key, value in each.items() if key in varied} for each in workloads]
    if len(varied) <= MOST_KEYS:
        return [*whole]
    values = {key: Counter(each.get(key) for each in whole) for key in varied}

    @cache
    def remainders(dropped: frozenset[str]) -> Counter[tuple[object, ...]]:
        return Counter(remainder(each, dropped) for each in whole)

    def remainder(params: Params, dropped: frozenset[str]) -> tuple[object, ...]:
        return tuple(params.get(key) for key in varied if key not in dropped)

    def alike(params: Params, dropped: frozenset[str]) -> int:
        return remainders(dropped)[remainder(params, dropped)]

    def is_telling(params: Params, key: str) -> bool:
        is_usual = 2 * values[key][params[key]] > len(whole)
        return not is_usual or alike(params, frozenset({key})) >= _SHORTEST_SWEEP

    def shortened(params: Params) -> Params:
        kept = {key: value for key, value in params.items() if is_telling(params, key)}
        dropped: frozenset[str] = frozenset()
        for key in sorted(kept, key=lambda key: isinstance(params[key], str)):
            without = dropped | {key}
            if len(kept) > MOST_KEYS and alike(params, without) == 1:
                dropped = without
                del kept[key]
        if params and not kept:
            swept = max(params, key=lambda key: len(values[key]))
            return {swept: params[swept]}
        return kept

    short = [shortened(each) for each in whole]
    counts = Counter(frozenset(each.items()) for each in short)
    return [
        part if counts[frozenset(part.items())] == 1 else params
        for part, params in zip(short, whole, strict=True)
    ]
