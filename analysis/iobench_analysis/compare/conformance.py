"""Case records as a matrix: a column for each runtime, a row for each case, and the scores."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from iobench_analysis.compare.measurement import runtime_label
from iobench_analysis.compare.summary import Summary, runtime_order
from iobench_analysis.results.machines import Machine
from iobench_analysis.results.records import Case, RuntimeInfo


@dataclass(frozen=True)
class Score:
    passed: int
    judged: int
    """All but the skipped: an unsupported or flaky case counts against the runtime."""

    @staticmethod
    def of(cases: Iterable[Case]) -> "Score":
        outcomes = [case.outcome for case in cases if case.outcome != "skipped"]
        return Score(outcomes.count("pass"), len(outcomes))

    @property
    def is_full(self) -> bool:
        return self.passed == self.judged > 0

    def __str__(self) -> str:
        return f"{self.passed:,} / {self.judged:,}" if self.judged else "–"


@dataclass
class CaseRow:
    name: str
    results: dict[str, Case] = field(default_factory=dict)

    @property
    def about(self) -> Case:
        """The record of the case's latest version."""
        return max(self.results.values(), key=lambda case: case.version or 0)

    @property
    def area(self) -> str:
        return self.about.area or self.name.partition("/")[0]

    @property
    def differs(self) -> bool:
        return len({case.outcome for case in self.results.values()} - {"skipped"}) > 1

    @property
    def passes_everywhere(self) -> bool:
        return all(case.outcome in ("pass", "skipped") for case in self.results.values())

    @property
    def mixes_versions(self) -> bool:
        return len({case.version for case in self.results.values()}) > 1


class Matrix:
    """The newest outcome of each case on each runtime, build mode and machine."""

    def __init__(self, summary: Summary) -> None:
        columns = _columns(summary)
        self.unbuilt = {
            label: next(iter(cases.values())).message or ""
            for label, cases in columns.items()
            if all(case.outcome == "build_failed" for case in cases.values())
        }
        self.columns = sorted(columns.keys() - self.unbuilt.keys(), key=runtime_order)
        rows: dict[str, CaseRow] = {}
        for label in self.columns:
            for name, case in columns[label].items():
                rows.setdefault(name, CaseRow(name)).results[label] = case
        self.rows = [rows[name] for name in sorted(rows)]

    def __bool__(self) -> bool:
        return bool(self.columns or self.unbuilt)

    @cached_property
    def areas(self) -> dict[str, list[CaseRow]]:
        areas: dict[str, list[CaseRow]] = {}
        for row in self.rows:
            areas.setdefault(row.area, []).append(row)
        return areas

    @cached_property
    def sound_areas(self) -> list[str]:
        """Those whose every case every runtime ran and passed."""
        return [
            area
            for area, rows in self.areas.items()
            if all(row.passes_everywhere and len(row.results) == len(self.columns) for row in rows)
            and all(Score.of(self.cases(column, area)).judged for column in self.columns)
        ]

    def cases(self, column: str, area: str | None = None) -> list[Case]:
        rows = self.rows if area is None else self.areas[area]
        return [row.results[column] for row in rows if column in row.results]

    def contract(self, column: str, area: str | None = None) -> Score:
        return Score.of(case for case in self.cases(column, area) if not case.customary)

    def customary(self, column: str, area: str | None = None) -> Score:
        return Score.of(case for case in self.cases(column, area) if case.customary)

    def skipped(self, column: str) -> int:
        return sum(case.outcome == "skipped" for case in self.cases(column))


def _columns(summary: Summary) -> dict[str, dict[str, Case]]:
    found: dict[tuple[str, str | None, str | None, str], dict[str, Case]] = {}
    for each in summary.runs:
        machine = summary.machines[Machine.of(each.run.host)]
        for case in each.cases:
            info = each.run.runtimes.get(case.runtime) or RuntimeInfo()
            zig = info.zig and f"Zig {info.zig}"
            key = (runtime_label(case), case.mode or info.mode, zig, machine)
            found.setdefault(key, {})[case.case] = case
    labelled = {}
    for key, cases in found.items():
        siblings = [other for other in found if other[0] == key[0]]
        apart = [key[i] or "unstated" for i in (1, 2, 3) if len({s[i] for s in siblings}) > 1]
        labelled[f"{key[0]} ({', '.join(apart)})" if apart else key[0]] = cases
    return labelled
