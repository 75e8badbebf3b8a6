"""Turns a preset's sweep and the user's `--param` values into the workloads to measure."""

import itertools
from collections.abc import Iterable, Mapping, Sequence

from iobench.host import machine
from iobench.inputs.nearest import nearest
from iobench.measure.presets import PRESETS
from iobench.measure.scenario import THREADS, Params, Scenario
from iobench_analysis.errors import InputError

MAX_WORKLOADS = 1000
_ONE_AND_SEVERAL = ("1", "4")

Held = Mapping[str, Sequence[str]]
"""For each key that the user gave, its values as typed. `--threads` gives the key `threads`."""


def read_held(assignments: Iterable[str], scenarios: Sequence[Scenario]) -> Held:
    """Each key must belong to at least one of the scenarios."""
    known = {param.name.casefold(): param.name for each in scenarios for param in each.params}
    held: dict[str, list[str]] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--param takes KEY=VALUE, such as tasks=50k, not {assignment!r}.")
        if (name := known.get(key.strip().casefold())) is None:
            raise InputError(_unknown_key(key, scenarios, list(known.values())))
        held.setdefault(name, []).append(value)
    return held


def sweep_params(scenario: Scenario, preset: str, held: Held) -> list[Params]:
    """The preset's workloads in order, with the held keys replaced, and none twice."""
    workloads: list[Params] = []
    grids = [_read_grid(grid, scenario) for grid in scenario.sweep(preset)]
    if PRESETS[preset].sweeps_threads and scenario.runs_on_threads and THREADS not in held:
        grids = [{THREADS: _ONE_AND_SEVERAL, **grid} for grid in grids]
    sweeps_threads = len(set(held.get(THREADS, ()))) > 1 or any(THREADS in each for each in grids)
    for grid in grids:
        texts = {**grid, **held}
        axes = {
            param.name: [
                param.parse(text, scenario.name) for text in texts.get(param.name, [param.default])
            ]
            for param in scenario.params
            if param.name in texts or not param.optional
        }
        if sweeps_threads:
            axes[THREADS] = [*_thread_counts(grid, held, scenario)]
        for values in itertools.product(*map(dict.fromkeys, axes.values())):
            if (workload := dict(zip(axes, values, strict=True))) not in workloads:
                workloads.append(workload)
            if len(workloads) > MAX_WORKLOADS:
                raise InputError(
                    f"These values make more than {MAX_WORKLOADS:,} workloads of {scenario.name}. "
                    "Give fewer, or split the run."
                )
    return workloads


def _thread_counts(grid: Held, held: Held, scenario: Scenario) -> list[int]:
    """The user's, or else those of the grid for which this host has cores."""
    if THREADS in held:
        return [int(text) for text in held[THREADS]]
    texts = grid.get(THREADS, ["1"])
    if not all(text.isdecimal() and int(text) > 0 for text in texts):
        raise InputError(f"A sweep of {scenario.name} has threads={','.join(texts)}, not counts.")
    cores = len(machine.allowed_cores())
    return [min(int(text), cores) for text in texts]


def _read_grid(grid: str, scenario: Scenario) -> Held:
    axes = {}
    for word in grid.split():
        key, _, values = word.partition("=")
        if scenario.param(key) is None and key != THREADS:
            problem = _unknown_key(key, [scenario], [param.name for param in scenario.params])
            raise InputError(f"In the sweep {grid!r}: {problem}")
        axes[key] = values.split(",")
    return axes


def _unknown_key(key: str, scenarios: Sequence[Scenario], known: Sequence[str]) -> str:
    problem = f"There is no parameter {key!r} in {', '.join(each.name for each in scenarios)}."
    if key.strip().casefold() == "threads":
        return f"{problem} Use --threads."
    if not known:
        return f"{problem} There are none to set."
    return f"{problem} The nearest is {nearest(key, known)!r}; all are {', '.join(known)}."
