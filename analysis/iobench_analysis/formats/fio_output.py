"""Reads `fio --output-format=json`, for `iobench import` and for the fio yardstick."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, field_validator

from iobench_analysis.formats.documents import RepeatedKeys

DIRECTIONS = ("read", "write", "trim")
MS = 10**6

_PERCENTILES = {"50.000000": "p50", "99.000000": "p99", "99.900000": "p999"}


def _in_order(options: Any) -> Any:
    if not isinstance(options, dict):
        raise ValueError("the options should be an object")
    pairs = options.pairs if isinstance(options, RepeatedKeys) else options.items()
    return [(name, str(value)) for name, value in pairs]


Options = Annotated[list[tuple[str, str]], Field(max_length=500), BeforeValidator(_in_order)]
_Count = Annotated[int, Field(ge=0, lt=2**63)]
_Amount = Annotated[float, Field(ge=0, lt=2**64)]


class Latency(BaseModel):
    mean: _Amount = 0
    percentile: dict[str, _Amount] = {}


class Transfer(BaseModel):
    """What a job did in one direction."""

    io_bytes: _Count
    total_ios: _Count
    runtime_ms: _Count = Field(alias="runtime")
    lat_ns: Latency = Latency()
    """From before submission to completion, as the file scenarios measure it."""
    clat_ns: Latency = Latency()
    """From after submission to completion."""


class Job(BaseModel):
    jobname: str
    groupid: int = 0
    error: int = Field(default=0, ge=0, lt=2**31)
    elapsed_s: _Count = Field(default=0, alias="elapsed")
    """Since fio started, rounded up."""
    options: Options = Field(default=[], alias="job options")
    read: Transfer | None = None
    write: Transfer | None = None
    trim: Transfer | None = None
    mixed: Transfer | None = None
    """All directions together, with `unified_rw_reporting`."""
    job_runtime: _Amount = 0
    usr_cpu: _Amount = 0
    sys_cpu: _Amount = 0

    @property
    def transfers(self) -> dict[str, Transfer]:
        """By direction, where anything was transferred."""
        each = zip(DIRECTIONS, (self.read, self.write, self.trim), strict=True)
        apart = {name: moved for name, moved in each if moved and moved.io_bytes}
        return apart or ({"mixed": self.mixed} if self.mixed and self.mixed.io_bytes else {})


class Output(BaseModel):
    version: str = Field(alias="fio version")
    timestamp: int | None = Field(default=None, ge=0, lt=2**35)
    timestamp_ms: _Count = 0
    options: Options = Field(default=[], alias="global options")
    """Those of all the `[global]` sections, one section after another."""
    jobs: list[Job] = Field(fail_fast=True)

    @field_validator("version")
    @classmethod
    def _counts_in_bytes(cls, version: str) -> str:
        if version.startswith(("fio-1.", "fio-2.")):
            raise ValueError(f"{version} is too old: iobench needs fio 3.0 or later")
        return version.removeprefix("fio-")


def transfer_metrics(transfers: Sequence[Transfer]) -> dict[str, int]:
    """The metrics of jobs that ran at the same time, added up as fio does for a group."""
    metrics = {
        "ops": sum(each.total_ios for each in transfers),
        "bytes": sum(each.io_bytes for each in transfers),
    }
    if runtime_ms := max(each.runtime_ms for each in transfers):
        metrics["wall_ns"] = runtime_ms * MS
    if len(transfers) == 1:  # The percentiles of several jobs do not give those of the group.
        total, completion = transfers[0].lat_ns, transfers[0].clat_ns
        for label, latency in (("latency", total), ("completion_latency", completion)):
            for key, name in _PERCENTILES.items():
                if key in latency.percentile:
                    metrics[f"{label}_{name}_ns"] = round(latency.percentile[key])
    return metrics
