"""The file scenarios on the direct-I/O engine and on fio, with real workers and real fio."""

import ctypes
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from iobench.fixtures import fio
from iobench.fixtures.data_file import data_file
from iobench.fixtures.features import FIO_OPTIONS
from iobench.fixtures.page_cache import cache_remark
from iobench.host import disk
from iobench.host.machine import io_uring_problem
from iobench.measure.scenario import FileNeed
from iobench_analysis.results.reader import read_results

pytestmark = pytest.mark.skipif(
    fio.version() is None or io_uring_problem() is not None, reason="needs fio and io_uring"
)

BOTH = "--runtime direct --runtime fio"
SMALL = "--param size=1M --param block=64K --param depth=4"
WHOLE = f"--size={2**20}"
"""Marks a measured job. Under a memlock limit, fio also runs once on a single block."""
READ, WRITE = "--scenario file-read", "--scenario file-write"


def features(sample):
    return {name for name in FIO_OPTIONS if sample.details[name]}


@pytest.fixture(scope="module")
def spy(tmp_path_factory):
    """The folder in which fio's arguments are noted."""
    return tmp_path_factory.mktemp("spy")


@pytest.fixture(scope="module")
def ran(bench, wrap_fio, spy):
    options = f"{BOTH} --runtime fio-again {READ} {WRITE} {SMALL} --rounds 2"
    return bench(options, env=wrap_fio(spy, f'echo "$@" >>"{spy}/calls"'))


@pytest.mark.parametrize("scenario", ["file-read", "file-write"])
@pytest.mark.parametrize("runtime", ["direct", "fio", "fio-again"])
def test_each_side_moves_the_whole_file_in_each_round(ran, runtime, scenario):
    samples = ran.of(runtime, scenario)
    assert [(each.outcome, each.round) for each in samples] == [("ok", 0), ("ok", 1)], samples
    for metrics in (each.metrics for each in samples):
        assert (metrics["bytes"], metrics["ops"]) == (2**20, 16)
        assert metrics["cpu_ns"] > 0
        # fio's percentiles are the middles of buckets, and its time is rounded.
        assert 0 < metrics["latency_p50_ns"] <= metrics["latency_p999_ns"]
        assert metrics["latency_p999_ns"] < 1.05 * metrics["wall_ns"] + 10**6


def test_fio_is_given_the_features_that_the_engine_got(ran, spy):
    got = features(ran.of("direct")[0])
    assert {"fixedbufs", "fixedfiles"} <= got
    assert all(features(sample) == got for sample in ran.samples)
    jobs = [line.split() for line in (spy / "calls").read_text().splitlines() if WHOLE in line]
    assert len(jobs) == 8
    for words in jobs:
        assert {name for name, its in FIO_OPTIONS.items() if f"--{its}=1" in words} == got
        assert ("--readonly" in words) == ("--rw=read" in words)


@pytest.mark.skipif(shutil.which("strace") is None, reason="strace is not installed")
def test_fios_samples_name_the_features_that_it_asked_the_kernel_for(bench, wrap_fio, tmp_path):
    signs = {
        "sqpoll": "IORING_SETUP_SQPOLL",
        "fixedbufs": "IORING_REGISTER_BUFFERS",
        "fixedfiles": "IORING_REGISTER_FILES",
    }
    strace = f'strace -f -A -o "{tmp_path}/calls" -e trace=execve,io_uring_setup,io_uring_register'
    wishes = " ".join(f"--param {name}=on --param {name}=off" for name in signs)
    options = f"{BOTH} {READ} {SMALL} {wishes} --param iopoll=off --rounds 1"
    ran = bench(options, env=wrap_fio(tmp_path, launcher=strace))

    jobs = [each for each in (tmp_path / "calls").read_text().split("execve(") if WHOLE in each]
    assert len(jobs) == 8
    for calls, theirs, ours in zip(jobs, ran.of("fio"), ran.of("direct"), strict=True):
        assert {name for name, sign in signs.items() if sign in calls} == features(theirs)
        unequal = (ours.params["sqpoll"], ours.params["fixedfiles"]) == ("on", "off")
        assert features(theirs) ^ features(ours) == ({"fixedfiles"} if unequal else set())
        assert ("fio has fixedfiles" in (theirs.message or "")) == unequal


@pytest.mark.parametrize("preset", ["quick", "standard", "full"])
def test_no_preset_gives_fio_a_feature_that_the_engine_lacks(bench, preset):
    shape = f"{SMALL} --param cache=warm --param pattern=sequential"
    ran = bench(f"{BOTH} {READ} {WRITE} {shape} --profile {preset} --rounds 1")
    assert ran.samples
    assert list(map(features, ran.of("fio"))) == list(map(features, ran.of("direct")))


def test_what_the_disk_lacks_is_said_with_its_remedy(ran):
    sample = ran.of("direct")[0]
    if "iopoll" in features(sample):
        pytest.skip("this disk can be polled")
    assert sample.details["iopoll_refused"] in sample.message
    assert "poll_queues" in sample.message or "ext4" in sample.message
    assert any("folder is" in note for note in ran.run.notes) == (ran.run.host.disk.kind != "nvme")


def test_a_demand_that_is_refused_is_an_error(bench, ran):
    if "iopoll" in features(ran.of("direct")[0]):
        pytest.skip("this disk can be polled")
    refused = bench(f"{BOTH} {READ} {SMALL} --param iopoll=on")
    assert refused.status == 2
    assert "iopoll was demanded, and refused" in refused.output
    (sample,) = read_results(refused.out).runs[0].samples
    assert sample.outcome == "unsupported"


def under_memlock(folder, limit_bytes, options):
    def lower_limit():
        drop_bounding_capability, ipc_lock = 24, 14
        ctypes.CDLL(None).prctl(drop_bounding_capability, ctypes.c_ulong(ipc_lock))
        hard = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (min(limit_bytes, hard % 2**64), hard))

    options = f"bench --mode debug {BOTH} {READ} {options} --out r.jsonl"
    command = [sys.executable, "-m", "iobench", *options.split()]
    subprocess.run(command, cwd=folder, preexec_fn=lower_limit, check=True, capture_output=True)
    return read_results(folder / "r.jsonl").runs[0].samples


def test_buffers_that_just_fit_the_memlock_limit_fail_on_neither_side(tmp_path):
    # With huge pages, fio's 7.5 MiB would nearly always touch five of them.
    options = "--param size=4M --param block=128K --param depth=60 --rounds 3"
    samples = under_memlock(tmp_path, 8 * 2**20, options)
    assert [each.outcome for each in samples] == ["ok"] * 6
    assert len({each.details["fixedbufs"] for each in samples}) == 1


def test_a_low_memlock_limit_costs_both_sides_their_registered_buffers(tmp_path):
    samples = under_memlock(tmp_path, 8 * 2**20, "--param size=4M --rounds 1")
    assert [each.details["fixedbufs"] for each in samples] == [False, False]
    assert all("ulimit -l" in each.message for each in samples)


@pytest.mark.parametrize("cache", ["direct", "cold"])
def test_random_blocks_of_an_odd_size_without_any_feature(bench, cache):
    off = " ".join(f"--param {name}=off" for name in FIO_OPTIONS)
    shape = f"--param size=4812K --param block=12K --param pattern=random --param cache={cache}"
    ran = bench(f"{BOTH} {READ} {WRITE} {shape} {off} --rounds 1")
    assert [(each.metrics.get("ops"), each.outcome) for each in ran.samples] == [(401, "ok")] * 4
    assert not any(map(features, ran.samples))


def test_only_direct_and_fio_run_the_presets_feature_variants(bench):
    options = f"--runtime direct --runtime threaded {READ} {SMALL} --profile standard --rounds 1"
    ran = bench(f"{options} --param cache=warm --param pattern=sequential")
    assert [each.params["sqpoll"] for each in ran.of("threaded")] == ["auto"]
    assert [each.params["sqpoll"] for each in ran.of("direct")] == ["auto", "off", "auto"]


@pytest.mark.parametrize(
    ("fault", "scenario", "outcomes", "complaint"),
    [
        ("spoils_a_byte", READ, ["wrong"], "the read at 65536 gave other data"),
        ("spoils_a_byte", WRITE, ["wrong"], "the page at 69632 does not hold"),
        ("drops_later_writes", WRITE, ["ok", "wrong"], "the page at 0 was not written"),
    ],
)
def test_a_wrong_byte_or_a_stale_file_gives_no_timing(
    bench, faulty, fault, scenario, outcomes, complaint
):
    ran = bench(f"{scenario} {SMALL} --rounds 2 --runtime", faulty, env={"FAULT": fault})
    assert (ran.status, ran.outcomes("faulty")) == (1, outcomes)
    assert complaint in ran.samples[-1].message


def test_a_folder_in_memory_is_named_as_such(bench):
    if disk.describe(Path("/dev/shm")).kind != "tmpfs":
        pytest.skip("there is no tmpfs at /dev/shm")
    ran = bench(f"--runtime direct {READ} {SMALL} --param cache=warm --rounds 1 --dir /dev/shm")
    assert "is on tmpfs" in ran.output
    assert ran.outcomes("direct") == ["ok"]


def test_a_cache_that_cannot_be_emptied_is_said_of_each_sample(bench):
    if disk.describe(Path("/dev/shm")).kind != "tmpfs":
        pytest.skip("there is no tmpfs at /dev/shm")
    caches = "--param cache=warm --param cache=cold"
    ran = bench(f"{BOTH} {READ} {SMALL} {caches} --rounds 1 --dir /dev/shm")
    said = [each.params["cache"] for each in ran.samples if "page cache" in (each.message or "")]
    assert said == ["cold", "cold"]
    assert "this was not cold" in ran.output


def test_a_warm_file_that_lost_pages_is_noticed(tmp_path):
    if disk.describe(tmp_path).kind in ("tmpfs", "ram"):
        pytest.skip("pages cannot leave a file in memory")
    need = FileNeed(size_bytes=8 * 2**20, direct=False, cold=False, writable=False)
    with data_file(tmp_path, need, tick=lambda: None) as file:
        file.prepare_cache()
        assert cache_remark(file) == ""
        os.posix_fadvise(file.descriptor, 4 * 2**20, 0, os.POSIX_FADV_DONTNEED)
        assert "left the page cache" in cache_remark(file)


def test_the_engine_runs_no_other_scenario(bench):
    ran = bench("--runtime direct --scenario pingpong")
    assert ran.outcomes("direct") == ["unsupported"]


def test_a_job_file_runs_on_both_sides_and_touches_no_file_that_it_names(bench, tmp_path):
    (tmp_path / "precious").write_text("mine")
    (tmp_path / "job.fio").write_text(
        "[global]\nioengine=io_uring\ndirect=1\nbs=64K\niodepth=4\nsize=1m\nhipri\nfixedbufs\n"
        f"[w]\nrw=write\nfilename={tmp_path}/precious\nwrite_bw_log={tmp_path}/log\n"
        "[r]\nstonewall\nrw=randread\n"
    )
    ran = bench("--rounds 1 --param size=512K --fio-job", tmp_path / "job.fio", "--dir", tmp_path)
    cells = {(each.scenario, each.runtime, each.metrics["ops"]) for each in ran.samples}
    assert cells == {(s, r, 8) for s in ("file-write", "file-read") for r in ("direct", "fio")}
    assert all(features(each) - {"iopoll"} == {"fixedbufs"} for each in ran.samples)
    assert "fio job [w]: not matched, so both sides go without: write_bw_log." in ran.run.notes
    assert (tmp_path / "precious").read_text() == "mine"
    assert {path.name for path in tmp_path.iterdir()} == {"precious", "job.fio"}
