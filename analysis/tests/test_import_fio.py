"""`iobench import` on the output of the installed fio."""

import json
import subprocess

import pytest

JOB = ("--name=j", "--filename=file", "--size=1m", "--bs=64K", "--ioengine=psync")
NO_DISK = ("--ioengine=null", "--size=1m", "--thread=1")


@pytest.fixture
def fio(program, tmp_path):
    def run(*options):
        command = [program("fio"), "--output-format=json", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    return run


def parsed(output):
    return json.loads(output[output.index("{") :])


def test_runs_of_real_fio_become_rounds(imported, fio):
    # A depth that psync cannot honour makes fio print a note before its JSON.
    outputs = [fio(*JOB, "--rw=randread", "--iodepth=4") for _ in range(2)]
    first, second = imported(*outputs).samples
    reported = json.loads(outputs[0][outputs[0].index("{") :])["jobs"][0]["read"]
    assert (first.scenario, first.round, second.round) == ("file-read", 0, 1)
    assert first.params.items() >= {"block": 65536, "size": 2**20, "pattern": "random"}.items()
    assert (first.metrics["bytes"], first.metrics["ops"]) == (2**20, 16)
    assert 2**20 / first.metrics["wall_ns"] * 1e9 == pytest.approx(reported["bw_bytes"], rel=1e-3)


def test_a_failed_fio_job_is_a_failure_with_its_cause(imported, fio):
    (sample,) = imported(
        fio(*JOB, "--rw=write", "--filename=file/../no/", "--create_on_open=1")
    ).samples
    assert (sample.scenario, sample.outcome, sample.metrics) == ("file-write", "crash", {})
    assert "fio reported error" in sample.message


@pytest.mark.parametrize(
    "jobs",
    [
        "--name=a --numjobs=4",
        "--name=a --numjobs=4 --group_reporting=1",
        "--name=a --numjobs=2 --name=b --numjobs=2",
    ],
)
def test_jobs_that_run_at_once_add_up(jobs, imported, fio):
    output = fio(*NO_DISK, *jobs.split())
    reads = [job["read"] for job in parsed(output)["jobs"]]
    (sample,) = imported(output).samples
    assert (sample.params["numjobs"], sample.metrics["bytes"]) == (4, 4 * 2**20)
    assert sample.metrics["wall_ns"] == max(read["runtime"] for read in reads) * 10**6
    assert ("completion_latency_p50_ns" in sample.metrics) == (len(reads) == 1)


def test_a_job_beside_another_is_not_the_job_alone(imported, fio):
    jobs = "--name=r --name=w --rw=write --name=r --stonewall --name=r --stonewall"
    samples = imported(fio(*NO_DISK, *jobs.split())).samples
    assert [(s.params["job"], s.params.get("beside"), s.round) for s in samples] == [
        ("r", "w", 0),
        ("w", "r", 0),
        ("r", None, 0),
        ("r", None, 1),
    ]


def test_only_the_same_work_is_pooled(imported, fio):
    document = parsed(fio(*JOB))

    def with_options(**options):
        (job,) = document["jobs"]
        return json.dumps(
            document | {"jobs": [job | {"job options": job["job options"] | options}]}
        )

    same = [{}, {"hipri": "0"}, {"numjobs": "1"}, {"iodepth": "32"}, {"runtime": "9"}]
    other = [{"hipri": "1"}, {"fixedbufs": ""}, {"numjobs": "2"}, {"fsync": "1"}]
    other += [{"invalidate": "0"}, {"rate": "1m"}, {"bsrange": "4k-64k"}]
    samples = imported(*(with_options(**options) for options in same + other)).samples
    assert [sample.round for sample in samples] == [*range(len(same)), *[0] * len(other)]
    assert {sample.params["depth"] for sample in samples} == {1}
    secret = imported(with_options(http_s3_key="secret", exec_prerun="secret"))
    assert "secret" not in repr(secret)


def test_status_reports_are_not_rounds_but_runs_in_one_file_are(imported, fio):
    slow = ("--name=j", "--rate_iops=300", "--status-interval=200ms")
    output = fio(*NO_DISK, *slow)
    assert output.count('"fio version"') > 1
    samples = imported(output + fio(*NO_DISK, *slow)).samples
    assert [(sample.round, sample.metrics["bytes"]) for sample in samples] == [
        (0, 2**20),
        (1, 2**20),
    ]


@pytest.mark.parametrize(
    ("first", "second", "labels"),
    [
        ("bs=8k", "bs=512k", (8192, "sequential", "buffered")),
        ("", "bs=512k", (4096, "sequential", "buffered")),
        ("bs=8k rw=randread", "bs=512k rw=read direct=1", (8192, "random", "buffered")),
        ("bs=8k", "direct=1 bs=512k", (8192, "sequential", "buffered or direct")),
    ],
)
def test_a_second_global_section_does_not_label_the_jobs_before_it(
    first, second, labels, imported, fio, tmp_path
):
    lines = f"[global] ioengine=null thread=1 size=1m {first} [a] [global] {second} [b] stonewall"
    (tmp_path / "job.fio").write_text("\n".join(lines.split()))
    found = imported(fio("job.fio"))
    a, b = (sample.params for sample in found.samples)
    assert ((a["block"], a["pattern"], a["cache"]), b["block"]) == (labels, 2**19)
    assert bool(found.run.notes) == (" or " in labels[2])


def test_each_direction_has_its_own_block_and_none_is_lost(imported, fio):
    jobs = "--rw=rw --name=a --bs=4k,16k --name=b --stonewall --unified_rw_reporting=1"
    samples = imported(fio(*NO_DISK, *jobs.split())).samples
    assert [(s.scenario, s.outcome, s.params["block"]) for s in samples] == [
        ("file-read", "ok", 4096),
        ("file-write", "ok", 16384),
        ("file-mixed", "ok", 4096),
    ]


def test_latency_means_what_it_means_in_bench(imported, fio):
    output = fio(*NO_DISK, "--name=default", "--name=total", "--stonewall", "--lat_percentiles=1")
    default, total = (job["read"] for job in parsed(output)["jobs"])
    first, second = (sample.metrics for sample in imported(output).samples)
    assert "latency_p99_ns" not in first
    assert first["completion_latency_p99_ns"] == default["clat_ns"]["percentile"]["99.000000"]
    assert first["latency_mean_ns"] == round(default["lat_ns"]["mean"])
    assert second["latency_p99_ns"] == total["lat_ns"]["percentile"]["99.000000"]


def test_fio_2_is_refused_since_it_counts_in_kib(imported):
    assert "too old" in imported('{"fio version": "fio-2.16", "jobs": []}', status=2)
