"""A runtime as it enters a run: built or not, and with what it says of itself."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from iobench.build.programs import BuildFailure, Built
from iobench.build.provenance import runtime_info
from iobench.build.runtime import RuntimeSource
from iobench.fixtures import fio
from iobench.measure.catalog import list_scenarios
from iobench.measure.scenario import Scenario
from iobench.process.failure import Failure
from iobench.process.supervisor import Supervisor
from iobench.process.worker import Description, Worker
from iobench_analysis.results.records import RuntimeInfo

ENGINE = "direct"

_PROBE_TIMEOUT_S = 10


@dataclass(frozen=True)
class Entrant:
    name: str
    info: RuntimeInfo
    family: str
    """Shared by builds of one runtime, which get equal operation counts."""
    executable: Path | None = None
    """The worker. fio has none."""
    absence: Failure | None = None
    """Why it cannot run at all."""
    own_scenarios: frozenset[str] = frozenset()
    """The scenarios on a runtime's own API that it can run."""
    built_in: str | None = None
    engine_scenarios: frozenset[str] = frozenset()
    """Those that it runs on a direct-I/O engine. It then runs no others."""
    only: frozenset[str] | None = None
    """The scenarios that it has, where those are not all."""

    @property
    def is_fio(self) -> bool:
        return self.name in fio.DESCRIPTIONS

    @property
    def is_engine(self) -> bool:
        return self.built_in == ENGINE or bool(self.engine_scenarios)

    def takes_part_in(self, scenario: Scenario) -> bool:
        if self.is_fio:
            return scenario.fio
        if self.is_engine:
            return scenario.name in self.engine_scenarios if self.engine_scenarios else scenario.fio
        if self.only is not None:
            return scenario.name in self.only
        if scenario.own_api is None:
            return True
        return scenario.name in self.own_scenarios or self.built_in == scenario.own_api


def fio_entrant(name: str) -> Entrant:
    version = fio.version()
    info = RuntimeInfo(description=fio.DESCRIPTIONS[name], yardstick=True)
    if version is None:
        return Entrant(name, info, fio.NAME, absence=Failure("unsupported", fio.missing_message()))
    info.version, info.backend, info.threads = version, fio.engine(), 1
    return Entrant(name, info, fio.NAME)


def runtime_entrant(
    supervisor: Supervisor,
    runtime: RuntimeSource,
    build: Built | BuildFailure,
    threads: int,
    timeout_s: float | None,
) -> Entrant:
    info = runtime_info(runtime, build)
    family = f"{runtime.adapter} {runtime.options} {runtime.packages}"
    if isinstance(build, BuildFailure):
        absence = Failure("build_failed", build.public_message)
        return Entrant(runtime.name, info, family, absence=absence, built_in=runtime.built_in)
    own_scenarios: frozenset[str] = frozenset()
    on_engine: frozenset[str] = frozenset()
    # A runtime that fails here will fail in its cells, where the cause is recorded.
    with contextlib.suppress(Failure):
        listed = list_scenarios(supervisor, build.executable)
        own_scenarios = frozenset(each.name for each in listed if each.own_api and each.offered)
        on_engine = frozenset(each.name for each in listed if each.on_engine)
        described = _probe(supervisor, build.executable, threads, timeout_s or _PROBE_TIMEOUT_S)
        info.backend, info.threads = described.backend, described.threads
    if on_engine:
        info.yardstick, info.own = True, runtime.built_in == ENGINE
    return Entrant(
        runtime.name,
        info,
        family,
        build.executable,
        None,
        own_scenarios,
        runtime.built_in,
        on_engine,
    )


def _probe(supervisor: Supervisor, executable: Path, threads: int, timeout_s: float) -> Description:
    with Worker(supervisor, executable, ["probe", f"--threads={threads}"], timeout_s) as worker:
        worker.result()
        return worker.description
