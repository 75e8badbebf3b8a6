"""`iobench test`, on real libraries and real runtimes."""

import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

from iobench.build.toolchain import DEFAULT_VERSION, SUPPORTED_VERSIONS, Toolchain
from iobench.host.locations import zig_package_dir

HERE = Path(__file__).parent
HASTY = zig_package_dir() / "examples/hasty"
ENDINGS = HERE / "endings.zig"
ODD = '=Odd [red]<b> "it\'s" # $(id) \\ é  '
# 0.17.0 is a release that iobench is not otherwise tested with.
OTHER_ZIGS = [*SUPPORTED_VERSIONS[1:], "0.17.0"]
each_zig = pytest.mark.parametrize(
    "zig", [DEFAULT_VERSION, *(pytest.param(zig, marks=pytest.mark.full) for zig in OTHER_ZIGS)]
)


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.full
def test_the_example_shows_each_assumption_and_is_not_changed(run):
    before = files(HASTY)
    done = run(HASTY, timeout=900)
    assert done.returncode == 1, done.shown
    for runtime in ("inline-async", "chaos"):
        case = done.cases[runtime, "async runs beside its caller"]
        assert case.outcome == "skipped" or case.message.startswith("deadlock")
    assert done.cases["coro", "other tasks run while one spins"].outcome in ("fail", "timeout")
    assert {n for (on, n), c in done.cases.items() if (on, c.outcome) == ("chaos", "fail")} == {
        "a read fills its buffer",
        "a write takes all its bytes",
        "a futex wakes for a reason",
        "a task starts soon",
        "tasks start in order",
    }
    assert done.cases["evented", "a read fills its buffer"].outcome == "pass"
    order = ("Differ between", "a read fills", "The same on", "Never used", "tickets count up")
    assert sorted(order, key=done.stdout.index) == [*order]
    assert "fail on chaos (seed 0): hasty.test.a read fills its buffer" in done.stdout
    assert "loadCounter (src/hasty.zig:" in done.stdout
    assert files(HASTY) == before


@each_zig
def test_tests_end_as_under_zig_test(run, iobench, tmp_path, zig):
    done = run(
        ENDINGS, "--zig", zig, "--time-limit", 3, "--junit", "j.xml", on=["threaded", "coro"]
    )
    assert done.returncode == 1, done.shown
    for name, outcome, message in [
        ("passes", "pass", ""),
        ("skips", "skipped", "SkipZigTest"),
        ("leaks", "fail", "leaked memory"),
        ("logs", "fail", "logged 1 error"),
        ("panics", "crash", "on purpose"),
        ("forgets a future", "fail", "leak"),
        ("hangs", "timeout", "deadlock: every thread"),
        ("fuzzes", "fail", "error.Refused"),
        (ODD, "fail", "error.Odd"),
    ]:
        case = done.cases["threaded", name]
        assert (case.outcome, message in (case.message or "")) == (outcome, True), name
    for runtime in ("threaded", "coro"):
        stacks = "\n".join(done.cases[runtime, "hangs"].details["stacks"])
        assert stacks.count("waitForEver (endings.zig:") == stacks.count("test.hangs (") == 1
    details = {name: case.details for (on, name), case in done.cases.items() if on == "coro"}
    assert [name for name in details if details[name]["own_threaded"]] == ["has a Threaded"]
    assert (details["passes"]["used_io"], details["logs"]["used_io"]) == (True, False)
    assert details["is slow on one"]["slower"] >= 3
    assert "has a Threaded (own Threaded)" in done.stdout
    assert ODD.strip() in done.stdout
    names = {each.get("name") for each in ElementTree.parse(tmp_path / "j.xml").iter("testcase")}
    assert names == {case.case for case in done.cases.values()}
    assert all(name.startswith("test/endings/endings.test.") for name in names)

    (line,) = (each for each in done.stdout.splitlines() if "rerun: " in each and "Odd" in each)
    again = iobench(*shlex.split(line)[2:])
    assert "threaded: 0 pass, 1 fail; 1 unexpected" in again.stdout


def test_one_file_of_expectations_serves_every_runtime(run, tmp_path):
    chosen = (ENDINGS, "--filter", "Odd", "--filter", "passes")
    both = ["threaded", "coro"]
    written = run(*chosen, "--write-expect", "known.txt", on=both)
    assert written.returncode == 0, written.shown
    assert len(written.cases) == 4
    known = tmp_path / "known.txt"
    assert [f"runtime={name}" in known.read_text() for name in both] == [True, True]
    assert run(*chosen, "--expect", known, on=both).returncode == 0
    assert run(*chosen, "--expect", known, on=["evented"]).returncode == 1

    known.write_text('\ufeff"test/endings/endings.test.passes" fail # For all.\r\n')
    stale = run(ENDINGS, "--filter", "passes", "--expect", known, on=["coro"])
    assert (stale.returncode, "It passes now" in stale.stdout) == (1, True)
    known.write_text('"test/endings/endings.test.pases" fail # A typo.\n')
    typo = run(*chosen, "--expect", known, on=["coro"])
    assert (typo.returncode, "Did you mean" in typo.stderr) == (2, True)


@pytest.mark.full
@each_zig
def test_a_package_is_built_by_its_own_build(run, zig):
    package = HERE / "awkward"
    before = files(package)
    done = run(package, "--zig", zig, "--step", "unit", "-Danswer=42", on=["threaded", "coro"])
    assert done.returncode == 0, done.shown
    assert {case.case for case in done.cases.values()} == {
        "test/awkward/served.test.has what its build gives it",
        "test/awkward/served.test.overwrites its fixture",
        "test/second/second.test.runs",
    }
    assert not done.cases["coro", "has what its build gives it"].details["used_io"]
    assert "replaces the package's own test runner in awkward." in done.stderr
    assert "Not covered: the step 'run false'" in done.stderr
    assert files(package) == before
    for arguments, complaint in [
        ([], "--step: install, uninstall, unit"),
        (["-Dx"], "has: answer"),
    ]:
        refused = run(package, "--zig", zig, *arguments)
        assert (refused.returncode, complaint in refused.stderr) == (2, True), refused.shown


@pytest.mark.full
def test_a_runtime_that_does_not_build_is_a_result_and_a_library_is_bad_input(run, tmp_path):
    (tmp_path / "broken.zig").write_text("test { missing(); }")
    library = run("broken.zig", on=["coro"])
    assert (library.returncode, "undeclared identifier 'missing'" in library.stderr) == (2, True)
    manifest = zig_package_dir() / "examples/ticked/iobench/ticked.toml"
    done = run(ENDINGS, "--filter", "passes", on=["broken.zig", f"{manifest}:fine"])
    assert done.returncode == 1, done.shown
    assert {key: case.outcome for key, case in done.cases.items()} == {
        ("broken", "test/runtime/builds"): "build_failed",
        ("ticked-fine", "passes"): "pass",
    }


@pytest.mark.full
@pytest.mark.parametrize(
    ("builds_tests", "complaint"),
    [(True, "undeclared identifier 'missing'"), (False, "iobench itself does not compile")],
)
def test_an_untested_zig_is_blamed_only_if_it_builds_no_test(
    run, tmp_path, builds_tests, complaint
):
    """This one never builds the conformance cases, which a library's tests do not need."""
    real = f'exec {shlex.quote(str(Toolchain(DEFAULT_VERSION).executable()))} "$@"'
    fail = "echo 'run.zig:1:1: error: no member named Io' >&2; exit 1"
    (zig := tmp_path / "zig").write_text(f"""#!/bin/sh
        case "$*" in
            version) echo 0.16.99 ;;
            build*-Dfile=*) {real if builds_tests else fail} ;;
            build*) {fail} ;;
            *) {real} ;;
        esac""")
    zig.chmod(0o755)
    (tmp_path / "broken.zig").write_text("test { missing(); }")
    done = run("broken.zig", "--zig", zig, on=["threaded"])
    assert (done.returncode, complaint in done.stderr) == (2, True), done.shown


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["gone"], "gone does not exist"),
        (["."], "has no build.zig"),
        ([__file__], "is not a Zig file"),
        ([ENDINGS, "-Dx"], "is one file"),
        ([HASTY, "-D=1"], "names no option"),
        ([HASTY, "--runtime", "direct"], "not a std.Io"),
        ([ENDINGS, "--filter", "has a Threaded"], "No test of endings used std.testing.io"),
        ([ENDINGS, "--filter", "no such test"], "has no tests that --filter and --case select"),
    ],
)
def test_bad_input_is_named(run, arguments, complaint):
    done = run(*arguments, on=["threaded"])
    assert (done.returncode, complaint in done.stderr) == (2, True), done.shown
