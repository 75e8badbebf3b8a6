"""Sorts the samples of any number of runs into what may be compared.

A `Section` is one version of one scenario on one machine, either confined to certain cores or not.
Nothing is compared across sections, and samples of different runs are never pooled: the newest run
that measured a runtime on a workload gives its figure, and the earlier ones are its history.
"""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from iobench_analysis.compare.measurement import Measurement, cores_of, runtime_label
from iobench_analysis.compare.metrics import Metric, describe_metric
from iobench_analysis.compare.names import distinguishing
from iobench_analysis.compare.units import format_params
from iobench_analysis.compare.workload import Workload
from iobench_analysis.results.machines import Machine, describe_disk
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import ParamValue, Run, RuntimeInfo, Sample, ScenarioInfo

ParamsKey = tuple[tuple[str, bool, ParamValue], ...]

CORES = "allowed_cores"
"""Joins the parameters where a section's workloads differ in their cores, and `threads` does not
say how. So they are labelled, swept and tracked as the different workloads that they are."""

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
    """Empty unless the scenario is of the group `files`."""
    confined: bool
    """Its samples say how many cores the worker could use."""
    qualifier: str = ""
    """What tells it from other sections of the same scenario: `machine 2, version 2`."""
    superseded: bool = False
    """The same machine also ran a later version of the scenario, or this one confined."""
    runs: list[Run] = field(default_factory=list)
    history: dict[ParamsKey, dict[str, list[Measurement]]] = field(default_factory=dict)
    """By workload and runtime, oldest first."""

    @property
    def title(self) -> str:
        return f"{self.scenario} ({self.qualifier})" if self.qualifier else self.scenario

    @cached_property
    def workloads(self) -> list[Workload]:
        found = []
        for key, by_runtime in self.history.items():
            measurements = {
                name: by_runtime[name][-1] for name in sorted(by_runtime, key=runtime_order)
            }
            params = next(iter(measurements.values())).samples[0].params | {k: v for k, _, v in key}
            found.append(Workload(params, self.headline, measurements, self._delay_ns(params)))
        keys = list(dict.fromkeys(key for each in found for key in each.params))
        return _in_reading_order(found, keys)

    def _delay_ns(self, params: Mapping[str, ParamValue]) -> float | None:
        about = self.info.property
        delay = about and params.get(about.delay_param, about.delay_ns)
        return delay if isinstance(delay, int | float) and delay > 0 else None

    @property
    def why_unscored(self) -> str:
        """Why its headline counts in no score, whatever the figures. Empty if it may count."""
        if self.info.own_api:
            return "The scenario uses a runtime's own API"
        if self.info.property:
            return "The scenario tests a property"
        return "Most of the time is a wait that the scenario sets" * self.info.paced

    @cached_property
    def measurements(self) -> list[Measurement]:
        return [m for workload in self.workloads for m in workload.measurements.values()]

    @cached_property
    def runtimes(self) -> list[str]:
        return sorted({m.runtime for m in self.measurements}, key=runtime_order)

    @cached_property
    def headline(self) -> Metric:
        """The declared figure or, if no sample has that, the nearest that one has."""
        measurements = [
            past[-1] for by_runtime in self.history.values() for past in by_runtime.values()
        ]
        names = [self.info.headline, "ns_per_op", "wall_ns", *_stored_metrics(measurements)]
        name = next((n for n in names if any(m.estimate(n) for m in measurements)), names[0])
        return self.metric(name)

    @cached_property
    def other_metrics(self) -> list[Metric]:
        names = [
            name for name in _stored_metrics(self.measurements) if name not in ("ops", "bytes")
        ]
        if self.info.kind == "steady":
            # Runtimes do different numbers of operations in a slice, so totals say nothing.
            totals = ["cpu_ns_per_op"] if "cpu_ns" in names else []
            names = totals + [name for name in names if name not in _TOTALS]
        elif self.headline.name == "bytes_per_s":
            derived = ("ops_per_s", "cpu_ns_per_gb")
            names = [n for n in derived if any(m.estimate(n) for m in self.measurements)] + names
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
        """The workload's value of every parameter that varies."""
        varied = {key: value for key, value in workload.params.items() if key in self.varied}
        return format_params(varied, self.info)

    def name(self, workload: Workload) -> str:
        """The few parameters that set the workload apart: `tasks=100`."""
        return self._names[params_key(workload.params)]

    def place(self, workload: Workload) -> str:
        """For a sentence: `sleep (tasks=100)`."""
        about = ", ".join(filter(None, [self.qualifier, self.name(workload)]))
        return f"{self.scenario} ({about})" if about else self.scenario

    @cached_property
    def _names(self) -> dict[ParamsKey, str]:
        params = [each.params for each in self.workloads]
        return {
            params_key(whole): format_params(part, self.info)
            for whole, part in zip(params, distinguishing(params, self.varied), strict=True)
        }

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
        """What the newest run says of each runtime. A run of workers says most."""

        def has_workers(each: RunResults) -> bool:
            return any(not info.program for info in each.run.scenarios.values())

        runs = sorted(self.runs, key=lambda each: (bool(each.samples), has_workers(each)))
        found = {name: info for each in runs for name, info in each.run.runtimes.items()}
        return {name: found[name] for name in sorted(found, key=runtime_order)}

    @cached_property
    def unbuilt(self) -> dict[str, str]:
        """The runtimes that built for no scenario, with the compiler's message."""
        messages: dict[str, str] = {}
        built = set()
        for section in self.sections:
            for measurement in section.measurements:
                if all(sample.outcome == "build_failed" for sample in measurement.samples):
                    messages.setdefault(measurement.runtime, measurement.failures[0].message)
                else:
                    built.add(measurement.runtime)
        return {name: message for name, message in messages.items() if name not in built}

    def about(self, runtime: str) -> RuntimeInfo:
        """Both sides of a gate run have the description of their runtime."""
        bare = runtime.removesuffix(" (base)").removesuffix(" (head)")
        return self.runtime_info.get(runtime) or self.runtime_info.get(bare) or RuntimeInfo()

    def is_yardstick(self, runtime: str) -> bool:
        return self.about(runtime).yardstick

    def shown(self, workload: Workload) -> list[Measurement]:
        """Its measurements, without those of the runtimes that never built."""
        measurements = list(workload.measurements.values())
        return [m for m in measurements if m.runtime not in self.unbuilt] or measurements


def params_key(params: Mapping[str, ParamValue]) -> ParamsKey:
    return tuple((key, isinstance(params[key], bool), params[key]) for key in sorted(params))


def _stored_metrics(measurements: Iterable[Measurement]) -> list[str]:
    succeeded = (sample for m in measurements for sample in m.samples if sample.outcome == "ok")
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
    measurements: dict[Section, list[tuple[Measurement, int | None]]] = {}
    for each in runs:
        for measurement, cores, confined in measurements_of(
            each, any(s.confined for s in sections.values())
        ):
            section = _open_section(sections, each.run, measurement.samples[0].scenario, confined)
            measurements.setdefault(section, []).append((measurement, cores))
    for section, found in measurements.items():
        terms = {(m.samples[0].params.get("threads"), cores) for m, cores in found if cores}
        cores_vary = len(terms) > len(dict(terms))
        for measurement, cores in found:
            params = measurement.samples[0].params | (
                {CORES: cores} if cores_vary and cores else {}
            )
            by_runtime = section.history.setdefault(params_key(params), {})
            by_runtime.setdefault(measurement.runtime, []).append(measurement)
    # Scenarios come in the order in which runs declare them, not the random one of sampling.
    widest_first = sorted(runs, key=lambda each: len(each.run.scenarios))[::-1]
    declared = dict.fromkeys(name for each in widest_first for name in each.run.scenarios)
    places = {name: place for place, name in enumerate(declared)}
    return sorted(sections.values(), key=lambda each: places.get(each.scenario, len(places)))


def measurements_of(
    each: RunResults, confined_before: bool = False
) -> Iterator[tuple[Measurement, int | None, bool]]:
    """Each measurement with its cores, and whether it was confined.

    A worker that failed may not have said. It counts as the others of its workload or its run do.
    """
    keyed = [((s.scenario, params_key(s.params)), runtime_label(s), s) for s in each.samples]
    known: dict[object, int | None] = {}
    for workload, runtime, sample in keyed:
        if sample.outcome == "ok" or cores_of(sample):
            known[workload] = known[workload, runtime] = cores_of(sample)
    usually = any(known.values()) if known else confined_before
    groups: dict[tuple[object, str, int | None], list[Sample]] = {}
    for workload, runtime, sample in keyed:
        cores = cores_of(sample)
        if not cores and sample.outcome != "ok":
            cores = known.get((workload, runtime), known.get(workload))
        groups.setdefault((workload, runtime, cores), []).append(sample)
    for (key, runtime, cores), samples in groups.items():
        yield (
            Measurement(runtime, each.run, samples),
            cores,
            bool(cores) if key in known else usually,
        )


def _open_section(
    sections: dict[tuple[object, ...], Section], run: Run, scenario: str, confined: bool
) -> Section:
    info = run.scenario(scenario)
    machine = Machine.of(run.host)
    disk = describe_disk(run.host.disk) if info.group == "files" else ""
    # A user's own scenario has a `spec`, and may have the name of a built-in one.
    # A program does other work with other arguments.
    work = (scenario, bool(info.spec), tuple(info.program or ()))
    key = (*work, info.version, machine, disk, confined, run.imported_from)
    section = sections.setdefault(key, Section(scenario, info, machine, disk, confined))
    section.info = info
    if not section.runs or section.runs[-1] is not run:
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
        siblings.sort(key=lambda s: (places[s.machine], -(s.info.version or 0), not s.confined))
        several_versions = len({each.info.version for each in siblings}) > 1
        several_disks = len({each.disk for each in siblings}) > 1
        several_programs = len({tuple(each.info.program or ()) for each in siblings}) > 1
        newest: dict[object, object] = {}
        for section in siblings:
            version, is_own = section.info.version, bool(section.info.spec)
            imported = section.runs[0].imported_from
            terms = (version, section.confined)
            section.superseded = (
                not imported and newest.setdefault((section.machine, is_own), terms) != terms
            )
            parts = [
                several_machines and machines[section.machine],
                is_own and not all(each.info.spec for each in siblings) and "not built in",
                several_versions and version is not None and f"version {version}",
                several_disks and section.disk,
                several_programs and shlex.join(section.info.program or ()),
                not (section.confined or imported)
                and any(each.confined for each in siblings)
                and "cores not confined",
                imported and len(siblings) > 1 and f"imported from {imported}",
            ]
            section.qualifier = ", ".join(part for part in parts if part)
        sections += siblings
