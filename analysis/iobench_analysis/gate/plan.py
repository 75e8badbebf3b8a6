"""What a gate set out to do: the field `gate` of its `run` record."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, PositiveInt, ValidationError, model_validator

from iobench_analysis.errors import InputError
from iobench_analysis.results.jsonfile import explain
from iobench_analysis.results.records import ParamValue, Run, Sample

MAX_SHARDS = 256

SideName = Literal["base", "head"]
SIDES: tuple[SideName, SideName] = ("base", "head")
Stage = Literal["first", "confirmation"]
Percent = Annotated[float, Field(gt=0, le=10_000)]


class Side(BaseModel):
    label: str
    """As the user named it."""
    commit: str | None = None

    def __str__(self) -> str:
        if not self.commit or self.label.startswith(self.commit):
            return self.commit or self.label
        return f"{self.label} ({self.commit})"


class Acceptance(BaseModel):
    """The user's permission for one known regression."""

    of: Literal["time", "memory", "case"]
    name: str
    """Of the scenario, or of the case."""
    up_to: Percent | None = None
    reason: str


class GatedWorkload(BaseModel):
    """One scenario with one set of parameters, on one runtime of each side."""

    base: str
    head: str
    scenario: str
    params: dict[str, ParamValue]
    label: str
    headline: str
    threshold: Percent | None
    """None if its time is not gated."""
    cpu_threshold: Percent | None = None
    """Set if its CPU time is gated too, because waiting would hide a slowdown in its time."""
    cpu_metric: str = "cpu_ns"
    widened: bool = False
    """Its threshold is the least that its kind of noise allows, and not the one that was set."""
    threads: PositiveInt | None = None
    timed: bool = True
    """If not, it runs just often enough to tell that it works and that its memory has not grown."""
    asked_for: bool = False
    """The user named it, so it is an error if it cannot be compared."""
    shard: PositiveInt = 1

    @property
    def gated_figures(self) -> dict[str, float]:
        """The threshold of each."""
        figures = (self.headline, self.threshold), (self.cpu_metric, self.cpu_threshold)
        return {name: threshold for name, threshold in figures if threshold}

    def owns(self, sample: Sample) -> bool:
        runtime = self.base if sample.side == "base" else self.head
        mine = runtime, self.scenario, self.params
        return (sample.runtime, sample.scenario, sample.params) == mine


class Plan(BaseModel):
    """The same in all shards of a gate but for `shard`, so each corrects for all comparisons."""

    base: Side
    head: Side
    workloads: list[GatedWorkload]
    memory_threshold: Percent
    memory_floor_bytes: int
    accepted: list[Acceptance] = []
    conformance: bool = False
    """Whether shard 1 runs the conformance cases."""
    shard: PositiveInt = 1
    shards: Annotated[int, Field(ge=1, le=MAX_SHARDS)] = 1

    @model_validator(mode="after")
    def _shards_exist(self) -> Self:
        if max([self.shard, *(each.shard for each in self.workloads)]) > self.shards:
            raise ValueError(f"a shard's number is above {self.shards}")
        return self

    @property
    def comparisons(self) -> int:
        return max(1, sum(len(each.gated_figures) for each in self.workloads))

    @property
    def own_workloads(self) -> list[GatedWorkload]:
        return [each for each in self.workloads if each.shard == self.shard]

    def tolerated_growth_bytes(self, base_bytes: float) -> float:
        return max(self.memory_floor_bytes, base_bytes * self.memory_threshold / 100)

    def acceptance(self, of: str, name: str) -> Acceptance | None:
        return next((each for each in self.accepted if (each.of, each.name) == (of, name)), None)

    def attached_to(self, run: Run) -> Run:
        return run.model_copy(update={"gate": self.model_dump(mode="json")})


def plan_of(run: Run) -> Plan | None:
    """None for a run that is not a gate's."""
    fields = (run.model_extra or {}).get("gate")
    try:
        return None if fields is None else Plan.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"Run {run.id} has a damaged `gate`: {explain(error)}.") from error
