"""Decides which workloads the gate measures, and which of them it judges."""

from collections.abc import Sequence

from iobench.bench.session import Session
from iobench.gate.settings import GateSettings
from iobench.measure.scenario import Scenario
from iobench.measure.sweeps import read_held
from iobench.measure.workload import Workload
from iobench_analysis.compare.metrics import DERIVED
from iobench_analysis.errors import InputError


def choose_workloads(
    session: Session,
    scenarios: Sequence[str],
    params: Sequence[str],
    file: GateSettings,
) -> list[Workload]:
    """`scenarios` and `params` are the options, which win over the settings file."""
    chosen = session.catalog.select(scenarios)
    if not scenarios:
        chosen = [each for each in chosen if _is_default(each, file)]
    if not chosen:
        raise InputError("The settings file skips every scenario, so there is nothing to gate.")
    held = read_held(params, chosen)
    workloads = []
    for scenario in chosen:
        own = file.of(scenario.name).params
        written = read_held((f"{key}={each}" for key in own for each in own[key]), [scenario])
        sweeps = {session.settings.profile.name: [scenario.gate.sweep]}
        # At this size it repeats no experiment, so it runs on fewer cores, with less noise.
        small = scenario.model_copy(update={"sweeps": sweeps, "published": False})
        workloads += session.plan([small], {**written, **held})
    if short := next((workload for workload in workloads if workload.shortage), None):
        raise InputError(f"{short} {short.shortage}. Give it smaller `params`, or `skip` it.")
    return workloads


def threshold_of(scenario: Scenario, file: GateSettings, option: float | None) -> float | None:
    """None if its time is only shown: without slices, it is too noisy to judge in a minute."""
    own = file.of(scenario.name)
    gated = own.gate if own.gate is not None else _is_sliced(scenario) or own.threshold is not None
    return (own.threshold or option or file.threshold) if gated else None


def is_timed_by_default(scenario: Scenario, file: GateSettings) -> bool:
    return scenario.gate.timed or file.names(scenario.name)


def label_of(workload: Workload, workloads: Sequence[Workload]) -> str:
    """The scenario's name, with the parameters that tell this workload from the others."""
    scenario, params = workload.scenario, workload.params
    siblings = [each.params for each in workloads if each.scenario.name == scenario.name]
    words = [
        f"{param.name}={param.spell(params[param.name])}"
        for param in scenario.params
        if len({each.get(param.name) for each in siblings}) > 1
    ]
    return " ".join([scenario.name, *words])


def _is_sliced(scenario: Scenario) -> bool:
    return scenario.kind == "steady" and scenario.headline in DERIVED


def _is_default(scenario: Scenario, file: GateSettings) -> bool:
    if file.names(scenario.name):
        return not file.of(scenario.name).skip
    # A percentile needs long rounds, and its server is gated under another scenario.
    return scenario.kind == "cold" or _is_sliced(scenario)
