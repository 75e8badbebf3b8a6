"""Charges samples to functions, and finds those whose part grew."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

from iobench_analysis.profile.stacks import Frame, Stacks

_DEVIATIONS = 3
_LEAST_SHARE = 0.005


class Site(NamedTuple):
    """Where in a function a sample fell."""

    frame: Frame
    caller: str
    inside: str
    """The library function or the kernel, if that is what was running."""


class Growth(NamedTuple):
    site: Site
    """The one that grew most."""
    before: float
    after: float


def growths(before: Stacks, after: Stacks, before_unit: float, after_unit: float) -> list[Growth]:
    """The functions that clearly grew, the most first. Samples are divided by their side's unit."""
    old, found = _functions(before), []
    for key, sites in _functions(after).items():
        was, now = old[key].total(), sites.total()
        growth = now / after_unit - was / before_unit
        chance = math.sqrt(now / after_unit**2 + was / before_unit**2)
        if growth > max(_DEVIATIONS * chance, _LEAST_SHARE * after.total() / after_unit):
            by_text = defaultdict[str, float](float)
            for counts, unit in ((sites, after_unit), (old[key], -before_unit)):
                for site, count in counts.items():
                    by_text[site.frame.text] += count / unit
            ranked = ((by_text[site.frame.text], n, site) for site, n in sites.items())
            found.append(Growth(max(ranked)[2], was / before_unit, now / after_unit))
    return sorted(found, key=lambda each: (each.before - each.after, each.site))


def _functions(stacks: Stacks) -> defaultdict[tuple[str, str], Counter[Site]]:
    functions = defaultdict[tuple[str, str], Counter[Site]](Counter)
    for stack, count in stacks.items():
        site = _site(stack)
        functions[site.frame.function, site.frame.file][site] += count
    return functions


def _site(stack: tuple[Frame, ...]) -> Site:
    own = [index for index, frame in enumerate(stack) if frame.kind == "own"] or [len(stack) - 1]
    frame, called = stack[own[-1]], stack[own[-1] + 1 :]
    callers = (stack[index].function for index in reversed(own))
    inside = [each.function for each in called[:1] if each.kind == "library"]
    inside += ["the kernel"] * (stack[-1].kind == "kernel")
    caller = next((each for each in callers if each != frame.function), "")
    return Site(frame, caller, " and ".join(inside))
