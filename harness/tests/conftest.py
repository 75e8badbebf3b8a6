"""Fixtures for every test of the harness.

Tests share the user's build cache, so a program that several of them need is built once.
"""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from iobench.build.programs import Built, build_all
from iobench.build.selection import select_runtimes
from iobench.build.target import parse_target
from iobench.conform.emulators import find_emulator


@pytest.fixture
def iobench(tmp_path):
    """Runs the real command, in a scratch folder unless `cwd` is given."""

    def run(*arguments, cwd=None, env=None, timeout=600):
        return subprocess.run(
            [sys.executable, "-m", "iobench", *map(str, arguments)],
            cwd=cwd or tmp_path,
            env={**os.environ, "COLUMNS": "200", "NO_COLOR": "1", **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    return run


@pytest.fixture(scope="module")
def named_runner(tmp_path_factory):
    """For an adapter that takes its fault from the executable's name: runs it under a name."""

    def of(adapter, triple=None):
        target = triple and parse_target(triple)
        emulator = target and find_emulator(target)

        @functools.cache
        def executable(version):
            runtimes = select_runtimes([str(adapter)], version)
            [built] = build_all(runtimes, "conformance", "debug", target=target)
            assert isinstance(built, Built), built.message
            folder = tmp_path_factory.mktemp("runners")
            folder.chmod(0o755)  # Some cases start the runner as another user.
            return Path(
                shutil.copy(built.executable, folder / f"faultless{built.executable.suffix}")
            )

        def run(version, name, *arguments, env=None):
            named = executable(version).with_name(name + executable(version).suffix)
            if not named.exists():
                named.hardlink_to(executable(version))
            command = [named, *map(str, arguments)]
            if emulator:
                command, env = [emulator.program, *command], emulator.environment
            # Wine's server would keep a pipe open for seconds.
            errors = subprocess.DEVNULL if emulator else subprocess.PIPE
            return subprocess.run(
                command, stdout=subprocess.PIPE, stderr=errors, text=True, timeout=600, env=env
            )

        return run

    return of
