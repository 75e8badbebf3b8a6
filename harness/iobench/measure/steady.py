"""Steady sampling: resident workers take turns in short slices, and a round is one sample each.

Noise on a shared machine lasts far longer than a slice, so it falls on all workers alike and
drops out of their ratio.
"""

import math
import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from iobench.measure.scenario import Needs
from iobench.measure.setup import Runtime, Setup, add_remarks
from iobench.measure.slices import combine_slices
from iobench.process.cores import staying_on
from iobench.process.failure import Failure
from iobench.process.idle import wait_until_idle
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

    def fitted_to(self, needs: Needs) -> "Pace":
        """For a scenario that needs more slices, or longer ones, of which a warm-up takes fewer."""
        slice_ns = max(self.slice_ns, needs.slice_ns)
        warm_up_slices = math.ceil(self.warm_up_slices * self.slice_ns / slice_ns)
        return Pace(max(self.slices, needs.slices), slice_ns, warm_up_slices)


@dataclass
class _Resident:
    """A worker that stays alive for a round."""

    runtime: Runtime
    worker: Worker
    ops: int = 0
    warmed: Result | None = None
    """The last slice of the warm-up, from which CPU time is counted."""
    slices: list[Result] = field(default_factory=list)
    spins: bool = False
    has_settled: bool = False

    def run_slice(self) -> Result:
        self.has_settled = False
        self.send(signal.SIGCONT)
        result = self.worker.run_slice(self.ops)
        self.send(signal.SIGSTOP)
        return result

    def settle(self) -> None:
        child = self.worker.child
        if self.has_settled or self.spins or child.stopped:
            return
        self.has_settled = True
        if not wait_until_idle(child.pid, child.threads):
            self.spins = True
            self.send(signal.SIGSTOP)

    def send(self, number: signal.Signals) -> None:
        """Only a worker that spins is ever stopped and continued."""
        if self.spins:
            self.worker.child.send(number)


class SteadySampler:
    def __init__(self, setup: Setup, pace: Pace) -> None:
        self._pace = pace.fitted_to(setup.workload.needs)
        self._setup = setup
        self._ops_by_family: dict[str, int] = {}

    def run_round(self, runtimes: Sequence[Runtime]) -> Iterator[Sample]:
        """One sample for each runtime, from fresh processes. A failure costs only its own."""
        setup = self._setup
        failures: dict[str, Failure] = {}
        # The harness sleeps through a short slice, and between two it keeps the cores awake.
        # During a long one it checks the budget, which must not delay the worker.
        cores = setup.cores.others if setup.workload.needs.slice_ns else setup.cores.workers
        with setup.turn(None), staying_on(cores), ExitStack() as stack:
            load = setup.watch_load()
            residents = self._start(runtimes, stack, failures)
            for _ in range(self._pace.slices):
                self._take_turns(residents, failures)
            samples = {}
            for resident in residents:
                try:
                    samples[resident.runtime.name] = self._finish(resident)
                except Failure as failure:
                    resident.worker.close()
                    failures[resident.runtime.name] = failure
        # Slices are too short for the kernel's ticks, and all runtimes shared the round's load.
        shared = load.details()
        for runtime in runtimes:
            if runtime.name in failures:
                yield setup.failed_sample(runtime, failures[runtime.name])
            else:
                samples[runtime.name].details |= shared
                yield samples[runtime.name]

    def _start(
        self, runtimes: Sequence[Runtime], stack: ExitStack, failures: dict[str, Failure]
    ) -> list[_Resident]:
        residents = []
        for runtime in self._setup.rng.sample(runtimes, len(runtimes)):
            try:
                with ExitStack() as own:
                    resident = _Resident(runtime, own.enter_context(self._setup.worker(runtime)))
                    self._warm_up(resident)
                    stack.push(own.pop_all())
            except Failure as failure:
                failures[runtime.name] = failure
            else:
                resident.settle()
                residents.append(resident)
        return residents

    def _warm_up(self, resident: _Resident) -> None:
        resident.worker.wait_until_ready()
        family = resident.runtime.family or resident.runtime.name
        if family not in self._ops_by_family:
            fixed = self._setup.workload.needs.slice_ops
            self._ops_by_family[family] = fixed or calibrate(resident.worker, self._pace.slice_ns)
        resident.ops = self._ops_by_family[family]
        for _ in range(self._pace.warm_up_slices):
            resident.warmed = resident.run_slice()

    def _take_turns(self, residents: list[_Resident], failures: dict[str, Failure]) -> None:
        for resident in self._setup.rng.sample(residents, len(residents)):
            for each in residents:
                each.settle()
            try:
                resident.slices.append(resident.run_slice())
            except Failure as failure:
                resident.worker.close()
                residents.remove(resident)
                failures[resident.runtime.name] = failure

    def _finish(self, resident: _Resident) -> Sample:
        assert resident.warmed
        scenario = self._setup.workload.scenario
        metrics, remarks = combine_slices(scenario, resident.warmed, resident.slices)
        metrics |= resident.worker.child.peaks
        resident.send(signal.SIGCONT)
        resident.worker.finish()
        details = resident.worker.details(self._setup.workload.threads)
        details["slices_ns"] = [each.wall_ns for each in resident.slices]
        preempted = [each.preempted_ns for each in resident.slices]
        # On several cores, one thread's CPU time would hide another's absence.
        if self._setup.workload.cores == 1 and any(each is not None for each in preempted):
            details["preempted_ns"] = [*preempted]
        sample = self._setup.sample(resident.runtime, metrics, details)
        if resident.spins:
            remarks.append(_SPINNER_REMARK.format(resident.runtime.name))
        return add_remarks(resident.worker.annotate(sample), *remarks)


def calibrate(worker: Worker, slice_ns: int) -> int:
    """The operations that fill a slice, by the best rate seen: noise only ever slows."""
    ops, best_per_ns, full_slices = 1, 0.0, 0
    while full_slices < _CALIBRATION_SLICES:
        result = worker.run_slice(ops)
        best_per_ns = max(best_per_ns, result.ops / max(1, result.wall_ns))
        fitting = max(1, min(_MAX_OPS, round(best_per_ns * slice_ns)))
        full_slices += fitting <= 2 * result.ops
        ops = min(fitting, _MAX_GROWTH * result.ops)
    return ops
