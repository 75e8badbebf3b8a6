"""A faulty runtime costs its own samples, and never the run or the host."""

import itertools
import re

import pytest

from iobench.host.kernel_files import read_number
from iobench.measure.setup import Setup
from iobench.process.cores import Cores
from iobench_analysis.results.reader import read_results

COLD = "--scenario sleep --param tasks=5 --param duration=20ms"
STEADY = "--scenario spawn --param batch=5"


@pytest.fixture
def beside_threaded(bench, faulty):
    """Runs a fault for two rounds, and checks that the sound runtime beside it lost nothing."""

    def run(fault, options):
        ran = bench(
            f"--rounds 2 --runtime threaded {options} --runtime", faulty, env={"FAULT": fault}
        )
        assert set(ran.outcomes("threaded")) == {"ok"}, ran.output
        for scenario in ran.run.scenarios:
            assert [sample.round for sample in ran.of("threaded", scenario)] == [0, 1]
        return ran

    return run


@pytest.mark.parametrize(
    ("fault", "outcome", "message"),
    [
        ("panics", "crash", "killed by SIGABRT: panic: the [bold]ring[/bold] is on fire"),
        ("exits_quietly", "crash", "exited with status 0"),
        ("never_runs", "crash", "never called job.run"),
        ("runs_twice", "crash", "called job.run twice"),
        ("dies_at_shutdown", "crash", "killed by SIGKILL"),
        ("cannot_start", "unsupported", "failed to start: SystemOutdated"),
        ("refuses_tasks", "limit", "refused a task after 3: ConcurrencyUnavailable"),
    ],
)
def test_a_failure_is_recorded_once_with_its_cause(beside_threaded, fault, outcome, message):
    # Tasks must outlast the loop that starts them, if the runtime is to run out.
    cold = COLD.replace("20ms", "500ms") if fault == "refuses_tasks" else f"{COLD} {STEADY}"
    ran = beside_threaded(fault, cold)
    assert len(ran.of("faulty")) == len(ran.run.scenarios)
    for sample in ran.of("faulty"):
        assert sample.outcome == outcome
        assert message in sample.message
        assert "wall_ns" not in sample.metrics
    assert message in ran.output
    assert ran.status == (1 if outcome == "crash" else 0)


@pytest.mark.parametrize(
    ("fault", "options", "doing"),
    [("hangs", STEADY, "starting"), ("hangs_at_shutdown", COLD, "shutting down")],
)
def test_a_hang_is_a_timeout(beside_threaded, fault, options, doing):
    ran = beside_threaded(fault, f"{options} --timeout 2s")
    (sample,) = ran.of("faulty")
    assert (sample.outcome, sample.message) == ("timeout", f"still {doing} after 2 s")
    assert ran.status == 1


@pytest.mark.parametrize(
    ("fault", "limit"),
    [
        ("fills_mappings", "the limit is vm.max_map_count, which is {mappings:,}"),
        ("fills_descriptors", "the limit is ulimit -n, which is 2,000"),
        ("refuses_tasks", "the runtime's own"),
    ],
)
def test_a_limit_is_named(bench, faulty, monkeypatch, fault, limit):
    mappings = read_number("/proc/sys/vm/max_map_count")
    if fault == "fills_mappings" and mappings > 2**21:
        pytest.skip("vm.max_map_count is too high to reach")
    monkeypatch.setattr("iobench.host.limits.descriptor_limit", lambda: 2000)
    ran = bench(f"{COLD.replace('20ms', '500ms')} --runtime", faulty, env={"FAULT": fault})
    (sample,) = ran.samples
    assert sample.outcome == "limit"
    assert limit.format(mappings=mappings) in sample.message


def test_a_worker_that_the_kernel_kills_for_memory_has_not_crashed(bench, faulty, monkeypatch):
    monkeypatch.setattr("iobench.host.limits.oom_kills", itertools.count().__next__)
    ran = bench(f"{COLD} --runtime", faulty, env={"FAULT": "dies_at_shutdown"})
    assert (ran.outcomes("faulty"), ran.status) == (["limit"], 0)
    assert "the host ran out of memory" in ran.samples[0].message


def test_a_worker_that_the_host_cannot_start_is_no_fault_of_the_runtime(bench, monkeypatch):
    def refuse(setup):
        return Cores((10**5,), ())  # No such core, so the new process fails before its program.

    monkeypatch.setattr(Setup, "cores", property(refuse))
    ran = bench(f"{COLD} --runtime threaded")
    assert ran.status == 2
    assert "This machine cannot start" in ran.output
    assert read_results(ran.out).runs[0].samples == []


def test_a_crash_in_one_scenario_spares_the_runtimes_other_samples(beside_threaded):
    ran = beside_threaded("dies_in_a_slice", f"{STEADY} {COLD}")
    assert ran.outcomes("faulty") == ["crash", "ok", "ok"]


def test_each_scenario_notices_a_wrong_answer_and_gives_no_timing(beside_threaded):
    ran = beside_threaded(
        "wrong_answers",
        f"{COLD} {STEADY} --scenario file-read --param size=2M "
        "--scenario portscan --param ports=6 --param mode=loop",
    )
    complaints = {
        "sleep": "ns early",
        "spawn": "gave a wrong result",
        "file-read": "other data than the file holds",
        "portscan": "is open but was found closed",
    }
    for scenario, complaint in complaints.items():
        (sample,) = ran.of("faulty", scenario)
        assert (sample.outcome, sample.metrics) == ("wrong", {})
        assert complaint in sample.message
    assert ran.status == 1


def test_an_adapter_may_print(beside_threaded):
    assert beside_threaded("prints", f"{COLD} {STEADY}").outcomes("faulty") == ["ok"] * 4


def test_a_runtime_that_never_rests_is_suspended_between_slices(beside_threaded):
    ran = beside_threaded("spins", STEADY)
    assert ran.outcomes("faulty") == ["ok", "ok"]
    assert "suspended between its slices" in ran.of("faulty")[0].message


def test_the_worker_forwards_std_options_and_debug_io(beside_threaded):
    (sample,) = beside_threaded("logs_and_exits", COLD).of("faulty")
    assert sample.message.splitlines() == [
        "exited with status 3",
        "through the adapter's std_options",
        "through the adapter's debug_io",
    ]


@pytest.mark.parametrize("cgroups", [True, False])
def test_a_flood_of_threads_stops_at_the_budget(beside_threaded, monkeypatch, cgroups):
    if not cgroups:
        monkeypatch.setattr("iobench.process.limits.own_group", lambda controller: None)
    # The harness looks only when the worker speaks, so the kernel alone holds back the flood.
    monkeypatch.setattr("iobench.process.supervisor._POLL_S", 1)
    ran = beside_threaded("floods_threads", f"{COLD} {STEADY} --max-threads 100")
    assert ran.outcomes("faulty") == ["limit", "limit"]
    for sample in ran.of("faulty"):
        stopped, limit = re.match(
            r"stopped by iobench at (\d+) threads; the host's limit is (\d+)", sample.message
        ).groups()
        assert 100 < int(stopped) <= 200
        assert int(limit) == ran.run.host.limits["threads"]
    assert ran.status == 0


def test_threaded_meets_the_budget_only_when_it_really_needs_the_threads(bench):
    ran = bench(
        "--runtime threaded --runtime evented --scenario sleep --max-threads 30 --rounds 1 "
        "--param duration=1s --param tasks=20 --param tasks=200"
    )
    assert ran.outcomes("threaded") == ["ok", "limit"]
    assert ran.outcomes("evented") == ["ok", "ok"]


def test_a_flood_of_memory_stops_at_the_budget(beside_threaded):
    (sample,) = beside_threaded("floods_memory", f"{COLD} --max-memory 64M").of("faulty")
    assert sample.outcome == "limit"
    assert re.match(r"stopped by iobench at [\d.]+ MiB of memory", sample.message)


def test_an_adapter_that_does_not_compile_costs_its_own_samples(bench, faulty):
    ran = bench(f"--rounds 1 {COLD} --runtime threaded --runtime", faulty.with_name("no_run.zig"))
    assert (ran.outcomes("threaded"), ran.outcomes("no_run")) == (["ok"], ["build_failed"])
    assert "no_run.zig" in ran.output
    assert ran.status == 1
