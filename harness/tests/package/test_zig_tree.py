"""The Zig tests, and that both supported compilers accept the whole tree."""

import re
import tomllib

import pytest

from iobench.build.package_file import read_package_file
from iobench.build.toolchain import DEFAULT_VERSION, SUPPORTED_VERSIONS
from iobench.host.locations import zig_package_dir

ROOT = zig_package_dir()
OTHER_VERSIONS = [version for version in SUPPORTED_VERSIONS if version != DEFAULT_VERSION]


@pytest.mark.parametrize(
    "version", [DEFAULT_VERSION, *(pytest.param(v, marks=pytest.mark.full) for v in OTHER_VERSIONS)]
)
def test_the_zig_tests_pass(zig_build, version):
    done = zig_build(version, ROOT, "test", "--summary", "all")
    assert done.returncode == 0, done.stdout
    assert re.search(r"run test iobench (\d+ pass|cached)", done.stdout)


# Other tests build all of it with the default version.
@pytest.mark.parametrize(
    "version", [pytest.param(DEFAULT_VERSION, marks=pytest.mark.full), *OTHER_VERSIONS]
)
@pytest.mark.parametrize(
    "target", ["native", pytest.param("aarch64-linux", marks=pytest.mark.full)]
)
def test_the_tree_compiles(zig_build, version, target):
    done = zig_build(version, ROOT, "check", f"-Dtarget={target}")
    assert done.returncode == 0, done.stdout


def test_the_python_and_zig_packages_agree_on_versions():
    python = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    zig = read_package_file(ROOT)
    assert python["version"] == zig.version
    assert zig.minimum_zig_version == DEFAULT_VERSION
    assert f"ziglang=={DEFAULT_VERSION}" in python["dependencies"]
