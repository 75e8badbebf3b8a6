"""Takes the rounds that the assessments ask for, within the time budget."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace

from iobench.bench.session import Session
from iobench.gate.builds import RuntimePair
from iobench.measure.setup import Runtime
from iobench.measure.steady import Pace
from iobench.measure.workload import Workload
from iobench.process.failure import Failure
from iobench_analysis.errors import InputError
from iobench_analysis.gate.assessment import assess
from iobench_analysis.gate.findings import Want
from iobench_analysis.gate.pairs import figure
from iobench_analysis.gate.plan import SIDES, GatedWorkload, Plan, SideName, Stage
from iobench_analysis.results.records import Sample
from iobench_analysis.results.text import counted

PACE = Pace(slices=8, slice_ns=10**6, warm_up_slices=2)
"""Processes and layouts differ more than slices do, so many short rounds beat a few long ones."""

_LOPSIDED = 4
"""Past this ratio, equal operation counts would make one side's slices far too long."""


class WorkloadRounds:
    """The rounds of one workload on one pair of runtimes."""

    def __init__(
        self,
        gated: GatedWorkload,
        workload: Workload,
        pair: RuntimePair,
        session: Session,
        stack: ExitStack,
    ) -> None:
        try:
            self._sampler = stack.enter_context(session.sampler(workload, PACE))
        except Failure as failure:
            raise InputError(
                f"{workload} cannot be set up: {failure.message}. "
                "To leave it out, set `skip = true` for it in the settings file."
            ) from failure
        self.gated = gated
        self.samples: list[Sample] = []
        shuffled = self._sampler.setup.rng.sample
        self._builds = {
            side: replace(build, layouts=shuffled(build.layouts, len(build.layouts)))
            for side, build in zip(SIDES, pair, strict=True)
        }
        self._equal_counts = gated.base == gated.head
        self._rounds = 0
        self._spent_s = 0.0

    def cost_s(self, rounds: int) -> float:
        return rounds * self._spent_s / max(1, self._rounds)

    def next_round(self, stage: Stage) -> list[Sample]:
        """A fresh process for each side, each in a layout that the last rounds have not had."""
        started = time.monotonic()
        runtimes = [self._runtime(side) for side in SIDES]
        by_name = {each.runtime: each for each in self._sampler.next_round(runtimes)}
        took_s = time.monotonic() - started
        samples = [by_name[each.name] for each in runtimes]
        for side, sample in zip(SIDES, samples, strict=True):
            sample.runtime, sample.side = self._builds[side].source.name, side
            sample.details |= {"stage": stage, "round_ns": round(took_s * 1e9)}
            sample.details["layout"] = self._rounds % max(1, len(self._builds[side].layouts))
        if [sample.outcome for sample in samples] == ["ok", "ok"]:
            faster, slower = sorted(figure(sample, "ns_per_op") for sample in samples)
            self._equal_counts &= slower < _LOPSIDED * faster
        self._rounds += 1
        self._spent_s += took_s
        self.samples += samples
        return samples

    def _runtime(self, side: SideName) -> Runtime:
        build = self._builds[side]
        absence = build.runtime.absence
        if error := build.lacks.get(self.gated.scenario):
            kind = "program" if self._sampler.setup.workload.scenario.program else "scenario"
            absence = Failure("unsupported", f"the {kind} does not compile: {error}")
        return replace(
            build.runtime,
            absence=absence,
            name=f"{build.source.name} ({side})",
            family="both" if self._equal_counts else side,
            executable=build.layouts[self._rounds % len(build.layouts)] if build.layouts else None,
        )


def take_rounds(
    plan: Plan,
    workloads: Sequence[WorkloadRounds],
    budget_s: float,
    record: Callable[[Sample], None],
    say: Callable[[str], None],
) -> None:
    """Gives the next look to the workload that has had least time for its urgency.

    So time goes first to what looks slower, and no workload takes the whole budget.
    """
    deadline = time.monotonic() + budget_s
    wants = {each: assess(plan, each.gated, each.samples).want for each in workloads}
    while True:
        left_s = deadline - time.monotonic()
        open_wants = {
            each: want
            for each, want in wants.items()
            if want and (want.ignores_budget or each.cost_s(want.rounds) < left_s)
        }
        if not open_wants:
            return
        rounds, want = min(open_wants.items(), key=lambda item: _place_in_line(*item))
        purpose = " to confirm" if want.stage == "confirmation" else " more" * bool(rounds.samples)
        say(f"{rounds.gated.label}: {counted(want.rounds, 'round')}{purpose}")
        for _ in range(want.rounds):
            samples = rounds.next_round(want.stage)
            for sample in samples:
                record(sample)
            if any(sample.outcome != "ok" for sample in samples):
                break
        wants[rounds] = assess(plan, rounds.gated, rounds.samples).want


def _place_in_line(rounds: WorkloadRounds, want: Want) -> float:
    return 0 if want.required else rounds.cost_s(len(rounds.samples) // 2) / want.urgency
