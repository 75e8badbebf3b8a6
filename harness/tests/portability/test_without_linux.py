"""The commands, in a Python that hides Linux's interfaces. Zig still builds for Linux."""

import functools
from pathlib import Path

import pytest

from iobench.host.locations import zig_package_dir
from iobench_analysis.results.reader import read_results

HIDDEN = {"PYTHONPATH": str(Path(__file__).with_name("without_linux"))}
CASE = "queue/put-waits-for-room"


@pytest.fixture
def elsewhere(iobench):
    return functools.partial(iobench, env=HIDDEN)


def test_conform_checks_threaded_and_report_shows_it(elsewhere, tmp_path):
    done = elsewhere("conform", "--case", CASE, "--out", "c.jsonl", "--junit", "c.xml")
    assert done.returncode == 0, done.stderr
    (results,) = read_results(tmp_path / "c.jsonl").runs
    assert [(each.runtime, each.outcome) for each in results.cases] == [("threaded", "pass")]
    done = elsewhere("report", "c.jsonl", "--out", "site")
    assert done.returncode == 0, done.stderr
    assert CASE in (tmp_path / "site/conformance.html").read_text()


def test_a_librarys_tests_run_on_the_portable_runtimes(elsewhere, tmp_path):
    example = zig_package_dir() / "examples/overdraft.zig"
    done = elsewhere("test", example, "--filter", "one lock", "--out", "t.jsonl")
    assert done.returncode == 0, done.stdout + done.stderr
    (results,) = read_results(tmp_path / "t.jsonl").runs
    outcomes = {each.runtime: each.outcome for each in results.cases}
    assert outcomes == {"threaded": "pass", "inline-async": "pass"}


def test_doctor_says_what_cannot_be_done(elsewhere):
    done = elsewhere("doctor")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "this is macOS" in done.stdout


def test_help_loads_every_command(elsewhere):
    done = elsewhere("--help")
    assert done.returncode == 0, done.stderr
    assert "bisect" in done.stdout


@pytest.mark.parametrize(
    "command", ["bench", "bisect", "calibrate", "fuzz", "gate", "list", "profile"]
)
def test_the_other_commands_say_that_they_need_linux(elsewhere, tmp_path, command):
    done = elsewhere(command)
    assert done.returncode == 2
    assert f"`iobench {command}` needs Linux, and this is macOS." in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_runtime_for_linux_is_refused_by_name(elsewhere):
    done = elsewhere("conform", "--runtime", "evented")
    assert done.returncode == 2
    assert "The runtime evented needs Linux" in done.stderr
