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

from iobench.build.programs import Built, build
from iobench.build.selection import select_runtimes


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

    def of(adapter):
        @functools.cache
        def executable(version):
            [runtime] = select_runtimes([str(adapter)], version)
            built = build(runtime, "conformance", "debug")
            assert isinstance(built, Built), built.message
            folder = tmp_path_factory.mktemp("runners")
            folder.chmod(0o755)  # Some cases start the runner as another user.
            return Path(shutil.copy(built.executable, folder / "faultless"))

        def run(version, name, *arguments, env=None):
            named = executable(version).with_name(name)
            if not named.exists():
                named.hardlink_to(executable(version))
            command = [named, *map(str, arguments)]
            return subprocess.run(command, capture_output=True, text=True, timeout=600, env=env)

        return run

    return of
