"""Figures as text in rows and columns, for the site and the Markdown alike."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from iobench_analysis.compare.experiments import featured
from iobench_analysis.compare.history import short_commit
from iobench_analysis.compare.measurement import Measurement
from iobench_analysis.compare.summary import Section, Summary, runtime_order
from iobench_analysis.compare.terms import LOSSES
from iobench_analysis.compare.units import (
    format_bytes,
    format_interval,
    format_ratio,
    format_ratio_interval,
    name_intervals,
)
from iobench_analysis.compare.workload import Workload
from iobench_analysis.results.machines import Machine, describe_disk
from iobench_analysis.results.records import Run, RuntimeInfo
from iobench_analysis.results.text import counted, listing, one_line

_MOST_HEADLINE_ROWS = 60
_MOST_HEADLINE_COLUMNS = 10
_MOST_COST_COLUMNS = 16
_BY_ROUND = {*LOSSES, "host_ticks"}
# Those on a runtime's own API come last, so that they are not read as ranked with the rest.
_KINDS = _SHARED, _DISK, _OWN_API = "Scenario", "File scenario", "On a runtime's own API"


@dataclass(frozen=True)
class Entry:
    """One runtime on one workload. Whatever does not apply is empty."""

    runtime: str
    median: str = ""
    interval: str = ""
    speed: str = ""
    speed_interval: str = ""
    rank: str = ""
    note: str = ""
    leads: bool = False
    trouble: str = ""
    rounds: int = 0

    @property
    def remark(self) -> str:
        return "; ".join(filter(None, [self.rank, self.note]))


@dataclass(frozen=True)
class HeadlineRow:
    section: Section
    workload: str
    entries: list[Entry]

    @property
    def about(self) -> str:
        return ", ".join(filter(None, [self.workload, self.section.headline.label]))


@dataclass(frozen=True)
class Headline:
    """The featured workloads of one kind on one machine."""

    caption: str
    """Names the machine, above its first table, if there are several."""
    kind: str
    columns: list[str]
    rows: list[HeadlineRow]
    is_cut: bool


@dataclass(frozen=True)
class Incident:
    """A failure, or a remark on a figure, and everywhere that it occurred."""

    runtime: str
    what: str
    where: str
    message: str


def entry(workload: Workload, runtime: str) -> Entry:
    measurement, estimate = workload.measurements.get(runtime), workload.estimate(runtime)
    if measurement is None:
        return Entry(runtime)
    if estimate is None:
        return Entry(runtime, trouble=measurement.trouble or "no figure")
    speed, speed_interval = "1×" if runtime == workload.reference else "", ""
    notes = [workload.unequal.get(runtime)]
    if ratio := workload.ratios.get(runtime):
        speed, speed_interval = format_ratio(ratio.speed.value), format_ratio_interval(ratio.speed)
        notes.append(None if ratio.paired else "not interleaved")
    return Entry(
        runtime,
        workload.metric.format(estimate.value),
        format_interval(estimate, workload.metric.scale),
        speed,
        speed_interval,
        "tie: " * bool(workload.tie and runtime in workload.leaders) + workload.rank(runtime),
        "; ".join(filter(None, notes)),
        runtime in workload.leaders,
        measurement.trouble,
        estimate.rounds,
    )


def headlines(summary: Summary) -> list[Headline]:
    """For each machine, a table for each kind of scenario, since each kind has other runtimes."""
    groups: dict[tuple[Machine, str], list[tuple[Section, Workload]]] = {}
    for section in summary.sections:
        if not section.superseded:
            workloads = groups.setdefault((section.machine, _kind(section)), [])
            workloads.extend((section, each) for each in featured(section))
    several_machines = len({machine for machine, _ in groups}) > 1
    tables = []
    for machine, name in summary.machines.items():
        caption = f"{name.capitalize()}: {machine}" if several_machines else ""
        for kind in _KINDS:
            if workloads := groups.get((machine, kind), []):
                tables.append(_headline(summary, caption, kind, workloads))
                caption = ""
    return tables


def _kind(section: Section) -> str:
    if section.info.own_api:
        return _OWN_API
    return _DISK if section.info.group == "files" else _SHARED


def _headline(
    summary: Summary, caption: str, kind: str, workloads: list[tuple[Section, Workload]]
) -> Headline:
    kept = workloads[:_MOST_HEADLINE_ROWS]
    names = {m.runtime for _, each in kept for m in summary.shown(each)}
    columns = sorted(names, key=runtime_order)[:_MOST_HEADLINE_COLUMNS]
    rows = [
        HeadlineRow(section, section.label(each), [entry(each, name) for name in columns])
        for section, each in kept
    ]
    is_cut = len(columns) < len(names) or len(rows) < len(workloads)
    return Headline(caption, kind, columns, rows, is_cut)


def figures(summary: Summary, section: Section) -> list[tuple[str, list[Entry]]]:
    """The headline figure of each workload."""
    return [
        (section.label(each), [entry(each, m.runtime) for m in summary.shown(each)])
        for each in section.workloads
    ]


def interval_heading(section: Section) -> str:
    estimates = (m.estimate(section.headline.name) for m in section.measurements)
    return name_intervals(estimates) or "interval"


def costs(section: Section) -> tuple[list[str], list[tuple[str, list[list[str]]]]]:
    """The headings of the other metrics, and for each workload each runtime's medians."""
    metrics = section.other_metrics[:_MOST_COST_COLUMNS]

    def row(measurement: Measurement) -> list[str]:
        found = ((metric, measurement.estimate(metric.name)) for metric in metrics)
        return [measurement.runtime, *(metric.format(e.value) if e else "–" for metric, e in found)]

    groups = [
        (section.label(each), [row(each.measurements[name]) for name in each.measured])
        for each in section.workloads
        if each.measured
    ]
    return [metric.label for metric in metrics], groups


def failures(section: Section) -> list[Incident]:
    places: dict[tuple[str, str, str], list[str]] = {}
    for each in section.workloads:
        for measurement in each.measurements.values():
            for failure in measurement.failures:
                key = (measurement.runtime, measurement.describe(failure), failure.message)
                places.setdefault(key, []).append(section.label(each))
    return [
        Incident(runtime, what, _where(section, found), message)
        for (runtime, what, message), found in places.items()
    ]


def remarks(section: Section) -> list[Incident]:
    runtimes: dict[str, dict[str, None]] = {}
    for measurement in section.measurements:
        for remark in measurement.remarks[:3]:
            runtimes.setdefault(remark, {})[measurement.runtime] = None
    return [Incident(listing(list(names)), "", "", remark) for remark, names in runtimes.items()]


def details(section: Section) -> dict[str, dict[str, str]]:
    """What each runtime really used: for each detail, the values that it took."""
    seen: dict[str, dict[str, dict[str, None]]] = {}
    for measurement in section.measurements:
        for sample in measurement.samples:
            for key, value in _flattened(sample.details).items():
                if key not in _BY_ROUND:
                    seen.setdefault(measurement.runtime, {}).setdefault(key, {})[value] = None
    return {
        runtime: {key: listing(list(values), 4) for key, values in found.items()}
        for runtime, found in seen.items()
    }


def runtime_facts(info: RuntimeInfo) -> str:
    facts = [
        info.yardstick and "yardstick",
        info.built_elsewhere and "built elsewhere",
        info.version and f"version {info.version}",
        info.commit and f"commit {short_commit(info.commit)}",
        info.zig and f"Zig {info.zig}",
        info.mode,
        info.backend,
        info.threads and counted(info.threads, "thread"),
    ]
    return ", ".join(fact for fact in facts if fact)


def machine_facts(run: Run) -> dict[str, str]:
    host = run.host
    facts = {
        "Processor": ", ".join(filter(None, [host.cpu, host.arch])),
        "Cores": str(host.cores or ""),
        "Memory": format_bytes(host.memory_bytes) if host.memory_bytes else "",
        "Kernel": host.kernel or "",
        "Virtualisation": host.virtualisation or "",
        "Disk": describe_disk(host.disk),
        "Limits": ", ".join(f"{key} {value}" for key, value in _flattened(host.limits).items()),
        **_flattened(host.model_extra or {}),
    }
    return {name: fact for name, fact in facts.items() if fact}


def _where(section: Section, workloads: list[str]) -> str:
    if len(workloads) == len(section.workloads):
        return ""
    return "; ".join(workloads[:4]) + (
        f"; and {len(workloads) - 4:,} more" if workloads[4:] else ""
    )


def _flattened(fields: Mapping[str, object]) -> dict[str, str]:
    """Scalars as text, one level of nesting included. Lists are raw data, and are left out."""
    flat = {}
    for key, value in fields.items():
        for name, item in value.items() if isinstance(value, dict) else [(key, value)]:
            if isinstance(item, str | bool | int | float):
                flat[name] = one_line(item, 200) if isinstance(item, str) else json.dumps(item)
    return flat
