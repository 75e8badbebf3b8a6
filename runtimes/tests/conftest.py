import os
import shutil
import subprocess

import pytest

from iobench.build.toolchain import DEFAULT_VERSION, Toolchain
from iobench.host.locations import zig_package_dir


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Runs `zig build`, and returns the folder of the programs that it installed."""

    def run(*arguments, folder=".", version=DEFAULT_VERSION):
        toolchain, prefix = Toolchain(version), tmp_path_factory.mktemp("zig-out")
        done = subprocess.run(
            [toolchain.executable(), "build", "--prefix", prefix, *arguments],
            cwd=zig_package_dir() / folder,
            env={**toolchain.environment(), "PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
            timeout=1800,
        )
        assert done.returncode == 0, done.stderr
        return prefix / "bin"

    return run


@pytest.fixture(scope="session")
def trials(build):
    return build("trials")


@pytest.fixture
def program():
    """Finds a program that these tests need, or skips."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")
