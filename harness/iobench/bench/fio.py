"""Runs fio on the runtimes' file, with the same blocks, depth, cache and features."""

import errno
import json
import mmap
import os
import re
import resource
import shutil
import subprocess
import sys
from collections.abc import Collection
from functools import cache
from pathlib import Path

from iobench.bench.data_file import DataFile
from iobench.bench.failure import Failure
from iobench.bench.files.features import FIO_OPTIONS
from iobench.bench.scenario import Params
from iobench.bench.supervisor import Child, Supervisor
from iobench.fio_install import install_command
from iobench.host.kernel_files import read_setting
from iobench.host.machine import io_uring_problem
from iobench.privacy import redact

NAME = "fio"
CONTROL = "fio-again"
DESCRIPTIONS = {
    NAME: "The Flexible I/O Tester, an external program: the yardstick of the file scenarios.",
    CONTROL: "fio a second time. Its ratio to fio shows what the disk's noise alone does.",
}

Job = dict[str, int | str]

_PERCENTILES = {"50.000000": "p50", "99.000000": "p99", "99.900000": "p999"}
_MS = 10**6


def missing_message() -> str:
    return f"fio is not installed; `{install_command()}` adds it"


def program() -> str | None:
    # `make setup` may have put it in the virtual environment, which need not be on PATH.
    return shutil.which(NAME) or shutil.which(NAME, path=Path(sys.executable).parent)


@cache
def version() -> str | None:
    """None if there is no fio. The Python package Fiona installs another program of that name."""
    if (found := program()) is None:
        return None
    try:
        answer = subprocess.run([found, "--version"], capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    match = re.match(rb"fio-([!-~]+)", answer)
    return match[1].decode() if match else None


@cache
def engine() -> str:
    return "libaio" if io_uring_problem() else "io_uring"


def known_options() -> frozenset[str]:
    """The names that this fio's help lists for jobs on files. Empty if there is no fio."""
    if version() is None:
        return frozenset()
    topics = ("--cmdhelp", *(f"--enghelp={name}" for name in ("io_uring", "libaio", "pvsync2")))
    answers = (
        subprocess.run([program() or NAME, topic], capture_output=True, timeout=30).stdout
        for topic in topics
    )
    return frozenset(re.findall(r"^\s*(\w+)\s*:", b"".join(answers).decode(), re.MULTILINE))


def environment() -> dict[str, str]:
    """From glibc 2.35 on, this has malloc ask for huge pages under fio's buffers."""
    tunables = filter(None, [os.environ.get("GLIBC_TUNABLES"), "glibc.malloc.hugetlb=1"])
    return {**os.environ, "GLIBC_TUNABLES": ":".join(tunables)}


def job_options(file: DataFile, params: Params, features: Collection[str], seed: int) -> Job:
    order = "rand" if params["pattern"] == "random" else ""
    # Without a thread to submit for it, fio would make a system call for each block.
    batches = ("iodepth_batch_submit", "iodepth_batch_complete_max")
    return {
        "name": "iobench",
        "filename": f"/proc/self/fd/{file.descriptor}",
        "allow_file_create": 0,
        "thread": 1,
        "ioengine": engine(),
        "rw": order + ("write" if file.need.writable else "read"),
        "randseed": seed,
        "size": file.need.size_bytes,
        "bs": params["block"],
        "iodepth": params["depth"],
        "direct": int(file.need.direct),
        **{FIO_OPTIONS[name]: 1 for name in sorted(features)},
        **dict.fromkeys(() if "sqpoll" in features else batches, params["depth"]),
        # By itself fio aligns its buffers for O_DIRECT alone, and copies into them at half speed.
        "iomem_align": mmap.PAGESIZE,
        # The harness has seen to the page cache, as it does for the runtimes.
        "invalidate": 0,
        "fadvise_hint": 0,
        # fio is spared the work that the scenarios do not do: a table of the blocks visited, and
        # two of its three latencies. With `disable_bw_measurement` too, the third is garbage.
        "random_generator": "lfsr",
        "disk_util": 0,
        "disable_slat": 1,
        "disable_clat": 1,
        "lat_percentiles": 1,
    }


def measure(supervisor: Supervisor, file: DataFile, job: Job, timeout_s: float) -> dict[str, int]:
    command = [program() or NAME, "--output-format=json"]
    command += [] if file.need.writable else ["--readonly"]
    command += [f"--{key}={value}" for key, value in job.items()]
    with supervisor.start(command, [file.descriptor], environment=environment()) as child:
        child.wait(timeout_s, "running")
        cpu_ns = _reap(child)
        if child.close() < 0:
            raise child.crash()
        metrics = read_output(child.output, "write" if file.need.writable else "read")
    if metrics["bytes"] != file.need.size_bytes:
        raise Failure("wrong", f"fio moved {metrics['bytes']} of {file.need.size_bytes} bytes")
    return metrics | ({"cpu_ns": cpu_ns} if cpu_ns else {})


def _reap(child: Child) -> int | None:
    """The CPU time of an ended fio, less that of its main thread, which does none of the job.

    fio's own figure is the job's thread alone, without the kernel's polling and worker threads.
    """
    main_thread = read_setting(f"/proc/{child.pid}/schedstat").split()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    child.close()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    total_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return max(0, round(total_s * 1e9) - int(main_thread[0])) if main_thread else None


def read_output(output: str, direction: str = "read") -> dict[str, int]:
    """The metrics of one job, from all that `fio --output-format=json` printed."""
    opening = re.search(r"^\{", output, re.MULTILINE)
    start = opening.start() if opening else len(output)
    remarks = redact(output[:start].strip()[-500:])
    if opening is None:
        message = f"fio gave no result: {remarks or 'it printed nothing'}"
        raise Failure("unsupported" if "engine" in remarks else "crash", message)
    try:
        (job,) = json.JSONDecoder().raw_decode(output, start)[0]["jobs"]
        if job["error"]:
            raise _job_failure(job["error"], remarks)
        moved = job[direction]
        latencies = moved.get("lat_ns", {}).get("percentile", {})
        return {
            # fio rounds up to whole milliseconds, which would count against it.
            "wall_ns": max(1, int(moved["runtime"])) * _MS - _MS // 2,
            "ops": int(moved["total_ios"]),
            "bytes": int(moved["io_bytes"]),
            **{
                f"latency_{name}_ns": int(latencies[key])
                for key, name in _PERCENTILES.items()
                if key in latencies
            },
        }
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise Failure("crash", f"fio's JSON cannot be read: {error!r}") from error


def _job_failure(code: int, remarks: str) -> Failure:
    message = f"fio failed: {os.strerror(code)}\n{remarks}".strip()
    if code in (errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL, errno.EPERM):
        return Failure("unsupported", message)
    exhausted = code in (errno.ENOMEM, errno.EAGAIN, errno.ENOSPC, errno.EDQUOT)
    return Failure("limit" if exhausted else "crash", message)
