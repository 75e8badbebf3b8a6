"""A build that the host spoils is exit status 2 with its cause, and never the runtime's failure."""

import os
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from iobench.build import programs
from iobench.build.cache import cached_folder
from iobench.build.selection import select_runtimes
from iobench.build.yardsticks import run_compiler
from iobench.cli import main
from iobench_analysis.errors import InputError

STEP = "install\n+- run printf\n   +- compile exe iobench-worker Debug native failure\n"
END = "\nerror: the following build command failed with exit code 1:\n/c/o/1/build /OutOfMemory\n"
RUNNER = f"/c/builds/0.16.0/o/{'5f' * 16}/build"
IN_NAMESPACE = ["unshare", "--map-root-user", "--mount"]


@pytest.fixture
def build_with(tmp_path, scratch_cache):
    """Builds with a compiler that prints `said`, and then runs `ending`."""

    def run(said="", ending="exit 1"):
        zig = tmp_path / "zig"
        (tmp_path / "said").write_text(said)
        lines = ['[ "$1" = version ] && exec echo 0.16.0', f"cat '{tmp_path}/said' >&2", ending]
        zig.write_text("\n".join(["#!/bin/sh", *lines]))
        zig.chmod(0o755)
        return programs.build(*select_runtimes(["threaded"], str(zig)), "worker", "debug")

    return run


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        (f"{STEP}error: thread 5 panic: DWARF TODO: 'NoSpaceLeft' while updating{END}", "is full"),
        (f"{STEP}error: ld.lld: failed to write output: No space left on device{END}", "is full"),
        ("error: DiskQuota", "quota"),
        (f"{STEP}error: failed to spawn zig compiler /z: ProcessFdQuotaExceeded{END}", "ulimit -n"),
        ("a.zig:1:1: error: unable to load 'a.zig': SystemFdQuotaExceeded", "ulimit -n"),
        (f"{STEP}error: failed to spawn zig compiler /z: SystemResources{END}", "ulimit -u"),
        (f"{STEP}error: process terminated with signal XFSZ{END}", "ulimit -f"),
        (f"{STEP}error: process terminated with signal KILL{END}", "out-of-memory killer"),
        (f"{STEP}error: LLVM ERROR: out of memory{END}", "ran out of memory"),
        ("error: unable to open global cache directory '/a/x': NotDir", "permissions"),
        ("build.zig.zon:4:9: error: unable to connect to server: NameServerFailure", "network"),
        (f"error: failed to spawn build runner {RUNNER}: InvalidExe", "damaged"),
        (f"error: failed to spawn build runner {RUNNER}: FileNotFound", "damaged"),
        (f"error: the following build command terminated with signal SEGV:\n{RUNNER}", "damaged"),
    ],
)
def test_what_zig_says_of_the_host_is_no_build_failure(build_with, said, cause):
    with pytest.raises(InputError, match=cause):
        build_with(said)


@pytest.mark.parametrize(
    "said",
    [
        "a.zig:2:5: error: expected type 'void', found 'error{OutOfMemory}'\n  x.NoSpaceLeft\n  ^",
        "a.zig:2:5: error: unable to resolve comptime value\n  return error.SystemResources;\n  ^",
        f"thread 1 panic: no\n/b.zig:3:5: 0x1f in build\n  f(error.AccessDenied);\n  ^~~\n{END}",
        f"{STEP}error: process terminated with signal SEGV{END}",
    ],
)
def test_a_fault_in_the_code_stays_a_result_whatever_it_quotes(build_with, said):
    assert isinstance(build_with(said), programs.BuildFailure)


@pytest.mark.parametrize("ending", ["kill -s KILL $$", "kill -s TERM $$", "exit 137"])
def test_a_compiler_that_is_killed(build_with, ending, tmp_path):
    with pytest.raises(InputError, match="was killed"):
        build_with(ending=ending)
    with pytest.raises(InputError, match="was killed"):
        run_compiler([tmp_path / "zig"], tmp_path, os.environ)


@pytest.mark.parametrize("kept_bytes", [None, 0, 5000])
def test_a_program_that_the_cache_has_lost(build_with, tmp_path, kept_bytes):
    program = shutil.copy(shutil.which("sh"), tmp_path / "worker")
    ending = f"printf '\\0executable=%s' '{program}'"
    assert build_with(ending=ending).executable == program
    program.unlink() if kept_bytes is None else os.truncate(program, kept_bytes)
    with pytest.raises(InputError, match="cache is damaged"):
        build_with(ending=ending)


def test_a_damaged_folder_is_written_again_and_a_failed_one_leaves_nothing(scratch_cache):
    def fill(folder):
        (folder / "a").write_text("whole")

    file = cached_folder("trial/kept", fill) / "a"
    (file.parent / "added-by-a-build").touch()
    assert cached_folder("trial/kept", pytest.fail) == file.parent
    for damage in (file.unlink, lambda: file.write_text("wh")):
        damage()
        assert (cached_folder("trial/kept", fill) / "a").read_text() == "whole"

    with pytest.raises(InputError, match="Cannot write to the cache"):
        cached_folder("trial/failed", lambda folder: (fill(folder), (folder / "a/b").touch()))
    assert not [path for path in scratch_cache.glob("trial/failed*") if path.is_dir()]


@pytest.mark.parametrize(
    ("mounting", "command", "cause"),
    [
        ("-o size=4k none cache/builds", "conform --runtime threaded", "is full"),
        ("-o ro none cache/builds", "list", "read-only"),
        ("-o noexec none cache", "bench --runtime threaded", "noexec"),
        ("-o size=64k none cache", "gate --base HEAD --runtime a.zig", "No space left on device"),
    ],
)
def test_a_real_cache_that_cannot_be_used(tmp_path, adapter_source, mounting, command, cause):
    if not shutil.which("unshare") or subprocess.run([*IN_NAMESPACE, "true"]).returncode:
        pytest.skip("needs user namespaces")
    (tmp_path / "a.zig").write_text(adapter_source + "// More than the cache holds.\n" * 9000)
    script = f"""
        git init -q . && git add . && git -c user.name=A -c user.email=a@b.invalid commit -qm A
        mkdir -p cache/builds && mount -t tmpfs {mounting} && "$0" -m iobench {command}
    """
    done = subprocess.run(
        [*IN_NAMESPACE, "sh", "-c", script, sys.executable],
        cwd=tmp_path,
        env=os.environ | {"IOBENCH_CACHE_DIR": "cache"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert "compile:" not in done.stderr
    assert not list(tmp_path.rglob("*.jsonl"))


def test_too_little_address_space_is_refused_since_zig_would_hang(build_with, monkeypatch):
    monkeypatch.setattr("resource.getrlimit", lambda _: (300 * 2**20, -1))
    with pytest.raises(InputError, match="ulimit -v"):
        build_with()


@pytest.mark.parametrize(
    "error", [OSError(24, "Too many open files"), MemoryError("Out of memory"), KeyError("a bug")]
)
def test_no_exception_looks_like_a_regression(monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(programs, "project_dir", fail)
    result = CliRunner().invoke(main, ["gate", "--base=threaded", "--head=threaded"])
    assert result.exit_code == 2
    assert str(error) in result.output
