"""Where one point is measured: the file and the host that it needs, and its samples' form."""

import random
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from pydantic import JsonValue

from iobench.fixtures import network
from iobench.fixtures.client import LoadedWorker
from iobench.fixtures.data_file import DataFile, data_file
from iobench.host import disk
from iobench.measure.plan import Point, Settings
from iobench.measure.runtime import Entrant
from iobench.process.failure import Failure
from iobench.process.supervisor import Supervisor
from iobench.process.worker import Fixtures, Worker, assignments
from iobench_analysis.results.records import Sample


@dataclass(frozen=True)
class Stage:
    supervisor: Supervisor
    point: Point
    settings: Settings
    file: DataFile | None
    rng: random.Random

    @property
    def threads(self) -> int:
        return self.point.threads(self.settings)

    @contextmanager
    def worker(self, entrant: Entrant, *more: str) -> Iterator[Worker]:
        """A fresh worker process, with a fresh host to scan or a fresh client if it needs one."""
        assert entrant.executable
        point = self.point
        arguments = ["run", point.scenario.name, *assignments(point.params), *more]
        arguments.append(f"--threads={self.threads}")
        with ExitStack() as stack:
            fixtures = Fixtures()
            if point.needs.host:
                isolated = network.namespace_problem() is None
                host = network.host_to_scan(point.needs.host, isolated=isolated)
                fixtures = stack.enter_context(host)
            if self.file:
                arguments.append(f"--file={self.file.descriptor}")
                fixtures = replace(fixtures, descriptors=(self.file.descriptor,))
            start = (self.supervisor, entrant.executable, arguments, point.timeout_s, fixtures)
            if point.needs.client:
                worker = stack.enter_context(LoadedWorker(*start, point.needs.client, self.threads))
                worker.start_client(self.settings.mode)
                yield worker
            else:
                yield stack.enter_context(Worker(*start))

    def sample(
        self,
        entrant: Entrant,
        round_: int,
        metrics: Mapping[str, int],
        details: Mapping[str, JsonValue],
    ) -> Sample:
        used: dict[str, JsonValue] = {}
        remark = None
        if self.file:
            storage = disk.describe(self.settings.folder)
            used |= {"direct": self.file.need.direct}
            used |= {"disk": storage.kind, "filesystem": storage.filesystem}
        if self.point.needs.host:
            problem = network.namespace_problem()
            used["network"] = "loopback" if problem else "namespace"
            remark = problem and no_delay_remark(problem)
        return Sample(
            runtime=entrant.name,
            scenario=self.point.scenario.name,
            params=dict(self.point.params),
            outcome="ok",
            round=round_,
            metrics=dict(metrics),
            message=remark,
            details={**details, **used},
        )

    def runtime_details(self, worker: Worker) -> dict[str, JsonValue]:
        got = worker.description
        return {
            "backend": got.backend,
            "threads": got.threads,
            "threads_honoured": got.threads == self.threads,
        }


@contextmanager
def stage_for(supervisor: Supervisor, point: Point, settings: Settings) -> Iterator[Stage]:
    # Seeded by the point, so that its order of turns does not depend on what else is run.
    rng = random.Random(f"{settings.seed} {point}")
    with ExitStack() as stack:
        file = None
        if need := point.needs.file:
            file = stack.enter_context(data_file(settings.folder, need, supervisor.tick))
        yield Stage(supervisor, point, settings, file, rng)


def failed_sample(point: Point, entrant: Entrant, round_: int, failure: Failure) -> Sample:
    return Sample(
        runtime=entrant.name,
        scenario=point.scenario.name,
        params=dict(point.params),
        outcome=failure.outcome,
        round=round_,
        metrics=dict(failure.metrics),
        message=failure.message,
    )


def no_delay_remark(problem: str) -> str:
    return f"There was no delay: the scan ran on loopback ports that iobench held ({problem})."


def cpu_metrics(user_ns: int, system_ns: int) -> dict[str, int]:
    return {"cpu_ns": user_ns + system_ns, "user_cpu_ns": user_ns, "system_cpu_ns": system_ns}
