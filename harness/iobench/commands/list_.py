"""`iobench list`."""

from collections.abc import Iterable, Iterator

import click
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from iobench import notices
from iobench.bench.runtimes import YARDSTICKS
from iobench.build.selection import built_in_runtimes
from iobench.commands import _options as shared
from iobench.measure.catalog import Catalog, scenario_files
from iobench.measure.presets import PRESETS
from iobench.measure.scenario import Param, Scenario
from iobench.process.supervisor import Supervisor
from iobench_analysis.results.text import one_line


@click.command()
@shared.scenario_option(
    help="Show only this scenario, by name or as a .zig file, with each preset's sweep."
)
@shared.build_option("options")
def command(scenarios: tuple[str, ...], options: tuple[str, ...]) -> None:
    """List the runtimes, and the scenarios with their parameters."""
    with notices.console.status("Reading the scenarios"), Supervisor() as host:
        chosen = Catalog.load(host, scenario_files(scenarios, options)).select(scenarios)
    console = Console(highlight=False)
    if not scenarios:
        console.print("Runtimes", style="bold")
        runtimes = built_in_runtimes() | YARDSTICKS
        console.print(_rows(runtimes.items(), indent=2))
        console.print("\nScenarios", style="bold")
    for scenario in chosen:
        console.print(_heading(scenario))
        console.print(Padding(Text(one_line(scenario.description)), (0, 0, 0, 4), expand=False))
        if rows := list(_settings(scenario, with_sweeps=bool(scenarios))):
            console.print(_rows(rows, indent=4))
        console.print()


def _heading(scenario: Scenario) -> Text:
    facts = [scenario.kind, f"version {scenario.version}", f"per {scenario.operation}"]
    if scenario.own_api:
        facts.append(f"{scenario.own_api}'s own API, not std.Io")
    return Text.assemble("  ", (scenario.name, "bold"), "  ", (one_line("; ".join(facts)), "dim"))


def _settings(scenario: Scenario, *, with_sweeps: bool) -> Iterator[tuple[str, str]]:
    for param in scenario.params:
        default = param.spell(param.parse(param.default, scenario.name))
        yield f"{param.name}={default}", f"{param.description} ({_range(param)})"
    if with_sweeps and scenario.params:
        for preset in PRESETS:
            yield f"--profile {preset}", "; ".join(scenario.sweep(preset)) or "the defaults"


def _range(param: Param) -> str:
    if param.unit == "choice":
        return " or ".join(param.choices)
    return f"{param.spell(param.min)} to {param.spell(param.max)}"


def _rows(rows: Iterable[tuple[str, str]], indent: int) -> Padding:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="cyan", no_wrap=True)
    table.add_column()
    for name, text in rows:
        table.add_row(Text(name), Text(one_line(text)))
    return Padding(table, (0, 0, 0, indent), expand=False)
