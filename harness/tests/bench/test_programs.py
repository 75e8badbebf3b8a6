"""The scenarios that do what everyday programs do: files, bulk data, children, locks and stalls.

Most tests run a worker by hand, as the manual describes, which takes a few milliseconds.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from iobench.build.cache_use import remembered_while_held
from iobench.build.programs import build
from iobench.build.selection import select_runtimes

RUNTIMES = ["threaded", "evented", "evented-epoll", "coro"]
CALLS = ["open", "stat", "read-file", "pread", "pwrite", "rename", "list", "pipe"]
MS = 10**6
WORKLOADS = [
    *(f"file-calls call={call}" for call in CALLS),
    *(f"tree-walk files=25 style={style}" for style in ("loop", "group")),
    *(f"log writers=3 sync={sync}" for sync in ("never", "batch")),
    *(f"static-http client=inside connections=2 bytes={size}" for size in (1, 70_000)),
    *(f"rwlock workers=3 lock={lock}" for lock in ("rwlock", "condition")),
    *(f"stall cause={cause} length={5 * MS}" for cause in ("compute", "syscall")),
    "stream connections=3 bytes=5",
    "stream connections=1 bytes=300000",
    "churn clients=3",
    "udp clients=3",
    "udp clients=128",
    "fork-join fibonacci=10",
    "process children=3",
    "pingpong pairs=3",
    "foreign-wake",
    "echo connections=2 pipeline=5",
]
MISLEADING = str(Path(__file__).with_name("misleading.zig"))


@remembered_while_held
def worker_of(runtime):
    return build(select_runtimes([runtime])[0], "worker", "debug").executable


@pytest.fixture
def by_hand(tmp_path):
    """Asks for two slices, and returns the worker's results and its last reply."""
    folder = os.open(tmp_path, os.O_RDONLY)

    def run(runtime, workload, threads=2, fault="", ops=7):
        options = [f"--threads={threads}", f"--folder={folder}"]
        done = subprocess.run(
            [worker_of(runtime), "run", *workload.split(), *options],
            input=b"slice %d\n" % ops * 2,
            capture_output=True,
            pass_fds=[folder],
            env={"FAULT": fault},
            timeout=60,
        )
        assert done.stderr == b"", done.stderr.decode()
        replies = [json.loads(line) for line in done.stdout.splitlines()]
        results = [each for each in replies if each["event"] == "result"]
        for result in results:
            result |= {metric["name"]: metric["value"] for metric in result["metrics"]}
        return results, replies[-1]

    yield run
    os.close(folder)


@pytest.mark.parametrize("workload", WORKLOADS)
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_each_runtime_does_the_work_and_shuts_down(by_hand, runtime, workload):
    results, last = by_hand(runtime, workload)
    assert last["event"] == "end", last
    assert min(result["ops"] for result in results) >= 7


@pytest.mark.parametrize(
    ("workload", "ops"),
    [
        ("fork-join fibonacci=10", 177),
        ("tree-walk files=25", 25),
        ("rwlock workers=3", 30),
        ("stream connections=3", 9),
        ("echo connections=2 pipeline=5", 10),
        ("pingpong pairs=3", 9),
    ],
)
def test_operations_are_counted(by_hand, workload, ops):
    assert {result["ops"] for result in by_hand("evented", workload)[0]} == {ops}


@pytest.mark.parametrize(
    ("workload", "fault", "complaint"),
    [
        ("file-calls call=open", "dirOpenFile", "open did not have its effect"),
        ("file-calls call=stat", "dirStatFile", "stat gave a wrong answer"),
        ("file-calls call=read-file", "dirOpenFile", "read-file gave a wrong answer"),
        ("file-calls call=pread", "fileReadPositional", "pread gave a wrong answer"),
        ("file-calls call=pwrite", "fileWritePositional", "pwrite did not have its effect"),
        ("file-calls call=rename", "dirRename", "rename did not have its effect"),
        ("file-calls call=list", "dirRead", "list gave a wrong answer"),
        ("file-calls call=pipe", "operate", "pipe gave a wrong answer"),
        ("tree-walk files=25", "dirRead", "a file was left out"),
        ("tree-walk files=25", "fileReadPositional", "read wrongly"),
        ("tree-walk files=25 style=group", "groupAsync", "a file was left out"),
        ("log", "operate", "written twice"),
        ("log sync=batch", "groupConcurrent", "a task did not run"),
        ("static-http client=inside", "dirOpenFile", "not the one expected"),
        ("static-http client=inside", "fileReadPositional", "not the one expected"),
        ("stream bytes=64", "netRead", "not the one expected"),
        ("churn", "netRead", "not the one expected"),
        ("echo pipeline=5 bytes=20", "netRead", "not the one expected"),
        ("udp", "netSend", "not the one expected"),
        ("fork-join fibonacci=10", "async", "not 55"),
        ("stall", "sleep", "ns early"),
        ("stall", "netRead", "not the one expected"),
        ("rwlock", "groupConcurrent", "a task did not run"),
        ("rwlock lock=condition", "groupConcurrent", "a job was lost"),
        ("pingpong pairs=3", "groupConcurrent", "a task did not run"),
        ("process", "childWait", "child 1 did not end with status 1"),
        ("process", "processSpawn", "child 0 printed 'other"),
    ],
)
def test_a_call_that_misleads_is_caught(by_hand, workload, fault, complaint):
    _, last = by_hand(MISLEADING, workload, fault=fault)
    assert (last["event"], last.get("outcome")) == ("failed", "wrong"), last
    assert complaint in last["message"]


def test_a_wake_before_the_answer_is_caught(by_hand):
    # Many round trips, because the thread often answers before the task has begun to wait.
    _, last = by_hand(MISLEADING, "foreign-wake", fault="futexWait", ops=100_000)
    assert (last["outcome"], last["message"]) == ("wrong", "the task woke before its answer")


def test_a_failure_is_reported_although_another_task_waits_for_ever(by_hand):
    _, last = by_hand(MISLEADING, "udp clients=1", fault="netSend!")
    assert (last["outcome"], last["message"]) == ("crash", "answering a request: NetworkDown")


@pytest.mark.parametrize("cause", ["compute", "syscall"])
def test_a_runtime_with_one_thread_is_late_by_the_whole_stall(by_hand, cause):
    (result,), _ = by_hand("coro", f"stall cause={cause} length={30 * MS}", threads=1)
    assert min(result["timer_delay_ns"], result["reply_delay_ns"]) >= 28 * MS


def test_churn_leaves_no_socket_in_time_wait(by_hand):
    def waiting():
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        return {(row[1], row[2]) for row in rows if row[3] == "06"}

    before = waiting()
    results, _ = by_hand("evented", "churn clients=100")
    # Other programs may close some connections meanwhile, but those go to other ports.
    ports = [port for pair in waiting() - before for port in pair]
    assert sum(result["ops"] for result in results) == 200
    assert max(map(ports.count, ports), default=0) < 100


@pytest.fixture(scope="module")
def ran(bench, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scratch")
    names = ["file-calls", "stream", "fork-join", "stall", "pingpong"]
    tiny = "--param call=rename --param connections=2 --param fibonacci=8 --param length=2ms"
    chosen = " ".join(f"--scenario {name}" for name in names)
    return bench(f"--runtime evented {chosen} {tiny} --rounds 1 --dir", folder), folder


def test_the_harness_runs_them_and_leaves_no_file(ran):
    ran, folder = ran
    assert {sample.outcome for sample in ran.samples} == {"ok"}, ran.samples
    assert list(folder.iterdir()) == []


def test_a_streams_bandwidth_counts_every_slice(ran):
    metrics = ran[0].of("evented", "stream")[0].metrics
    assert metrics["bytes"] == metrics["ops"] * 64 * 1024


def test_the_quick_preset_stalls_one_thread_and_two(ran):
    counts = {1, min(2, len(os.sched_getaffinity(0)))}
    found = {
        (each.params["cause"], each.params["threads"]) for each in ran[0].of("evented", "stall")
    }
    assert found == {(cause, count) for cause in ("compute", "syscall") for count in counts}


def test_a_workload_that_does_not_name_pairs_matches_stored_results(ran):
    assert ran[0].of("evented", "pingpong")[0].params == {}
