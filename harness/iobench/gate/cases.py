"""Runs the conformance cases that a verdict needs: all on head, and its failures on both sides."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from iobench.build.runtime import RuntimeSource
from iobench.conform.settings import Settings
from iobench.conform.suite import check_have_io, prepare_runs
from iobench.gate.builds import pair_name
from iobench_analysis.errors import InputError
from iobench_analysis.gate.plan import SideName, Stage
from iobench_analysis.results.records import Case
from iobench_analysis.results.text import gist

REPEATS = 4
WHOLE_RUNTIME = "runtime/"
"""Begins the name under which a runner that does not build or start is recorded."""


def run_cases(base: RuntimeSource, head: RuntimeSource, patterns: Sequence[str]) -> Iterator[Case]:
    def run(side: SideName, stage: Stage, names: Sequence[str], repeat: int) -> list[Case]:
        # What counts is how base did, and not what a side's own expectations say.
        source = replace(base if side == "base" else head, expectations=None)
        check_have_io([source])
        (suite,) = prepare_runs([source], Settings(cases=names, repeat=repeat))
        found = [*suite.run()]
        for case in found:
            case.side = side
            case.details |= {"stage": stage, "pair": pair_name(base, head)}
        return found

    first = run("head", "first", patterns, 1)
    yield from first
    suspects = [case.case for case in first if case.outcome != "pass"]
    if not suspects:
        return
    whole = suspects[0].startswith(WHOLE_RUNTIME)
    # Once on base is enough to clear the known failures, some of which hang until their limit.
    screened = run("base", "first", patterns if whole else suspects, 1)
    if screened[0].case.startswith(WHOLE_RUNTIME):
        raise InputError(
            f"The conformance cases do not run on base: {gist(screened[0].message or '')}. "
            "Choose another --base, or give --no-conformance."
        )
    yield from screened
    if whole:
        yield from _as_whole(run("head", "confirmation", patterns, 1), base)
    elif suspects := [case.case for case in screened if case.outcome == "pass"]:
        yield from run("head", "confirmation", suspects, REPEATS)
        yield from run("base", "confirmation", suspects, REPEATS)


def _as_whole(again: Sequence[Case], base: RuntimeSource) -> Iterator[Case]:
    """Head's failure to build or to start, if it recurs, with the record that base did both."""
    for case in again:
        if case.case.startswith(WHOLE_RUNTIME):
            yield case
            done = {"side": "base", "outcome": "pass", "message": None}
            yield case.model_copy(update=done | {"runtime": base.name})
