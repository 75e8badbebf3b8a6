"""fio's `--output-format=json`: a sample for each job and direction."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, Field

from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import (
    Number,
    ParamInfo,
    ParamValue,
    Run,
    RuntimeInfo,
    Sample,
    ScenarioInfo,
)
from iobench_analysis.results.redact import redact_paths

NAME = "fio"

_FEATURES = ("hipri", "fixedbufs", "registerfiles", "sqthread_poll", "numjobs")
_PERCENTILES = {"50.000000": "p50", "99.000000": "p99", "99.900000": "p999"}
_ALIASES = {"blocksize": "bs", "readwrite": "rw"}
_SIZE = re.compile(r"(\d{1,15})(?:([kmgtp])(?:(ib)|i|b)?|b)?", re.IGNORECASE)


class _Latency(BaseModel):
    percentile: dict[str, Number] = {}


class _Direction(BaseModel):
    io_bytes: int = Field(ge=0)
    total_ios: int = Field(ge=0)
    runtime: int = Field(ge=0)
    clat_ns: _Latency = _Latency()


class _Job(BaseModel):
    jobname: str
    error: int = Field(default=0, ge=0, lt=2**31)
    options: dict[str, Any] = Field(default={}, alias="job options")
    read: _Direction | None = None
    write: _Direction | None = None
    trim: _Direction | None = None
    job_runtime: Number = 0
    usr_cpu: Number = 0
    sys_cpu: Number = 0


class _Output(BaseModel):
    version: str = Field(alias="fio version")
    timestamp: int | None = Field(default=None, ge=0, lt=2**35)
    options: dict[str, Any] = Field(default={}, alias="global options")
    preamble: str = Field(default="", alias="_preamble")
    jobs: list[_Job]


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "fio version" in document


def convert(document: Any) -> RunResults:
    output = _Output.model_validate(document)
    samples = [sample for job in output.jobs for sample in _samples(output, job)]
    sizes = {key: ParamInfo(unit="bytes") for key in ("size", "block")}
    about = ScenarioInfo(
        description="A job that fio ran.", operation="block", headline="bytes_per_s", params=sizes
    )
    run = Run(
        time=datetime.fromtimestamp(output.timestamp, UTC) if output.timestamp else None,
        runtimes={NAME: RuntimeInfo(version=output.version.removeprefix("fio-"))},
        scenarios={sample.scenario: about for sample in samples},
    )
    return RunResults(run, samples)


def _samples(output: _Output, job: _Job) -> Iterator[Sample]:
    options = {_ALIASES.get(k, k): str(v) for k, v in (output.options | job.options).items()}
    directions = {"read": job.read, "write": job.write, "trim": job.trim}
    moved = {name: each for name, each in directions.items() if each and each.io_bytes}
    asked = next((name for name in directions if name in options.get("rw", "")), "read")
    said = redact_paths(output.preamble)
    for name in moved or [asked]:
        sample = Sample(
            runtime=NAME,
            scenario=f"file-{name}",
            params=_params(job, options, name),
            outcome="ok",
            details={key: options[key] for key in _FEATURES if key in options},
        )
        if job.error or not moved:
            cause = f"error {job.error} ({os.strerror(job.error)})" if job.error else "no I/O done"
            sample.outcome, sample.message = "crash", f"fio reported {cause}\n{said}".strip()
        else:
            sample.metrics = _metrics(job, moved[name], has_all_cpu=len(moved) == 1)
            if said:
                sample.message = said
        yield sample


def _params(job: _Job, options: dict[str, str], direction: str) -> dict[str, ParamValue]:
    pattern = options.get("rw", "read")
    direct = options.get("direct", "0") != "0" or options.get("buffered") == "0"
    depth = options.get("iodepth", "1")
    params: dict[str, ParamValue] = {
        "job": redact_paths(job.jobname),
        "engine": options.get("ioengine", "psync"),
        "block": _size(options.get("bs", "4096"), options),
        "depth": int(depth) if re.fullmatch(r"\d{1,9}", depth) else depth,
        "pattern": "random" if pattern.startswith("rand") else "sequential",
        "cache": "direct" if direct else "buffered",
    }
    if "size" in options:
        params["size"] = _size(options["size"], options)
    if pattern.removeprefix("rand") != direction:
        params["mix"] = pattern
    return params


def _size(text: str, options: dict[str, str]) -> int | str:
    """Bytes, or the text itself for a range or a percentage."""
    match = _SIZE.fullmatch(text)
    if match is None:
        return text
    digits, prefix, iec = match.groups()
    # Unless kb_base says otherwise, fio reads K and Ki as 1024, and KiB as 1000.
    base = 1000 if bool(iec) != (options.get("kb_base") == "1000") else 1024
    return int(int(digits) * base ** ("kmgtp".index(prefix.lower()) + 1 if prefix else 0))


def _metrics(job: _Job, moved: _Direction, has_all_cpu: bool) -> dict[str, int | float]:
    metrics: dict[str, int | float] = {"ops": moved.total_ios, "bytes": moved.io_bytes}
    if moved.runtime:
        metrics["wall_ns"] = moved.runtime * 10**6
    if has_all_cpu and job.job_runtime:
        user, system = (
            round(share * job.job_runtime * 1e4) for share in (job.usr_cpu, job.sys_cpu)
        )
        metrics |= {"cpu_ns": user + system, "user_cpu_ns": user, "system_cpu_ns": system}
    for key, name in _PERCENTILES.items():
        if key in moved.clat_ns.percentile:
            metrics[f"latency_{name}_ns"] = moved.clat_ns.percentile[key]
    return metrics
