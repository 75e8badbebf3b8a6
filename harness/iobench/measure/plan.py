"""Decides what to measure, and finds out before any work whether the host has room for it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from iobench.host import disk, limits, machine
from iobench.measure.catalog import Catalog
from iobench.measure.scenario import THREADS, Needs, Params, Scenario
from iobench.measure.setup import Fixture
from iobench.measure.sweeps import Held, sweep_params
from iobench.measure.workload import Settings, Workload
from iobench.process.budget import DISK_SHARE, Budget
from iobench_analysis.compare.units import format_bytes
from iobench_analysis.errors import InputError

# Starting a process, and for a steady scenario its warm-up and slices.
_OVERHEAD_S = {"cold": 0.05, "steady": 0.12}
_LONG_SLICES = 14
_TIMEOUT_BASE_S = 30
_TIMEOUT_FACTOR = 5
_SLOWEST_DISK_BYTES_PER_S = 20e6
_SPARE_DESCRIPTORS = 64


def plan(
    catalog: Catalog,
    scenarios: Sequence[Scenario],
    held: Held,
    settings: Settings,
    fixtures: Sequence[type[Fixture]] = (),
) -> list[Workload]:
    """One that does not fit is an error if the user chose it, and a result if a preset did."""
    workloads: list[Workload] = []
    for scenario in scenarios:
        for params in sweep_params(scenario, settings.preset.name, held):
            needs = catalog.needs(scenario, params)
            for fixture in fixtures:
                if fixture.is_needed(scenario, needs):
                    params, needs = fixture.fit(catalog, scenario, params, needs)
            workload = _workload(scenario, params, needs, held, settings, catalog.supervisor.budget)
            if workload.shortage and any(map(scenario.param, held)):
                raise InputError(f"{workload} {workload.shortage}. Choose smaller values.")
            if workload not in workloads:  # Fitting two workloads to the host can make them equal.
                workloads.append(workload)
    return workloads


def with_estimate(workload: Workload, sample_s: float, settings: Settings) -> Workload:
    """For a user's program, of which only a first run can tell how long it takes."""
    return replace(
        workload,
        sample_s=sample_s,
        rounds=settings.rounds or settings.preset.program.rounds(sample_s),
        timeout_s=settings.timeout_s or _TIMEOUT_BASE_S + _TIMEOUT_FACTOR * sample_s,
    )


def _workload(
    scenario: Scenario, params: Params, needs: Needs, held: Held, settings: Settings, budget: Budget
) -> Workload:
    slices = max(needs.slices, _LONG_SLICES)
    sample_s = (needs.time_ns + slices * needs.slice_ns) / 1e9 + _OVERHEAD_S[scenario.kind]
    preset = settings.preset
    effort = preset.program if scenario.program else getattr(preset, scenario.kind)
    timeout_s = _TIMEOUT_BASE_S + _TIMEOUT_FACTOR * (needs.time_ns + needs.slice_ns) / 1e9
    timeout_s += needs.disk_bytes / _SLOWEST_DISK_BYTES_PER_S
    threads, cores = int(params.get(THREADS, settings.threads)), len(machine.allowed_cores())
    # A published experiment had the whole machine, and fio needs a core for its polling thread.
    keeps_all_cores = scenario.published or scenario.fio
    return Workload(
        scenario,
        params,
        needs,
        threads=threads,
        cores=cores if keeps_all_cores else min(threads, cores),
        rounds=settings.rounds or effort.rounds(sample_s),
        sample_s=sample_s,
        timeout_s=settings.timeout_s or timeout_s,
        shortage=_shortage(needs, budget, settings.folder),
        engine_only=any(
            params[param.name] != param.parse(param.default, scenario.name)
            for param in scenario.params
            if param.engine_only and param.name not in held
        ),
    )


def _shortage(needs: Needs, budget: Budget, folder: Path) -> str | None:
    if needs.disk_bytes and needs.disk_bytes > (free := disk.free_bytes(folder)) * DISK_SHARE:
        return (
            f"needs {format_bytes(needs.disk_bytes)} of disk, but the folder (--dir) has "
            f"{format_bytes(free)} free, of which iobench takes at most {DISK_SHARE:.0%}"
        )
    memory_bytes = needs.memory_bytes
    if needs.file and needs.file.direct and disk.describe(folder).kind == "tmpfs":
        memory_bytes += needs.file.size_bytes
    if memory_bytes > budget.memory_bytes:
        return (
            f"needs {format_bytes(memory_bytes)} of memory, but the budget is "
            f"{format_bytes(budget.memory_bytes)}, of {format_bytes(budget.memory_limit.free)} free"
        )
    if (descriptors := needs.descriptors + _SPARE_DESCRIPTORS) > limits.descriptor_limit():
        return (
            f"needs {descriptors} descriptors, but the hard limit "
            f"(ulimit -Hn) is {limits.descriptor_limit()}"
        )
    return None
