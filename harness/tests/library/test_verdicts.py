"""A test ends as it does under `zig test`, and a runtime is blamed only for what it did."""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from iobench.build.toolchain import DEFAULT_VERSION, SUPPORTED_VERSIONS
from iobench.library.differences import is_uneven

HERE = Path(__file__).parent
HISTORIES = HERE / "histories.zig"
BOTH = ["threaded", "coro"]


@pytest.fixture
def histories(run, tmp_path_factory):
    env = {"COUNTERS": str(tmp_path_factory.mktemp("counters"))}
    return lambda part, *more, on: run(HISTORIES, "--filter", part, *more, on=on, env=env)


def outcomes(done, runtime):
    return {name: case.outcome for (on, name), case in done.cases.items() if on == runtime}


def group_of(done, name):
    above = done.stdout.partition(f".test.{name}")[0].splitlines()
    return next(line for line in reversed(above) if line[:1].isupper()).partition(" (")[0]


@pytest.mark.parametrize(
    "zig",
    [DEFAULT_VERSION, *(pytest.param(v, marks=pytest.mark.full) for v in SUPPORTED_VERSIONS[1:])],
)
def test_the_process_is_that_of_zig_test(run, zig):
    umask = os.umask(0o027)
    try:
        done = run(HERE / "process.zig", "--zig", zig, "--time-limit", 20, on=BOTH)
    finally:
        os.umask(umask)
    found = outcomes(done, "threaded")
    failing = {"panics after its child has returned": "crash"}
    failing |= {"leaks and returns an error": "fail", "leaks and skips": "fail"}
    assert len(found) == 9
    assert {name: o for name, o in found.items() if o not in ("pass", "skipped")} == failing
    assert found["passes: limits concurrency"] == "pass"
    assert outcomes(done, "coro") == found | {"passes: limits concurrency": "skipped"}
    assert group_of(done, "passes: limits concurrency") == "Skipped on some runtimes"

    leak = done.cases["threaded", "leaks and returns an error"]
    assert leak.message == "error.Both, and it leaked memory from std.testing.allocator"
    frames = [line for line in leak.details["output"].splitlines() if ": 0x" in line]
    assert [frame.partition(":")[0] for frame in frames] == ["<process>/process.zig"]
    assert "stacks" not in done.cases["threaded", "leaks and skips"].details


def test_repeats_and_jobs_do_not_meet(histories):
    done = histories("alone:", "--repeat", 5, "--jobs", 2, on=["threaded"])
    assert done.returncode == 0, done.shown
    assert "threaded: 2 pass; as expected (5 repeats of " in done.stdout


@pytest.mark.parametrize("more", [[], ["--repeat=3"], ["--write-expect=known.txt"]])
def test_each_try_finds_what_the_tests_before_it_left(histories, more):
    done = histories("files:", *more, on=["threaded"])
    assert [*outcomes(done, "threaded").values()] == ["pass", "pass"], done.shown


def test_a_test_that_cannot_run_alone_is_not_called_flaky(histories):
    done = histories("files:", on=BOTH)
    assert [outcomes(done, each)["files: takes it"] for each in BOTH] == ["pass", "fail"]
    assert group_of(done, "files: takes it") == "Differ in one run, not confirmed"


def test_a_runtime_is_singled_out_only_after_more_tries(histories):
    done = histories("again:", on=BOTH)
    assert done.returncode == 1, done.shown
    assert [[*outcomes(done, each).values()] for each in BOTH] == [
        ["flaky", "flaky", "pass"],
        ["flaky", "pass", "fail"],
    ]
    assert [group_of(done, name)[:6] for name in outcomes(done, "coro")] == [
        "Flaky,",
        "Flaky,",
        "Differ",
    ]
    assert done.cases["coro", "again: always fails on coro"].details["tries"] == {"fail": 8}
    assert "! fail 8/8" in done.stdout
    assert done.cases["coro", "again: fails every other time"].message.endswith(": error.Unlucky")


def test_failing_in_two_ways_is_not_flaky(histories):
    (case,) = histories("two ways", "--repeat", 3, on=["threaded"]).cases.values()
    assert (case.outcome, case.message) == ("fail", "2 fail, 1 crash: error.OneWay")


def test_a_test_that_is_flaky_everywhere_seldom_singles_out_a_runtime():
    rng = random.Random(1)

    def singled_out(rates):
        failures = [sum(rng.random() < rate for _ in range(8)) for rate in rates]
        return is_uneven([(8 - each, each) for each in failures])

    assert sum(singled_out([rng.uniform(0.05, 0.95)] * 5) for _ in range(200)) <= 2
    assert sum(singled_out([0, 0, 0, 0, 0.8]) for _ in range(50)) >= 47


@pytest.mark.parametrize(
    ("hangs", "expected"),
    [
        ("", {"one": "pass", "two": "pass"}),
        ("afterAll", {"one": "pass", "two": "pass", "tests:afterAll": "timeout"}),
        ("beforeAll", {"one": "skipped", "two": "skipped", "tests:beforeAll": "timeout"}),
    ],
)
def test_a_hook_that_hangs_has_a_result_of_its_own(run, hangs, expected):
    done = run(HERE / "hooked", "--time-limit", 2, on=["threaded"], env={"HANGS": hangs})
    assert (done.returncode, outcomes(done, "threaded")) == (bool(hangs), expected), done.shown
    assert "not run" not in done.stdout.splitlines()[-1]
    assert ("hooked.test.one --verbose" in done.stdout) == bool(hangs)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_failure_shows_at_once_and_an_ended_run_leaves_nothing(tmp_path, number):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "iobench", "test", HISTORIES, "--filter=interrupted:"]
    with subprocess.Popen(
        [*command, "--out=out.jsonl", "--runtime=threaded", "--runtime=coro"],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(scratch), "NO_COLOR": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        line = next(line for line in process.stderr if line.startswith("!"))
        assert [*scratch.iterdir()]
        process.send_signal(number)
        matrix = process.stdout.read()
    assert line == "! fail on threaded: histories.test.interrupted: fails: error.Early\n"
    if number == signal.SIGINT:
        assert process.returncode == 130
        assert "threaded: 0 pass, 1 fail, 1 not run; 1 unexpected" in matrix
        assert matrix.endswith("coro: 0 pass, 2 not run\n")
    deadline = time.monotonic() + 20
    while [*scratch.iterdir()]:
        assert time.monotonic() < deadline
        time.sleep(0.05)
