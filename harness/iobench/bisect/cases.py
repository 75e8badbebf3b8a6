"""Runs conformance cases on two commits, with the gate's rule. It builds no worker."""

from collections.abc import Sequence

from iobench.bisect.symptom import Symptom, Unmeasurable
from iobench.gate.cases import WHOLE_RUNTIME, run_cases
from iobench.gate.run import GateOptions
from iobench.gate.settings import read_settings
from iobench_analysis.errors import InputError
from iobench_analysis.gate.cases import assess_cases, case_label
from iobench_analysis.results.records import Case
from iobench_analysis.results.text import gist


def broken_cases(options: GateOptions, patterns: Sequence[str]) -> list[Symptom]:
    """Those that pass on base and fail on head. Raises `Unmeasurable` if head runs none."""
    base, head = options.sides(read_settings(options.settings_path()))
    records: list[Case] = []
    for sources in zip(base.sources, head.sources, strict=True):
        records += run_cases(*sources, patterns)
    for each in records:
        if each.case.startswith(WHOLE_RUNTIME) and each.outcome != "pass":
            raise Unmeasurable(f"does not build or start ({gist(each.message or each.outcome)})")
    assessment, _ = assess_cases(records, lambda _: None)
    if assessment.gaps:
        raise InputError(assessment.gaps[0])
    names = {case_label(each): each.case for each in records}
    return [Symptom(f.label, None, 1, case=names[f.label]) for f in assessment.findings]
