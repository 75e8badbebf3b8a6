"""The runner compiles for other systems, and their path through it runs on Linux with libc."""

import json
import subprocess

import pytest

from iobench.build.selection import select_runtimes
from iobench.build.toolchain import DEFAULT_VERSION, SUPPORTED_VERSIONS
from iobench.host import system
from iobench.host.locations import zig_package_dir
from iobench.library import programs
from iobench.library.run import default_runtimes
from iobench.library.source import DEFAULT_STEP, find_library

ROOT = zig_package_dir()
TARGETS = (
    "aarch64-macos",
    "x86_64-windows-gnu",
    "x86_64-freebsd",
    "x86_64-netbsd",
    "x86_64-openbsd",
    "x86-linux-musl",
    "arm-linux-musleabihf",
    "riscv64-linux-musl",
)
# Threaded takes these bytes from libc's arc4random, where there is one, and looks for no cancel.
FAILS_WITH_LIBC = {"cancel/pending-at-secure-random"}


@pytest.mark.parametrize(
    ("version", "target"),
    [
        pytest.param(
            *each, marks=() if each == (DEFAULT_VERSION, "aarch64-macos") else pytest.mark.full
        )
        for version in SUPPORTED_VERSIONS
        for each in ((version, target) for target in TARGETS)
    ],
)
def test_the_runner_and_the_portable_cases_compile(zig_build, version, target):
    done = zig_build(version, ROOT, "check", f"-Dtarget={target}")
    assert done.returncode == 0, done.stdout


@pytest.mark.full
@pytest.mark.parametrize("target", ["aarch64-macos", "x86_64-freebsd"])
def test_a_librarys_tests_compile(monkeypatch, tmp_path, target):
    def for_target(compilers, runtime, project, mode, flags, *rest):
        flags = [*flags, f"-Dtarget={target}", "--prefix", str(tmp_path)]
        return natively(compilers, runtime, project, mode, flags, *rest)

    natively = programs.zig_build
    monkeypatch.setattr(programs, "zig_build", for_target)
    monkeypatch.setattr(system, "zig_os", lambda: target.split("-")[1])
    library = find_library(ROOT / "examples/overdraft.zig", DEFAULT_STEP, ())
    runtimes = select_runtimes(default_runtimes(), None)
    for built in programs.build_tests(library, runtimes, "debug"):
        assert isinstance(built, programs.BuiltTests), built.message


@pytest.mark.full
@pytest.mark.parametrize("version", SUPPORTED_VERSIONS)
def test_the_posix_path_ends_as_threaded_does(zig_build, tmp_path, version):
    built = zig_build(version, ROOT, "runner", "-Dposix-only", "--prefix", str(tmp_path))
    assert built.returncode == 0, built.stdout
    expect = ("--expect", ROOT / "runtimes/expectations/threaded.txt")
    done = subprocess.run(
        [tmp_path / "bin/iobench-conformance", "--json", "--time-limit=60", *expect],
        stdout=subprocess.PIPE,
        timeout=900,
    )
    cases = [each for each in map(json.loads, done.stdout.splitlines()) if each["kind"] == "case"]
    assert {case["case"] for case in cases if not case["as_expected"]} <= FAILS_WITH_LIBC
    assert sum(case["outcome"] == "pass" for case in cases) > 1000
    assert sum(case["message"] == "needs Linux" for case in cases) > 100
