"""`iobench fuzz`, on Threaded with and without a planted fault."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from iobench.build.toolchain import SUPPORTED_VERSIONS, Toolchain
from iobench_analysis.results.reader import read_results

FAULTY = Path(__file__).parent / "faulty.zig"
UNTIL_FOUND = ("--seed", 1, "--programs", 5000, "--fail-fast")


@pytest.fixture
def fuzz(iobench, tmp_path):
    """The result also has `run`, and the `findings` by name."""
    calls = []
    (scratch := tmp_path / "scratch").mkdir()

    def run(*arguments, fault="none", runtime=FAULTY):
        calls.append(out := tmp_path / f"run-{len(calls)}.jsonl")
        env = {"FAULT": fault, "TMPDIR": str(scratch), "STALL_MARK": str(tmp_path / "stalled")}
        done = iobench("fuzz", "--runtime", runtime, "--out", out, *arguments, env=env)
        done.shown = done.stdout + done.stderr
        if out.exists():
            (results,) = read_results(out).runs
            done.run = results.run
            done.findings = {
                case.case: case for case in results.stored.cases if case.outcome != "pass"
            }
        assert [*scratch.iterdir()] == []
        return done

    return run


def test_threaded_against_itself_gives_no_finding(fuzz):
    done = fuzz("--seed", 1, "--programs", 100)
    assert (done.returncode, done.findings, done.run.seed) == (0, {}, 1), done.shown
    made, kinds = re.search(r"100 programs.* reached (\d+) of (\d+) kinds", done.stdout).groups()
    assert int(made) > 0.8 * int(kinds)


@pytest.mark.full
def test_a_host_that_stalls_is_no_finding(fuzz):
    done = fuzz("--seed", 1, "--programs", 100, fault="stalled_host")
    assert (done.returncode, done.findings) == (0, {}), done.shown
    assert "the host stalled" in done.stdout


@pytest.mark.full
def test_an_early_timeout_is_not_merged_with_another_fault_of_the_same_call(fuzz):
    done = fuzz("--seed", 1, "--programs", 600, "--jobs", 1, fault="two_in_batches")
    groups = [[name, *case.details.get("also", [])] for name, case in done.findings.items()]
    kinds = {frozenset("early" in name for name in group) for group in groups}
    assert kinds == {frozenset([True]), frozenset([False])}, done.shown
    suggested = re.findall(r"^  fuzz/\S+  (\w+)  # ", done.stdout, re.MULTILINE)
    assert len(suggested) == sum(map(len, groups)) > len(groups)
    assert "flaky" not in suggested


def test_a_saved_program_is_never_overwritten(fuzz, tmp_path):
    fuzz(*UNTIL_FOUND, "--jobs", 1, "--save", "saved", fault="no_shrinking")
    (first,) = (tmp_path / "saved").glob("*-*.zig")
    first.write_text("// Edited.")
    done = fuzz(*UNTIL_FOUND, "--jobs", 1, "--save", "saved", fault="no_shrinking")
    assert first.read_text() == "// Edited."
    assert f"saved/{first.stem}-2.zig" in done.stdout


def test_a_projects_build_script_is_never_replaced(fuzz, tmp_path):
    (tmp_path / "build.zig").write_text("// Mine.")
    done = fuzz(*UNTIL_FOUND, "--save", ".", fault="no_shrinking")
    assert (done.returncode, (tmp_path / "build.zig").read_text()) == (1, "// Mine.")
    assert "have no build for faulty" in done.stderr
    assert len([*tmp_path.glob("set-length-*.zig")]) == 1


def test_a_finding_is_shrunk_repeated_by_its_seed_and_can_be_listed(fuzz, tmp_path):
    done = fuzz(*UNTIL_FOUND, "--jobs", 1, fault="no_shrinking")
    assert done.returncode == 1, done.shown
    (finding,) = done.findings.values()
    assert finding.case == "fuzz/set-length/wrong-state"
    assert len(finding.details["program"]) == 2
    assert finding.details["runtime_did"] != finding.details["reference_did"]
    assert finding.details["shows"] == "in 10 of 10 runs"

    repeat = shlex.split(finding.rerun)[-4:]
    again = fuzz(*repeat, fault="no_shrinking").findings[finding.case]
    assert again.details["program"] == finding.details["program"]

    (known := tmp_path / "known.txt").write_text(
        "queue/close fail # A case.\nfuzz/set-length/* fail # Later."
    )
    listed = fuzz(*repeat, "--expect", known, fault="no_shrinking")
    assert (listed.returncode, listed.findings[finding.case].reason) == (0, "Later."), listed.shown
    assert fuzz(*repeat, "--expect", known, fault="crash").returncode == 1
    assert fuzz(*repeat, "--against", FAULTY, fault="no_shrinking").returncode == 0


@pytest.mark.full
@pytest.mark.parametrize("version", SUPPORTED_VERSIONS)
def test_the_standalone_program_shows_the_fault(fuzz, tmp_path, version):
    done = fuzz(*UNTIL_FOUND, "--save", "saved", "--zig", version, fault="no_shrinking")
    (source,) = (tmp_path / "saved").glob("*-*.zig")
    assert source.name in done.stdout
    zig = Toolchain(version).executable()
    for fault, status in (("none", 0), ("no_shrinking", 1)):
        env = Toolchain(version).environment() | {"FAULT": fault}
        ran = subprocess.run(
            [zig, "build", source.stem], cwd=source.parent, env=env, capture_output=True
        )
        assert ran.returncode == status, ran.stderr
    assert b"fail: the two differ" in ran.stderr

    # Without the build, it needs only std. The runtime goes in where the comment says.
    planted = """
        const faulty = struct {
            fn setLength(_: ?*anyopaque, _: std.Io.File, _: u64) std.Io.File.SetLengthError!void {}
        };
        var table = threaded.io().vtable.*;
        if (init.args.vector.len > 1) table.fileSetLength = faulty.setLength;
        try alone.run(.{ .userdata = threaded.io().userdata, .vtable = &table }, program);"""
    source.write_text(source.read_text().replace("try alone.run(threaded.io(), program);", planted))
    subprocess.run([zig, "build-exe", source], cwd=tmp_path, check=True)
    program = tmp_path / source.stem
    commands = [program], [program, "faulty"]
    runs = [subprocess.run(each, cwd=tmp_path, capture_output=True) for each in commands]
    assert [run.returncode for run in runs] == [0, 1], runs
    assert b"the two differ" in runs[1].stderr


@pytest.mark.parametrize(
    ("fault", "name", "outcome", "words"),
    [
        ("crash", "fuzz/set-length/crash", "crash", "panic: planted, in crash (faulty.zig"),
        pytest.param("hang", "fuzz/set-length/hang", "timeout", "no step", marks=pytest.mark.full),
        pytest.param("lost_cancel", "fuzz/*/hang", "timeout", "no step", marks=pytest.mark.full),
    ],
)
def test_a_crash_or_a_hang_is_a_finding(fuzz, fault, name, outcome, words):
    done = fuzz(*UNTIL_FOUND, fault=fault)
    assert done.returncode == 1, done.shown
    (finding,) = done.findings.values()
    assert Path(finding.case).match(name)
    assert finding.outcome == outcome
    assert words in finding.message


def test_ctrl_c_keeps_what_was_found(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "iobench", "fuzz", "--runtime", FAULTY, "--seed", "1"]
    with subprocess.Popen(
        [*command, "--budget", "1h", "--out", "out.jsonl"],
        cwd=tmp_path,
        env={**os.environ, "FAULT": "no_shrinking", "TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stdout if line.startswith("fuzz/"))
        process.send_signal(signal.SIGINT)
        assert "1 new finding" in process.stdout.read()
    assert process.returncode == 1
    (results,) = read_results(tmp_path / "out.jsonl").runs
    assert [case.outcome for case in results.stored.cases] == ["fail", "pass"]
    assert len([*(tmp_path / "out-findings").glob("*-*.zig")]) >= 1
    assert (tmp_path / "out-findings/build.zig").exists()
    assert [*scratch.iterdir()] == []


@pytest.mark.parametrize(
    ("arguments", "fault", "words"),
    [
        (("--budget", "soon"), "none", "--budget"),
        (("--against", "threded"), "none", "threaded"),
        (("--against", "direct"), "none", "not a std.Io"),
        (("--expect", "missing.txt"), "none", "missing.txt: no such file"),
        ((), "no_start", "the runtime did not start: the adapter returned error.NoRing"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(fuzz, tmp_path, arguments, fault, words):
    done = fuzz(*arguments, fault=fault)
    assert done.returncode == 2
    assert words in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["scratch"]


@pytest.mark.full
@pytest.mark.parametrize("version", SUPPORTED_VERSIONS)
@pytest.mark.parametrize("runtime", ["threaded", "evented", "evented-epoll", "coro"])
def test_the_built_in_runtimes_give_no_finding(fuzz, runtime, version):
    done = fuzz("--seed", 1, "--programs", 1000, "--zig", version, runtime=runtime)
    assert done.returncode == 0, done.shown
