"""The server scenarios, at a tiny size, on every runtime."""

import re
import runpy
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from iobench.fixtures.client import LoadedWorker
from iobench.process.worker import Worker
from iobench_analysis import plots

RUNTIMES = ["threaded", "evented", "evented-epoll", "coro"]
EVERY_RUNTIME = " ".join(f"--runtime {name}" for name in RUNTIMES)
BOTH_CLIENTS = "--param client=inside --param client=outside"
PERCENTILES = ["latency_p50_ns", "latency_p99_ns", "latency_p999_ns"]


@pytest.fixture(scope="module")
def ran(bench):
    chosen = f"{EVERY_RUNTIME} --scenario echo --scenario http {BOTH_CLIENTS}"
    return bench(f"{chosen} --param connections=3 --param bytes=5 --threads 2 --rounds 1")


@pytest.mark.parametrize("scenario", ["echo", "http"])
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_both_clients_get_their_replies(ran, runtime, scenario):
    inside, outside = ran.of(runtime, scenario)
    assert (inside.outcome, outside.outcome) == ("ok", "ok"), (inside, outside)
    assert inside.metrics["ops"] % 3 == 0
    figures = [outside.metrics[name] for name in PERCENTILES]
    assert figures == sorted(figures)
    assert 0 < figures[-1] <= 1.01 * max(outside.details["slices_ns"])
    assert 0 <= outside.metrics["client_busy_percent"] <= 100
    assert outside.details["client_bound"] == ("bottleneck" in (outside.message or ""))


def test_the_table_has_the_servers_cpu_and_the_percentiles(ran):
    assert ran.status == 0, ran.output
    assert "CPU per request" in ran.output
    assert "latency p99.9" in ran.output


def test_the_outside_client_pipelines_and_asks_for_files(bench):
    chosen = "--runtime evented --scenario echo --scenario static-http --param client=outside"
    ran = bench(f"{chosen} --param connections=2 --param bytes=5 --param pipeline=7 --rounds 1")
    assert ran.outcomes("evented") == ["ok", "ok"], ran.samples
    assert ran.samples[0].metrics["ops"] % (7 * 12) == 0


def test_a_message_larger_than_the_sockets_buffers(bench):
    chosen = f"--runtime evented --scenario echo --scenario http {BOTH_CLIENTS}"
    ran = bench(f"{chosen} --param connections=1 --param bytes=5M --rounds 1")
    assert ran.outcomes("evented") == ["ok"] * 4, ran.samples


def test_a_fixed_rate_is_not_exceeded_and_is_ranked_by_latency(bench):
    chosen = "--runtime evented --scenario echo-latency --scenario http-latency"
    ran = bench(f"{chosen} --param connections=4 --param rate=4k --rounds 1")
    assert ran.outcomes("evented") == ["ok", "ok"], ran.samples
    for sample in ran.samples:
        assert sample.metrics["ops"] == 40 * 100
        assert min(sample.details["slices_ns"]) >= 99 * 250_000
        assert sample.metrics["client_lag_p99_ns"] <= sample.metrics["latency_p99_ns"]
        assert ran.run.scenarios[sample.scenario].headline == "latency_typical_p99_ns"
        assert sample.metrics["latency_p50_ns"] <= sample.metrics["latency_typical_p99_ns"]


def test_an_idle_connection_costs_at_least_a_page_of_stack(bench):
    ran = bench(
        "--runtime threaded --runtime coro --scenario idle --param connections=100 --rounds 1"
    )
    assert len(ran.samples) == 2
    for sample in ran.samples:
        each = sample.metrics["idle_connection_bytes"]
        total = sample.metrics["peak_rss_bytes"] + sample.metrics["page_table_bytes"]
        assert 4096 <= each < total / 100
    assert ran.of("threaded")[0].metrics["peak_threads"] > 100


@pytest.mark.parametrize(
    ("fault", "outcome", "cause"),
    [
        ("garbles_sockets", "wrong", "was not the one"),
        ("refuses_tasks", "limit", "ConcurrencyUnavailable"),
        ("dies_when_accepting", "crash", "SIGKILL"),
    ],
)
def test_a_faulty_server_is_blamed_for_what_it_did(bench, faulty, fault, outcome, cause):
    chosen = f"--scenario echo --scenario idle {BOTH_CLIENTS} --param connections=100"
    ran = bench(chosen, "--runtime", faulty, env={"FAULT": fault})
    assert [sample.outcome for sample in ran.samples] == [outcome] * 3, ran.samples
    assert all(cause in sample.message for sample in ran.samples), ran.samples


@pytest.mark.parametrize("worker_first", [False, True])
def test_a_clients_complaint_counts_whoever_is_heard_first(
    bench, faulty, monkeypatch, worker_first
):
    def replies_before(worker, client):
        while worker_first and not Worker.replies_before(worker, client):
            time.sleep(0.01)
        return worker_first

    monkeypatch.setattr(LoadedWorker, "replies_before", replies_before)
    chosen = "--scenario idle --param connections=100"
    (sample,) = bench(chosen, "--runtime", faulty, env={"FAULT": "garbles_sockets"}).samples
    assert sample.outcome == "wrong"
    assert "was not the one" in sample.message


@pytest.mark.full
@pytest.mark.parametrize("build", ["--mode fast", "--mode safe", "--zig 0.17.1"])
def test_other_builds(bench, build):
    names = "echo http echo-latency idle spawn-tree mutex fan-in fan-out timeout cancel compute"
    chosen = " ".join(f"--scenario {name}" for name in [*names.split(), "lateness"])
    ran = bench(
        f"{EVERY_RUNTIME} {chosen} {BOTH_CLIENTS} --param connections=100 --rounds 1 {build}"
    )
    assert {sample.outcome for sample in ran.samples} == {"ok"}


@pytest.mark.skipif(not shutil.which("wrk"), reason="wrk is not installed")
def test_wrk_and_our_client_load_the_same_server():
    script = Path(__file__).parents[2] / "benchmarks/against_wrk.py"
    output = subprocess.check_output(
        [sys.executable, script, "--mode=debug", "--rounds=1"], text=True
    )
    rows = re.findall(r"^(\w+)[a-z ]+ ([\d,]+) +([\d,]+) ", output, re.MULTILINE)
    assert [row[0] for row in rows] == ["requests", "p50", "p99"]
    assert "0" not in {figure for row in rows for figure in row[1:]}


def test_the_notebook_plots_its_three_sweeps(bench, monkeypatch):
    common = "--runtime evented --rounds 1"
    out = bench(
        f"{common} --scenario echo --param connections=1 --param connections=2 "
        "--param client=outside --threads 1 --threads 2"
    ).out
    latency = "--scenario echo-latency --param connections=2 --param rate=10k --param rate=20k"
    bench(f"{common} {latency} --append", out=out)
    shown = []
    monkeypatch.setenv("IOBENCH_RESULTS", str(out))
    monkeypatch.setattr("IPython.display.display", lambda *things: shown.extend(things))
    runpy.run_path(str(Path(__file__).parents[3] / "analysis/notebooks/servers.py"))
    charts = [each.axes[0] for each in shown if isinstance(each, plots.Plot) and each.axes]
    lines = {axes.get_xlabel(): list(axes.lines[0].get_xdata()) for axes in charts if axes.lines}
    assert lines == {"connections": [1, 2], "rate": [10_000, 20_000], "threads": [1, 2]}
