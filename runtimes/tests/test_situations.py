"""Runs each program of `situations/` on each set-up of the runtimes."""

import re
import subprocess
from pathlib import Path

import pytest

from iobench.build.toolchain import SUPPORTED_VERSIONS

SETUPS = [
    "default",
    "default_one_cpu",
    "evented_1",
    "evented_2",
    "epoll_1",
    "epoll_2",
    "coro",
    "coro_epoll",
]
SKIPPED_STATUS = 77
SITUATIONS = [
    f"{path.stem}.{function}"
    for path in sorted(Path(__file__).with_name("situations").glob("*.zig"))
    for function in re.findall(r"^pub fn (\w+)\(kind: Runtime.Kind", path.read_text(), re.MULTILINE)
]


def run_on_each_setup(program, situation, folder):
    """Returns whether this machine could set the situation up."""
    statuses = set()
    for setup in SETUPS:
        (folder / situation / setup).mkdir(parents=True)
        done = subprocess.run(
            [program, setup, situation],
            cwd=folder / situation / setup,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode in (0, SKIPPED_STATUS), f"{situation} on {setup}:\n{done.stderr}"
        statuses.add(done.returncode)
    return SKIPPED_STATUS not in statuses


def run_all(program, situations, folder):
    skipped = [name for name in situations if not run_on_each_setup(program, name, folder)]
    if skipped:
        pytest.skip(f"this machine lacks root, FUSE or a kernel feature for {', '.join(skipped)}")


@pytest.mark.parametrize("situation", SITUATIONS)
def test_it_works(trials, tmp_path, situation):
    run_all(trials / "situations", [situation], tmp_path)


def test_threads_of_libc_work_too(trials, tmp_path):
    situations = [
        "kept_threads.errnoStaysRightAcrossMoves",
        "kept_threads.othersGoOnBeside300SystemCalls",
        *(name for name in SITUATIONS if name.startswith(("forks.", "startup."))),
    ]
    run_all(trials / "situations_libc", situations, tmp_path)


@pytest.mark.full
@pytest.mark.parametrize("version", SUPPORTED_VERSIONS)
def test_all_work_in_an_optimised_build(build, tmp_path, version):
    programs = build("trials", "--release=fast", version=version)
    for program in ("situations", "situations_libc"):
        run_all(programs / program, SITUATIONS, tmp_path / program)
