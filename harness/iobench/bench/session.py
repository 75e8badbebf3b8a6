"""The one way into sampling, for `iobench bench` and for the gate."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from iobench.bench.record import scenario_info
from iobench.fixtures.client import ClientFixture
from iobench.fixtures.data_file import FileFixture
from iobench.fixtures.folder import DiskFixture
from iobench.fixtures.network import HostFixture
from iobench.fixtures.parity import ParityFixture
from iobench.fixtures.program.runtime import ProgramFixture
from iobench.host import machine
from iobench.host.run_record import new_run
from iobench.measure.catalog import Catalog
from iobench.measure.cold import cold_round
from iobench.measure.plan import plan
from iobench.measure.scenario import Scenario
from iobench.measure.setup import Runtime, Setup
from iobench.measure.steady import Pace, SteadySampler
from iobench.measure.sweeps import Held
from iobench.measure.workload import Settings, Workload
from iobench.process.failure import Failure
from iobench_analysis.results.records import Run, Sample
from iobench_analysis.results.text import counted

FIXTURES = (DiskFixture, FileFixture, ParityFixture, HostFixture, ClientFixture, ProgramFixture)


class Sampler:
    """Takes the rounds of one workload."""

    def __init__(self, setup: Setup, pace: Pace) -> None:
        self.setup = setup
        is_steady = setup.workload.scenario.kind == "steady"
        self._steady = SteadySampler(setup, pace) if is_steady else None

    def next_round(self, runtimes: Sequence[Runtime]) -> Iterator[Sample]:
        """One sample for each runtime, which may be the record of a failure."""
        setup = self.setup
        yield from (setup.failed_sample(each, each.absence) for each in runtimes if each.absence)
        present = [each for each in runtimes if not each.absence]
        yield from self._steady.run_round(present) if self._steady else cold_round(setup, present)
        setup.round += 1


@dataclass(frozen=True)
class Session:
    catalog: Catalog
    settings: Settings

    def seeded(self, seed: int) -> "Session":
        return replace(self, settings=replace(self.settings, seed=seed))

    def plan(self, scenarios: Sequence[Scenario], held: Held) -> list[Workload]:
        return plan(self.catalog, scenarios, held, self.settings, FIXTURES)

    def notes(self, workloads: Sequence[Workload]) -> list[str]:
        """What this host cannot do for the workloads. It is known before anything is built."""
        notes = []
        if problem := machine.io_uring_problem():
            notes.append(
                f"io_uring is not available: {problem}. "
                "Runtimes use another backend if they have one, and fio uses libaio."
            )
        cores = len(machine.allowed_cores())
        for workload in workloads:
            for fixture in FIXTURES:
                if fixture.is_needed(workload.scenario, workload.needs):
                    notes += fixture.notes(workload, self.settings)
            if workload.threads > cores:
                notes.append(f"{workload.threads} threads share {counted(cores, 'core')}.")
            if workload.shortage:
                notes.append(f"Left out: {workload} {workload.shortage}.")
        return list(dict.fromkeys(notes))

    def run_record(
        self, workloads: Sequence[Workload], runtimes: Sequence[Runtime], notes: Sequence[str]
    ) -> Run:
        settings, budget = self.settings, self.catalog.supervisor.budget
        infos = {runtime.name: runtime.info for runtime in runtimes}
        run = new_run(infos, settings.seed, settings.folder, notes)
        run.host.limits["thread_budget"] = budget.threads
        run.host.limits["memory_budget_bytes"] = budget.memory_bytes
        run.scenarios = {each.scenario.name: scenario_info(each.scenario) for each in workloads}
        return run

    @contextmanager
    def sampler(self, workload: Workload, pace: Pace | None = None) -> Iterator[Sampler]:
        """Raises `Failure` if the workload's fixtures cannot be set up."""
        with ExitStack() as stack:
            setup = Setup(self.catalog.supervisor, workload, self.settings, FIXTURES, stack)
            yield Sampler(setup, pace or Pace())

    def sample(
        self,
        workload: Workload,
        runtimes: Sequence[Runtime],
        on_plan: Callable[[Workload], None] = lambda _: None,
    ) -> Generator[Sample | None, None, None]:
        """All rounds. A runtime that fails gives one sample that says why, and then stops.

        None stands between two rounds where other workloads may run. `on_plan` hears of the
        workload again, since a program's first run decides its rounds.
        """
        live = [each for each in runtimes if each.takes_part_in(workload)]
        if not live:
            yield from (_unsuited(workload, each) for each in runtimes)
            return
        try:
            if workload.shortage:
                raise Failure("limit", f"not run: {workload.shortage}")
            with self.sampler(workload) as sampler:
                while sampler.setup.round < sampler.setup.workload.rounds:
                    if sampler.setup.round and workload.is_spread:
                        yield None
                    for sample in sampler.next_round(live):
                        on_plan(sampler.setup.workload)
                        if sample.outcome != "ok":
                            live = [each for each in live if each.name != sample.runtime]
                        yield sample
        except Failure as failure:
            yield from (workload.failed_sample(r.name, 0, r.absence or failure) for r in live)


def _unsuited(workload: Workload, runtime: Runtime) -> Sample:
    scenario = workload.scenario
    why = (
        f"needs {scenario.own_api}'s own API" if scenario.own_api else f"is not for {runtime.name}"
    )
    failure = runtime.absence or Failure("unsupported", f"{scenario.name} {why}")
    return workload.failed_sample(runtime.name, 0, failure)
