"""Reads `iobench-gate.toml`. docs/gate.md describes it."""

import contextlib
import os
import shlex
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, Field, InstanceOf, StrictBool, model_validator

from iobench.gate.git import Repository
from iobench.inputs.quantities import parse_quantity
from iobench.inputs.tomlfile import Table, checked, read_toml
from iobench.inputs.url import Url, parse_url
from iobench.measure.program import ProgramOptions
from iobench.measure.scenario import MAX_SCENARIO_NAME, SCENARIO_NAME
from iobench_analysis.errors import InputError
from iobench_analysis.gate.plan import Acceptance

FILE_NAME = "iobench-gate.toml"
DEFAULT_THRESHOLD = 3.0
DEFAULT_BUDGET_S = 90
DEFAULT_THREADS = (1, 2)
"""Not taken from the host's cores, because all shards of a gate must have one plan."""
MAX_THREADS = 1024
DEFAULT_LAYOUTS = 64
FINE_LAYOUTS = 256
FINE_THRESHOLD = 2
"""Below this, what is left of the bias of `DEFAULT_LAYOUTS` could pass for a change."""

_PERCENT_RANGE = 0.1, 10_000
_BUDGET_RANGE_S = 1, 24 * 3600


def parse_percent(value: object) -> float:
    """`3`, `"3"` and `"3%"` are all three percent."""
    least, most = _PERCENT_RANGE
    try:
        number = float(str(value).strip().removesuffix("%"))
    except ValueError:
        raise ValueError("is not a percentage such as 3 or 2.5") from None
    if not least <= number <= most:
        raise ValueError(f"is not between {least} and {most:,} percent (3 means 3%)")
    return number


def parse_budget(value: object) -> float:
    """Seconds, from a bare number of them or from a duration such as `2min`."""
    text = str(value).strip()
    seconds = parse_quantity(f"{text}s" if text[-1:].isdigit() else text, "duration") / 1e9
    if not _BUDGET_RANGE_S[0] <= seconds <= _BUDGET_RANGE_S[1]:
        raise ValueError("is not between a second and a day")
    return seconds


def _parse_size(value: object) -> int:
    return parse_quantity(str(value), "bytes")


def _as_texts(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    if not items or not all(isinstance(item, str | int) for item in items):
        raise ValueError("is not a value or a list of values")
    return [str(item) for item in items]


def _as_words(value: object) -> list[str]:
    """One text is split as a shell would split it."""
    if isinstance(value, str):
        try:
            return shlex.split(value)
        except ValueError:
            raise ValueError("has a quote that is not closed") from None
    if not isinstance(value, list) or not all(type(each) in (str, int, float) for each in value):
        raise ValueError("is not a list of texts")
    return [*map(str, value)]


def _as_options(value: object) -> list[str]:
    """From a table as in a manifest, or from words as `zig build` takes them."""
    if not isinstance(value, dict):
        return [each.removeprefix("-D") for each in _as_words(value)]
    pairs = (
        (name, each)
        for name, given in value.items()
        for each in (given if isinstance(given, list) else [given])
    )
    return [
        f"{name}={str(each).lower() if isinstance(each, bool) else each}" for name, each in pairs
    ]


_Options = Annotated[list[str], BeforeValidator(_as_options)]
_Percent = Annotated[float, BeforeValidator(parse_percent)]
_Threads = Annotated[list[Annotated[int, Field(ge=1, le=MAX_THREADS)]], BeforeValidator(_as_texts)]
_Texts = Annotated[list[str], BeforeValidator(_as_texts)]


class _Table(Table):
    model_config = ConfigDict(str_strip_whitespace=True)
    separator = "-"


class ScenarioSettings(_Table):
    threshold: _Percent | None = None
    gate: StrictBool | None = None
    skip: StrictBool = False
    params: dict[str, _Texts] = {}


class _Accept(_Table):
    scenario: str | None = None
    time: _Percent | None = None
    memory: _Percent | None = None
    case: str | None = None
    reason: Annotated[str, Field(min_length=1)]

    @model_validator(mode="after")
    def _says_what(self) -> Self:
        sized = bool(self.time or self.memory)
        if bool(self.scenario) == bool(self.case) or sized != bool(self.scenario):
            raise ValueError("needs either `scenario` with `time` or `memory`, or `case` alone")
        return self

    def acceptances(self) -> list[Acceptance]:
        if self.case:
            return [Acceptance(of="case", name=self.case, reason=self.reason)]
        name = (self.scenario or "").lower()
        found = []
        if self.time:
            found.append(Acceptance(of="time", name=name, up_to=self.time, reason=self.reason))
        if self.memory:
            found.append(Acceptance(of="memory", name=name, up_to=self.memory, reason=self.reason))
        return found


class _Program(_Table):
    model_config = ConfigDict(str_strip_whitespace=False)

    path: str
    name: Annotated[str, Field(pattern=SCENARIO_NAME, max_length=MAX_SCENARIO_NAME)] | None = None
    step: str | None = None
    options: _Options = []
    arguments: Annotated[list[str], BeforeValidator(_as_words)] = []
    prepare: str | None = None
    input: str | None = None
    serves: Annotated[InstanceOf[Url], BeforeValidator(parse_url)] | None = None

    def as_options(self) -> ProgramOptions:
        given = self.input and Path(self.input)
        words = tuple(self.options), tuple(self.arguments)
        return ProgramOptions(
            Path(self.path), self.step, *words, self.prepare, given or None, self.serves, self.name
        )

    def from_folder(self, folder: Path) -> Self:
        paths = {"path": self.path, "input": self.input}
        found = {key: _path(folder, text) for key, text in paths.items() if text is not None}
        return self.model_copy(update=found)


class GateSettings(_Table):
    runtimes: _Texts = []
    threshold: _Percent = DEFAULT_THRESHOLD
    budget: Annotated[float, BeforeValidator(parse_budget)] = DEFAULT_BUDGET_S
    threads: _Threads = []
    memory_threshold: _Percent = 10
    memory_floor: Annotated[int, BeforeValidator(_parse_size), Field(ge=0)] = 2**20
    conformance: StrictBool = True
    scenario_files: _Texts = []
    options: _Options = []
    """For the builds of the packages in which the scenario files lie."""
    programs: list[_Program] = []
    scenarios: dict[str, ScenarioSettings] = {}
    accept: list[_Accept] = []

    @property
    def acceptances(self) -> list[Acceptance]:
        return [each for entry in self.accept for each in entry.acceptances()]

    def names(self, scenario: str) -> bool:
        return any(name.lower() == scenario for name in self.scenarios)

    def of(self, scenario: str) -> ScenarioSettings:
        found = (each for name, each in self.scenarios.items() if name.lower() == scenario)
        return next(found, ScenarioSettings())


def find_settings() -> Path | None:
    """The file in the working folder, or else at the top of its repository."""
    folders = [Path.cwd()]
    with contextlib.suppress(InputError):
        folders.append(Repository.around(Path()).root)
    return next((path for each in folders if os.path.lexists(path := each / FILE_NAME)), None)


def read_settings(path: Path | None) -> GateSettings:
    if path is None:
        return GateSettings()
    settings = checked(GateSettings, read_toml(path, "settings file"), f"settings file {path}")
    if wrong := [each for each in settings.scenario_files if not each.endswith(".zig")]:
        raise InputError(f"In the settings file {path}, {wrong[0]!r} is not a .zig file.")
    paths = {"runtimes": settings.runtimes, "scenario_files": settings.scenario_files}
    found = {key: [_from_folder(path.parent, each) for each in paths[key]] for key in paths}
    programs = [each.from_folder(path.parent) for each in settings.programs]
    return settings.model_copy(update={**found, "programs": programs})


def acceptances_in_force(
    path: Path | None, settings: GateSettings, base_tree: Path | None
) -> list[Acceptance]:
    """An entry that base has too has done its job, and must not excuse the next slowdown."""
    spent: list[Acceptance] = []
    if path and base_tree and settings.accept:
        root, real = Repository.around(Path()).root, Path(os.path.realpath(path))
        if real.is_relative_to(root) and base_tree != root:
            with contextlib.suppress(InputError):
                spent = read_settings(base_tree / real.relative_to(root)).acceptances
    return [each for each in settings.acceptances if each not in spent]


def _from_folder(folder: Path, value: str) -> str:
    is_file = ".zig" in value or ".toml" in value.lower()
    return _path(folder, value) if is_file else value


def _path(folder: Path, text: str) -> str:
    return os.path.relpath(folder / os.path.expanduser(text))
