"""Learns from a worker which scenarios there are, and what each workload needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from iobench.build.programs import BuildFailure, build
from iobench.build.selection import reference_runtime
from iobench.build.source import Source, file_source
from iobench.build.toolchain import Toolchain
from iobench.host.locations import zig_package_dir
from iobench.inputs.nearest import nearest
from iobench.measure.program import Program
from iobench.measure.program_scenario import program_needs, program_scenario
from iobench.measure.scenario import THREADS, Needs, Params, Scenario, assignments
from iobench.process.failure import Failure
from iobench.process.supervisor import Supervisor
from iobench.process.worker import Worker
from iobench_analysis.errors import InputError
from iobench_analysis.results.jsonfile import explain

_TIMEOUT_S = 30


@dataclass(frozen=True)
class Catalog:
    """The built-in scenarios, then those of the user's files, and then the user's programs."""

    supervisor: Supervisor
    executable: Path | None = None
    scenarios: Sequence[Scenario] = ()
    files: Sequence[Source] = ()

    @staticmethod
    def load(
        supervisor: Supervisor, files: Sequence[Source], toolchain: Toolchain | None = None
    ) -> "Catalog":
        """Asks a debug build of `threaded`, so that bad input is found before any slow build."""
        built = build(reference_runtime(toolchain), "worker", "debug", files)
        if isinstance(built, BuildFailure):
            raise InputError(f"The scenarios do not compile:\n{built.message}")
        try:
            scenarios = list_scenarios(supervisor, built.executable)
        except Failure as failure:
            raise InputError(f"The scenarios cannot be listed: {failure.message}") from failure
        _find_sources(scenarios, [each.file for each in files])
        # Any name may become that of a built-in scenario, and a user's file must still work then.
        taken = {each.name for each in scenarios if not each.is_built_in}
        kept = [s for s in scenarios if s.name not in taken or s.published or not s.is_built_in]
        _check(kept)
        return Catalog(supervisor, built.executable, kept, files)

    def with_programs(self, programs: Sequence[Program]) -> "Catalog":
        scenarios = [*self.scenarios]
        for program in programs:
            if any(each.name == program.name for each in scenarios):
                raise InputError(
                    f"The program {program.given.path} has the name {program.name!r}, which "
                    "another program or a scenario has. Give it a `name` in the gate's settings."
                )
            scenarios.append(program_scenario(program))
        return replace(self, scenarios=scenarios)

    def select(self, values: Sequence[str]) -> list[Scenario]:
        """The scenarios that `--scenario` values name, each once. Without values, all."""
        chosen = {scenario.name: scenario for scenario in map(self._find, values)}
        return list(chosen.values() or self.scenarios)

    def needs(self, scenario: Scenario, params: Params) -> Needs:
        if scenario.program:
            return program_needs(params)
        assert self.executable
        arguments = ["needs", scenario.name, *assignments(params)]
        try:
            with Worker(self.supervisor, self.executable, arguments, _TIMEOUT_S) as worker:
                needs = Needs.model_validate(worker.receive("computing needs", "needs")["needs"])
        except Failure as failure:
            raise InputError(
                f"{scenario.spell(params)} cannot say what it needs: {failure.message}"
            ) from failure
        if needs.refusal:
            raise InputError(f"{scenario.spell(params)} cannot be run: {needs.refusal}.")
        return needs

    def _find(self, value: str) -> Scenario:
        if file := _file_named(value):
            return next(each for each in reversed(self.scenarios) if each.source == file)
        by_name = {scenario.name: scenario for scenario in self.scenarios}
        if found := by_name.get(value.strip().lower()):
            return found
        raise InputError(
            f"There is no scenario {value!r}. The nearest is {nearest(value, by_name)!r}. "
            f"Give one of {', '.join(by_name)}, or the path of a .zig file."
        )


def scenario_files(values: Sequence[str], options: Sequence[str] = ()) -> list[Source]:
    """The user's own files among `--scenario` values. `options` are for their packages' builds."""
    return [file_source(each, options) for each in dict.fromkeys(map(_file_named, values)) if each]


def check_options_are_used(options: Sequence[str], files: Sequence[Source]) -> None:
    if options and not any(each.package for each in files):
        raise InputError(
            f"-D{options[0]} is for a package's build.zig. Name the package with --program, or a "
            "scenario that imports its modules with --scenario."
        )


def list_scenarios(supervisor: Supervisor, executable: Path) -> list[Scenario]:
    scenarios = []
    with Worker(supervisor, executable, ["list"], _TIMEOUT_S) as worker:
        while (event := worker.receive("listing", "scenario", "end"))["event"] != "end":
            try:
                scenarios.append(Scenario.model_validate(event))
            except ValidationError as error:
                name = event.get("name")
                raise InputError(f"In the scenario {name!r}, {explain(error)}.") from error
    return scenarios


def _file_named(value: str) -> Path | None:
    if not value.endswith(".zig"):
        return None
    path = Path(value).expanduser()
    if not path.is_file():
        raise InputError(f"The scenario {path} does not exist, or is not a file.")
    return path.resolve()


def _find_sources(scenarios: Sequence[Scenario], files: Sequence[Path | None]) -> None:
    built_in = len(scenarios) - len(files)
    folder = zig_package_dir() / "scenarios/bench"
    sources = [folder / f"{each.name.replace('-', '_')}.zig" for each in scenarios[:built_in]]
    for scenario, source in zip(scenarios, [*sources, *files], strict=True):
        scenario.source = source
    for scenario in scenarios[:built_in]:
        scenario.is_built_in = True


def _check(scenarios: Sequence[Scenario]) -> None:
    seen: dict[str, Scenario] = {}
    for scenario in scenarios:
        if (other := seen.setdefault(scenario.name, scenario)) is not scenario:
            raise InputError(
                f"Two scenarios are named {scenario.name!r}: {other.source} and "
                f"{scenario.source}. Change about.name in the latter."
            )
        if scenario.param(THREADS):
            raise InputError(
                f"The scenario {scenario.name!r} has a parameter {THREADS!r}, which is the name "
                "of the runtime's thread count. Rename it."
            )
