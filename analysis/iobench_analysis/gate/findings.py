"""What the gate has found out about one workload, or about the conformance cases."""

import math
from dataclasses import dataclass, field
from typing import Literal

from iobench_analysis.gate.plan import Stage
from iobench_analysis.gate.sequential import Change, Reading
from iobench_analysis.results.records import Case, Sample, outcome_words
from iobench_analysis.results.text import gist

Status = Reading | Literal["accepted", "not gated", "not compared"]


@dataclass(frozen=True)
class Finding:
    """A row of the gate's table."""

    status: Status
    label: str
    metric: str | None = None
    """None where the question is whether it works at all."""
    base: float = 0
    """The median of base. Head's figure follows from it and from `change`."""
    change: Change | None = None
    remark: str = ""
    threshold: float | None = None


@dataclass(frozen=True)
class Want:
    stage: Stage
    rounds: int
    """How many more."""
    required: bool
    """There is no verdict without them, so the time budget does not apply."""
    urgency: float = 1
    """Its claim on the time budget, beside that of a workload that is merely undecided."""

    @property
    def ignores_budget(self) -> bool:
        return self.required or self.urgency == math.inf


@dataclass
class Assessment:
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """What should have been judged and could not be. With any, the gate cannot pass."""
    wants: list[Want] = field(default_factory=list)

    @property
    def want(self) -> Want | None:
        return max(self.wants, key=lambda want: (want.required, want.urgency), default=None)


def cause_of(failed: Sample | Case) -> str:
    detail = f" ({gist(failed.message)})" if failed.message else ""
    return f"on {failed.side}: {outcome_words(failed.outcome)}{detail}"
