"""All runtimes of a comparison get the same cores, and the host's interference is recorded."""

import os
import subprocess
import sys
import time

import pytest

from iobench.host import load
from iobench.process.cores import Cores

ALLOWED = sorted(os.sched_getaffinity(0))
BOTH = "--runtime threaded --runtime evented"


@pytest.fixture(scope="module")
def ran(bench):
    ran = bench(
        f"{BOTH} --threads 1 --rounds 2 --scenario compute --scenario cancel --param members=20 "
        "--scenario sleep --param tasks=5 --param duration=30ms"
    )
    assert ran.status == 0, ran.output
    return ran


@pytest.mark.parametrize("scenario", ["compute", "cancel"])
def test_one_thread_means_one_core_and_the_same_one_for_all(ran, scenario):
    for round_ in (0, 1):
        samples = [s for s in ran.samples if (s.scenario, s.round) == (scenario, round_)]
        assert [each.details["cores"] for each in samples] == [1, 1]
        assert len({tuple(each.details["cpus"]) for each in samples}) == 1
    assert sorted(os.sched_getaffinity(0)) == ALLOWED


def test_threaded_cannot_use_more_cpu_than_its_core_has(ran):
    for metrics in (each.metrics for each in ran.of("threaded", "compute")):
        assert metrics["cpu_ns"] < 1.3 * metrics["wall_ns"]


def test_a_published_experiment_keeps_all_cores(ran):
    for sample in ran.of("threaded", "sleep") + ran.of("evented", "sleep"):
        assert (sample.details["cores"], sample.details["cpus"]) == (len(ALLOWED), ALLOWED)


def test_every_round_records_steal_and_other_load(ran):
    for sample in ran.of("threaded", "compute") + ran.of("evented", "sleep"):
        assert sample.details["host_ticks"] > 0
        assert 0 <= sample.details["steal_percent"] <= 100
        assert 0 <= sample.details["other_load_percent"] <= 100


def test_rounds_move_over_the_cores_and_take_whole_cores_first(monkeypatch):
    monkeypatch.setattr("iobench.host.machine.place_in_core", lambda cpu: cpu % 2)
    assert Cores.for_round(range(6), 2, 0) == Cores((0, 2), (4, 1, 3, 5))
    assert Cores.for_round(range(6), 2, 1).workers == (2, 4)
    assert Cores.for_round([3], 1, 7) == Cores((3,), ())


def test_steal_is_that_of_the_workers_cores_and_load_is_not_the_runs_own(monkeypatch):
    stats = iter(
        [
            "cpu 9 9 9 9\ncpu0 10 0 5 100 0 0 0 1 0 0\ncpu1 0 0 0 0 0 0 0 0 0 0\nintr 5 x",
            "cpu 9 9 9 9\ncpu0 70 0 20 100 0 0 0 26 0 0\ncpu1 30 10 0 10 0 0 0 50 0 0\nintr 6 x",
        ]
    )
    own_s = iter([1.0, 1.0 + 60 / os.sysconf("SC_CLK_TCK")])
    monkeypatch.setattr(load, "read_setting", lambda path: next(stats))
    monkeypatch.setattr(load, "_own_user_s", lambda: next(own_s))
    details = load.LoadWatch([0], [0, 1]).details()
    assert details == {"steal_percent": 25, "other_load_percent": 20, "host_ticks": 100}


def test_another_programs_work_shows_as_other_load():
    with subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"]) as busy:
        try:
            watch = load.LoadWatch(ALLOWED, ALLOWED)
            time.sleep(0.5)
            details = watch.details()
        finally:
            busy.kill()
    assert details["other_load_percent"] >= 30 // len(ALLOWED)
