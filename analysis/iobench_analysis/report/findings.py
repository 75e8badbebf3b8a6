"""The few sentences that open a report. Each is computed; none is written for a runtime."""

from collections.abc import Iterator, Sequence

from iobench_analysis.compare.conformance import Matrix, Score
from iobench_analysis.compare.experiments import most_telling
from iobench_analysis.compare.measurement import Measurement, outcome_words
from iobench_analysis.compare.summary import Section, Summary
from iobench_analysis.report.digest import Place, describe, digest
from iobench_analysis.results.text import counted, listing, one_line

_MOST_SENTENCES = 5
_MOST_UNEQUAL = 4


def findings(summary: Summary, matrix: Matrix) -> list[str]:
    current = [section for section in summary.sections if not section.superseded]
    rankings = list(filter(None, map(ranking, current)))
    speeds = rankings if len(rankings) <= _MOST_SENTENCES else digest(summary, current)
    unequal = unequal_finding(current)
    found = [*_correctness(matrix), *speeds, *filter(None, [unequal])]
    found += _failures(summary, current)
    if unbuilt := list({**summary.unbuilt, **matrix.unbuilt}):
        found.append(f"{listing(_short(unbuilt))} did not build.")
    if current and not any(each.measured for section in current for each in section.workloads):
        found.insert(0, "No benchmark gave a figure.")
    elif current and not rankings and not unequal:
        found.append("No two runtimes share a workload with two rounds or more, so none is ranked.")
    return found or ["These results hold no samples and no cases."]


def ranking(section: Section) -> str | None:
    workload = most_telling(section)
    if workload is None or section.info.own_api:
        return None
    return describe([workload], section.place(workload))


def unequal_finding(sections: Sequence[Section]) -> str | None:
    places = [(section, each) for section in sections for each in section.workloads if each.unequal]
    if not places:
        return None
    names = [section.place(each) for section, each in places[:_MOST_UNEQUAL]]
    more = len(places) - len(names)
    where = listing([*names, f"{more:,} more"] if more else names)
    caution = one_line(places[0][1].cautions[0], 200)
    example = "There," if len(places) == 1 else "On the first,"
    return f"Not ranked, because the runtimes ran on unequal terms: {where}. {example} {caution}."


def failure_places(
    summary: Summary, sections: Sequence[Section]
) -> dict[tuple[str, str], list[Place]]:
    """By runtime and outcome, the workloads on which it failed."""
    places: dict[tuple[str, str], list[Place]] = {}
    for section in sections:
        for workload in section.workloads:
            for measurement in workload.measurements.values():
                for outcome in _notable_outcomes(summary, section, measurement):
                    places.setdefault((measurement.runtime, outcome), []).append(
                        (section, workload)
                    )
    return places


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
    clauses = [
        f"{one_line(runtime, 60)} {_did(outcome)} on {_where(found)}"
        for (runtime, outcome), found in failure_places(summary, sections).items()
    ]
    if len(clauses) > _MOST_SENTENCES:
        clauses[_MOST_SENTENCES - 1 :] = ["the scenarios' pages list the other failures"]
    if clauses:
        yield "; ".join(clauses) + "."


def _notable_outcomes(summary: Summary, section: Section, measurement: Measurement) -> list[str]:
    if measurement.runtime in summary.unbuilt:
        return []
    expected = "unsupported" if section.info.own_api else None
    return [failure.outcome for failure in measurement.failures if failure.outcome != expected]


def _did(outcome: str) -> str:
    phrases = {"wrong": "gave a wrong answer", "unsupported": "could not run"}
    return phrases.get(outcome) or outcome_words(outcome)


def _where(places: list[Place]) -> str:
    if len(places) == 1:
        return places[0][0].place(places[0][1])
    return listing(_short(list(dict.fromkeys(section.title for section, _ in places))), 3)


def _short(names: list[str]) -> list[str]:
    return [one_line(name, 60) for name in names]
