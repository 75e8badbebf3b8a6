"""Steady sampling: resident workers take turns in short slices, and a round is one sample each.

Noise on a shared machine lasts far longer than a slice, so it falls on all workers alike and
drops out of their ratio.
"""

import math
import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from iobench.measure.runtime import Entrant
from iobench.measure.setup import Stage, cpu_metrics, failed_sample
from iobench.process.failure import Failure
from iobench.process.histogram import percentiles
from iobench.process.idle import wait_until_still
from iobench.process.worker import Result, Worker
from iobench_analysis.results.records import Sample

_CALIBRATION_SLICES = 6
_MAX_GROWTH = 10
_MAX_OPS = 2**40
_SPINNER_REMARK = "{} never stopped using the CPU, so it was suspended between its slices."


@dataclass(frozen=True)
class Pace:
    """The shape of a round."""

    slices: int = 12
    slice_ns: int = 3 * 10**6
    warm_up_slices: int = 6

    def with_slices_of(self, least_ns: int) -> "Pace":
        """For a scenario that needs longer slices. Its warm-up takes fewer of them."""
        if least_ns <= self.slice_ns:
            return self
        warm_up_slices = math.ceil(self.warm_up_slices * self.slice_ns / least_ns)
        return replace(self, slice_ns=least_ns, warm_up_slices=warm_up_slices)


@dataclass
class _Player:
    entrant: Entrant
    worker: Worker
    ops: int = 0
    warmed: Result | None = None
    """The last slice of the warm-up, from which CPU time is counted."""
    slices: list[Result] = field(default_factory=list)
    spins: bool = False

    def play(self) -> Result:
        self.send(signal.SIGCONT)
        result = self.worker.run_slice(self.ops)
        self.send(signal.SIGSTOP)
        return result

    def settle(self) -> None:
        child = self.worker.child
        if not self.spins and not child.verdict and not wait_until_still(child.pid, child.threads):
            self.spins = True
            self.send(signal.SIGSTOP)

    def send(self, number: signal.Signals) -> None:
        """Only a worker that spins is ever stopped and continued."""
        if self.spins and not self.worker.child.verdict:
            os.killpg(self.worker.child.pid, number)


class SteadySampler:
    def __init__(self, stage: Stage, pace: Pace | None = None) -> None:
        self._pace = (pace or Pace()).with_slices_of(stage.point.needs.slice_ns)
        self._stage = stage
        self._ops_by_family: dict[str, int] = {}

    def run_round(self, entrants: Sequence[Entrant], round_: int) -> Iterator[Sample]:
        """One sample for each entrant, from fresh processes. A failure costs only its own."""
        stage = self._stage
        failures: dict[str, Failure] = {}
        if stage.file:
            stage.file.prepare_cache()
        with ExitStack() as stack:
            players = self._start(entrants, stack, failures)
            for _ in range(self._pace.slices):
                self._take_turns(players, failures)
            samples = {}
            for player in players:
                try:
                    samples[player.entrant.name] = self._finish(player, round_)
                except Failure as failure:
                    player.worker.close()
                    failures[player.entrant.name] = failure
        for entrant in entrants:
            if entrant.name in failures:
                yield failed_sample(stage.point, entrant, round_, failures[entrant.name])
            else:
                yield samples[entrant.name]

    def _start(
        self, entrants: Sequence[Entrant], stack: ExitStack, failures: dict[str, Failure]
    ) -> list[_Player]:
        players = []
        for entrant in self._stage.rng.sample(entrants, len(entrants)):
            try:
                with ExitStack() as own:
                    player = _Player(entrant, own.enter_context(self._stage.worker(entrant)))
                    self._warm_up(player)
                    stack.push(own.pop_all())
            except Failure as failure:
                failures[entrant.name] = failure
            else:
                player.settle()
                players.append(player)
        return players

    def _warm_up(self, player: _Player) -> None:
        player.worker.wait_until_ready()
        family = player.entrant.family
        if family not in self._ops_by_family:
            fixed = self._stage.point.needs.slice_ops
            self._ops_by_family[family] = fixed or _calibrate(player.worker, self._pace.slice_ns)
        player.ops = self._ops_by_family[family]
        for _ in range(self._pace.warm_up_slices):
            player.warmed = player.play()

    def _take_turns(self, players: list[_Player], failures: dict[str, Failure]) -> None:
        for player in self._stage.rng.sample(players, len(players)):
            for each in players:
                each.settle()
            try:
                player.slices.append(player.play())
            except Failure as failure:
                player.worker.close()
                players.remove(player)
                failures[player.entrant.name] = failure

    def _finish(self, player: _Player, round_: int) -> Sample:
        assert player.warmed
        first, last = player.warmed, player.slices[-1]
        metrics = last.own_metrics() | player.worker.child.peaks
        metrics["wall_ns"] = sum(each.wall_ns for each in player.slices)
        metrics["ops"] = sum(each.ops for each in player.slices)
        metrics |= percentiles(one for each in player.slices for one in each.histograms)
        metrics |= cpu_metrics(
            last.user_cpu_ns - first.user_cpu_ns, last.system_cpu_ns - first.system_cpu_ns
        )
        player.send(signal.SIGCONT)
        player.worker.finish()
        details = self._stage.runtime_details(player.worker)
        details["slices_ns"] = [each.wall_ns for each in player.slices]
        sample = self._stage.sample(player.entrant, round_, metrics, details)
        sample = player.worker.annotate(sample)
        if player.spins:
            sample.message = _SPINNER_REMARK.format(player.entrant.name)
        return sample


def _calibrate(worker: Worker, slice_ns: int) -> int:
    """The operations that fill a slice, by the best rate seen: noise only ever slows."""
    ops, best_per_ns, full_slices = 1, 0.0, 0
    while full_slices < _CALIBRATION_SLICES:
        result = worker.run_slice(ops)
        best_per_ns = max(best_per_ns, result.ops / max(1, result.wall_ns))
        fitting = max(1, min(_MAX_OPS, round(best_per_ns * slice_ns)))
        full_slices += fitting <= 2 * result.ops
        ops = min(fitting, _MAX_GROWTH * result.ops)
    return ops
