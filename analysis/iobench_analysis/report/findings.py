"""The few sentences that open a report. Each is computed; none is written for a runtime."""

from collections.abc import Iterator

from iobench_analysis.compare.cell import Cell, outcome_words
from iobench_analysis.compare.conformance import Matrix, Score
from iobench_analysis.compare.experiments import most_telling
from iobench_analysis.compare.summary import Section, Summary
from iobench_analysis.compare.units import format_ratio
from iobench_analysis.compare.workload import NEGLIGIBLE, Workload
from iobench_analysis.report.digest import digest
from iobench_analysis.results.text import counted, listing, one_line

_MOST_SENTENCES = 5
_MOST_NAMES = 8


def findings(summary: Summary, matrix: Matrix) -> list[str]:
    current = [section for section in summary.sections if not section.superseded]
    rankings = list(filter(None, map(ranking, current)))
    speeds = rankings if len(rankings) <= _MOST_SENTENCES else digest(current)
    found = [*_correctness(matrix), *speeds, *_failures(summary, current)]
    if unbuilt := list({**summary.unbuilt, **matrix.unbuilt}):
        found.append(f"{listing(_short(unbuilt))} did not build.")
    if current and not any(each.measured for section in current for each in section.workloads):
        found.insert(0, "No benchmark gave a figure.")
    elif current and not rankings:
        found.append("No two runtimes ran one workload for two rounds or more, so none is ranked.")
    return found or ["These results hold no samples and no cases."]


def ranking(section: Section) -> str | None:
    workload = most_telling(section)
    if workload is None or section.info.own_api:
        return None
    return f"{_sentence(workload, _place(section, workload))}."


def _place(section: Section, workload: Workload) -> str:
    label = section.label(workload)
    return one_line(f"{section.title} ({label})" if label else section.title, 120)


def _sentence(workload: Workload, place: str) -> str:
    """Quotes speeds against the reference, so that they are the ones in the table."""
    leaders, reference = workload.leaders, workload.reference or ""
    behind = [name for name in workload.speeds if name not in leaders]
    if not behind:
        return f"{listing(_short(leaders), _MOST_NAMES)} cannot be told apart on {place}"
    if workload.span <= NEGLIGIBLE:
        return f"{listing(_short([*leaders, *behind]))} are within {NEGLIGIBLE - 1:.0%} on {place}"
    metric = workload.metric
    verb = "is" if len(leaders) == 1 else "tie for"
    lead = f"{listing(_short(leaders), _MOST_NAMES)} {verb} {metric.superlative}"
    quoted = behind if reference in leaders else leaders
    speeds = sorted(workload.speeds[name].value for name in quoted)
    span = " to ".join(dict.fromkeys(map(format_ratio, (speeds[0], speeds[-1]))))
    against = f"{span} the {metric.merit} of {one_line(reference, 60)}"
    if reference not in leaders:
        return f"{lead} on {place}, at {against}"
    verb = "runs" if len(behind) == 1 else "run"
    return f"{lead} on {place}; {listing(_short(behind))} {verb} at {against}"


def _correctness(matrix: Matrix) -> Iterator[str]:
    groups: dict[Score, list[str]] = {}
    for column in matrix.columns:
        if (score := matrix.contract(column)).judged:
            groups.setdefault(score, []).append(column)
    clauses: list[str] = []
    for score in sorted(groups, key=lambda score: -score.passed / score.judged):
        verb = "passes" if len(groups[score]) == 1 else "pass"
        share = "all" if score.is_full else f"{score.passed:,} of"
        total = f"{score.judged:,}" if clauses else counted(score.judged, "contract case")
        clauses.append(f"{listing(_short(groups[score]))} {verb} {share} {total}")
    if clauses:
        yield f"In conformance, {'; '.join(clauses[:_MOST_SENTENCES])}."


def _failures(summary: Summary, sections: list[Section]) -> Iterator[str]:
    places: dict[tuple[str, str], list[tuple[Section, Workload]]] = {}
    for section in sections:
        for workload in section.workloads:
            for cell in workload.cells.values():
                for outcome in _notable_outcomes(summary, section, cell):
                    places.setdefault((cell.runtime, outcome), []).append((section, workload))
    clauses = [
        f"{one_line(runtime, 60)} {_did(outcome)} on {_where(found)}"
        for (runtime, outcome), found in places.items()
    ]
    if len(clauses) > _MOST_SENTENCES:
        clauses[_MOST_SENTENCES - 1 :] = ["the scenarios' pages list the other failures"]
    if clauses:
        yield "; ".join(clauses) + "."


def _notable_outcomes(summary: Summary, section: Section, cell: Cell) -> list[str]:
    if cell.runtime in summary.unbuilt:
        return []
    expected = "unsupported" if section.info.own_api else None
    return [failure.outcome for failure in cell.failures if failure.outcome != expected]


def _did(outcome: str) -> str:
    phrases = {"wrong": "gave a wrong answer", "unsupported": "could not run"}
    return phrases.get(outcome) or outcome_words(outcome)


def _where(places: list[tuple[Section, Workload]]) -> str:
    if len(places) == 1:
        return _place(*places[0])
    return listing(_short(list(dict.fromkeys(section.title for section, _ in places))), 3)


def _short(names: list[str]) -> list[str]:
    return [one_line(name, 60) for name in names]
