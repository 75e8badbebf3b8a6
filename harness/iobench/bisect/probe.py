"""Measures one symptom on two commits, with the gate."""

import math
import time
from dataclasses import dataclass, replace

from iobench.bisect.cases import broken_cases
from iobench.bisect.symptom import Symptom, Unmeasurable
from iobench.gate.run import Focus, Gate, GateOptions
from iobench.process.supervisor import Supervisor
from iobench_analysis.gate.failures import assess_failures
from iobench_analysis.gate.findings import Finding
from iobench_analysis.gate.pairs import MEMORY, log_ratios, pairs_of
from iobench_analysis.gate.sequential import LOOKS, estimate_change
from iobench_analysis.gate.verdict import judge_run
from iobench_analysis.results.text import gist

# A wrong turn costs only time, since the confirmation finds it out.
_TAIL = 0.005
_LOOKS = (8, *LOOKS)
_LARGE_RISE = 0.2
_FEW_LAYOUTS = 16
"""Enough beside a large rise, and quicker to link."""


def rise_of(finding: Finding) -> float:
    return math.log1p(finding.change.value / 100) if finding.change else 1


def build_gate(supervisor: Supervisor, options: GateOptions) -> Gate:
    """For the workloads alone. Raises `Unmeasurable` if head does not build."""
    gate = Gate(supervisor, replace(options, conformance=False), quiet=True)
    if gate.head_errors:
        raise Unmeasurable(f"does not build ({gist(gate.head_errors[0])})")
    return gate


@dataclass(frozen=True)
class Probe:
    """Both methods raise `Unmeasurable`."""

    supervisor: Supervisor
    options: GateOptions
    symptom: Symptom

    def estimate(self, base: str, head: str, cut: float, precision: float) -> float:
        """The rise, measured until it is clearly on one side of `cut`, or within `precision`."""
        metric = self.symptom.metric
        if metric is None:
            return self.confirm(base, head) or 0
        gate = self._gate(base, head)
        deadline = time.monotonic() + gate.budget_s
        with gate.rounds(gate.run_record()) as (rounds,):
            for count in _LOOKS:
                while len(pairs := pairs_of(rounds.samples, "first")) < count:
                    rounds.next_round("first")
                    if broken := assess_failures(gate.plan, rounds.gated, rounds.samples):
                        raise Unmeasurable(f"does not run it ({broken.findings[0].remark})")
                column = log_ratios(pairs, metric)[:, int(self.symptom.stalls)]
                change = estimate_change(column, _TAIL)
                value, low, high = (
                    math.log1p(max(each, -99) / 100)
                    for each in (change.value, change.low, change.high)
                )
                is_clear = not low <= cut <= high or high - low < 2 * precision
                if is_clear or time.monotonic() + rounds.cost_s(count // 2) > deadline:
                    break
        return value

    def confirm(self, base: str, head: str) -> float | None:
        """The rise, if the gate calls it a regression."""
        if case := self.symptom.case:
            broken = broken_cases(replace(self.options, base=base, head=head), [case])
            return 1 if self.symptom in broken else None
        gate = self._gate(base, head)
        verdict = judge_run(gate.measure(gate.run_record()))
        for finding in verdict.having("not compared"):
            raise Unmeasurable(f"does not run it ({finding.remark})")
        found = (f for f in verdict.having("regressed") if f.metric == self.symptom.metric)
        return next(map(rise_of, found), None)

    def _gate(self, base: str, head: str) -> Gate:
        symptom = self.symptom
        options = replace(self.options, base=base, head=head, cases=())
        if symptom.rise > _LARGE_RISE or symptom.metric == MEMORY:
            options = replace(options, layouts=options.layouts or _FEW_LAYOUTS)
        focus = Focus(symptom.scenario or "", symptom.label)
        return build_gate(self.supervisor, replace(options, focus=focus))
