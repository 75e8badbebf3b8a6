"""What a bisection found, in words. The last line names the commit."""

import math
from collections.abc import Iterator, Sequence

from iobench.bisect.search import Step
from iobench.bisect.symptom import Symptom
from iobench.gate.git import Commit, short
from iobench_analysis.gate.pairs import MEMORY
from iobench_analysis.gate.wording import format_percent
from iobench_analysis.results.text import counted, listing, one_line

_MAX_LISTED = 20
_MAX_SUBJECT = 80


def name_commit(commit: Commit) -> str:
    return f"{short(commit.id)} ({one_line(commit.subject, _MAX_SUBJECT)})"


def name_symptom(symptom: Symptom) -> str:
    if symptom.metric is None:
        return f"{symptom.label} (broken)"
    figure = {MEMORY: "memory", "cpu_ns": "CPU time", "cpu_ns_per_op": "CPU time"}.get(
        symptom.metric
    )
    figure = figure or ("size" if symptom.metric.endswith("bytes") else "time")
    return f"{symptom.label} ({figure} {size_of(symptom, symptom.rise)})"


def size_of(symptom: Symptom, rise: float) -> str:
    if symptom.metric is None:
        return "broken" if rise else "works"
    return format_percent(100 * math.expm1(rise))


def conclusion(
    symptom: Symptom, steps: Sequence[Step], commits: Sequence[Commit], skipped: set[int]
) -> Iterator[str]:
    for step in steps:
        yield from _details(step, commits, skipped)
    if len(steps) > 1:
        largest = max(steps, key=lambda step: step.rise)
        sizes = [f"{size_of(symptom, each.rise)} at {_place(each, commits)}" for each in steps]
        yield f"The cost came in {len(steps)} steps: {listing(sizes)}."
        yield f"The largest step: {_sentence(symptom, largest, commits)}"
    else:
        yield _sentence(symptom, steps[0], commits)


def _details(step: Step, commits: Sequence[Commit], skipped: set[int]) -> Iterator[str]:
    last = commits[step.after]
    if step.is_one_commit:
        before = commits[step.before].id
        for other in (each for each in last.parents if each != before):
            yield (
                f"{short(last.id)} is a merge. To search the branch that it merged, give "
                f"--good $(git merge-base {short(before)} {short(other)}) --bad {short(other)}"
            )
        return
    inside = range(step.before + 1, step.after + 1)
    if skipped.issuperset(inside[:-1]):
        yield "These commits cannot be told apart, because all but the last had to be skipped:"
    else:
        yield (
            "No narrower range could be confirmed. Either the cost came in steps below the "
            "threshold, or the machine is too noisy. Try a lower --threshold or a larger --budget."
        )
    yield from (f"  {name_commit(commits[each])}" for each in inside[:_MAX_LISTED])
    if len(inside) > _MAX_LISTED:
        yield f"  and {len(inside) - _MAX_LISTED:,} more"


def _place(step: Step, commits: Sequence[Commit]) -> str:
    after = short(commits[step.after].id)
    return after if step.is_one_commit else f"{short(commits[step.before].id)}..{after}"


def _sentence(symptom: Symptom, step: Step, commits: Sequence[Commit]) -> str:
    effect = f"broke {symptom.label}"
    if symptom.metric:
        worse = "larger" if symptom.metric.endswith("bytes") else "slower"
        effect = f"made {symptom.label} {100 * math.expm1(step.rise):,.1f}% {worse}"
    if step.is_one_commit:
        return f"Commit {name_commit(commits[step.after])} {effect}."
    count = counted(step.after - step.before, "commit")
    return f"Only a range was found: the {count} in {_place(step, commits)} {effect}."
