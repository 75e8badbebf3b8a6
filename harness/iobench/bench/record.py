"""Describes a scenario for a results file."""

from iobench.host.locations import zig_package_dir
from iobench.host.privacy import redact
from iobench.measure.scenario import Scenario
from iobench_analysis.results.records import ParamInfo, ScenarioInfo

_UNITS = {"duration": "ns", "bytes": "bytes"}


def scenario_info(scenario: Scenario) -> ScenarioInfo:
    info = ScenarioInfo(
        version=scenario.version,
        kind=scenario.kind,
        description=scenario.description,
        why=scenario.why or None,
        operation=scenario.operation,
        headline=scenario.headline,
        property=scenario.claim,
        paced=scenario.paced,
        growth=scenario.growth,
        own_api=scenario.own_api,
        group=scenario.group,
        metrics={each.name: each.label for each in scenario.metrics if each.label},
        shown=scenario.shown,
        params={
            param.name: ParamInfo(unit=_UNITS.get(param.unit), description=param.description)
            for param in scenario.params
        },
    )
    if scenario.program:
        info.program = [*map(redact, scenario.program.given.words())]
    if (source := scenario.source) and source.is_file():
        info.source = source.read_text("utf-8", errors="replace")
        if scenario.is_built_in:
            info.source_path = str(source.relative_to(zig_package_dir()))
        else:
            info.source_path = info.spec = redact(str(source))
    return info
