"""The kinds of runtime that are workers, and how a name or a build becomes a runtime."""

import contextlib
from dataclasses import dataclass
from typing import Any

from iobench.build import yardsticks
from iobench.build.programs import BuildFailure, Built
from iobench.build.provenance import runtime_info
from iobench.build.runtime import RuntimeSource
from iobench.fixtures import fio
from iobench.fixtures.parity import Engine, Fio
from iobench.measure.catalog import list_scenarios
from iobench.measure.scenario import Scenario
from iobench.measure.setup import Runtime
from iobench.measure.workload import Settings, Workload
from iobench.process.failure import Failure
from iobench.process.supervisor import Supervisor
from iobench.process.worker import Worker
from iobench_analysis.results.records import RuntimeInfo

YARDSTICKS = fio.DESCRIPTIONS | {name: each.description for name, each in yardsticks.ALL.items()}
"""The runtimes that are not built with Zig, and their descriptions."""

_PROBE_TIMEOUT_S = 10


@dataclass(frozen=True, kw_only=True)
class IoRuntime(Runtime):
    """A `std.Io` behind an adapter."""

    source: RuntimeSource
    own_scenarios: frozenset[str] = frozenset()
    """The scenarios on a runtime's own API that it can run."""

    def takes_part_in(self, workload: Workload) -> bool:
        name, api = workload.scenario.name, workload.scenario.own_api
        has_api = not api or name in self.own_scenarios or self.source.declares(api)
        return has_api and not workload.engine_only and not workload.scenario.program


@dataclass(frozen=True, kw_only=True)
class Port(Runtime):
    """A worker in another language, which has some of the built-in scenarios."""

    def takes_part_in(self, workload: Workload) -> bool:
        return workload.scenario.is_built_in and workload.scenario.name in yardsticks.PORTED


def yardstick(name: str, settings: Settings) -> Runtime:
    """Builds it if need be. What prevents that is recorded in its samples."""
    if name in fio.DESCRIPTIONS:
        return Fio.named(name)
    about: dict[str, Any] = {"description": YARDSTICKS[name], "yardstick": True}
    try:
        program, info = yardsticks.build(name, settings.mode)
    except Failure as failure:
        return Port(name=name, info=RuntimeInfo(**about), absence=failure)
    about |= {"backend": "epoll", "threads": settings.threads}
    return Port(name=name, info=info.model_copy(update=about), executable=program)


def zig_runtime(
    supervisor: Supervisor, source: RuntimeSource, build: Built | BuildFailure, settings: Settings
) -> Runtime:
    """Starts the worker once, to ask what it is."""
    info = runtime_info(source, build)
    family = f"{source.adapter} {source.options} {source.packages}"
    common: dict[str, Any] = {"name": source.name, "info": info, "family": family}
    listed: list[Scenario] = []
    if isinstance(build, BuildFailure):
        common["absence"] = Failure("build_failed", build.public_message)
    else:
        common["executable"] = build.executable
        probe = ["probe", f"--threads={settings.threads}"]
        timeout_s = settings.timeout_s or _PROBE_TIMEOUT_S
        # A runtime that fails here will fail in its samples, where the cause is recorded.
        with contextlib.suppress(Failure):
            listed = list_scenarios(supervisor, build.executable)
            with Worker(supervisor, build.executable, probe, timeout_s) as worker:
                worker.result()
                for name, value in worker.description:
                    setattr(info, name, value)
    on_engine = frozenset(each.name for each in listed if each.on_engine)
    if on_engine or source.declares("file_engine"):
        info.yardstick, info.own = True, bool(source.built_in)
        return Engine(**common, scenarios=on_engine)
    own = frozenset(each.name for each in listed if each.own_api and each.offered)
    return IoRuntime(**common, source=source, own_scenarios=own)
