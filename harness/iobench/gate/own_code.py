"""The programs and scenarios that a user brings to a gate."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from iobench.build.source import Source
from iobench.gate.settings import GateSettings
from iobench.measure.catalog import check_options_are_used, scenario_files
from iobench.measure.program import Program, ProgramOptions, find_program


@dataclass(frozen=True)
class OwnCode:
    """From the options, and from the settings file."""

    programs: Sequence[Program] = ()
    files: Sequence[Source] = ()
    named: Sequence[str] = ()
    """The values that select scenarios and programs. Empty for the default choice."""
    has_named_program: bool = False

    @staticmethod
    def of(
        program: ProgramOptions | None,
        scenarios: Sequence[str],
        options: Sequence[str],
        file: GateSettings,
    ) -> "OwnCode":
        """`options` are for the packages' builds. `program` replaces a listed one of its name."""
        named = [find_program(program)] if program else []
        listed = [find_program(each.as_options()) for each in file.programs]
        programs = [*named, *(e for e in listed if all(e.name != own.name for own in named))]
        files = scenario_files([*scenarios, *file.scenario_files], options or file.options)
        if not program:
            check_options_are_used(options, files)
        return OwnCode(programs, files, [*scenarios, *(each.name for each in named)], bool(named))

    @property
    def sources(self) -> list[Source]:
        return [*(each.source for each in self.programs), *self.files]

    @property
    def zig(self) -> str | None:
        return next((each.zig for each in self.sources if each.zig), None)

    def lies_in(self, root: Path) -> bool:
        return any(each.folder.is_relative_to(root) for each in self.sources)
