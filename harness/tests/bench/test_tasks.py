"""The scenarios on tasks, locks, queues and timers, at a tiny size, on every runtime."""

import os

import pytest

RUNTIMES = ["threaded", "evented", "evented-epoll", "coro"]
SCENARIOS = ["spawn-tree", "mutex", "fan-in", "fan-out", "timeout", "cancel", "compute", "lateness"]
TINY = (
    "--param levels=3 --param contenders=3 --param hold=increment --param hold=exchange "
    "--param producers=3 --param consumers=3 --param capacity=2 --param form=wait "
    "--param form=task --param pending=5 --param members=20 --param steps=100 --param busy=1"
)


def options(flag, values):
    return " ".join(f"--{flag} {value}" for value in values)


@pytest.fixture(scope="module")
def ran(bench):
    chosen = f"{options('runtime', RUNTIMES)} {options('scenario', SCENARIOS)}"
    return bench(f"{chosen} {TINY} --threads 2 --rounds 1")


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_each_cell_has_its_headline(ran, runtime, scenario):
    samples = ran.of(runtime, scenario)
    assert {sample.outcome for sample in samples} == {"ok"}, samples
    headline = ran.run.scenarios[scenario].headline
    for sample in samples:
        assert sample.metrics["wall_ns" if headline == "ns_per_op" else headline] > 0


@pytest.mark.parametrize(
    ("scenario", "unit"), [("spawn-tree", 14), ("mutex", 3), ("fan-in", 3), ("compute", 64)]
)
def test_operations_come_in_whole_batches(ran, scenario, unit):
    assert ran.of("evented", scenario)[0].metrics["ops"] % unit == 0


def test_cancel_times_the_cancel_alone(ran):
    metrics = ran.of("threaded", "cancel")[0].metrics
    assert metrics["cancel_ns"] < metrics["wall_ns"]
    assert metrics["ops"] == 20 < metrics["peak_threads"]


def test_no_sleep_is_later_than_its_slice_is_long(ran):
    (sample,) = ran.of("evented", "lateness")
    figures = [sample.metrics[f"lateness_{name}_ns"] for name in ("p50", "p99", "p999")]
    assert figures == sorted(figures)
    assert figures[-1] <= 1.01 * max(sample.details["slices_ns"])


@pytest.mark.parametrize(
    ("fault", "scenarios", "held"),
    [
        ("wrong_answers", ["spawn-tree", "timeout", "cancel", "lateness"], "form=task"),
        ("skips_tasks", ["mutex", "fan-out", "compute"], "capacity=1M"),
    ],
)
def test_a_runtime_that_cheats_gets_no_timing(bench, faulty, fault, scenarios, held):
    chosen = f"{options('scenario', scenarios)} --param {held} --threads 1 --rounds 1"
    ran = bench(chosen, "--runtime", faulty, env={"FAULT": fault})
    assert [sample.outcome for sample in ran.samples] == ["wrong"] * len(scenarios), ran.samples


class TestThreadSweep:
    def test_repeating_the_option_makes_a_point_for_each_count(self, bench):
        ran = bench("--runtime evented --scenario pingpong --threads 1 --threads 3 --rounds 1")
        assert [sample.params for sample in ran.samples] == [{"threads": 1}, {"threads": 3}]
        assert [sample.details["threads"] for sample in ran.samples] == [1, 3]
        assert all(sample.details["threads_honoured"] for sample in ran.samples)
        assert "threads=3" in ran.output

    def test_a_preset_sweeps_as_far_as_there_are_cores(self, bench):
        ran = bench("--runtime evented --scenario compute --param steps=100 --rounds 1")
        counts = sorted({min(count, len(os.sched_getaffinity(0))) for count in (1, 2, 4)})
        assert [sample.params["threads"] for sample in ran.samples] == counts
        assert [sample.details["threads"] for sample in ran.samples] == counts

    def test_one_given_count_holds_a_presets_sweep(self, ran):
        assert [sample.params["threads"] for sample in ran.of("evented", "compute")] == [2]
        assert "threads" not in ran.of("evented", "fan-in")[0].params
