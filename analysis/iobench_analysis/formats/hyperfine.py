"""hyperfine's `--export-json`: each command is a runtime, and each timed run a sample."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AwareDatetime, BaseModel, Field, model_validator

from iobench_analysis.errors import InputError
from iobench_analysis.formats.documents import Document
from iobench_analysis.formats.hyperfine_names import runtime_names
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import ParamValue, Run, Sample, ScenarioInfo
from iobench_analysis.results.redact import redact_paths

NAME = "hyperfine"

_ABOUT = ScenarioInfo(
    kind="cold", description="Commands that hyperfine timed.", operation="run", headline="wall_ns"
)
_Seconds = Annotated[float, Field(ge=0, lt=1e9)]
_Timed = tuple[int | None, dict[str, int]]
"""The exit status of one run, and its metrics."""


class _Result1(BaseModel):
    """A command, before hyperfine 2.0."""

    command: str
    times: list[_Seconds] = Field(fail_fast=True)
    exit_codes: Annotated[list[int | None], Field(fail_fast=True)] | None = None
    parameters: dict[str, str] = {}

    @model_validator(mode="after")
    def _a_code_for_each_time(self) -> Self:
        if self.exit_codes is not None and len(self.exit_codes) != len(self.times):
            raise ValueError("`exit_codes` and `times` differ in length")
        return self

    def shown(self) -> tuple[str, dict[str, str]]:
        return self.command, self.parameters

    def runs(self) -> Iterator[_Timed]:
        for seconds, code in zip(self.times, self.exit_codes or [0] * len(self.times), strict=True):
            yield code, {"wall_ns": round(seconds * 1e9)}


class _Time(BaseModel):
    value: _Seconds
    unit: Literal["second"] = "second"


class _Amount(BaseModel):
    value: Annotated[float, Field(ge=0, lt=1e19)]
    unit: Literal["byte"] | None = None


class _Measurement(BaseModel):
    """Each field has the name of iobench's metric."""

    exit_code: int | None = 0
    wall_ns: _Time = Field(alias="time_wall_clock")
    cpu_ns: _Time | None = Field(default=None, alias="time_cpu")
    user_cpu_ns: _Time | None = Field(default=None, alias="time_user")
    system_cpu_ns: _Time | None = Field(default=None, alias="time_system")
    peak_rss_bytes: _Amount | None = Field(default=None, alias="memory_peak_resident")
    cpu_cycles: _Amount | None = None
    instructions: _Amount | None = None
    cache_references: _Amount | None = None
    cache_misses: _Amount | None = None
    branch_misses: _Amount | None = None


class _Parameter(BaseModel):
    value: str


class _Result2(BaseModel):
    """A command, in schema version 2."""

    command: str
    name: str | None = None
    measurements: list[_Measurement] = Field(fail_fast=True)
    parameters: dict[str, _Parameter] = {}

    def shown(self) -> tuple[str, dict[str, str]]:
        return self.name or self.command, {key: each.value for key, each in self.parameters.items()}

    def runs(self) -> Iterator[_Timed]:
        for run in self.measurements:
            metrics = {
                name: round(each.value * (1e9 if isinstance(each, _Time) else 1))
                for name, each in run
                if isinstance(each, _Time | _Amount)
            }
            yield run.exit_code, metrics


class _Metadata(BaseModel):
    start_time: AwareDatetime | None = None


class _Output1(BaseModel):
    metadata: _Metadata = _Metadata()
    results: list[_Result1] = Field(fail_fast=True)


class _Output2(BaseModel):
    metadata: _Metadata = _Metadata()
    results: list[_Result2] = Field(fail_fast=True)


def recognises(value: Any) -> bool:
    results = value.get("results") if isinstance(value, dict) else None
    return isinstance(results, list) and all(
        isinstance(r, dict) and "command" in r for r in results
    )


def count_samples(value: Any) -> int:
    runs = (result.get("measurements", result.get("times")) for result in value["results"])
    return sum(len(each) for each in runs if isinstance(each, list))


def convert(documents: list[Document]) -> Iterator[RunResults]:
    for document in documents:
        version = document.value.get("schema_version", 1)
        if version not in (1, 2):
            raise InputError(
                f"{document.source} has hyperfine's schema version {version!r:.20}, and this "
                "iobench reads versions 1 and 2. Import it with a newer iobench."
            )
        output = (_Output1 if version == 1 else _Output2).model_validate(document.value)
        run = Run(time=output.metadata.start_time, scenarios={NAME: _ABOUT})
        yield RunResults(run, list(_samples(output.results)))


def _samples(results: Sequence[_Result1 | _Result2]) -> Iterator[Sample]:
    commands = [result.shown() for result in results]
    uses: Counter[str] = Counter()
    for result, (_, values), name in zip(results, commands, runtime_names(commands), strict=True):
        params = {key: _value(text) for key, text in values.items()}
        name = redact_paths(name) or "(empty command)"
        # One command may be given twice, with a different `--prepare` or `--output`.
        uses[f"{name}{params}"] += 1
        if (count := uses[f"{name}{params}"]) > 1:
            name = f"{name} ({count})"
        for code, metrics in result.runs():
            sample = Sample(runtime=name, scenario=NAME, params=params, outcome="ok")
            if code == 0:
                sample.metrics = {**metrics, "ops": 1}
            else:
                sample.outcome = "crash"
                sample.message = "ended by a signal" if code is None else f"exit status {code}"
            yield sample


def _value(text: str) -> ParamValue:
    """A number where that loses nothing: `1.10` is a version, and stays text."""
    if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text):
        return int(text)
    if re.fullmatch(r"-?\d{1,15}\.\d+", text) and repr(float(text)) == text:
        return float(text)
    return redact_paths(text)
