"""What the table of one workload shows, in words."""

from collections.abc import Iterable, Sequence

from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.compare.workload import SAME, UNCLEAR
from iobench_analysis.report.entries import median
from iobench_analysis.results.records import outcome_words
from iobench_analysis.results.text import counted, listing

_MOST_NAMED = 6
_MOST_SCENARIOS = 3
_DID = {"wrong": "gave a wrong answer", "unsupported": "could not run"}


def standings(ranking: Ranking) -> list[str]:
    """Who leads, and who failed. Both are said, so that a tie cannot hide a failure."""
    failures = "; ".join(failure_clauses(ranking))
    return [each for each in (leader(ranking), failures and f"{failures}.") if each]


def leader(ranking: Ranking, where: str = "") -> str:
    """Empty if nothing is ranked. `where` opens the sentence."""
    workload = ranking.workload
    if workload.unequal:
        return f"{where or 'This workload'} is not ranked, because {workload.cautions[0]}."
    if not ranking.leaders:
        return ""
    who, best = names(ranking.leaders), workload.metric.superlative
    if not ranking.tie:
        claim = f"{who} is {best}, at {median(workload, ranking.leaders[0])}"
    elif ranking.tie == SAME:
        is_ahead = len(ranking.leaders) < len(ranking.finishers or workload.ranks)
        claim = f"{who} are {f'{best}, and ' * is_ahead}the {SAME}"
    else:
        claim = f"it is {UNCLEAR} which of {who} is {best}"
    has_yardsticks = ranking.finishers not in ([], workload.finishers)
    field = "the std.Io runtimes" if has_yardsticks else "those"
    among = f"of {field}{' that finished' * bool(ranking.failed)}"
    scope = [where and f"on {where}", among * bool(ranking.failed or has_yardsticks)]
    opening = "".join(f"{part}, " for part in scope if part)
    # A runtime's name keeps its case.
    return f"{capitalized(opening + claim) if opening or ranking.tie == UNCLEAR else claim}."


def failure_clauses(ranking: Ranking) -> list[str]:
    """One for each way to fail: `a and b crashed`."""
    by_outcome: dict[str, list[str]] = {}
    for name in ranking.failed:
        outcome = ranking.workload.measurements[name].failures[0].outcome
        by_outcome.setdefault(outcome, []).append(name)
    return [f"{names(who)} {did(outcome)}" for outcome, who in by_outcome.items()]


def did(outcome: str) -> str:
    return _DID.get(outcome) or outcome_words(outcome)


def names(runtimes: Iterable[str]) -> str:
    return listing(list(runtimes), _MOST_NAMED)


def places(rankings: Sequence[Ranking]) -> str:
    """One workload by its name, and several by their scenarios."""
    if len(rankings) == 1:
        return rankings[0].place
    titles = list(dict.fromkeys(each.section.title for each in rankings))
    where = listing(titles) if len(titles) <= _MOST_SCENARIOS else counted(len(titles), "scenario")
    return f"{counted(len(rankings), 'workload')} of {where}"


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]
