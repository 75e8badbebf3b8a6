"""Case records as a matrix: a column for each runtime, a row for each case, and the scores."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

from iobench_analysis.compare.faults import Fault, faults
from iobench_analysis.compare.measurement import runtime_label
from iobench_analysis.compare.summary import Summary, runtime_order
from iobench_analysis.results.machines import Machine
from iobench_analysis.results.records import Case, Run, RuntimeInfo

Kind = Literal["conformance", "fuzz", "test"]
KINDS: tuple[Kind, ...] = get_args(Kind)

_NEVER_RAN = ("runtime/builds", "runtime/starts", "fuzz/builds", "fuzz/starts")
"""Each of these cases stands for a whole run that could not begin."""


def area_of(case: Case) -> str:
    return case.area or case.case.partition("/")[0]


def kind_of(case: Case) -> Kind:
    """Fuzz findings and users' own tests are case records too, but belong in no score."""
    prefix = case.case.partition("/")[0]
    return "fuzz" if prefix == "fuzz" else "test" if prefix == "test" else "conformance"


@dataclass(frozen=True)
class Score:
    passed: int
    judged: int
    """All but the skipped: an unsupported or flaky case counts against the runtime."""
    unit: str = "case"
    blocked: int = 0
    """Rules that were not judged, because other faults stopped all their cases."""

    @staticmethod
    def of_cases(cases: Iterable[Case]) -> "Score":
        outcomes = [case.outcome for case in cases if case.outcome != "skipped"]
        return Score(outcomes.count("pass"), len(outcomes))

    @staticmethod
    def of_rules(cases: Collection[Case], customary: bool) -> "Score":
        """Each fault breaks one rule. A case without a rule is its own."""
        own = [case for case in cases if case.outcome != "skipped" and case.customary == customary]
        tested = {case.rule or case.case for case in own if not case.blocked_by}
        costs = (case.cost for case in cases if case.cost and case.cost.customary == customary)
        broken = {cost.rule for cost in costs if cost.rule}
        broken |= {case.rule or case.case for case in own if case.has_failed and not case.cost}
        blocked = {case.rule or case.case for case in own} - tested - broken
        unit = "rule" if any(case.rule for case in cases) else "case"
        return Score(len(tested - broken), len(tested | broken), unit, len(blocked))

    @property
    def is_full(self) -> bool:
        return self.passed == self.judged > 0

    @property
    def share(self) -> float:
        """A rule that could not be tested earns nothing in a comparison."""
        return self.passed / (self.judged + self.blocked) if self.judged else 0

    def __str__(self) -> str:
        return f"{self.passed:,} / {self.judged:,}" if self.judged else "–"


@dataclass(eq=False)
class Column:
    """The newest outcome of each case on one runtime, in one build mode, target and machine."""

    runtime: str
    run: Run
    """The newest run."""
    qualifier: str = ""
    """What tells it from the runtime's other columns."""
    cases: dict[str, Case] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{self.runtime} ({self.qualifier})" if self.qualifier else self.runtime

    @property
    def info(self) -> RuntimeInfo:
        return self.run.runtime(next(iter(self.cases.values())).runtime)

    @cached_property
    def contract(self) -> Score:
        return Score.of_rules(self.cases.values(), customary=False)

    @cached_property
    def customary(self) -> Score:
        return Score.of_rules(self.cases.values(), customary=True)

    @cached_property
    def passed(self) -> Score:
        return Score.of_cases(self.cases.values())

    @cached_property
    def faults(self) -> list[Fault]:
        return faults(self.cases.values())

    @property
    def grades_faults(self) -> bool:
        """Whether each fault has a severity and an owner."""
        return all(fault.severity for fault in self.faults)

    @cached_property
    def fault_of(self) -> dict[str, Fault]:
        return {case.case: fault for fault in self.faults for case in fault.cases}

    @cached_property
    def names_faults(self) -> bool:
        """Whether the run itself grouped the failures. Only then can faults be counted."""
        return not any(case.fault_is_guess for case in self.cases.values())

    @property
    def skips(self) -> Counter[str]:
        """By cause, the number of cases that were not judged."""
        return Counter(
            f"not offered: {case.not_offered}" if case.not_offered else case.message or "no cause"
            for case in self.cases.values()
            if case.outcome == "skipped"
        )

    @property
    def not_offered(self) -> int:
        return sum(bool(case.not_offered) for case in self.cases.values())


@dataclass
class CaseRow:
    name: str
    results: dict[Column, Case] = field(default_factory=dict)

    @property
    def about(self) -> Case:
        """The record of the case's latest version."""
        return max(self.results.values(), key=lambda case: case.version or 0)

    @property
    def differs(self) -> bool:
        return len({case.outcome for case in self.results.values()} - {"skipped"}) > 1

    @property
    def passes_everywhere(self) -> bool:
        return not any(case.has_failed for case in self.results.values())

    @property
    def mixes_versions(self) -> bool:
        return len({case.version for case in self.results.values()}) > 1


class Matrix:
    """The case records of one kind."""

    def __init__(self, summary: Summary, kind: Kind = "conformance") -> None:
        self.kind = kind
        self.columns: list[Column] = []
        self.unbuilt: dict[str, str] = {}
        """By runtime, the compiler's message."""
        rows: dict[str, CaseRow] = {}
        for column in sorted(_columns(summary, kind), key=lambda each: runtime_order(each.label)):
            cases = list(column.cases.values())
            # A user's tests may fail to build on a runtime that is sound, so that is an outcome.
            # Nor does a failure for another target say that the runtime cannot be measured.
            is_decisive = kind != "test" and not column.info.target
            if is_decisive and all(case.outcome == "build_failed" for case in cases):
                self.unbuilt[column.runtime] = cases[0].message or ""
                continue
            self.columns.append(column)
            for case in cases:
                rows.setdefault(case.case, CaseRow(case.case)).results[column] = case
        self.rows = {name: rows[name] for name in sorted(rows)}

    def __bool__(self) -> bool:
        return bool(self.columns or self.unbuilt)

    def of(self, runtime: str) -> list[Column]:
        return [column for column in self.columns if column.runtime == runtime]

    def weakest(self, runtime: str) -> Column | None:
        """The runtime's column with the lowest score, on the target on which it is measured."""
        judged = [
            each for each in self.of(runtime) if each.contract.judged and not each.info.target
        ]
        return min(judged, key=lambda column: column.contract.share, default=None)

    @cached_property
    def areas(self) -> dict[str, list[CaseRow]]:
        areas: dict[str, list[CaseRow]] = {}
        for row in self.rows.values():
            areas.setdefault(area_of(row.about), []).append(row)
        return areas

    @cached_property
    def sound_areas(self) -> list[str]:
        """Those in which every runtime was judged, and failed no case."""
        return [
            area
            for area in self.areas
            if all(self.area_score(column, area).is_full for column in self.columns)
        ]

    def area_score(self, column: Column, area: str) -> Score:
        rows = self.areas[area]
        return Score.of_cases(row.results[column] for row in rows if column in row.results)

    def also_failing(self, column: Column, fault: Fault) -> list[Column]:
        """The other columns on which all the fault's cases fail too."""
        return [
            other
            for other in self.columns
            if other is not column and all(case.case in other.fault_of for case in fault.cases)
        ]


def _columns(summary: Summary, kind: Kind) -> list[Column]:
    found: dict[tuple[str, str | None, *tuple[str | None, ...]], Column] = {}
    for each in summary.runs:
        machine = summary.machines[Machine.of(each.run.host)]
        for case in (case for case in each.cases if kind_of(case) == kind):
            info = each.run.runtime(case.runtime)
            # A search that does not find a fault again does not say that it is gone.
            commit = info.commit and info.commit[:7] if kind == "fuzz" else None
            zig = info.zig and f"Zig {info.zig}"
            mode = case.mode or info.mode
            key = (runtime_label(case), info.place, info.version, commit, mode, zig, machine)
            column = found.setdefault(key, Column(key[0], each.run))
            if column.run is not each.run:
                column.run = each.run
                column.cases = {n: c for n, c in column.cases.items() if n not in _NEVER_RAN}
            column.cases[case.case] = case
    for build, column in found.items():
        siblings = [other for other in found if (other[0], other[1]) == (build[0], build[1])]
        apart = (i for i in range(len(build)) if len({other[i] for other in siblings}) > 1)
        # A target is always named, so that nobody takes its outcomes for those of another.
        named = [build[1]] if build[1] else []
        column.qualifier = ", ".join([*named, *(build[i] or "unstated" for i in apart)])
    return list(found.values())
