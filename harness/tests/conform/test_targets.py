"""`iobench conform --target`, and the output of a runner that ran elsewhere."""

import collections
import json
import re
import subprocess

import pytest

from iobench.build.programs import build
from iobench.build.selection import select_runtimes
from iobench.build.toolchain import SUPPORTED_VERSIONS
from iobench_analysis.results.reader import read_results

WINDOWS = "x86_64-windows-gnu"
SOUND, FAULTY = "queue/put-waits-for-room", "spawn/heeds-pending-cancel"
# QEMU takes minutes for all the cases.
SAMPLE = [f"--case={each}" for each in ("future", "sleep", "times", "copy", "map", "child", "udp")]


@pytest.mark.full
@pytest.mark.parametrize("version", SUPPORTED_VERSIONS)
@pytest.mark.parametrize(
    ("target", "emulator", "selection", "least"),
    [
        ("x86-linux-musl", None, (), 2000),
        (WINDOWS, "Wine", (), 900),
        ("arm-linux-musleabihf", "QEMU", SAMPLE, 100),
        ("riscv64-linux-musl", "QEMU", SAMPLE, 100),
    ],
)
def test_threaded_ends_as_expected(conform, version, target, emulator, selection, least):
    done = conform("--target", target, "--zig", version, *selection, timeout=1800)
    assert done.returncode == 0, done.shown[-5000:]
    counts = collections.Counter(case.outcome for case in done.cases.values())
    assert counts.total() - counts["skipped"] >= least
    info = done.run.runtimes["threaded"]
    assert info.target == target
    assert (info.emulator and info.emulator.split()[0]) == emulator


@pytest.mark.full
def test_a_failure_under_wine_is_never_shown_as_one_of_windows(conform, iobench, tmp_path):
    case, expect = "random/secure-never-repeats-across-tasks", tmp_path / "expected.txt"
    options = ("--target", WINDOWS, "--case", case, "--case", SOUND)
    done = conform(*options, "--write-expect", expect, "--junit", "junit.xml")
    assert done.cases["threaded", case].outcome == "fail", done.shown
    assert f"--target {WINDOWS}" in done.cases["threaded", case].rerun
    assert re.search(rf"^{case} +fail +target=wine ", expect.read_text(), re.MULTILINE)
    assert conform(*options, "--expect", expect).returncode == 0
    assert 'name="emulator" value="Wine' in (tmp_path / "junit.xml").read_text()

    assert iobench("report", "run-0.jsonl", "--out", "site").returncode == 0
    pages = [each.read_text() for each in (tmp_path / "site").rglob("*.html")]
    naming = [page for page in pages if "EntropyUnavailable" in page]
    assert naming
    assert all("is no evidence about Windows" in page for page in naming)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--target", "windows"), "is not ARCH-OS or ARCH-OS-ABI"),
        (("--target", "x86-linux --help"), "is not ARCH-OS or ARCH-OS-ABI"),
        (("--target", "x68-linux"), "does not know the target 'x68-linux'"),
        (("--target", "aarch64-macos"), "No emulator can run aarch64-macos"),
        (("--target", "riscv64-linux"), "needs qemu-riscv64, which is not on PATH"),
        (("--target", WINDOWS), "needs wine, which is not on PATH"),
        (("--target", "x86-linux", "--runtime", "coro"), "coro needs Linux on x86_64 or aarch64"),
    ],
)
def test_a_target_that_cannot_run_is_refused_before_any_build(
    iobench, tmp_path, options, complaint
):
    done = iobench("conform", *options, env={"PATH": "/nonexistent"})
    assert done.returncode == 2
    assert complaint in done.stderr
    assert "Building" not in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def output():
    """The lines that a runner prints for one case that passes and one that fails."""
    [runtime] = select_runtimes(["threaded"], None)
    runner = build(runtime, "conformance", "debug").executable
    command = [runner, "--json", "--case", SOUND, "--case", FAULTY]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout.splitlines()


@pytest.fixture
def imported(iobench, tmp_path):
    def run(lines, *options, encoding="utf-8", ending="\n"):
        (tmp_path / "runner.json").write_bytes((ending.join(lines) + ending).encode(encoding))
        done = iobench("import", "runner.json", "--out", "out.jsonl", *options)
        if done.returncode == 0:
            (done.results,) = read_results(tmp_path / "out.jsonl").runs
        return done

    return run


@pytest.mark.parametrize("saved", [{}, {"encoding": "utf-16", "ending": "\r\n"}])
def test_a_runners_output_is_imported_with_its_target(imported, iobench, tmp_path, output, saved):
    start = json.loads(output[0]) | {"target": "x86_64-freebsd-none"}
    done = imported([json.dumps(start), *output[1:]], "--runtime", "mine", **saved)
    assert done.returncode == 0, done.stderr
    cases = {each.case: each for each in done.results.cases}
    assert (cases[SOUND].outcome, cases[FAULTY].outcome) == ("pass", "fail")
    assert cases[FAULTY].fault
    assert done.results.run.runtimes["mine"].target == "x86_64-freebsd-none"
    assert iobench("report", "out.jsonl", "--out", "site").returncode == 0
    assert "mine (x86_64-freebsd-none)" in (tmp_path / "site/conformance.html").read_text()


def test_output_that_ends_early_keeps_its_cases_and_says_so(imported, output):
    done = imported(output[:2], "--runtime", "mine")
    assert len(done.results.cases) == 1
    assert "The run ended early, after 1 of 2 cases" in done.stderr


@pytest.mark.parametrize(
    ("damage", "options", "complaint"),
    [
        (lambda lines: lines, (), "Give a name with --runtime"),
        (lambda lines: lines * 2, ("--runtime", "mine"), "the output of several runs"),
        (lambda lines: [lines[0], *lines[3:]], ("--runtime", "mine"), "is damaged"),
        (lambda lines: ['{"kind":"start"}'], (), "Build the runner from this version"),
    ],
)
def test_output_that_cannot_be_read_is_refused(
    imported, tmp_path, output, damage, options, complaint
):
    done = imported(damage(output), *options)
    assert done.returncode == 2
    assert complaint in done.stderr
    assert not (tmp_path / "out.jsonl").exists()
