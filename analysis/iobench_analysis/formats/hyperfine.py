"""hyperfine's `--export-json`: each command is a runtime, and each timed run a sample."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import ParamValue, Run, Sample, ScenarioInfo
from iobench_analysis.results.redact import redact_paths

NAME = "hyperfine"


class _Result(BaseModel):
    command: str
    times: list[Annotated[float, Field(ge=0, lt=1e9)]]
    exit_codes: list[int | None] | None = None
    parameters: dict[str, str] = {}

    @model_validator(mode="after")
    def _a_code_for_each_time(self) -> Self:
        if self.exit_codes is not None and len(self.exit_codes) != len(self.times):
            raise ValueError("`exit_codes` and `times` differ in length")
        return self


class _Output(BaseModel):
    results: list[_Result]


def recognises(document: Any) -> bool:
    results = document.get("results") if isinstance(document, dict) else None
    return isinstance(results, list) and all(
        isinstance(r, dict) and "command" in r for r in results
    )


def convert(document: Any) -> RunResults:
    results = _Output.model_validate(document).results
    samples = [s for pair in zip(results, _names(results), strict=True) for s in _samples(*pair)]
    about = ScenarioInfo(
        kind="cold",
        description="Commands that hyperfine timed.",
        operation="run",
        headline="wall_ns",
    )
    return RunResults(Run(scenarios={NAME: about}), samples)


def _names(results: list[_Result]) -> list[str]:
    """`sleep {ms}` for `sleep 0.01` and `sleep 0.02`, so that a parameter scan is one line."""
    templates = []
    for result in results:
        template = result.command
        for key, value in result.parameters.items():
            if value:
                template = f"{{{key}}}".join(
                    re.split(rf"(?<![\w.]){re.escape(value)}(?![\w.])", template)
                )
        templates.append(template)
    commands = [result.command for result in results]
    names = templates if len(set(templates)) < len(set(commands)) else commands
    return [redact_paths(name) or "(empty command)" for name in names]


def _samples(result: _Result, name: str) -> Iterator[Sample]:
    params = {key: _value(text) for key, text in result.parameters.items()}
    for seconds, code in zip(
        result.times, result.exit_codes or [0] * len(result.times), strict=True
    ):
        sample = Sample(runtime=name, scenario=NAME, params=params, outcome="ok")
        if code == 0:
            sample.metrics = {"wall_ns": round(seconds * 1e9), "ops": 1}
        else:
            sample.outcome = "crash"
            sample.message = "ended by a signal" if code is None else f"exit status {code}"
        yield sample


def _value(text: str) -> ParamValue:
    """A number where that loses nothing: `1.10` is a version, and stays text."""
    if re.fullmatch(r"0|-?[1-9]\d{0,17}", text):
        return int(text)
    if re.fullmatch(r"-?\d{1,15}\.\d+", text) and repr(float(text)) == text:
        return float(text)
    return redact_paths(text)
