import shutil
import subprocess

import pytest

from iobench.build.toolchain import Toolchain
from iobench.host.locations import zig_package_dir


@pytest.fixture
def zig_build():
    """Runs `zig build` with no Python, nor any other program, on PATH."""

    def run(version, folder, *arguments):
        toolchain = Toolchain(version)
        return subprocess.run(
            [toolchain.executable(), "build", *map(str, arguments)],
            cwd=folder,
            env={**toolchain.environment(), "PATH": "/nonexistent"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1800,
        )

    return run


@pytest.fixture
def clone(tmp_path):
    """A new repository with the checkout's files as they are now, committed or not."""
    root, clone = zig_package_dir(), tmp_path / "clone"
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=root, text=True).split("\0"):
        if (root / name).is_file():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, clone / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Copy"]):
        subprocess.run([*git, *step], cwd=clone, check=True, capture_output=True)
    return clone
