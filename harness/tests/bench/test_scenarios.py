"""The published experiments and their kin, at a tiny size, on every runtime."""

import getpass
import io
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from rich.console import Console

from iobench.fixtures import fio, network
from iobench_analysis.report.terminal import print_summary
from iobench_analysis.results.reader import read_results

RUNTIMES = ["threaded", "evented", "evented-epoll", "coro"]
SHARED = ["pingpong", "spawn", "file-read", "file-write", "portscan", "sleep"]
TINY = " ".join(f"--scenario {name}" for name in [*SHARED, "switch", "coroutines"]) + (
    " --param tasks=40 --param duration=30ms --param batch=7 --param count=50 --param ports=12 "
    "--param delay=2ms --param size=2M --param block=64K --param depth=4"
)
MS = 10**6


@pytest.fixture(scope="module")
def ran(bench):
    runtimes = " ".join(f"--runtime {name}" for name in [*RUNTIMES, "std-evented", "fio"])
    return bench(f"{runtimes} {TINY} --rounds 2")


def test_the_run_succeeds_and_prints_its_table(ran):
    assert ran.status == 0, ran.output
    assert "Times worse than the best std.Io runtime" in ran.output
    console = Console(file=io.StringIO(), record=True)
    print_summary(console, ran.run, ran.samples, verbose=True)
    figures = console.export_text()
    assert "time per round trip" in figures
    assert "A range spans two or three rounds" in figures


@pytest.mark.parametrize("scenario", SHARED)
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_each_cell_has_a_sample_for_each_round(ran, runtime, scenario):
    samples = ran.of(runtime, scenario)
    assert {sample.outcome for sample in samples} == {"ok"}, samples
    rounds = [0, 0, 1, 1] if scenario == "portscan" else [0, 1]
    assert [sample.round for sample in samples] == rounds
    for sample in samples:
        for name in ("wall_ns", "ops", "cpu_ns", "peak_rss_bytes", "page_table_bytes"):
            assert sample.metrics[name] > 0, name


@pytest.mark.parametrize("scenario", ["switch", "coroutines"])
def test_own_api_scenarios_run_on_coro_alone(ran, scenario):
    cells = [(each.runtime, each.outcome) for each in ran.samples if each.scenario == scenario]
    assert cells == [("coro", "ok")] * 2
    assert ran.run.scenarios[scenario].own_api == "coro"


def test_std_evented_is_tried_and_gives_the_compilers_message(ran):
    samples = ran.of("std-evented")
    assert {sample.scenario for sample in samples} == set(SHARED)
    for sample in samples:
        assert sample.outcome == "build_failed"
        assert "error: " in sample.message
        assert sample.metrics == {}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_sleep_reports_its_sleepers(ran, runtime):
    metrics = ran.of(runtime, "sleep")[0].metrics
    assert metrics["ops"] == 40
    assert metrics["wall_ns"] >= 30 * MS + metrics["lateness_max_ns"]
    assert 1 <= metrics["peak_sleeping_tasks"] <= 40
    assert metrics["lateness_p50_ns"] <= metrics["lateness_p99_ns"] <= metrics["lateness_max_ns"]
    if runtime == "threaded":
        assert metrics["peak_threads"] > metrics["peak_sleeping_tasks"]
    elif runtime == "coro":
        assert metrics["peak_threads"] == 1
    else:
        # The core's thread and the monitor. A busy host can make a thread look kept.
        assert 2 <= metrics["peak_threads"] <= 4


def test_peak_memory_is_the_workers_and_not_the_harnesss(ran):
    assert ran.of("threaded", "pingpong")[0].metrics["peak_rss_bytes"] < 20 * 2**20


def test_a_steady_sample_is_the_sum_of_equal_slices(ran):
    first, second = ran.of("threaded", "spawn")
    slices = first.details["slices_ns"]
    assert sum(slices) == first.metrics["wall_ns"]
    assert first.metrics["ops"] == second.metrics["ops"]
    assert first.metrics["ops"] % (7 * len(slices)) == 0


def test_the_scan_waits_for_each_round_trip(ran):
    if problem := network.namespace_problem():
        pytest.skip(problem)
    for sample in (each for name in RUNTIMES for each in ran.of(name, "portscan")):
        round_trips = 12 if sample.params["mode"] == "loop" else 1
        assert sample.metrics["wall_ns"] >= round_trips * 4 * MS
        assert sample.metrics["open_ports"] == 3
        assert sample.details["network"] == "namespace"


def test_without_a_tun_device_the_scan_is_on_loopback_and_says_so(tmp_path):
    hide_device = []
    if network.namespace_problem() is None:
        script = 'mount --bind /dev/null /dev/net/tun && exec "$@"'
        hide_device = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
        if not shutil.which("unshare") or subprocess.run([*hide_device, "true"]).returncode:
            pytest.skip("the TUN device cannot be hidden here")
    options = "--mode debug --runtime threaded --scenario portscan --param ports=40 --rounds 1"
    command = [sys.executable, "-m", "iobench", "bench", *options.split(), "--out", "r.jsonl"]
    done = subprocess.run([*hide_device, *command], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.index("There was no delay") < done.stderr.index("Building")
    samples = read_results(tmp_path / "r.jsonl").runs[0].samples
    assert len(samples) == 2
    for sample in samples:
        assert (sample.params["delay"], sample.metrics["open_ports"]) == (0, 3)
        assert "no delay" in sample.message


@pytest.mark.skipif(fio.version() is None, reason="fio is not installed")
class TestBesideFio:
    def test_fio_reads_the_same_bytes_in_the_same_rounds(self, ran):
        assert {sample.scenario for sample in ran.of("fio")} == {"file-read", "file-write"}
        for ours, theirs in zip(
            ran.of("evented", "file-read"), ran.of("fio", "file-read"), strict=True
        ):
            assert (ours.round, ours.params) == (theirs.round, theirs.params)
            assert ours.metrics["bytes"] == theirs.metrics["bytes"] == 2 * 2**20
            assert ours.metrics["ops"] == theirs.metrics["ops"] == 32
            assert ours.details["direct"] is theirs.details["direct"] is True
            assert ours.details["disk"] == ran.run.host.disk.kind

    def test_random_reads_from_a_warm_cache(self, bench):
        ran = bench(
            "--runtime threaded --runtime fio --scenario file-read --rounds 1 --param size=404K "
            "--param block=4K --param pattern=Random --param cache=warm"
        )
        assert [sample.metrics["ops"] for sample in ran.samples] == [101, 101]
        assert [sample.details["direct"] for sample in ran.samples] == [False, False]


def test_without_fio_its_cells_say_so_and_the_rest_runs(iobench, tmp_path):
    # Fiona, a Python package, installs an unrelated program of the same name.
    (tmp_path / "fio").write_text("#!/bin/sh\necho 1.10.1\n")
    (tmp_path / "fio").chmod(0o755)
    options = "--runtime threaded --runtime fio --scenario file-read --param size=1M --rounds 1"
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    done = iobench("bench", "--mode=debug", *options.split(), env={"PATH": path})
    assert done.returncode == 0, done.stderr
    (file,) = (tmp_path / "results").iterdir()
    absent, measured = read_results(file).runs[0].samples
    assert (absent.runtime, absent.outcome, measured.outcome) == ("fio", "unsupported", "ok")
    assert "fio is not installed" in absent.message


def test_the_run_line_says_what_was_measured(ran):
    evented = ran.run.runtimes["evented-epoll"]
    assert (evented.backend, evented.threads, evented.mode) == ("epoll", 1, "debug")
    assert ran.run.scenarios["sleep"].params["duration"].unit == "ns"
    for scenario in ran.run.scenarios.values():
        assert "pub const about" in scenario.source
    assert 0 < ran.run.host.limits["thread_budget"] <= ran.run.host.limits["pid_max"] // 2


def test_the_file_names_no_host_user_or_folder(ran):
    text = ran.out.read_text()
    private = {socket.gethostname(), getpass.getuser(), str(Path.home()), str(Path.cwd())}
    for word in private - {"root", "user", "test", "runner", "localhost", "/"}:
        # A short name may be part of any word.
        assert (word if len(word) > 5 else f'"{word}"') not in text


def test_a_runtime_that_cannot_honour_threads_says_so(bench):
    ran = bench("--runtime evented --runtime coro --scenario pingpong --threads 2 --rounds 1")
    assert ran.of("evented")[0].details["threads_honoured"] is True
    assert ran.of("coro")[0].details["threads_honoured"] is False
    assert "coro runs on 1 thread, not 2." in ran.run.notes


def test_an_own_api_scenario_that_no_runtime_suits_does_not_vanish(bench):
    ran = bench("--runtime threaded --scenario switch")
    assert ran.outcomes("threaded") == ["unsupported"]


def test_the_seed_decides_the_order_of_turns(bench):
    options = "--runtime threaded --runtime coro --scenario sleep --rounds 10 --seed 1"
    options += " --param tasks=1 --param duration=1us"
    first, second = ([each.runtime for each in bench(options).samples] for _ in range(2))
    assert first == second
    assert set(first[::2]) == {"threaded", "coro"}


@pytest.mark.full
def test_two_builds_of_one_runtime_get_equal_operation_counts(bench):
    ran = bench("--runtime threaded --runtime threaded@0.17.1 --scenario pingpong --rounds 2")
    assert len(ran.samples) == 4
    assert len({sample.metrics["ops"] for sample in ran.samples}) == 1


@pytest.mark.full
@pytest.mark.parametrize("options", ["--mode fast", "--mode safe", "--zig 0.17.1"])
def test_every_scenario_in_other_builds(bench, options):
    runtimes = " ".join(f"--runtime {name}" for name in RUNTIMES)
    ran = bench(f"{runtimes} {TINY} --rounds 1 {options}")
    assert {sample.outcome for sample in ran.samples} == {"ok"}
    assert {sample.scenario for sample in ran.samples} == {*SHARED, "switch", "coroutines"}
