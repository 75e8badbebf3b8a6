"""No option of `std.Io` can be ignored without a case failing. options.zig finds the options."""

import functools
import json
import os
from pathlib import Path

import pytest

from iobench.build.toolchain import DEFAULT_VERSION, SUPPORTED_VERSIONS

HERE = Path(__file__).parent
FAULTLESS = "faultless"


def read_rows(name):
    lines = (HERE / name).read_text().splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


WITNESSES = {row[0]: row[1] for row in read_rows("witnesses.txt")}
SLOW = {row[0] for row in read_rows("witnesses.txt") if row[2:] == ["slow"]}
QUICK = [name for name in WITNESSES if name not in SLOW][::5]
WITHOUT_EFFECT = {row[0]: " ".join(row[2:]) for row in read_rows("without_effect.txt")}


def on_zig(version, *values, slow=False):
    is_full = slow or version != DEFAULT_VERSION
    return pytest.param(version, *values, marks=[pytest.mark.full] if is_full else [])


@pytest.fixture(scope="module")
def runner(named_runner):
    return named_runner(HERE / "adapter.zig")


@pytest.fixture(scope="module")
def options_of(runner, tmp_path_factory):
    @functools.cache
    def listed(version):
        env = {**os.environ, "TMPDIR": str(tmp_path_factory.mktemp("list"))}
        done = runner(version, "list", "--in-process", "open/read-only", env=env)
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    return listed


def result_of(runner, version, name, case):
    done = runner(version, name, "--json", "--case", case)
    assert done.returncode in (0, 1), done.stderr
    records = map(json.loads, done.stdout.splitlines())
    [result] = [record for record in records if record["kind"] == "case"]
    return result


@pytest.mark.parametrize("version", [on_zig(version) for version in SUPPORTED_VERSIONS])
def test_every_option_has_a_witness_or_a_reason(options_of, version):
    options = options_of(version)
    assert len(set(options)) == len(options), "two options have one name"
    missing = [name for name in options if name not in WITNESSES and not WITHOUT_EFFECT.get(name)]
    assert not missing, "add a case that sees the effect of each, and name it in witnesses.txt"


@pytest.mark.full
def test_the_lists_name_each_option_once_and_nothing_else(options_of):
    options = {name for version in SUPPORTED_VERSIONS for name in options_of(version)}
    rows = read_rows("witnesses.txt") + read_rows("without_effect.txt")
    assert sorted(row[0] for row in rows) == sorted(options)


@pytest.mark.parametrize(
    ("version", "option"),
    [on_zig(v, name, slow=name not in QUICK) for v in SUPPORTED_VERSIONS for name in WITNESSES],
)
def test_ignoring_the_option_fails_its_witness(runner, options_of, version, option):
    if option not in options_of(version):
        pytest.skip(f"Zig {version} does not have this option")
    control = result_of(runner, version, FAULTLESS, WITNESSES[option])
    if control["outcome"] == "skipped" and "Zig version" not in control["message"]:
        pytest.skip(control["message"])
    assert control["outcome"] == "pass", f"with the option honoured: {control['message']}"
    result = result_of(runner, version, option, WITNESSES[option])
    assert result["outcome"] in ("fail", "crash", "timeout", "unsupported")


def test_a_mistyped_option_is_refused(runner):
    done = runner(DEFAULT_VERSION, "dirOpenFile.no_such_option", "--case", "open/read-only")
    assert done.returncode == 2
    assert "NoSuchOption" in done.stderr
