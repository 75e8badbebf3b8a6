"""Takes the rounds that the assessments ask for, within the time budget."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from iobench.bench.session import Session
from iobench.gate.contenders import Contender, Duel
from iobench.measure.setup import Runtime
from iobench.measure.steady import Pace
from iobench.measure.workload import Workload
from iobench.process.failure import Failure
from iobench_analysis.errors import InputError
from iobench_analysis.gate.assessment import assess
from iobench_analysis.gate.findings import Want
from iobench_analysis.gate.pairs import figure
from iobench_analysis.gate.plan import SIDES, GatedWorkload, Plan, Stage
from iobench_analysis.results.records import Sample

PACE = Pace(slices=8, slice_ns=10**6, warm_up_slices=2)
"""Processes and layouts differ more than slices do, so many short rounds beat a few long ones."""

_LOPSIDED = 4
"""Past this ratio, equal operation counts would make one side's slices far too long."""


class Match:
    """One workload: its two contenders, and their samples so far."""

    def __init__(self, workload: GatedWorkload, point: Workload, duel: Duel) -> None:
        self.workload = workload
        self.samples: list[Sample] = []
        self._point = point
        self._contenders = dict(zip(SIDES, (duel.base, duel.head), strict=True))
        self._equal_counts = workload.base == workload.head
        self._rounds = 0
        self._spent_s = 0.0

    def open(self, stack: ExitStack, session: Session) -> None:
        try:
            self._sampler = stack.enter_context(session.sampler(self._point, PACE))
        except Failure as failure:
            raise InputError(
                f"{self._point} cannot be set up: {failure.message}. "
                "To leave it out, set `skip = true` for it in the settings file."
            ) from failure
        self._layouts: dict[str, list[Path]] = {
            side: self._sampler.rng.sample(each.layouts, len(each.layouts))
            for side, each in self._contenders.items()
        }

    def cost_s(self, rounds: int) -> float:
        return rounds * self._spent_s / max(1, self._rounds)

    def play_round(self, stage: Stage) -> list[Sample]:
        """A fresh process for each side, each in a layout that the last rounds have not had."""
        started = time.monotonic()
        entrants = {side: self._entrant(side, each) for side, each in self._contenders.items()}
        by_name = {each.runtime: each for each in self._sampler.next_round([*entrants.values()])}
        took_s = time.monotonic() - started
        samples = [by_name[entrants[side].name] for side in SIDES]
        for side, sample in zip(SIDES, samples, strict=True):
            sample.runtime, sample.side = self._contenders[side].runtime.name, side
            sample.details |= {"stage": stage, "round_ns": round(took_s * 1e9)}
        if [sample.outcome for sample in samples] == ["ok", "ok"]:
            faster, slower = sorted(figure(sample, "ns_per_op") for sample in samples)
            self._equal_counts &= slower < _LOPSIDED * faster
        self._rounds += 1
        self._spent_s += took_s
        self.samples += samples
        return samples

    def _entrant(self, side: str, contender: Contender) -> Runtime:
        layouts = self._layouts[side]
        return replace(
            contender.entrant,
            name=f"{contender.runtime.name} ({side})",
            family="both" if self._equal_counts else side,
            executable=layouts[self._rounds % len(layouts)] if layouts else None,
        )


def play(
    plan: Plan,
    matches: Sequence[Match],
    budget_s: float,
    record: Callable[[Sample], None],
    announce: Callable[[Match, Want], None],
) -> None:
    """Goes round the matches, a look at a time, so that no unclear one takes the whole budget."""
    deadline = time.monotonic() + budget_s

    def want_of(match: Match) -> Want | None:
        want = assess(plan, match.workload, match.samples).want
        if want and (want.required or time.monotonic() + match.cost_s(want.rounds) < deadline):
            return want
        return None

    waiting = list(matches)
    while waiting:
        match = waiting.pop(0)
        if not (want := want_of(match)):
            continue
        announce(match, want)
        for _ in range(want.rounds):
            samples = match.play_round(want.stage)
            for sample in samples:
                record(sample)
            if any(sample.outcome != "ok" for sample in samples):
                break
        waiting.append(match)
