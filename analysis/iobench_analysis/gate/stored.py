"""Compares two stored runs. They did not take turns, so this informs and never judges."""

import json
import math
from collections.abc import Iterator, Sequence

from iobench_analysis.compare.cell import Cell, runtime_label
from iobench_analysis.compare.metrics import describe_metric
from iobench_analysis.compare.units import format_params
from iobench_analysis.compare.workload import speed_ratio
from iobench_analysis.errors import InputError
from iobench_analysis.gate.sequential import Change
from iobench_analysis.gate.tables import Row, Sheet
from iobench_analysis.gate.wording import change_cells
from iobench_analysis.results.machines import Machine
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import RuntimeInfo, ScenarioInfo
from iobench_analysis.results.text import listing

NOT_INTERLEAVED = (
    "These runs were not interleaved. On a shared machine, two runs of equal code can differ by "
    "tens of percent, and the intervals do not include that. `iobench gate` gives a verdict."
)

_COLUMNS = ("Workload", "Figure", "Reading", "Change", "Interval", "A", "B")
_Cells = dict[tuple[str, str, str], Cell]
"""By runtime, scenario and parameters."""


def compare_runs(a: Sequence[RunResults], b: Sequence[RunResults], names: Sequence[str]) -> Sheet:
    """Where a file has measured a workload more than once, its last run counts."""
    before, after = _cells(a), _cells(b)
    for cells, name in zip((before, after), names, strict=True):
        if not cells:
            raise InputError(f"{name} holds no benchmark samples, so there is nothing to compare.")
    lead = f"A is {names[0]}, and B is {names[1]}."
    old, new = ({runtime for runtime, _, _ in cells} for cells in (before, after))
    if len(old) == len(new) == 1 and old != new:
        lead += f" A ran {min(old)}, and B ran {min(new)}."
        before = {(min(new), *key[1:]): cell for key, cell in before.items()}
    shared = [(before[key], after[key]) for key in before if key in after]
    if not shared:
        raise InputError(
            f"{names[0]} and {names[1]} have no runtime, scenario and parameters in common."
        )
    warnings = [NOT_INTERLEAVED, *dict.fromkeys(w for pair in shared for w in _differences(*pair))]
    for side, own, other in (("A", before, after), ("B", after, before)):
        if alone := [_label(cell) for key, cell in own.items() if key not in other]:
            warnings.append(f"Only {side} has {listing(alone)}.")
    return Sheet(
        title="Two stored runs: not a verdict",
        title_style="bold yellow",
        lead=lead,
        columns=_COLUMNS,
        rows=[_row(*pair) for pair in shared],
        warnings=warnings,
        legend="Above zero, B is worse. An interval holds zero where the medians' own overlap.",
    )


def _cells(runs: Sequence[RunResults]) -> _Cells:
    cells: _Cells = {}
    for each in runs:
        own: _Cells = {}
        for sample in each.samples:
            key = runtime_label(sample), sample.scenario, json.dumps(sample.params, sort_keys=True)
            own.setdefault(key, Cell(key[0], each.run)).samples.append(sample)
        cells |= own
    return cells


def _scenario(cell: Cell) -> ScenarioInfo:
    return cell.run.scenarios.get(cell.samples[0].scenario, ScenarioInfo())


def _label(cell: Cell) -> str:
    sample = cell.samples[0]
    params = format_params(sample.params, _scenario(cell))
    return f"{cell.runtime}: {sample.scenario} {params}".rstrip()


def _differences(a: Cell, b: Cell) -> Iterator[str]:
    hosts = Machine.of(a.run.host), Machine.of(b.run.host)
    if hosts[0] != hosts[1]:
        yield f"They come from different hosts. A: {hosts[0]}. B: {hosts[1]}."
    if (old := _scenario(a).version) != (new := _scenario(b).version):
        name = a.samples[0].scenario
        yield f"{name} is version {old} in A and {new} in B, so its figures are not compared."
    builds = [cell.run.runtimes.get(cell.samples[0].runtime, RuntimeInfo()) for cell in (a, b)]
    for field in ("mode", "zig", "backend", "threads"):
        first, second = (getattr(build, field) for build in builds)
        if first != second:
            yield f"{b.runtime} has {field} {first} in A and {second} in B."


def _row(a: Cell, b: Cell) -> Row:
    metric = describe_metric(_scenario(b).headline, _scenario(b))
    estimates = (cell.estimate(metric.name) for cell in (a, b))
    figures = [metric.format(each.value) if each else "" for each in estimates]
    remark = "; ".join(f"{n}: {cell.trouble}" for n, cell in (("A", a), ("B", b)) if cell.failures)
    reading, change = "not compared", None
    ratio = speed_ratio(a, b, metric, pair=False)
    if ratio and _scenario(a).version == _scenario(b).version:
        ends = ratio.speed.interval or (0, math.inf)
        value, low, high = (100 * (each - 1) for each in (ratio.speed.value, *ends))
        change = Change(value, low, high, ratio.speed.rounds)
        reading = "looks worse" if low > 0 else "looks better" if high < 0 else "cannot tell"
    cells = _label(b), metric.label, reading, *change_cells(change), *figures
    return Row(cells, "yellow" if remark or reading == "looks worse" else "", remark)
