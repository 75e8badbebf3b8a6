"""The Zig tests of the switch, the loop and the schedulers, beyond native Debug builds."""

import pytest

from iobench.build.toolchain import SUPPORTED_VERSIONS

pytestmark = pytest.mark.full


@pytest.mark.parametrize("version", SUPPORTED_VERSIONS)
@pytest.mark.parametrize("release", ["safe", "fast", "small"])
def test_in_every_build_mode(build, version, release):
    build("test-runtimes", f"--release={release}", version=version)


@pytest.mark.parametrize("release", ["off", "fast"])
def test_on_aarch64(build, program, release):
    program("qemu-aarch64")  # Without it Zig would skip the tests, and succeed.
    build("test-runtimes", "-Dtarget=aarch64-linux", "-fqemu", f"--release={release}")
