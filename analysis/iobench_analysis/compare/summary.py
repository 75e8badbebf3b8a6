"""Sorts the samples of any number of runs into what may be compared.

A `Section` is one version of one scenario on one machine. Nothing is compared across sections,
and samples of different runs are never pooled: the newest run that measured a runtime on a
workload gives its figure, and the earlier ones are its history.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from iobench_analysis.compare.cell import Cell, runtime_label
from iobench_analysis.compare.metrics import Metric, describe_metric
from iobench_analysis.compare.units import format_params
from iobench_analysis.compare.workload import Workload
from iobench_analysis.results.machines import Machine, describe_disk
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import ParamValue, Run, RuntimeInfo, ScenarioInfo

ParamsKey = tuple[tuple[str, bool, ParamValue], ...]

_FIRST = ("threaded", "std-evented", "evented", "evented-epoll", "coro")
_LAST = ("go", "tokio", "direct", "fio", "fio-again")
_TOTALS = {"wall_ns", "cpu_ns", "user_cpu_ns", "system_cpu_ns"}


def runtime_order(name: str) -> tuple[int, str]:
    """The standard library's, the suite's own, any others by name, and the yardsticks last."""
    stem = name.partition("@")[0].partition(" ")[0]
    order = (*_FIRST, None, *_LAST)
    return order.index(stem if stem in order else None), name


def oldest_first(runs: Iterable[RunResults]) -> list[RunResults]:
    return sorted(runs, key=lambda each: each.run.time or datetime.min.replace(tzinfo=UTC))


@dataclass(eq=False)
class Section:
    scenario: str
    info: ScenarioInfo
    machine: Machine
    disk: str
    """Empty unless the scenario's figure is a bandwidth."""
    qualifier: str = ""
    """What tells it from other sections of the same scenario: `machine B, version 2`."""
    superseded: bool = False
    """A later version of the scenario ran on the same machine."""
    runs: list[Run] = field(default_factory=list)
    history: dict[ParamsKey, dict[str, list[Cell]]] = field(default_factory=dict)
    """By workload and runtime, oldest first."""

    @property
    def title(self) -> str:
        return f"{self.scenario} ({self.qualifier})" if self.qualifier else self.scenario

    @cached_property
    def workloads(self) -> list[Workload]:
        found = []
        for by_runtime in self.history.values():
            cells = {name: by_runtime[name][-1] for name in sorted(by_runtime, key=runtime_order)}
            params = next(iter(cells.values())).samples[0].params
            found.append(Workload(params, self.headline, cells))
        keys = list(dict.fromkeys(key for each in found for key in each.params))
        return _in_reading_order(found, keys)

    @cached_property
    def cells(self) -> list[Cell]:
        return [cell for workload in self.workloads for cell in workload.cells.values()]

    # The name of the first release, which notebooks may use.
    comparisons = property(lambda self: self.workloads)

    @cached_property
    def runtimes(self) -> list[str]:
        return sorted({cell.runtime for cell in self.cells}, key=runtime_order)

    @cached_property
    def headline(self) -> Metric:
        """The declared figure or, if no sample has that, the nearest that one has."""
        cells = [past[-1] for by_runtime in self.history.values() for past in by_runtime.values()]
        names = [self.info.headline, "ns_per_op", "wall_ns", *_stored_metrics(cells)]
        name = next((n for n in names if any(cell.estimate(n) for cell in cells)), names[0])
        return self.metric(name)

    @cached_property
    def other_metrics(self) -> list[Metric]:
        names = [name for name in _stored_metrics(self.cells) if name not in ("ops", "bytes")]
        if self.info.kind == "steady":
            # Runtimes do different numbers of operations in a slice, so totals say nothing.
            totals = ["cpu_ns_per_op"] if "cpu_ns" in names else []
            names = totals + [name for name in names if name not in _TOTALS]
        elif self.headline.name == "bytes_per_s":
            derived = ("ops_per_s", "cpu_ns_per_gb")
            names = [n for n in derived if any(cell.estimate(n) for cell in self.cells)] + names
        return [self.metric(name) for name in names if name != self.headline.name]

    @cached_property
    def varied(self) -> list[str]:
        """The parameters that differ between workloads."""
        keys = dict.fromkeys(key for each in self.workloads for key in each.params)
        return [key for key in keys if len({c.params.get(key) for c in self.workloads}) > 1]

    @property
    def fixed(self) -> str:
        """The parameters that all workloads share, as text."""
        params = self.workloads[0].params
        return format_params({k: v for k, v in params.items() if k not in self.varied}, self.info)

    def metric(self, name: str) -> Metric:
        return describe_metric(name, self.info)

    def label(self, workload: Workload) -> str:
        """What tells this workload from the section's others."""
        varied = {key: value for key, value in workload.params.items() if key in self.varied}
        return format_params(varied, self.info)

    def matching(self, wanted: Mapping[str, ParamValue]) -> list[Workload]:
        return [each for each in self.workloads if wanted.items() <= each.params.items()]


class Summary:
    """The benchmark figures of some runs."""

    def __init__(self, runs: Iterable[RunResults]) -> None:
        self.runs = oldest_first(runs)
        self.machines = _name_machines(self.runs)
        self.sections = _sections(self.runs)
        _qualify(self.sections, self.machines)
        names = {name for section in self.sections for name in section.runtimes}
        self.runtimes = sorted(names, key=runtime_order)

    def section(self, scenario: str) -> Section | None:
        """The newest version of a scenario, on the machine that ran last."""
        return next((each for each in self.sections if each.scenario == scenario), None)

    @cached_property
    def runtime_info(self) -> dict[str, RuntimeInfo]:
        """What the newest run says of each runtime; a benchmark run, if there is one."""
        runs = sorted(self.runs, key=lambda each: bool(each.samples))
        found = {name: info for each in runs for name, info in each.run.runtimes.items()}
        return {name: found[name] for name in sorted(found, key=runtime_order)}

    @cached_property
    def unbuilt(self) -> dict[str, str]:
        """The runtimes that built for no scenario, with the compiler's message."""
        messages: dict[str, str] = {}
        built = set()
        for section in self.sections:
            for cell in section.cells:
                if all(sample.outcome == "build_failed" for sample in cell.samples):
                    messages.setdefault(cell.runtime, cell.failures[0].message)
                else:
                    built.add(cell.runtime)
        return {name: message for name, message in messages.items() if name not in built}

    def shown(self, workload: Workload) -> list[Cell]:
        """Its cells, less those of runtimes that never built, which are named once, apart."""
        cells = list(workload.cells.values())
        return [cell for cell in cells if cell.runtime not in self.unbuilt] or cells


def params_key(params: Mapping[str, ParamValue]) -> ParamsKey:
    return tuple((key, isinstance(params[key], bool), params[key]) for key in sorted(params))


def _stored_metrics(cells: Iterable[Cell]) -> list[str]:
    succeeded = (sample for cell in cells for sample in cell.samples if sample.outcome == "ok")
    return list(dict.fromkeys(name for sample in succeeded for name in sample.metrics))


def _in_reading_order(workloads: list[Workload], keys: list[str]) -> list[Workload]:
    """Keeps each sweep together and ascending: the key with the most values changes fastest."""
    spread = {key: len({each.params.get(key) for each in workloads}) for key in keys}
    keys = sorted(keys, key=spread.__getitem__)

    def rank(value: ParamValue | None) -> tuple[float, str]:
        return (0, value or "") if value is None or isinstance(value, str) else (value, "")

    return sorted(workloads, key=lambda each: [rank(each.params.get(key)) for key in keys])


def _name_machines(runs: list[RunResults]) -> dict[Machine, str]:
    """Newest first; a machine of which nothing is known comes last."""
    machines = dict.fromkeys(Machine.of(each.run.host) for each in reversed(runs))
    ordered = sorted(machines, key=lambda machine: machine.cpu is None)
    return {machine: f"machine {number}" for number, machine in enumerate(ordered, 1)}


def _sections(runs: list[RunResults]) -> list[Section]:
    sections: dict[tuple[object, ...], Section] = {}
    for each in runs:
        opened: dict[str, Section] = {}
        for sample in each.samples:
            if sample.scenario not in opened:
                opened[sample.scenario] = _open_section(sections, each.run, sample.scenario)
            by_runtime = opened[sample.scenario].history.setdefault(params_key(sample.params), {})
            past = by_runtime.setdefault(runtime_label(sample), [])
            if not past or past[-1].run is not each.run:
                past.append(Cell(runtime_label(sample), each.run))
            past[-1].samples.append(sample)
    # Scenarios come in the order in which runs declare them, not the random one of sampling.
    widest_first = sorted(runs, key=lambda each: len(each.run.scenarios))[::-1]
    declared = dict.fromkeys(name for each in widest_first for name in each.run.scenarios)
    places = {name: place for place, name in enumerate(declared)}
    return sorted(sections.values(), key=lambda each: places.get(each.scenario, len(places)))


def _open_section(sections: dict[tuple[object, ...], Section], run: Run, scenario: str) -> Section:
    info = run.scenarios.get(scenario) or ScenarioInfo()
    machine = Machine.of(run.host)
    disk = describe_disk(run.host.disk) if info.headline == "bytes_per_s" else ""
    key = (scenario, info.version, machine, disk, run.imported_from)
    section = sections.setdefault(key, Section(scenario, info, machine, disk))
    section.info = info
    section.runs.append(run)
    return section


def _qualify(sections: list[Section], machines: dict[Machine, str]) -> None:
    """Puts the sections in order, and says of each what sets it apart."""
    by_scenario: dict[str, list[Section]] = {}
    for section in sections:
        by_scenario.setdefault(section.scenario, []).append(section)
    several_machines = len({section.machine for section in sections}) > 1
    places = {machine: place for place, machine in enumerate(machines)}
    sections.clear()
    for siblings in by_scenario.values():
        siblings.sort(key=lambda each: (places[each.machine], -(each.info.version or 0)))
        several_versions = len({each.info.version for each in siblings}) > 1
        several_disks = len({each.disk for each in siblings}) > 1
        newest: dict[Machine, int | None] = {}
        for section in siblings:
            version = section.info.version
            imported = section.runs[0].imported_from
            section.superseded = (
                newest.setdefault(section.machine, version) != version and not imported
            )
            parts = [
                several_machines and machines[section.machine],
                several_versions and version is not None and f"version {version}",
                several_disks and section.disk,
                imported and len(siblings) > 1 and f"imported from {imported}",
            ]
            section.qualifier = ", ".join(part for part in parts if part)
        sections += siblings
