"""Who is fast at what, when there are too many scenarios for a sentence each.

It speaks of the workloads in the overview's tables, so that a reader can check every claim there.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from iobench_analysis.compare.experiments import featured
from iobench_analysis.compare.summary import Section
from iobench_analysis.compare.units import format_ratio
from iobench_analysis.compare.workload import NEGLIGIBLE, Workload
from iobench_analysis.results.text import listing, one_line

_Place = tuple[Section, Workload]

_MOST_SENTENCES = 4
_MOST_RUNTIMES = 10
_MOST_PLACES = 6
_FEWEST_TALLIED = 3


def digest(sections: Sequence[Section]) -> list[str]:
    """A tally, then every runtime that wins alone somewhere, then the commonest ties."""
    judged = [
        (section, each)
        for section in sections
        if not section.info.own_api
        for each in featured(section)
        if each.leaders
    ]
    groups: dict[tuple[str, str], list[_Place]] = {}
    level = []
    for section, each in judged:
        if each.span <= NEGLIGIBLE or len(each.leaders) == len(each.speeds):
            level.append((section, each))
        else:
            groups.setdefault((_who(each), each.metric.superlative), []).append((section, each))
    order = sorted(groups.values(), key=lambda group: (_is_tie(group), -len(group)))
    alone = sum(not _is_tie(group) for group in order)
    told = order[: min(max(alone, _MOST_SENTENCES), _MOST_RUNTIMES)]
    sentences = [*_tally([each for group in order for _, each in group]), *map(_lead, told)]
    if level:
        sentences.append(f"Nothing sets the runtimes apart on {_places(level)}.")
    return sentences


def _who(workload: Workload) -> str:
    names = {name: one_line(name, 60) for name in workload.measured}
    leaders = [shown for name, shown in names.items() if name in workload.leaders]
    others = [shown for name, shown in names.items() if name not in workload.leaders]
    # "All" must not take in one that ran and failed.
    outcomes = {each.outcome for cell in workload.cells.values() for each in cell.failures}
    if len(leaders) > 2 and len(others) == 1 and outcomes <= {"build_failed"}:
        return f"All but {others[0]}"
    return listing(leaders, _MOST_RUNTIMES)


def _is_tie(group: list[_Place]) -> bool:
    return len(group[0][1].leaders) > 1


def _tally(workloads: list[Workload]) -> Iterator[str]:
    led = Counter(name for each in workloads for name in each.leaders)
    entered = Counter(name for each in workloads for name in each.cells)
    scores = [
        (one_line(name, 60), f"{count} of {entered[name]}")
        for name, count in led.most_common(_MOST_RUNTIMES)
        if entered[name] >= _FEWEST_TALLIED
    ]
    if scores:
        (first, score), *rest = scores
        others = "".join(f", {name} on {share}" for name, share in rest)
        tally = f"{first} leads or shares the lead on {score} workloads{others}"
        yield f"Where runtimes differ, {tally}."


def _lead(workloads: list[_Place]) -> str:
    """Of workloads that have the same leaders."""
    first = workloads[0][1]
    verb = "tie for" if _is_tie(workloads) else "is"
    sentence = f"{_who(first)} {verb} {first.metric.superlative} on {_places(workloads)}"
    references = {each.reference or "" for _, each in workloads}
    if len(references) > 1 or any(each.reference in each.leaders for _, each in workloads):
        return f"{sentence}."
    speeds = sorted(each.speeds[name].value for _, each in workloads for name in each.leaders)
    span = " to ".join(dict.fromkeys(map(format_ratio, (speeds[0], speeds[-1]))))
    return f"{sentence}, at {span} the {first.metric.merit} of {one_line(references.pop(), 60)}."


def _places(workloads: list[_Place]) -> str:
    """A scenario goes by its bare name if this holds for all its workloads in the tables."""
    counts = Counter(section for section, _ in workloads)
    places = (
        section.title
        if counts[section] == len(featured(section))
        else f"{section.title} ({section.label(each)})"
        for section, each in workloads
    )
    return listing([one_line(place, 120) for place in dict.fromkeys(places)], _MOST_PLACES)
