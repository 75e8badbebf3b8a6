"""Compares two stored runs. They did not take turns, so this informs and never judges."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from iobench_analysis.compare.measurement import Measurement
from iobench_analysis.compare.metrics import describe_metric
from iobench_analysis.compare.ratio import speed_ratio
from iobench_analysis.compare.summary import ParamsKey, measurements_of, params_key
from iobench_analysis.compare.terms import lost_time
from iobench_analysis.compare.units import RANGE, format_params
from iobench_analysis.document.model import Row, Span, numeric, text_row
from iobench_analysis.document.sheet import Sheet, sheet
from iobench_analysis.errors import InputError
from iobench_analysis.gate.sequential import Change
from iobench_analysis.gate.wording import DIRECTION, change_cells
from iobench_analysis.results.machines import Machine
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import ScenarioInfo
from iobench_analysis.results.text import counted, listing

NOT_INTERLEAVED = (
    "These runs were not interleaved. On a shared machine, two runs of equal code can differ by "
    "tens of percent, and the intervals do not include that. `iobench gate` gives a verdict."
)

_COLUMNS = ("Workload", "Figure", "Reading", *numeric("Change", "Interval", "A", "B"))
_Measurements = dict[tuple[str, str, ParamsKey], Measurement]
"""By runtime, scenario and parameters."""


def compare_runs(a: Sequence[RunResults], b: Sequence[RunResults], names: Sequence[str]) -> Sheet:
    """Where a file has measured a workload more than once, its last run counts."""
    before, after = _measurements(a), _measurements(b)
    for measurements, name in zip((before, after), names, strict=True):
        if not measurements:
            raise InputError(f"{name} has no benchmark samples, so there is nothing to compare.")
    lead = f"A is {names[0]}, and B is {names[1]}."
    old, new = ({runtime for runtime, _, _ in measurements} for measurements in (before, after))
    if len(old) == len(new) == 1 and old != new:
        lead += f" A ran {min(old)}, and B ran {min(new)}."
        before = {(min(new), *key[1:]): m for key, m in before.items()}
    shared = [(before[key], after[key]) for key in before if key in after]
    if not shared:
        raise InputError(
            f"{names[0]} and {names[1]} have no runtime, scenario and parameters in common."
        )
    warnings = [NOT_INTERLEAVED, *dict.fromkeys(w for pair in shared for w in _differences(*pair))]
    for side, own, other in (("A", before, after), ("B", after, before)):
        if alone := [_label(m) for key, m in own.items() if key not in other]:
            warnings.append(f"Only {side} has {listing(alone)}.")
    return sheet(
        title=Span("Two stored runs: not a verdict", "notice"),
        lead=lead,
        headings=_COLUMNS,
        rows=[_row(*pair) for pair in shared],
        warnings=warnings,
        legend=f"{DIRECTION} An interval includes zero if those of A and B overlap.",
    )


def _measurements(runs: Sequence[RunResults]) -> _Measurements:
    return {
        (m.runtime, m.samples[0].scenario, params_key(m.samples[0].params)): m
        for each in runs
        for m, _, _ in measurements_of(each)
    }


def _scenario(measurement: Measurement) -> ScenarioInfo:
    return measurement.run.scenario(measurement.samples[0].scenario)


def _label(measurement: Measurement) -> str:
    sample = measurement.samples[0]
    params = format_params(sample.params, _scenario(measurement))
    return f"{measurement.runtime}: {sample.scenario} {params}".rstrip()


def _differences(a: Measurement, b: Measurement) -> Iterator[str]:
    hosts = Machine.of(a.run.host), Machine.of(b.run.host)
    if hosts[0] != hosts[1]:
        yield f"They come from different hosts. A: {hosts[0]}. B: {hosts[1]}."
    yield from _obstacles(a, b)
    builds = [m.run.runtime(m.samples[0].runtime) for m in (a, b)]
    for field in ("mode", "zig", "backend", "threads"):
        first, second = (getattr(build, field) for build in builds)
        if first != second:
            yield f"{b.runtime} has {field} {first} in A and {second} in B."


def _obstacles(a: Measurement, b: Measurement) -> list[str]:
    """Why the two figures cannot be compared."""
    old, new = _scenario(a), _scenario(b)
    cores = [
        f"on {counted(c.cores, 'core')}" if c.cores else "without confined cores" for c in (a, b)
    ]
    found = [
        old.version != new.version and f"is version {old.version} in A and {new.version} in B",
        bool(old.spec) != bool(new.spec) and "is the built-in scenario in only one of A and B",
        old.program != new.program and "has another path or other arguments in B than in A",
        a.cores != b.cores
        and all(m.cores or not m.failures for m in (a, b))
        and f"ran {cores[0]} in A and {cores[1]} in B",
    ]
    name = a.samples[0].scenario
    return [f"{name} {each}, so its figures are not compared." for each in found if each]


def _row(a: Measurement, b: Measurement) -> Row:
    metric = describe_metric(_scenario(b).headline, _scenario(b))
    estimates = (m.estimate(metric.name) for m in (a, b))
    figures = [metric.format(each.value) if each else "" for each in estimates]
    sides = [replace(a, runtime="A"), replace(b, runtime="B")]
    remarks = [f"{m.runtime}: {m.trouble}" for m in sides if m.failures]
    reading, change, interval = "not compared", "", ""
    ratio = speed_ratio(a, b, metric, pair=False)
    if ratio and a.cores == b.cores and not _obstacles(a, b):
        ends = ratio.speed.interval or (0, math.inf)
        value, low, high = (100 * (each - 1) for each in (ratio.speed.value, *ends))
        change, interval = change_cells(Change(value, low, high, ratio.speed.rounds), metric)
        interval = RANGE * ratio.speed.is_range + interval
        unequal = dict(lost_time(sides))
        remarks += [f"{side} {loss}" for side, loss in unequal.items()]
        reading = "looks worse" if value > 0 else "looks better"
        if unequal or ratio.is_tie or not interval:
            reading = "cannot tell"
    cells = _label(b), metric.label, reading, change, interval, *figures
    style = "notice" if remarks or reading == "looks worse" else ""
    return text_row(cells, style, "; ".join(remarks))
