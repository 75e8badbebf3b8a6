"""Who leads where, in sentences: for one workload, or for more scenarios than can have one each.

It speaks of the workloads in the overview's tables, so that a reader can check every claim there.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from iobench_analysis.compare.experiments import featured
from iobench_analysis.compare.summary import Section, Summary
from iobench_analysis.compare.units import format_ratio
from iobench_analysis.compare.workload import SAME, UNCLEAR, Workload
from iobench_analysis.results.text import listing, one_line

Place = tuple[Section, Workload]

_MOST_TIES = 3
_MOST_RUNTIMES = 10
_MOST_PLACES = 6
_FEWEST_TALLIED = 3


def digest(summary: Summary, sections: Sequence[Section]) -> list[str]:
    """A tally, every runtime that wins alone somewhere, the commonest ties, and the rest."""
    ranked = [(s, w) for s in sections if not s.info.own_api for w in featured(s) if w.ranks]
    groups: dict[tuple[str, str, bool], list[Place]] = {}
    for section, each in ranked:
        key = (
            (_who(each), each.tie, each.metric.is_size) if _behind(each) else ("", each.tie, False)
        )
        groups.setdefault(key, []).append((section, each))
    order = sorted(groups.items(), key=lambda item: -len(item[1]))
    alone = [group for (_, tie, _), group in order if not tie]
    ties = [group for (who, tie, _), group in order if who and tie]
    level = [group for (who, _, _), group in order if not who]
    told = [*alone[:_MOST_RUNTIMES], *ties[:_MOST_TIES], *level]
    sentences = (describe([each for _, each in group], _places(group)) for group in told)
    return [*_tally(summary, [each for _, each in ranked]), *sentences]


def describe(workloads: Sequence[Workload], where: str) -> str:
    """Of workloads that have the same leaders, and the same kind of tie."""
    first = workloads[0]
    if not _behind(first):
        if first.tie == UNCLEAR:
            return f"On {where}, it is {UNCLEAR} which runtime is best."
        return (
            f"{_who(first) if len(workloads) == 1 else 'The runtimes'} are the {SAME} on {where}."
        )
    if not first.tie:
        verb = "uses the least memory" if first.metric.is_size else "is fastest"
        return f"{_who(first)} {verb} on {where}{_margin(workloads)}."
    tie = f"They are the {SAME}" if first.tie == SAME else f"It is {UNCLEAR} which of them is best"
    return f"{_who(first)} lead on {where}{_margin(workloads)}. {tie}."


def _behind(workload: Workload) -> list[str]:
    return [name for name in workload.ranks if name not in workload.leaders]


def _who(workload: Workload) -> str:
    names = {name: one_line(name, 60) for name in workload.measured}
    leaders = [shown for name, shown in names.items() if name in workload.leaders]
    others = [shown for name, shown in names.items() if name not in workload.leaders]
    # "All" must not take in one that ran and failed.
    outcomes = {each.outcome for m in workload.measurements.values() for each in m.failures}
    if len(leaders) > 2 and len(others) == 1 and outcomes <= {"build_failed"}:
        return f"All but {others[0]}"
    return listing(leaders, _MOST_RUNTIMES)


def _margin(workloads: Sequence[Workload]) -> str:
    """Quotes speeds against the reference, so that they are the ones in the table."""
    first, is_one = workloads[0], len(workloads) == 1
    if first.metric.is_size:
        best, *_, worst = [first.leaders[0], *sorted(_behind(first), key=first.finishers.index)]
        low, high = (first.metric.format(e.value) for e in map(first.estimate, (best, worst)) if e)
        return f": {low}, against {high} for {one_line(worst, 60)}" if is_one else ""

    def speeds(quoted: Iterator[float]) -> str:
        values = sorted(quoted)
        span = " to ".join(dict.fromkeys(map(format_ratio, (values[0], values[-1]))))
        return f"at {span} the speed of {one_line(first.reference or '', 60)}"

    if all(each.reference == first.reference not in each.leaders for each in workloads):
        return f", {speeds(each.speeds[name].value for each in workloads for name in each.leaders)}"
    if not is_one:
        return ""
    behind = _behind(first)
    who = f"{listing([one_line(name, 60) for name in behind])} run{'s' * (len(behind) == 1)}"
    return f"; {who} {speeds(first.speeds[name].value for name in behind)}"


def _tally(summary: Summary, workloads: list[Workload]) -> Iterator[str]:
    """Counts losses, which are certain. A count of leads would credit a runtime for noise."""
    ran = Counter(
        name for each in workloads for name in each.measurements if name not in summary.unbuilt
    )
    lost = Counter(
        name for each in workloads for name in each.measurements if name not in each.leaders
    )
    names = [n for n in ran if ran[n] >= _FEWEST_TALLIED and not summary.is_yardstick(n)]
    names.sort(key=lambda name: lost[name] / ran[name])
    scores = [(one_line(name, 60), f"{lost[name]} of {ran[name]}") for name in names]
    if scores:
        (first, score), *rest = scores[:_MOST_RUNTIMES]
        others = "".join(f", {name} on {share}" for name, share in rest)
        yield f"{first} is clearly behind the leader, or fails, on {score} workloads{others}."


def _places(group: list[Place]) -> str:
    """A scenario goes by its bare name if this holds for all its workloads in the tables."""
    counts = Counter(section for section, _ in group)
    places = (
        one_line(section.title, 120)
        if counts[section] == len(featured(section))
        else section.place(each)
        for section, each in group
    )
    return listing(list(dict.fromkeys(places)), _MOST_PLACES)
