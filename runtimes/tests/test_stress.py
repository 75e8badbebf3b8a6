"""Runs `stress/main.zig`. STRESS_SECONDS sets the length of the `full` runs."""

import os
import re
import subprocess

import pytest

from iobench.build.toolchain import SUPPORTED_VERSIONS

SETUPS = [("evented", 1), ("evented", 3), ("evented", 64), ("evented-epoll", 3), ("coro", 1)]


def stress(command, runtime, threads, seconds, folder):
    """Returns whether the run included the episodes on the slow disk."""
    done = subprocess.run(
        [*command, runtime, str(threads), str(seconds), "1"],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=seconds + 300,
    )
    assert done.returncode == 0, done.stderr
    canceled, finished = re.search(r"(\d+) calls canceled, (\d+) finished", done.stderr).groups()
    assert int(canceled) > 0 and int(finished) > 0
    assert not list(folder.iterdir())
    return "on the slow disk" in done.stderr


def skip_unless(had_slow_disk):
    if not had_slow_disk:
        pytest.skip("the other episodes passed, but this machine cannot mount the slow disk")


@pytest.mark.parametrize(("runtime", "threads"), SETUPS)
def test_nothing_is_lost_doubled_or_leaked(trials, tmp_path, runtime, threads):
    skip_unless(stress([trials / "stress"], runtime, threads, 2, tmp_path))


@pytest.mark.full
@pytest.mark.parametrize("version", SUPPORTED_VERSIONS)
@pytest.mark.parametrize(("runtime", "threads"), SETUPS)
def test_optimised_builds_hold_too(build, tmp_path, version, runtime, threads):
    programs = build("trials", "--release=fast", version=version)
    seconds = int(os.environ.get("STRESS_SECONDS", "20"))
    skip_unless(stress([programs / "stress"], runtime, threads, seconds, tmp_path))


@pytest.mark.full
@pytest.mark.parametrize("release", ["off", "fast"])
def test_epoll_holds_on_aarch64(build, program, tmp_path, release):
    emulator = program("qemu-aarch64")
    programs = build("trials", "-Dtarget=aarch64-linux", f"--release={release}")
    for runtime in ("evented-epoll", "coro"):
        stress([emulator, programs / "stress"], runtime, 2, 5, tmp_path)
