"""Decides which workloads the gate measures, and which of them it judges."""

from collections.abc import Sequence
from typing import NamedTuple

from iobench.bench.session import Session
from iobench.gate.settings import DEFAULT_THREADS, GateSettings
from iobench.measure.scenario import THREADS, Scenario
from iobench.measure.sweeps import read_held
from iobench.measure.workload import Workload
from iobench_analysis.compare.metrics import DERIVED
from iobench_analysis.errors import InputError

# The least thresholds, in percent, at which a shared machine decides these within the budget.
SEVERAL_THREADS_THRESHOLD = 15.0
COLD_THRESHOLD = 20.0
PERCENTILE_THRESHOLD = 25.0
PROGRAM_THRESHOLD = 5.0


class Thresholds(NamedTuple):
    headline: float | None
    cpu: float | None = None
    widened: bool = False


def choose_workloads(
    session: Session,
    scenarios: Sequence[str],
    params: Sequence[str],
    threads: Sequence[int],
    file: GateSettings,
    *,
    built_in: bool,
) -> list[Workload]:
    """`scenarios` and `params` are the options, which win over the settings file.

    The session has the first of the `threads`. Workloads at the others have it as a parameter.
    `built_in` says whether the built-in scenarios can differ between the sides.
    """
    chosen = session.catalog.select(scenarios)
    if not scenarios:
        chosen = [e for e in chosen if _is_default(e, file) and (built_in or not e.is_built_in)]
    elif not built_in and (same := [each.name for each in chosen if each.is_built_in]):
        raise InputError(
            f"{same[0]} is a built-in scenario, and no runtime lies in the repository, so it is "
            "the same in every commit. Give --runtime your own manifest or adapter."
        )
    if not chosen:
        raise InputError("The settings file skips every scenario, so there is nothing to gate.")
    held = read_held(params, chosen)
    workloads = []
    for scenario in chosen:
        own = file.of(scenario.name).params
        written = read_held((f"{key}={each}" for key in own for each in own[key]), [scenario])
        values = {**written, **held}
        workloads += session.plan([_small(session, scenario, "")], values)
        # A scenario that hardly uses threads runs at several only if the user wants both.
        is_asked = bool(scenarios) and threads != DEFAULT_THREADS
        for count in threads[1:] if scenario.runs_on_threads or is_asked else ():
            small = _small(session, scenario, f"{THREADS}={count}")
            workloads += session.plan([small], {**values, THREADS: [str(count)]})
    if short := next((workload for workload in workloads if workload.shortage), None):
        raise InputError(f"{short} {short.shortage}. Give it smaller `params`, or `skip` it.")
    return workloads


def thresholds_of(
    workload: Workload, file: GateSettings, option: float | None, *, named: bool, own_threads: bool
) -> Thresholds:
    """A noisy workload gets a wider threshold, unless the user chose both it and its threshold."""
    scenario = workload.scenario
    own = file.of(scenario.name)
    if own.gate is False and not named:
        return Thresholds(None)
    wanted = own.threshold or option or file.threshold
    least = 0.0
    if not _is_sliced(scenario) and not own.threshold and not (named and option):
        least = COLD_THRESHOLD if scenario.kind == "cold" else PERCENTILE_THRESHOLD
    cpu_least = least
    if scenario.program:
        least = min(least, PROGRAM_THRESHOLD)
    if workload.threads > 1 and not own_threads:
        least = max(least, SEVERAL_THREADS_THRESHOLD)
    threshold = max(wanted, least)
    if scenario.kind == "steady":
        return Thresholds(threshold, None, least > wanted)
    # A disk varies too much for any threshold that is of use, but the CPU time does not.
    is_left = workload.needs.file and not (named or own.gate or own.threshold)
    return Thresholds(None if is_left else threshold, max(threshold, cpu_least), least > wanted)


def is_timed_by_default(scenario: Scenario, file: GateSettings) -> bool:
    return scenario.gate.timed or file.names(scenario.name)


def label_of(workload: Workload, workloads: Sequence[Workload]) -> str:
    """The scenario's name, with the parameters that tell this workload from the others."""
    scenario, params = workload.scenario, workload.params
    siblings = [each.params for each in workloads if each.scenario.name == scenario.name]
    varied = {key for key in params if any(each.get(key) != params[key] for each in siblings)}
    return scenario.spell({key: params[key] for key in params if key in {*varied, THREADS}})


def _small(session: Session, scenario: Scenario, more: str) -> Scenario:
    sweeps = {session.settings.preset.name: [f"{scenario.gate.sweep} {more}"]}
    # At this size it repeats no experiment, so it runs on fewer cores, with less noise.
    return scenario.model_copy(update={"sweeps": sweeps, "published": False})


def _is_sliced(scenario: Scenario) -> bool:
    return scenario.kind == "steady" and scenario.headline in DERIVED


def _is_default(scenario: Scenario, file: GateSettings) -> bool:
    if file.names(scenario.name):
        return not file.of(scenario.name).skip
    # A percentile needs long rounds, and its server is gated under another scenario.
    return scenario.kind == "cold" or _is_sliced(scenario)
