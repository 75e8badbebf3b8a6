"""One verdict from the runs of a gate, be that one run or a run for each shard."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from iobench_analysis.errors import InputError
from iobench_analysis.gate.assessment import assess
from iobench_analysis.gate.cases import assess_cases
from iobench_analysis.gate.explanations import Explanation, explanations_of
from iobench_analysis.gate.findings import Assessment, Finding
from iobench_analysis.gate.plan import Plan, plan_of
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import ScenarioInfo
from iobench_analysis.results.text import listing

Outcome = Literal["passed", "regressed", "incomplete", "undecided"]
EXIT_STATUS: dict[Outcome, int] = {"passed": 0, "regressed": 1, "incomplete": 2, "undecided": 3}


@dataclass
class Verdict:
    plan: Plan
    shard: int | None
    """Set if this is one shard's part of a verdict."""
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    cases: Counter[str] = field(default_factory=Counter)
    """How many conformance cases passed, were skipped, and so on."""
    scenarios: dict[str, ScenarioInfo] = field(default_factory=dict)
    explanations: list[Explanation] = field(default_factory=list)

    @property
    def outcome(self) -> Outcome:
        if self.having("regressed"):
            return "regressed"
        if self.gaps:
            return "incomplete"
        return "undecided" if self.having("undecided") else "passed"

    def having(self, status: str) -> list[Finding]:
        return [each for each in self.findings if each.status == status]

    def add(self, assessment: Assessment) -> None:
        self.findings += assessment.findings
        self.warnings += assessment.warnings
        self.gaps += assessment.gaps


def judge_run(run: RunResults) -> Verdict:
    """The verdict of one run, which may be one shard among several."""
    plan = plan_of(run.run)
    assert plan
    return _judge(Verdict(plan, plan.shard if plan.shards > 1 else None), [(plan, run)])


def judge_shards(runs: Sequence[RunResults]) -> Verdict | None:
    """The verdict of the one gate whose shards these are. None if they are no gate's."""
    gates = [(plan, run) for run in runs if (plan := plan_of(run.run))]
    if len(gates) != 1 and all(plan.shards == 1 for plan, _ in gates):
        return None  # A collection of whole runs, each of which has had its verdict.
    _check_one_gate([plan for plan, _ in gates])
    gates.sort(key=lambda gate: gate[0].shard)
    return _judge(Verdict(gates[0][0], None), gates)


def _check_one_gate(plans: Sequence[Plan]) -> None:
    first = plans[0]
    for other in plans:
        differing = [key for key, value in other if key != "shard" and value != getattr(first, key)]
        if differing:
            raise InputError(
                f"These are not shards of one gate: they differ in {listing(differing)}. "
                "Give every shard the same commits, options and settings."
            )
    counts = Counter(plan.shard for plan in plans)
    if doubled := [f"{shard}/{first.shards}" for shard, count in counts.items() if count > 1]:
        raise InputError(
            f"There is more than one run of shard {listing(doubled)}. Give only one for each "
            "shard, because choosing the better of two would bias the verdict."
        )
    if missing := [f"{n}/{first.shards}" for n in range(1, first.shards + 1) if n not in counts]:
        raise InputError(f"Shard {listing(missing)} is missing, so there is no verdict.")


def _judge(verdict: Verdict, gates: Sequence[tuple[Plan, RunResults]]) -> Verdict:
    for plan, run in gates:
        verdict.scenarios |= run.run.scenarios
        verdict.explanations += [
            e for e in explanations_of(run.run) if e not in verdict.explanations
        ]
        verdict.warnings += [note for note in run.run.notes if note not in verdict.warnings]
        for workload in plan.own_workloads:
            assessment = assess(plan, workload, list(filter(workload.owns, run.samples)))
            if assessment.want and assessment.want.required:
                verdict.gaps.append(f"{workload.label} was stopped before it had enough rounds.")
                continue
            verdict.add(assessment)
        if plan.conformance and plan.shard == 1:
            assessment, verdict.cases = assess_cases(run.cases, partial(plan.acceptance, "case"))
            verdict.add(assessment)
    uncompared = verdict.having("not compared")
    if uncompared and len(uncompared) == len(verdict.findings) and not verdict.gaps:
        # One shard may have drawn nothing else; then it is for the merge to say.
        verdict.gaps += [] if verdict.shard else ["No scenario runs on base."]
    return verdict
