"""The few sentences under the scorecard. Each is computed, and leads to the table that shows it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from iobench_analysis.compare.conformance import Score
from iobench_analysis.compare.overall import Use
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.compare.units import format_ratio
from iobench_analysis.document.model import Address
from iobench_analysis.report import links, sentences
from iobench_analysis.report.content import Content
from iobench_analysis.report.sentences import capitalized, did, names
from iobench_analysis.results.text import counted, listing
from iobench_analysis.stats.ranks import Rank

MOST_FINDINGS = 6

_HTTP = "http"
_OURS = "this suite's own runtimes"
_MOST_FIGURES = 10
_MOST_CLAUSES = 4


class Finding(NamedTuple):
    text: str
    evidence: Address | None = None
    """None if that is the overview itself."""


def findings(content: Content) -> list[Finding]:
    found = list(islice(filter(None, _in_order_of_need(content)), MOST_FINDINGS))
    return found or [Finding("These results hold no samples and no cases.")]


def failure_places(rankings: Iterable[Ranking]) -> dict[tuple[str, str], list[Ranking]]:
    """By runtime and outcome, the workloads on which it failed."""
    places: dict[tuple[str, str], list[Ranking]] = {}
    for each in rankings:
        for name in each.failed:
            for failure in each.workload.measurements[name].failures:
                places.setdefault((name, failure.outcome), []).append(each)
    return places


def unequal_terms(rankings: Iterable[Ranking]) -> Finding | None:
    unequal = [each for each in rankings if each.workload.unequal]
    if not unequal:
        return None
    where = sentences.places(unequal)
    if len(unequal) == 1:
        return Finding(sentences.leader(unequal[0], where), links.workload(unequal[0]))
    text = f"{where} are not ranked, because the runtimes ran on unequal terms."
    return Finding(text, links.workload(unequal[0]))


def _in_order_of_need(content: Content) -> Iterator[Finding | None]:
    """The figures are those of the newest machine."""
    uses = next(iter(content.machines.values()), [])
    rankings = [each for use in uses for each in use.rankings if each.is_headline]
    if rankings:
        yield _leaders(uses, rankings)
    yield _data_loss(content) or _correctness(content)
    if len(rankings) > 1:
        yield _http(uses)
        yield _memory(uses)
        yield _worst(content, uses)
    yield _other_targets(content)
    yield _fuzzing(content)
    yield _tests(content)
    yield _failures(rankings)
    if len(rankings) > 1:
        yield unequal_terms(rankings)
    if content.unbuilt:
        yield Finding(f"{names(content.unbuilt)} did not build.")


def _leaders(uses: Sequence[Use], rankings: list[Ranking]) -> Finding | None:
    if not any(each.workload.measured for each in rankings):
        return Finding("No benchmark gave a figure.")
    led = [use for use in uses if use.leaders and len(use.contestants) > 1]
    if led and len(rankings) > 1:
        return Finding(_who_leads(led, uses[0].qualifier))
    if ranked := [each for each in rankings if each.workload.ranks]:
        surest = max(ranked, key=lambda each: each.workload.rounds)
        return Finding(sentences.leader(surest, surest.place), links.workload(surest))
    if any(each.workload.unequal for each in rankings):
        return unequal_terms(rankings) if len(rankings) == 1 else None
    if all(each.workload.delay_ns for each in rankings):
        return Finding("These scenarios test properties, so none is ranked.")
    return Finding(
        "No two runtimes finished a workload with two rounds or more, so none is ranked."
    )


def _who_leads(uses: Sequence[Use], machine: str) -> str:
    groups: dict[tuple[str, ...], list[str]] = {}
    for use in uses:
        is_level = len(use.leaders) == len(use.contestants)
        groups.setdefault(() if is_level else tuple(use.leaders), []).append(use.name)
    level = groups.pop((), None)
    clauses = [
        f"{names(who)} lead{'s' * (len(who) == 1)} on {listing(where, 6)}"
        for who, where in groups.items()
    ]
    if level:
        clauses.append(f"none is clearly ahead on {listing(level, 6)}")
    scope = "std.Io runtimes" + " that finish" * any(map(_has_a_faster_dropout, uses))
    return f"Among the {scope}{machine and f' on {machine}'}, {'; '.join(clauses)}."


def _has_a_faster_dropout(use: Use) -> bool:
    """Whether a runtime would lead, or might, if it had finished more workloads."""
    first = max(use.results[name].score for name in use.leaders)
    others = (use.results[name] for name in use.contestants.difference(use.leaders))
    return any(not each.losses or each.score <= first for each in others)


def _http(uses: Sequence[Use]) -> Finding | None:
    """Over all its workloads, so that no choice of one can flatter a runtime."""
    for use in uses:
        found = [each for each in use.rankings if each.section.scenario == _HTTP]
        if not found or len(use.contestants) < 2 or any(map(use.omission, found)):
            continue
        section = found[0].section
        parts = (
            use.results[name].parts.get(section) for name in use.runtimes if name in use.results
        )
        whole = [p for p in parts if p and len(p.losses) == len(found)]
        whole = [p for p in whole if p.losses[0].runtime in use.contestants]
        if len(whole) < 2:
            continue
        figures = [
            f"{format_ratio(part.factor)} on {part.losses[0].runtime}"
            for part in sorted(whole, key=lambda part: part.factor)
        ]
        said = [
            f"Over {counted(len(found), 'HTTP workload')}, the {found[0].workload.metric.label} "
            f"against the best is {listing(figures, _MOST_FIGURES)}.",
            _outright_wins(found),
            _fewer_threads(found),
        ]
        return Finding(" ".join(filter(None, said)), links.part(use, section))
    return None


def _outright_wins(rankings: Sequence[Ranking]) -> str:
    winners = Counter(
        each.best
        for each in rankings
        if all(each.losses[name].rank is Rank.BEHIND for name in each.finishers[1:])
    )
    clauses = [f"{name} in {count:,}" for name, count in winners.most_common()]
    clauses += [f"none in {rest:,}"] if (rest := len(rankings) - winners.total()) else []
    return f"The clear winner is {listing(clauses, _MOST_FIGURES)}." * (len(rankings) > 1)


def _fewer_threads(rankings: Sequence[Ranking]) -> str:
    single = dict.fromkeys(
        name
        for each in rankings
        for name in each.contestants
        if each.workload.threads > 1
        and each.workload.measurements[name].samples[0].details.get("threads") == 1
    )
    verb = "has" if len(single) == 1 else "have"
    return f"{names(single)} {verb} one thread even where the others have more." * bool(single)


def _memory(uses: Sequence[Use]) -> Finding | None:
    """Of the first scenario that ranks memory, each runtime's largest figure."""
    for use in (each for each in uses if each.name == "memory" and each.counted):
        section = use.counted[0].section
        found = [each.workload for each in use.counted if each.section is section]
        largest = {
            name: max(estimate.value for each in found if (estimate := each.estimate(name)))
            for name in use.runtimes
            if all(name in each.finishers for each in found)
        }
        metric = found[0].metric
        figures = [
            f"{metric.format(largest[name])} on {name}"
            for name in sorted(largest, key=largest.__getitem__)
        ]
        if len(figures) > 1:
            bound = "at most " * (len(found) > 1)
            text = f"The {metric.label} is {bound}{listing(figures, _MOST_FIGURES)}."
            return Finding(text, links.part(use, section))
    return None


def _worst(content: Content, uses: Sequence[Use]) -> Finding | None:
    """Of the suite's own runtimes if it has any here, because the suite is their judge too."""
    results = [each for use in uses for each in use.results.values() if not each.is_yardstick]
    own = [each for each in results if content.summary.about(each.runtime).own]
    for each in (each for each in own if each.failures):
        failed = each.failures[0]
        outcome = failed.workload.measurements[each.runtime].failures[0].outcome
        text = f"{_OURS} do worst on {failed.place}, where {each.runtime} {did(outcome)}."
        return Finding(capitalized(text), links.workload(failed))
    # The memory has a sentence of its own.
    losses = [
        loss
        for each in own or results
        for loss in each.losses
        if loss.rank is Rank.BEHIND and not loss.ranking.workload.metric.is_size
    ]
    if (loss := max(losses, key=lambda each: each.factor, default=None)) is None:
        return None
    opening = f"In speed, {_OURS} do worst" if own else "The largest gap in speed is"
    gap = f"{loss.runtime} is {format_ratio(loss.factor)} slower than {loss.ranking.best}"
    text = f"{opening} on {loss.ranking.place}, where {gap}."
    return Finding(text, links.workload(loss.ranking))


def _correctness(content: Content) -> Finding | None:
    groups: dict[Score, list[str]] = {}
    for name in content.runtimes:
        if column := content.matrix.weakest(name):
            groups.setdefault(column.contract, []).append(name)
    scores = sorted(groups, key=lambda score: -score.share)
    if len(scores) > _MOST_CLAUSES:
        scores = [*scores[: _MOST_CLAUSES - 1], scores[-1]]
    clauses = []
    for previous, score in zip([None, *scores], scores, strict=False):
        is_one = len(groups[score]) == 1
        verb = ("keep", "keeps") if score.unit == "rule" else ("pass", "passes")
        is_said = previous and previous.unit == score.unit
        total = f"{score.judged:,}" if is_said else counted(score.judged, f"contract {score.unit}")
        share = "all" if score.is_full and score.judged > 1 else f"{score.passed:,} of"
        blocked = f", with {score.blocked:,} more blocked" * bool(score.blocked)
        clauses.append(f"{names(groups[score])} {verb[is_one]} {share} {total}{blocked}")
    text = f"In conformance, {'; '.join(clauses)}."
    return Finding(text, links.CONFORMANCE) if clauses else None


def _data_loss(content: Content) -> Finding | None:
    groups: dict[int, list[str]] = {}
    for name in content.runtimes:
        if (column := content.matrix.weakest(name)) and column.grades_faults:
            count = sum(fault.severity == "data_loss" for fault in column.faults)
            groups.setdefault(count, []).append(name)
    clauses = [
        f"{count or 'none'}{' each' * (count > 0 and len(who) > 1)} in {names(who)}"
        for count, who in sorted(groups.items())
    ]
    text = f"Faults that lose or corrupt data: {'; '.join(clauses)}."
    return Finding(text, links.CONFORMANCE) if any(groups) else None


def _other_targets(content: Content) -> Finding | None:
    """Of the runtimes that the table of faults lacks, because they ran only there."""
    columns = (each for each in content.matrix.columns if each.info.target)
    if who := dict.fromkeys(e.runtime for e in columns if not content.matrix.weakest(e.runtime)):
        text = f"The cases ran on {names(who)} only for other targets, which count in no score."
        return Finding(text, links.CONFORMANCE)
    return None


def _fuzzing(content: Content) -> Finding | None:
    columns = content.matrices["fuzz"].columns
    if not columns:
        return None
    found = [f"{counted(len(c.faults), 'fault')} in {c.label}" for c in columns if c.faults]
    what = listing(found) or f"no fault in {names(column.label for column in columns)}"
    return Finding(f"Fuzzing found {what}.", Address(links.CONFORMANCE.page, "fuzz"))


def _tests(content: Content) -> Finding | None:
    groups: dict[Score, list[str]] = {}
    for column in content.matrices["test"].columns:
        groups.setdefault(column.passed, []).append(column.label)
    scores = sorted(groups, key=lambda score: score.share)[:_MOST_CLAUSES]
    clauses = [f"{s.passed:,} of {s.judged:,} on {names(groups[s])}" for s in scores]
    text = f"The libraries' own tests that pass are {'; '.join(clauses)}."
    return Finding(text, Address(links.CONFORMANCE.page, "test")) if clauses else None


def _failures(rankings: Sequence[Ranking]) -> Finding | None:
    places = failure_places(rankings)
    alike: dict[tuple[str, tuple[Ranking, ...]], list[str]] = {}
    for (name, outcome), found in places.items():
        alike.setdefault((outcome, tuple(found)), []).append(name)
    if len(alike) > _MOST_CLAUSES - 1:
        failed = [each for each in rankings if each.failed]
        who = dict.fromkeys(name for name, _ in places)
        start = "Between them, " * (len(who) > 1)
        return Finding(f"{start}{names(who)} failed on {sentences.places(failed)}.")
    clauses = [
        f"{names(runtimes)} {did(outcome)} on {sentences.places(where)}"
        for (outcome, where), runtimes in alike.items()
    ]
    return Finding(f"{'; '.join(clauses)}.") if clauses else None
