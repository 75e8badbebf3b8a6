"""`iobench test --faults`: what it finds, what it leaves to the test, and that it replays."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from iobench.build.toolchain import SUPPORTED_VERSIONS

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
SEARCHED = HERE / "searched"
CHOSEN = ("--faults", "--case=*/faulty.*", "--budget=1s")
MESSAGES = {
    "leak in firstByte": "a descriptor is left open, after error.InputOutput at faulty.zig:10",
    "swallowed cancel in napTwice": "a cancel is swallowed, and the task waits again, after a",
    "leak in Counter.locked": "a lock is left held",
    "leak in Counter.shared": "a lock is left held",
    "leak in Counter.limited": "a semaphore's permit is not given back",
    "leak in startTwo": "a task is neither awaited nor canceled",
    "leak in stamp": "a file is left locked",
    "unsafe replace in swap": "a power cut could lose data: a file is deleted before",
    "unsafe replace in publish": "a power cut could lose data: a file is renamed into place",
}


def findings_of(done):
    causes = {case.details.get("cause"): case for case in done.cases.values() if case.has_failed}
    assert len(causes) == sum(case.has_failed for case in done.cases.values()), done.shown
    return {cause.partition(" (")[0]: case for cause, case in causes.items()}


def check_findings(done):
    found = findings_of(done)
    assert (done.returncode, found.keys()) == (1, MESSAGES.keys()), done.shown
    for cause, start in MESSAGES.items():
        assert found[cause].message.startswith(start), cause
    return found


def test_each_cause_is_found_once_and_replays(run, replay_of):
    done = run(SEARCHED, *CHOSEN, "--verbose")
    leak = check_findings(done)["leak in firstByte"]
    assert leak.case.endswith("faulty.test.faulty read [finding: leak in firstByte (faulty.zig)]")
    assert "  firstByte (faulty.zig:8)" in leak.details["stacks"]
    assert leak.details["story"] == ["1. The test gets error.InputOutput at faulty.zig:10."]
    assert " places tried, 0 not reached." in done.stdout

    again = run(*replay_of(done, "faults", done.cases["faults", "faulty read"].case))
    assert (again.returncode, findings_of(again)["leak in firstByte"].rerun) == (1, leak.rerun)


def test_an_optimised_build_is_refused(run):
    done = run(SEARCHED, "--faults", "--mode=safe")
    assert (done.returncode, "--faults needs --mode debug" in done.stderr) == (2, True)


@pytest.mark.full
@pytest.mark.parametrize("zig", SUPPORTED_VERSIONS)
def test_the_same_is_found_on_each_zig_and_with_several_jobs(run, zig):
    check_findings(run(SEARCHED, *CHOSEN, "--zig", zig, "--jobs=3", timeout=900))


@pytest.mark.full
def test_a_line_accepts_one_cause_in_any_test(run, tmp_path):
    known = tmp_path / "known.txt"
    assert run(SEARCHED, *CHOSEN, "--write-expect", known).returncode == 0
    assert known.read_text().count("[finding: ") == len(MESSAGES)
    assert (
        run(SEARCHED, "--faults", "--filter=faulty read again", "--expect", known).returncode == 0
    )

    known.write_text(known.read_text().replace("leak in Counter.locked", "leak in mended"))
    done = run(SEARCHED, *CHOSEN, "--expect", known)
    assert (done.returncode, "; 1 unexpected" in done.stdout) == (1, True), done.shown
    assert run(SEARCHED, *CHOSEN, "--write-expect", known).returncode == 0
    assert ("in mended" in known.read_text(), "in Counter.locked" in known.read_text()) == (
        False,
        True,
    )


@pytest.mark.full
def test_the_script_of_the_action_runs_the_example(tmp_path):
    given = {
        "IOBENCH": str(Path(sys.executable).with_name("iobench")),
        "TEST_PATH": str(ROOT / "examples/settings.zig"),
        "TEST_ARGUMENTS": "--faults",
        "TEST_OUT": "out",
        "TEST_SUMMARY": "summary.md",
    }
    done = subprocess.run([ROOT / "ci/test.sh"], cwd=tmp_path, env=os.environ | given)
    summary = (tmp_path / "summary.md").read_text()
    assert (done.returncode, "faults: 1 pass, 2 findings" in summary) == (1, True), summary
    assert ElementTree.parse(tmp_path / "out/test.xml").getroot().get("failures") == "2"


@pytest.mark.full
def test_planted_bugs_are_found_and_their_repairs_pass(run, planted):
    names = planted(HERE / "fault_bugs")
    done = run("all.zig", "--faults", "--budget=4s", timeout=1800)
    failed = [case.case.split("/", 2)[2] for case in done.cases.values() if case.has_failed]
    assert [name for name in failed if not name.startswith("bugs.")] == [], done.shown
    missed = {*names} - {name.split(".")[1] for name in failed}
    # Its test waits for the stuck proxy in its own code.
    assert (len(names), missed) == (30, {"proxy_serial_fallback_deadlocks"}), done.shown
