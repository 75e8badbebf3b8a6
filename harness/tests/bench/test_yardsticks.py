"""`go` and `tokio`: that they do the scenarios' work, and pass their own formatters and linters."""

import os
import shutil
import subprocess

import pytest

from iobench.build import yardsticks
from iobench.host.locations import cache_dir
from iobench.process.failure import Failure

TINY = (
    "--param batch=7 --param contenders=3 --param hold=increment --param hold=exchange "
    "--param producers=3 --param consumers=3 --param capacity=2 --param connections=100 "
    "--param client=inside --param client=outside --param rate=4k --param tasks=40 "
    "--param duration=30ms --param bytes=5 --param clients=3 --param length=5ms "
    "--param pairs=3 --param pipeline=2"
)


@pytest.fixture(scope="module", params=list(yardsticks.ALL))
def name(request):
    try:
        yardsticks.ALL[request.param].toolchain_version()
    except Failure as failure:
        stop = pytest.fail if os.environ.get("IOBENCH_NEED_YARDSTICKS") else pytest.skip
        stop(f"{request.param} is {failure.message}")
    return request.param


@pytest.fixture(scope="module")
def ran(bench, name):
    scenarios = " ".join(f"--scenario {each}" for each in yardsticks.PORTED)
    return bench(f"--runtime {name} {scenarios} {TINY} --threads 2 --rounds 1")


def test_every_port_works_on_the_threads_it_was_given(ran, name):
    assert {sample.outcome for sample in ran.samples} == {"ok"}, ran.output
    assert {sample.scenario for sample in ran.samples} == set(yardsticks.PORTED)
    assert {sample.details["threads"] for sample in ran.samples} == {2}
    assert ran.run.runtimes[name].yardstick
    assert ran.run.runtimes[name].version[0].isdigit()


def test_the_ports_are_of_todays_scenarios(ran):
    assert {name: info.version for name, info in ran.run.scenarios.items()} == yardsticks.PORTED


def test_operations_are_counted_as_in_zig(ran, name):
    for scenario, batch in {"spawn": 7, "mutex": 3, "fan-in": 3, "echo": 2, "churn": 3}.items():
        assert ran.of(name, scenario)[0].metrics["ops"] % batch == 0, scenario
    metrics = ran.of(name, "sleep")[0].metrics
    assert metrics["ops"] == 40 >= metrics["peak_sleeping_tasks"]
    assert metrics["wall_ns"] >= 30 * 10**6 + metrics["lateness_max_ns"]


def test_the_ports_report_their_own_metrics(ran, name):
    stream = ran.of(name, "stream")[0].metrics
    assert stream["bytes"] == 5 * stream["ops"]
    for sample in ran.of(name, "stall"):
        assert min(sample.metrics["timer_delay_ns"], sample.metrics["reply_delay_ns"]) > 0
    assert len({sample.params["call"] for sample in ran.of(name, "file-calls")}) == 8


def test_one_thread_and_a_scenario_that_was_not_ported(bench, name):
    ran = bench(f"--runtime {name} --scenario pingpong --scenario cancel --rounds 1")
    ported, other = ran.samples
    assert (ported.outcome, ported.details["threads"]) == ("ok", 1)
    assert (other.outcome, other.message) == ("unsupported", f"cancel is not for {name}")


def test_formatter_and_linter(name, tmp_path):
    # In a copy, because cargo writes its lock file beside the manifest.
    copy = shutil.copytree(
        yardsticks.sources_of(name), tmp_path / name, ignore=shutil.ignore_patterns("target")
    )
    commands = {
        "go": ["gofmt -d .", "go vet ./..."],
        "tokio": ["cargo fmt --check", "cargo clippy --quiet -- --deny warnings"],
    }
    env = {**os.environ, "CGO_ENABLED": "0", "CARGO_TARGET_DIR": str(cache_dir() / "builds/cargo")}
    for command in commands[name]:
        done = subprocess.run(command.split(), cwd=copy, env=env, capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (0, ""), done.stdout + done.stderr


def test_without_a_fit_toolchain_they_are_unavailable_and_the_rest_runs(bench, tmp_path):
    for program, script in {
        "go": "echo go version go1.19.8 linux/amd64",
        "cargo": "exit 1",
    }.items():
        (tmp_path / program).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / program).chmod(0o755)
    options = "--runtime Go --runtime tokio --runtime threaded --scenario pingpong --rounds 1"
    ran = bench(options, env={"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"})
    assert ran.status == 0
    assert [(sample.runtime, sample.outcome, sample.message) for sample in ran.samples] == [
        ("go", "unsupported", "unavailable: it needs go 1.22 or later on PATH, not 1.19.8"),
        ("tokio", "unsupported", "unavailable: it needs cargo 1.85 or later on PATH"),
        ("threaded", "ok", None),
    ]
