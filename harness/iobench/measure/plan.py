"""Decides what to measure, and finds out before any work whether the host can bear it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from iobench.build.programs import Mode
from iobench.fixtures import network
from iobench.fixtures.features import is_feature_variant
from iobench.host import disk, limits
from iobench.measure.catalog import Catalog
from iobench.measure.profiles import Profile
from iobench.measure.scenario import THREADS, Needs, Params, Scenario
from iobench.measure.sweeps import Held, points_of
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


@dataclass(frozen=True)
class Settings:
    profile: Profile
    threads: int
    seed: int
    folder: Path
    """Where the file scenarios work."""
    rounds: int | None = None
    timeout_s: float | None = None
    mode: Mode = "fast"
    """Of the outside client and the yardsticks."""


@dataclass(frozen=True)
class Point:
    """One scenario with one set of parameters. With a runtime, it makes a cell."""

    scenario: Scenario
    params: Params
    needs: Needs
    rounds: int
    sample_s: float
    """An estimate."""
    timeout_s: float
    shortage: str | None
    """What the host lacks for it."""
    feature_variant: bool = False
    """It differs from the defaults in an io_uring feature, so `std.Io` runtimes sit it out."""

    def threads(self, settings: Settings) -> int:
        return int(self.params.get(THREADS, settings.threads))

    def __str__(self) -> str:
        return self.scenario.spell(self.params)


def plan(
    catalog: Catalog, scenarios: Sequence[Scenario], held: Held, settings: Settings
) -> list[Point]:
    """A point that does not fit is an error if the user chose it, and a result if a profile did."""
    points: list[Point] = []
    for scenario in scenarios:
        for params in points_of(scenario, settings.profile.name, held):
            point = _point(catalog, scenario, params, settings)
            point = replace(point, feature_variant=is_feature_variant(scenario, params, held))
            if point.shortage and any(map(scenario.param, held)):
                raise InputError(f"{point} {point.shortage}. Choose smaller values.")
            # Without a namespace, points that differ only in their delay become one.
            if point not in points:
                points.append(point)
    return points


def _point(catalog: Catalog, scenario: Scenario, params: Params, settings: Settings) -> Point:
    needs = catalog.needs(scenario, params)
    if needs.refusal:
        raise InputError(f"{scenario.spell(params)} cannot be run: {needs.refusal}.")
    if needs.host and scenario.param("delay") and network.namespace_problem():
        # The results record the delay that there was, so they are not compared with delayed ones.
        params = {**params, "delay": 0}
        needs = catalog.needs(scenario, params)
    sample_s = (needs.time_ns + _LONG_SLICES * needs.slice_ns) / 1e9 + _OVERHEAD_S[scenario.kind]
    rounds = settings.profile.rounds(steady=scenario.kind == "steady", sample_s=sample_s)
    timeout_s = _TIMEOUT_BASE_S + _TIMEOUT_FACTOR * (needs.time_ns + needs.slice_ns) / 1e9
    if needs.file:
        timeout_s += needs.file.size_bytes / _SLOWEST_DISK_BYTES_PER_S
    return Point(
        scenario,
        params,
        needs,
        settings.rounds or rounds,
        sample_s,
        settings.timeout_s or timeout_s,
        _shortage(needs, catalog.supervisor.budget, settings.folder),
    )


def _shortage(needs: Needs, budget: Budget, folder: Path) -> str | None:
    memory_bytes = needs.memory_bytes
    if needs.file:
        free = disk.free_bytes(folder)
        if needs.file.size_bytes > free * DISK_SHARE:
            return (
                f"needs {format_bytes(needs.file.size_bytes)} of disk, but the folder (--dir) has "
                f"{format_bytes(free)} free, of which iobench takes at most {DISK_SHARE:.0%}"
            )
        if needs.file.direct and disk.describe(folder).kind == "tmpfs":
            memory_bytes += needs.file.size_bytes
    if memory_bytes > budget.memory_bytes:
        return (
            f"needs {format_bytes(memory_bytes)} of memory, but the budget is "
            f"{format_bytes(budget.memory_bytes)}, of {format_bytes(budget.memory_limit.free)} free"
        )
    descriptors = needs.descriptors
    if needs.host and network.namespace_problem():
        descriptors = max(descriptors, needs.host.ports)
    if descriptors + _SPARE_DESCRIPTORS > limits.descriptor_limit():
        return (
            f"needs {descriptors + _SPARE_DESCRIPTORS} descriptors, but the hard limit "
            f"(ulimit -Hn) is {limits.descriptor_limit()}"
        )
    return None
