"""The Zig tests of the name resolver, which needs nothing but std."""

import subprocess
from pathlib import Path

from iobench.build.toolchain import DEFAULT_VERSION, Toolchain


def test_its_parts_work_without_a_runtime(tmp_path):
    toolchain = Toolchain(DEFAULT_VERSION)
    done = subprocess.run(
        [toolchain.executable(), "test", Path(__file__).parents[1] / "io/dns/dns.zig"],
        cwd=tmp_path,
        env=toolchain.environment(),
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
