"""The Makefile's own decisions, with stand-ins for the slow or privileged programs."""

import shutil
import subprocess
import sys

import pytest

from iobench.host.locations import zig_package_dir

ROOT = zig_package_dir()


def stand_in(path, script=""):
    """A program that notes its call in the file `calls` of the working folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\necho "{path.name} $*" >>calls\n{script}\n')
    path.chmod(0o755)


def calls(folder, program):
    lines = (folder / "calls").read_text().splitlines()
    return [line for line in lines if line.startswith(f"{program} ")]


@pytest.fixture
def make(tmp_path):
    (tmp_path / "harness").mkdir()
    for name in ("Makefile", "pyproject.toml", "harness/install-fio.sh"):
        shutil.copy2(ROOT / name, tmp_path / name)
    stand_in(tmp_path / ".venv/bin/iobench", '[ "$1" != bench ] || exit "$BENCH_STATUS"')
    stand_in(tmp_path / ".venv/bin/python", f'exec "{sys.executable}" "$@"')
    (tmp_path / "bin").mkdir()
    for name in ("make", "sh", "date", "ln"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))

    def run(*arguments, **env):
        env["PATH"] = str(tmp_path / "bin")
        return subprocess.run(["make", *arguments], cwd=tmp_path, env=env, capture_output=True)

    return run


@pytest.mark.parametrize(("status", "reports"), [("0", 1), ("1", 1), ("2", 0), ("130", 0)])
def test_bench_all_reports_failed_cells_but_not_a_run_that_never_was(
    make, tmp_path, status, reports
):
    stand_in(tmp_path / "bin/fio")
    stand_in(tmp_path / "bin/id")
    done = make("bench-all", "PROFILE=standard", BENCH_STATUS=status)
    assert (done.returncode == 0) == (status == "0")
    assert calls(tmp_path, "iobench")[0].startswith(
        "iobench bench --profile standard --out results/"
    )
    assert len(calls(tmp_path, "iobench report")) == reports


@pytest.mark.parametrize(
    ("user", "programs", "installer"),
    [
        (0, {"apt-get": 0, "micromamba": 0}, "apt-get"),
        (0, {"apt-get": 100, "micromamba": 0}, "micromamba"),
        (1000, {"apt-get": 0, "micromamba": 0}, "micromamba"),
        (1000, {"apt-get": 0}, "python"),
        (0, {"apt-get": 0, "fio": 0}, None),
    ],
)
def test_setup_installs_fio_where_it_can_and_else_says_how(
    make, tmp_path, user, programs, installer
):
    (tmp_path / "calls").touch()
    stand_in(tmp_path / "bin/id", f"echo {user}")
    for name, status in programs.items():
        stand_in(tmp_path / "bin" / name, f"exit {status}")

    done = make("setup")

    assert done.returncode == 0
    called = [line.split()[0] for line in (tmp_path / "calls").read_text().splitlines()]
    assert (called[-1] if called else None) == installer
    assert (b"sudo apt-get install fio" in done.stdout) == (installer == "python")
    assert user == 0 or "apt-get" not in called
