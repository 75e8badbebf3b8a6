"""zBench's JSON: each benchmark is a scenario, and each timing a sample."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import Name, Run, Sample, ScenarioInfo

NAME = "zBench"

_NANOSECONDS = {"nanoseconds": 1, "microseconds": 10**3, "milliseconds": 10**6, "seconds": 10**9}
_NANOSECONDS |= {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
_SORTED = (
    "zBench sorts its timings and takes them in one process, so their intervals are optimistic."
)


class _Statistics(BaseModel):
    units: Literal["nanoseconds", "microseconds", "milliseconds", "seconds", "ns", "us", "ms", "s"]


class _Result(BaseModel):
    name: Name
    timing_statistics: _Statistics
    timings: list[Annotated[float, Field(ge=0, lt=1e18)]]


def recognises(document: Any) -> bool:
    results = _as_list(document)
    return bool(results) and all(isinstance(r, dict) and "timing_statistics" in r for r in results)


def convert(document: Any) -> RunResults:
    results = TypeAdapter(list[_Result]).validate_python(_as_list(document))
    samples = [
        Sample(
            runtime="zbench",
            scenario=result.name,
            outcome="ok",
            metrics={
                "wall_ns": round(timing * _NANOSECONDS[result.timing_statistics.units]),
                "ops": 1,
            },
        )
        for result in results
        for timing in result.timings
    ]
    about = ScenarioInfo(description="A function that zBench timed.", operation="call")
    return RunResults(Run(scenarios={r.name: about for r in results}, notes=[_SORTED]), samples)


def _as_list(document: Any) -> list[Any]:
    """zBench writes an object for each result, and leaves the array to its caller."""
    return document if isinstance(document, list) else [document]
