"""A scenario as a worker describes it. harness/src/scenario/Scenario.zig documents the fields."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from iobench.inputs.nearest import nearest
from iobench.inputs.quantities import QuantityError, parse_quantity, spell_quantity
from iobench.measure.presets import PRESETS
from iobench.measure.program import Program
from iobench_analysis.errors import InputError
from iobench_analysis.results.records import Growth, Property

Value = int | str
Params = dict[str, Value]
"""In base units: counts, bytes and nanoseconds."""

SCENARIO_NAME = r"^[a-z0-9][a-z0-9_-]*$"
MAX_SCENARIO_NAME = 80

THREADS = "threads"
"""No scenario's own parameter. It is among a workload's where the thread count is swept."""


def assignments(params: Params) -> list[str]:
    """As a worker takes them."""
    return [f"{key}={value}" for key, value in params.items() if key != THREADS]


class Param(BaseModel):
    name: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
    description: str
    unit: Literal["count", "bytes", "duration", "choice"]
    default: str
    min: int
    max: int
    choices: list[str] = []
    engine_only: bool = False
    optional: bool = False

    def parse(self, text: str, scenario: str) -> Value:
        subject = f"{self.name}={text[:80]!r} for {scenario}"
        if self.unit == "choice":
            choice = nearest(text.strip(), self.choices)
            if choice.casefold() != text.strip().casefold():
                raise InputError(
                    f"{subject} is not one of {', '.join(self.choices)}. The nearest is {choice!r}."
                )
            return choice
        try:
            value = parse_quantity(text, self.unit)
        except QuantityError as error:
            raise InputError(f"{subject} {error}.") from error
        if value < self.min:
            raise InputError(f"{subject} is too small. The least is {self.spell(self.min)}.")
        if value > self.max:
            raise InputError(f"{subject} is too large. The most is {self.spell(self.max)}.")
        return value

    def spell(self, value: Value) -> str:
        if isinstance(value, str) or self.unit == "choice":
            return str(value)
        return spell_quantity(value, self.unit)


class Metric(BaseModel):
    name: str
    label: str
    slices: Literal["sum", "max", "min", "mean", "last"] | None


class GateDefaults(BaseModel):
    sweep: str
    timed: bool


class Scenario(BaseModel):
    name: Annotated[str, Field(pattern=SCENARIO_NAME, max_length=MAX_SCENARIO_NAME)]
    version: int
    kind: Literal["steady", "cold"]
    group: str
    description: str
    why: str
    operation: str
    headline: str
    claim: Property | None = Field(default=None, validation_alias="property")
    paced: bool = False
    growth: Growth | None = None
    params: list[Param]
    metrics: list[Metric]
    shown: list[str]
    sweeps: dict[str, list[str]]
    gate: GateDefaults
    published: bool
    own_api: str | None
    fio: bool
    offered: bool
    """Whether the worker that described it can run it."""
    on_engine: bool = False
    """Whether that worker runs it on a direct-I/O engine, and not on `std.Io`."""
    source: Path | None = None
    is_built_in: bool = False
    program: Program | None = None
    """The user's own program that it stands for, which no worker knows."""

    @property
    def runs_on_threads(self) -> bool:
        """Whether a runtime's thread count is likely to change its result."""
        return self.group in ("tasks", "servers", "programs") and not self.own_api and not self.fio

    def param(self, name: str) -> Param | None:
        return next((param for param in self.params if param.name == name), None)

    def sweep(self, preset: str) -> list[str]:
        """The preset's own grids, or else those of the next shorter preset that has any."""
        names = list(PRESETS)
        shorter = reversed(names[: names.index(preset) + 1])
        return next((self.sweeps[name] for name in shorter if self.sweeps.get(name)), [""])

    def spell(self, params: Params) -> str:
        """The scenario's name and the parameters as they would be typed."""
        given = (param for param in self.params if param.name in params)
        values = (f"{param.name}={param.spell(params[param.name])}" for param in given)
        threads = [f"{THREADS}={params[THREADS]}"] if THREADS in params else []
        return " ".join([self.name, *values, *threads])


class FileNeed(BaseModel):
    size_bytes: int
    direct: bool
    cold: bool = False
    writable: bool = False


class FolderNeed(BaseModel):
    size_bytes: int


class HostNeed(BaseModel):
    ports: int
    delay_ns: int
    delay_param: str = ""


class ClientNeed(BaseModel):
    protocol: str
    connections: int
    bytes: int
    pipeline: int = 1
    rate: int


class Needs(BaseModel):
    refusal: str | None = None
    time_ns: int = 0
    slice_ns: int = 0
    slice_ops: int = 0
    slices: int = 0
    memory_bytes: int = 0
    descriptors: int = 0
    file: FileNeed | None = None
    folder: FolderNeed | None = None
    host: HostNeed | None = None
    client: ClientNeed | None = None

    @property
    def disk_bytes(self) -> int:
        return sum(each.size_bytes for each in (self.file, self.folder) if each)
