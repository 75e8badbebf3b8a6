"""zBench's JSON: each benchmark is a scenario, and each timing that is kept is a sample."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from iobench_analysis.formats.documents import Document
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import Name, Run, Sample, ScenarioInfo

NAME = "zBench"

_MAX_KEPT = 1000
_NANOSECONDS = {"nanoseconds": 1, "microseconds": 10**3, "milliseconds": 10**6, "seconds": 10**9}
_NANOSECONDS |= {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
_ABOUT = ScenarioInfo(description="A function that zBench timed.", operation="call")
_SORTED = (
    "zBench sorts its timings and takes them all in one process, so their intervals are too narrow."
)
_THINNED = (
    f"Where a benchmark has more than {_MAX_KEPT:,} timings, iobench keeps that many, at evenly "
    "spaced ranks. The median, the minimum and the maximum do not change."
)


class _Statistics(BaseModel):
    units: Literal["nanoseconds", "microseconds", "milliseconds", "seconds", "ns", "us", "ms", "s"]


class _Result(BaseModel):
    name: Name
    timing_statistics: _Statistics
    timings: list[Annotated[float, Field(ge=0, lt=1e18)]] = Field(fail_fast=True)


def recognises(value: Any) -> bool:
    results = _as_list(value)
    return bool(results) and all(isinstance(r, dict) and "timing_statistics" in r for r in results)


def count_samples(value: Any) -> int:
    timings = (result.get("timings") for result in _as_list(value))
    return sum(min(len(each), _MAX_KEPT) for each in timings if isinstance(each, list))


def convert(documents: list[Document]) -> Iterator[RunResults]:
    for document in documents:
        for fields in _as_list(document.value):
            result = _Result.model_validate(fields)
            unit_ns = _NANOSECONDS[result.timing_statistics.units]
            samples = [
                Sample(
                    runtime="zbench",
                    scenario=result.name,
                    outcome="ok",
                    metrics={"wall_ns": round(timing * unit_ns), "ops": 1},
                )
                for timing in _kept(result.timings)
            ]
            notes = [_SORTED, _THINNED] if len(samples) < len(result.timings) else [_SORTED]
            yield RunResults(Run(scenarios={result.name: _ABOUT}, notes=notes), samples)


def _kept(timings: list[float]) -> list[float]:
    """The ranks run from each end to the middle, so the kept timings have the same median."""
    if len(timings) <= _MAX_KEPT:
        return timings
    last, steps = len(timings) - 1, _MAX_KEPT // 2 - 1
    lower = [step * (last // 2) // steps for step in range(steps + 1)]
    ordered = sorted(timings)
    return [ordered[rank] for rank in sorted({*lower, *(last - rank for rank in lower)})]


def _as_list(value: Any) -> list[Any]:
    """zBench writes an object for each result, and leaves the array to its caller."""
    return value if isinstance(value, list) else [value]
