"""Where one workload is measured, and the two things that plug in there: runtimes and fixtures."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, TypeVar

from pydantic import JsonValue

from iobench.host import machine
from iobench.host.load import LoadWatch
from iobench.measure.catalog import Catalog
from iobench.measure.scenario import Needs, Params, Scenario
from iobench.measure.workload import Settings, Workload
from iobench.process.cores import Cores
from iobench.process.failure import Failure
from iobench.process.histogram import percentiles
from iobench.process.supervisor import Supervisor
from iobench.process.worker import Launch, Worker
from iobench_analysis.results.records import RuntimeInfo, Sample

_Fixture = TypeVar("_Fixture", bound="Fixture")


class Setup:
    """A workload with its fixtures, which last until `stack` is closed. Raises `Failure`."""

    def __init__(
        self,
        supervisor: Supervisor,
        workload: Workload,
        settings: Settings,
        fixtures: Sequence[type["Fixture"]],
        stack: ExitStack,
    ) -> None:
        self.supervisor, self.workload, self.settings = supervisor, workload, settings
        # Seeded by the workload, so that its order of turns does not depend on what else is run.
        self.rng = random.Random(f"{settings.seed} {workload}")
        self.round = 0
        self._allowed = machine.allowed_cores()
        self._fixtures: list[Fixture] = []
        for kind in fixtures:
            if kind.is_needed(workload.scenario, workload.needs):
                self._fixtures.append(kind(self, stack))

    @property
    def cores(self) -> Cores:
        """The same for all runtimes of a round."""
        return Cores.for_round(self._allowed, self.workload.cores, self.round)

    def watch_load(self) -> LoadWatch:
        return LoadWatch(self.cores.workers, self._allowed)

    def fixture(self, kind: type[_Fixture]) -> _Fixture:
        """The workload must need it."""
        return next(each for each in self._fixtures if isinstance(each, kind))

    @contextmanager
    def turn(self, runtime: "Runtime | None") -> Iterator[None]:
        """Around one runtime's cold sample, or around a whole steady round."""
        with ExitStack() as stack:
            for fixture in self._fixtures:
                stack.enter_context(fixture.turn(runtime))
            yield

    @contextmanager
    def worker(self, runtime: "Runtime", *more: str) -> Iterator[Worker]:
        """A fresh worker process, with all that the fixtures give it."""
        assert runtime.executable
        arguments, timeout_s = self.workload.worker_arguments(*more), self.workload.timeout_s
        with ExitStack() as stack:
            launch = Launch(tool=runtime.tool, cores=self.cores.workers)
            for fixture in self._fixtures:
                launch = fixture.equip(launch, stack)
            yield stack.enter_context(
                launch.worker(self.supervisor, runtime.executable, arguments, timeout_s, launch)
            )

    def sample(
        self, runtime: "Runtime", metrics: Mapping[str, int], details: Mapping[str, JsonValue]
    ) -> Sample:
        sample = Sample(
            runtime=runtime.name,
            scenario=self.workload.scenario.name,
            params=dict(self.workload.params),
            outcome="ok",
            round=self.round,
            metrics=dict(metrics),
            details={
                **details,
                "cores": self.workload.cores,
                "cpus": [*sorted(self.cores.workers)],
            },
        )
        for fixture in self._fixtures:
            fixture.annotate(sample)
        return sample

    def failed_sample(self, runtime: "Runtime", failure: Failure) -> Sample:
        return self.workload.failed_sample(runtime.name, self.round, failure)


@dataclass(frozen=True, kw_only=True)
class Runtime(ABC):
    """Something that is measured. Each kind says which workloads it runs, and may say how."""

    name: str
    info: RuntimeInfo
    family: str = ""
    """Builds with the same family get equal operation counts. By default, none does."""
    executable: Path | None = None
    tool: tuple[str, ...] = ()
    """The start of a command that runs its workers, such as a profiler's."""
    absence: Failure | None = None
    """Why it cannot run at all."""
    runs_scenario: ClassVar[bool] = True
    """False for a program that does the same work its own way, and is no worker."""

    @abstractmethod
    def takes_part_in(self, workload: Workload) -> bool: ...

    def prepare(self, setup: Setup) -> None:  # noqa: B027
        """Before the first round of a cold workload. A `Failure` ends the whole run."""

    def run_once(self, setup: Setup, *arguments: str) -> Sample:
        """One cold sample."""
        with setup.worker(self, *arguments) as worker:
            result = worker.run_once()
            metrics = result.own_metrics() | {"wall_ns": result.wall_ns, "ops": result.ops}
            metrics |= result.cpu_metrics() | worker.child.peaks | percentiles(result.histograms)
            metrics |= result.counts
            metrics["shutdown_ns"] = worker.finish()
        return worker.annotate(setup.sample(self, metrics, worker.details(setup.workload.threads)))


class Fixture(ABC):
    """Something that a workload needs around it. Each kind overrides the steps that it needs."""

    def __init__(self, setup: Setup, stack: ExitStack) -> None:
        """What it puts on `stack` lasts as long as the workload is measured."""
        self.setup = setup

    @staticmethod
    @abstractmethod
    def is_needed(scenario: Scenario, needs: Needs) -> bool: ...

    @staticmethod
    def fit(
        catalog: Catalog, scenario: Scenario, params: Params, needs: Needs
    ) -> tuple[Params, Needs]:
        """The nearest workload that this host can run."""
        return params, needs

    @staticmethod
    def notes(workload: Workload, settings: Settings) -> Iterator[str]:
        """What this host cannot do for the workload."""
        yield from ()

    def turn(self, runtime: Runtime | None) -> AbstractContextManager[None]:
        return nullcontext()

    def equip(self, launch: Launch, stack: ExitStack) -> Launch:
        """For each worker. What it puts on `stack` lasts as long as that worker."""
        return launch

    def annotate(self, sample: Sample) -> None:  # noqa: B027
        """Records what was really used."""


def add_remarks(sample: Sample, *remarks: str | None) -> Sample:
    sample.message = " ".join(filter(None, [sample.message, *remarks])) or None
    return sample
