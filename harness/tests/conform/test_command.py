"""`iobench conform`, on a runtime that misbehaves to order."""

import collections
import contextlib
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from iobench_analysis.results.reader import read_results

UNRULY = Path(__file__).with_name("unruly.zig")
TOUCHED = "random/secure-fills-a-large-buffer-evenly"
UNTOUCHED = "queue/put-waits-for-room"
PLANTED = [
    f"--case={pattern}"
    for pattern in (
        UNTOUCHED,
        "random/secure-fills-*",
        "random/secure-never-*",
        "spawn/heeds-pending-cancel",
        "process/current-path-heeds-*",
    )
]
BOTH = ("--runtime", UNRULY, "--case", TOUCHED, "--case", UNTOUCHED)


def test_a_sound_run_is_shown_recorded_and_reported(conform, iobench, tmp_path):
    done = conform("--runtime", UNRULY, "--case", "Stack", "--case", "*/put-*", "--threads", 3)
    assert done.returncode == 0, done.shown
    assert {name.partition("/")[0] for _, name in done.cases} == {"stack", "queue"}
    assert f"unruly: {len(done.cases)} pass; as expected" in done.stdout
    info = done.run.runtimes["unruly"]
    assert (info.zig, info.mode, info.backend, info.threads) == ("0.16.0", "debug", "unruly", 3)
    case = done.cases["unruly", UNTOUCHED]
    assert (case.outcome, case.expected, case.cites) == ("pass", "pass", "std.Io.Queue.put")
    assert done.cases["unruly", "stack/holds-1m"].customary
    assert not case.customary

    assert iobench("report", "run-0.jsonl", "--out", "site").returncode == 0
    assert UNTOUCHED in (tmp_path / "site/conformance.html").read_text()


def test_a_panic_is_one_cases_result_and_its_command_shows_it_again(conform, tmp_path):
    panics = {"UNRULY": "panics"}
    done = conform(*BOTH, "--seed", 7, "--junit", "reports/junit.xml", env=panics)
    assert done.returncode == 1, done.shown
    assert done.cases["unruly", UNTOUCHED].outcome == "pass"
    case = done.cases["unruly", TOUCHED]
    assert (case.outcome, case.message) == ("crash", 'panic: <b>&"]]> [red]')
    assert case.message in done.stdout
    assert "last words" in done.stdout
    assert case.fault.startswith("Crash in randomSecure (unruly.zig:")
    assert case.details["unfinished"] == ["randomSecure"]
    assert "\x1b" not in done.stdout
    assert str(UNRULY.parent) not in (tmp_path / "run-0.jsonl").read_text()

    suite = ElementTree.parse(tmp_path / "reports/junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("name", "tests", "errors")] == ["unruly", "2", "1"]
    assert suite.find(f"testcase[@name='{TOUCHED}']/error").get("message") == case.message

    rerun = shlex.split(done.stdout.partition("rerun: ")[2].splitlines()[0])
    again = conform(*rerun[2:], env=panics)
    assert [*again.cases] == [("unruly", TOUCHED)]
    assert again.run.seed == 7
    assert "in randomSecure" in again.stdout, "no stack trace"


@pytest.mark.parametrize(
    ("habit", "options", "outcome", "message"),
    [
        ("segfaults", "", "crash", "Segmentation fault at address 0x8"),
        ("hangs", "--time-limit 1", "timeout", "still running after 1s"),
        ("fails_every_other_time", "--repeat 4 --jobs 1", "flaky", "2 pass, 2 fail: unexpected"),
    ],
)
def test_each_way_to_go_wrong_has_its_outcome(conform, tmp_path, habit, options, outcome, message):
    env = {"UNRULY": habit, "TMPDIR": str(tmp_path)}
    done = conform("--runtime", UNRULY, "--case", TOUCHED, *options.split(), env=env)
    assert done.returncode == 1, done.shown
    assert done.cases["unruly", TOUCHED].outcome == outcome
    assert done.cases["unruly", TOUCHED].message.startswith(message)
    assert [*tmp_path.glob("iobench-case-*")] == []


def test_written_expectations_hold_until_the_fault_is_mended(conform, tmp_path):
    panics, known = {"UNRULY": "panics"}, tmp_path / "known.txt"
    known.write_text("# Ours.\nsleep/many-at-once fail # Not in this run.\n")
    assert conform(*BOTH, "--write-expect", known, env=panics).returncode == 0
    *kept, added = known.read_text().splitlines()
    assert kept == ["# Ours.", "sleep/many-at-once fail # Not in this run."]
    assert added.split()[:4] == [TOUCHED, "crash", "#", "panic:"]

    done = conform(*BOTH, "--expect", known, "--junit", "junit.xml", env=panics)
    assert done.returncode == 0, done.shown
    assert done.cases["unruly", TOUCHED].expected == "crash"
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("skipped") == "1"

    mended = conform(*BOTH, "--expect", known, "--junit", "junit.xml")
    assert mended.returncode == 1
    assert "It passes now" in mended.stdout
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("failures") == "1"
    assert conform(*BOTH, "--write-expect", known).returncode == 0
    assert known.read_text().splitlines() == kept


def test_failures_are_grouped_into_faults_and_scored_by_rule(conform):
    done = conform("--runtime", UNRULY, *PLANTED, env={"UNRULY": "panics"})
    assert done.returncode == 1, done.shown
    faults = collections.defaultdict(set)
    for case in done.cases.values():
        assert bool(case.fault) == (case.outcome != "pass")
        faults[case.fault].add(case.case)
    ours = done.cases["unruly", TOUCHED].fault
    assert {name[:14] for name in faults[ours]} == {"random/secure-"}
    threadeds = done.cases["unruly", "spawn/heeds-pending-cancel"]
    assert faults[threadeds.fault] == {threadeds.case, "process/current-path-heeds-pending-cancel"}
    assert (threadeds.rule, threadeds.cites) == ("pending-cancel", "std.Io.Future.cancel")
    assert (
        f"2 likely faults, the worst first, each with its simplest case:\n 1. {ours}" in done.stdout
    )
    assert "hangs or crashes; the runtime's own; contract rule random; 3 cases" in done.stdout
    assert (
        "wrong answer; shared with Threaded; contract rule pending-cancel; 2 cases" in done.stdout
    )
    assert "contract: 1 of 3 rules kept (1 of 6 cases)" in done.stdout
    assert 'next "cancelation point"' in done.stdout, "std's own words are missing"
    assert "processSpawn -> ok" in done.stdout, "the last calls are missing"


def test_a_manifest_says_what_its_io_leaves_out(conform, tmp_path):
    manifest = tmp_path / "some.toml"
    manifest.write_text(f'adapter = "{UNRULY}"\nleaves_out = ["randomSecure"]\n')
    done = conform("--runtime", manifest, *BOTH[2:], env={"UNRULY": "panics"})
    assert done.returncode == 0, done.shown
    assert "some: 1 pass, 1 not offered" in done.stdout
    manifest.write_text(f'adapter = "{UNRULY}"\nleaves_out = "netwrk"\n')
    assert "Did you mean 'network'?" in conform("--runtime", manifest).stderr


def test_a_hang_shows_what_was_awaited_and_where(conform):
    done = conform(
        "--runtime", UNRULY, "--case", TOUCHED, "--time-limit", 2, env={"UNRULY": "hangs"}
    )
    assert "calls that had not returned:\n      randomSecure" in done.stdout
    assert "randomSecure (unruly.zig:" in done.stdout.partition("1 thread at:")[2]


def test_a_pattern_covers_its_cases_until_all_of_them_pass(conform, tmp_path):
    (tmp_path / "known.txt").write_text("random/*-exactly-the-buffer crash # Secure ones.\n")
    options = ("--runtime", UNRULY, "--case", "random/*-exactly-*", "--expect", "known.txt")
    assert conform(*options, env={"UNRULY": "panics"}).returncode == 0
    mended = conform(*options)
    assert mended.returncode == 1
    assert "It passes now. Remove line 1" in mended.stdout


@pytest.mark.parametrize("passes_first", [False, True])
def test_a_written_race_stays_expected_and_a_new_fault_shows(conform, tmp_path, passes_first):
    if passes_first:
        (tmp_path / "turn").touch()
    racing = {"UNRULY": "fails_every_other_time", "TMPDIR": str(tmp_path)}
    options = ("--runtime", UNRULY, "--jobs", 1, "--case", TOUCHED)
    assert conform(*options, "--write-expect", "known.txt", env=racing).returncode == 0
    options += ("--case", "random/secure-fills-*", "--expect", "known.txt")
    for _ in range(2):
        done = conform(*options, env=racing)
        assert done.returncode == 0, done.shown
    assert conform(*options, env={"UNRULY": "panics"}).returncode == 1


def test_a_runtime_that_does_not_build_or_start_is_a_result_beside_the_others(conform, tmp_path):
    (tmp_path / "broken.zig").write_text("pub fn run(job: anytype) !void { oops }\n")
    runtimes = ("--runtime", "broken.zig", "--runtime", UNRULY, "--runtime", "threaded")
    done = conform(*runtimes, "--case", UNTOUCHED, env={"UNRULY": "refuses_to_start"})
    assert done.returncode == 1, done.shown
    assert {key: case.outcome for key, case in done.cases.items()} == {
        ("broken", "runtime/builds"): "build_failed",
        ("unruly", "runtime/starts"): "fail",
        ("threaded", UNTOUCHED): "pass",
    }
    assert "broken.zig:1" in done.stdout
    assert "error.NotToday" in done.stdout


def test_fail_fast_says_how_many_cases_did_not_run(conform):
    selection = ("--runtime", UNRULY, "--case", "random/secure-*", "--jobs", 1)
    done = conform(*selection, "--fail-fast", env={"UNRULY": "panics"})
    assert done.returncode == 1, done.shown
    assert [case.outcome for case in done.cases.values()] == ["crash"]
    assert " not run; 1 unexpected" in done.stdout


def test_list_names_cases_and_writes_nothing(iobench, tmp_path):
    done = iobench("conform", "--list", "--case", "queue/put-*")
    assert done.stdout.split() == [UNTOUCHED, "contract", "std.Io.Queue.put"]
    assert [*tmp_path.iterdir()] == []


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--case qeueu", "no case matches 'qeueu'. Did you mean 'queue'?"),
        ("--expect typo.txt", f"typo.txt:2: there is no case '{UNTOUCHED}s'. Did you mean"),
        ("--expect missing.txt", "missing.txt: no such file"),
        ("--expect typo.txt --junit typo.txt", "--junit and the expectations are both typo.txt"),
        ("--write-expect new.txt --runtime coro", "--write-expect writes one runtime's file"),
        ("--junit typo.txt/junit.xml", "Cannot write to typo.txt/junit.xml"),
        ("--case rule:futx", "there is no rule 'futx'. Did you mean 'futex'?"),
        ("--repro typo.txt", "Give --repro another folder"),
        ("--runtime direct", "direct is not a std.Io"),
        ("--out typo.txt", "typo.txt exists already"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(iobench, tmp_path, options, complaint):
    text = f"# Known.\n{UNTOUCHED}s fail # Mistyped.\n"
    (tmp_path / "typo.txt").write_text(text)
    done = iobench("conform", "--runtime", "threaded", *options.split())
    assert done.returncode == 2
    assert complaint in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"typo.txt": text}


def processes_in(folder):
    """Those that were given `folder` as their TMPDIR."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"TMPDIR={folder}\0".encode() in (process / "environ").read_bytes():
                found.append(process.name)
    return found


def eventually(condition, timeout_s):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_ended_run_keeps_its_results_and_nothing_else(tmp_path, number, status):
    out, scratch = tmp_path / "out.jsonl", tmp_path / "scratch"
    scratch.mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "iobench", "conform", *BOTH, "--time-limit=600", "--out", out],
        env=os.environ | {"UNRULY": "hangs", "TMPDIR": str(scratch)},
        # A shell starts background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            eventually(lambda: out.exists() and '"kind":"case"' in out.read_text(), 600)
            command.send_signal(number)
            assert command.wait(30) == status
        finally:
            command.kill()
    eventually(lambda: not processes_in(scratch), 30)
    assert [*scratch.iterdir()] == []
    assert [case.case for case in read_results(out).runs[0].cases] == [UNTOUCHED]


def test_junit_replaces_only_a_file_of_its_own(conform, tmp_path):
    arguments = ("--runtime", "threaded", "--case", "sleep/is-never-short", "--junit", "j.xml")
    assert [conform(*arguments).returncode for _ in range(2)] == [0, 0]
    (tmp_path / "j.xml").write_text(theirs := '<?xml version="1.0"?><testsuites name="pytest"/>')
    done = conform(*arguments)
    assert (done.returncode, (tmp_path / "j.xml").read_text()) == (2, theirs)
    assert "j.xml exists already" in done.stderr
