"""Runs each program of `situations/` on each set-up of the runtimes."""

import re
import subprocess
from pathlib import Path

import pytest

from iobench.build.toolchain import SUPPORTED_VERSIONS

SETUPS = ["evented_1", "evented_2", "epoll_1", "epoll_2", "coro", "coro_epoll"]
SITUATIONS = [
    f"{path.stem}.{function}"
    for path in sorted(Path(__file__).with_name("situations").glob("*.zig"))
    for function in re.findall(r"^pub fn (\w+)\(kind: Runtime.Kind", path.read_text(), re.MULTILINE)
]


def run_on_each_setup(programs, situation, folder):
    for setup in SETUPS:
        (folder / situation / setup).mkdir(parents=True)
        done = subprocess.run(
            [programs / "situations", setup, situation],
            cwd=folder / situation / setup,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, f"{situation} on {setup}:\n{done.stderr}"


@pytest.mark.parametrize("situation", SITUATIONS)
def test_it_works(trials, tmp_path, situation):
    run_on_each_setup(trials, situation, tmp_path)


@pytest.mark.full
@pytest.mark.parametrize("version", SUPPORTED_VERSIONS)
def test_all_work_in_an_optimised_build(build, tmp_path, version):
    programs = build("trials", "--release=fast", version=version)
    for situation in SITUATIONS:
        run_on_each_setup(programs, situation, tmp_path)
