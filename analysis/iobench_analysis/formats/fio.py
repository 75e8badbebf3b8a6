"""fio's JSON: a sample for each direction of a job, with its copies that ran at the same time."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from iobench_analysis.formats.documents import Document
from iobench_analysis.formats.fio_output import DIRECTIONS, Job, Output, transfer_metrics
from iobench_analysis.formats.fio_params import Params, common_params, job_params, possible_options
from iobench_analysis.results.reader import RunResults
from iobench_analysis.results.records import ParamInfo, Run, RuntimeInfo, Sample, ScenarioInfo
from iobench_analysis.results.redact import redact, redact_paths
from iobench_analysis.results.text import listing

NAME = "fio"

_FEATURES = ("hipri", "fixedbufs", "registerfiles", "sqthread_poll", "numjobs")
_ABOUT = ScenarioInfo(
    group="files",
    description="A job that fio ran.",
    operation="block",
    headline="bytes_per_s",
    params={key: ParamInfo(unit="bytes") for key in ("size", "block")},
)
_UNCLEAR = (
    "fio does not say which [global] section applies to which job, so some parameters name "
    'two values with "or". To avoid this, put the options that differ in the jobs\' sections.'
)


@dataclass
class _Copies:
    """Jobs that did the same work at the same time."""

    jobs: list[Job]
    options: dict[str, str]
    params: dict[str, Params]
    """By direction."""

    @property
    def name(self) -> str:
        return redact_paths(listing(list(dict.fromkeys(job.jobname for job in self.jobs))))


def recognises(value: Any) -> bool:
    return isinstance(value, dict) and "fio version" in value


def count_samples(value: Any) -> int:
    return len(jobs) if isinstance(jobs := value.get("jobs"), list) else 0


def convert(documents: list[Document]) -> Iterator[RunResults]:
    outputs = [Output.model_validate(document.value) for document in documents]
    remarks: list[str] = []
    for document, output, later in zip(documents, outputs, [*outputs[1:], None], strict=True):
        remarks += filter(None, [document.preamble])
        if not (later and _continues(later, output)):
            yield _run(output, redact("\n".join(remarks)[-2000:]))
            remarks = []


def _continues(later: Output, earlier: Output) -> bool:
    """Whether both report on one run, as with `--status-interval`. The later one includes all."""
    jobs = [[(job.jobname, job.options) for job in each.jobs] for each in (earlier, later)]
    if jobs[0] != jobs[1] or earlier.options != later.options or not later.jobs:
        return False
    gap_ms = later.timestamp_ms - earlier.timestamp_ms
    elapsed_ms = [1000 * each.jobs[0].elapsed_s for each in (earlier, later)]
    working_ms = (each.runtime_ms for job in later.jobs for each in job.transfers.values())
    # Another run would have begun after the earlier report, so its age would fit in the gap.
    least_age_ms = max([elapsed_ms[1] - 1000, *working_ms])
    has_started = any(job.transfers or job.error for job in earlier.jobs)
    is_on_time = 0 < gap_ms <= elapsed_ms[1] - elapsed_ms[0] + 1000
    return is_on_time and (gap_ms <= least_age_ms or not has_started)


def _run(output: Output, remarks: str) -> RunResults:
    samples: list[Sample] = []
    for together in _stages(output):
        for copies in together:
            beside = listing([each.name for each in together[:50] if each is not copies])
            samples += [_sample(copies, direction, beside, remarks) for direction in copies.params]
    unclear = any(
        " or " in str(value)
        for sample in samples
        for key, value in sample.params.items()
        if key not in ("job", "beside")
    )
    run = Run(
        time=datetime.fromtimestamp(output.timestamp, UTC) if output.timestamp else None,
        runtimes={NAME: RuntimeInfo(version=output.version)},
        scenarios={sample.scenario: _ABOUT for sample in samples},
        notes=[_UNCLEAR] if unclear else [],
    )
    return RunResults(run, samples)


def _stages(output: Output) -> list[list[_Copies]]:
    """The jobs, in groups that ran at the same time."""
    stages: list[dict[str, _Copies]] = []
    for before, job in zip([None, *output.jobs], output.jobs, strict=False):
        possible = possible_options(output.options, job, _is_clone(job, output.jobs[-1]))
        options = {k: v for k, v in possible[0].items() if all(p.get(k) == v for p in possible)}
        if before is None or _waits(job, before, options):
            stages.append({})
        asked = next((name for name in DIRECTIONS if name in options.get("rw", "")), "read")
        params = {
            direction: common_params([job_params(each, job, direction) for each in possible])
            for direction in job.transfers or [asked]
        }
        stages[-1].setdefault(repr(params), _Copies([], options, params)).jobs.append(job)
    return [list(stage.values()) for stage in stages]


def _is_clone(job: Job, other: Job) -> bool:
    """Whether `numjobs` made both from one section."""
    return (job.jobname, job.groupid, job.options) == (other.jobname, other.groupid, other.options)


def _waits(job: Job, before: Job, options: dict[str, str]) -> bool:
    if job.groupid == before.groupid:
        return "wait_for" in options and not _is_clone(job, before)
    # `stonewall` and `new_group` both start a group, but only the first waits.
    return "new_group" not in options or "stonewall" in options


def _sample(copies: _Copies, direction: str, beside: str, remarks: str) -> Sample:
    jobs, options = copies.jobs, copies.options
    params: Params = {"job": copies.name, **copies.params[direction]}
    if len(jobs) > 1:  # With `group_reporting` there is one entry, and the option has the number.
        params["numjobs"] = len(jobs)
    if beside:
        params["beside"] = beside
    details = {key: options[key] for key in _FEATURES if key in options}
    fields = {
        "runtime": NAME,
        "scenario": f"file-{direction}",
        "params": params,
        "details": details,
    }
    error = next((job.error for job in jobs if job.error), 0)
    if error or not all(job.transfers for job in jobs):
        cause = f"error {error} ({os.strerror(error)})" if error else "no I/O"
        fields |= {"outcome": "crash", "message": f"fio reported {cause}\n{remarks}".strip()}
    else:
        fields |= {"outcome": "ok", "metrics": _metrics(jobs, direction)}
        fields |= {"message": remarks} if remarks else {}
    return Sample.model_validate(fields)


def _metrics(jobs: list[Job], direction: str) -> dict[str, int]:
    transfers = [job.transfers[direction] for job in jobs]
    metrics = transfer_metrics(transfers)
    if metrics["ops"] and all(each.lat_ns.mean for each in transfers):
        total_ns = sum(each.lat_ns.mean * each.total_ios for each in transfers)
        metrics["latency_mean_ns"] = round(total_ns / metrics["ops"])
    # fio does not divide a job's CPU time between its directions.
    if all(job.job_runtime and len(job.transfers) == 1 for job in jobs):
        user = round(sum(job.usr_cpu * job.job_runtime * 1e4 for job in jobs))
        system = round(sum(job.sys_cpu * job.job_runtime * 1e4 for job in jobs))
        metrics |= {"cpu_ns": user + system, "user_cpu_ns": user, "system_cpu_ns": system}
    return metrics
