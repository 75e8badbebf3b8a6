"""The conformance suite catches every mutant. docs/development.md#mutants describes them."""

import json
import re
from pathlib import Path

import pytest

from iobench.build.toolchain import DEFAULT_VERSION, SUPPORTED_VERSIONS
from iobench.host.locations import zig_package_dir

HERE = Path(__file__).parent
EXPECTATIONS = zig_package_dir() / "runtimes/expectations/threaded.txt"
FAULTLESS = "faultless"
# A race may take many seeds to lose. The first failure ends the run.
ATTEMPTS = 50


def read_witnesses():
    """Each mutant's case, and the mutants that are marked as slow."""
    lines = (HERE / "witnesses.txt").read_text().splitlines()
    rows = [line.split() for line in lines if line and not line.startswith("#")]
    return {row[0]: row[1] for row in rows}, {row[0] for row in rows if row[2:] == ["slow"]}


WITNESSES, SLOW = read_witnesses()
QUICK = [mutant for mutant in WITNESSES if mutant not in SLOW][::3]
PORTABLE = [each for each in WITNESSES if each.split(".")[0] in ("dirs", "futex", "tasks", "time")]


def on_zig(version, *values, slow=False):
    is_full = slow or version != DEFAULT_VERSION
    return pytest.param(version, *values, marks=[pytest.mark.full] if is_full else [])


@pytest.fixture(scope="module")
def runner(named_runner):
    return named_runner(HERE / "adapter.zig")


def cases_in(done):
    assert done.returncode in (0, 1), done.stderr
    records = map(json.loads, done.stdout.splitlines())
    return [record for record in records if record["kind"] == "case"]


def test_every_mutant_has_a_witness():
    declared = [
        f"{source.stem}.{name}"
        for source in (HERE / "faults").glob("*.zig")
        for name in re.findall(r"^pub const (\w+)", source.read_text(), re.MULTILINE)
    ]
    assert sorted(declared) == sorted(WITNESSES)


@pytest.mark.parametrize(
    ("version", "mutant"),
    [on_zig(v, each, slow=each not in QUICK) for v in SUPPORTED_VERSIONS for each in WITNESSES],
)
def test_the_mutant_is_caught(runner, version, mutant):
    if WITNESSES[mutant] == "?":
        cases = cases_in(runner(version, mutant, "--json", "--expect", EXPECTATIONS))
        found = [f"{case['case']}: {case['message']}" for case in cases if not case["as_expected"]]
        pytest.fail("\n".join([f"choose a witness from the {len(found)} that catch it:", *found]))
    assert_caught(runner, version, mutant)


@pytest.fixture(scope="module", params=["x86-linux-musl", "x86_64-windows-gnu"])
def foreign_runner(request, named_runner):
    return named_runner(HERE / "adapter.zig", request.param)


@pytest.mark.full
@pytest.mark.parametrize("mutant", PORTABLE)
def test_the_mutant_is_caught_on_another_target(foreign_runner, mutant):
    """One is skipped if Threaded itself does not pass its case there."""
    assert_caught(foreign_runner, DEFAULT_VERSION, mutant, "--expect", EXPECTATIONS)


def assert_caught(runner, version, mutant, *known):
    selection = ["--json", "--case", WITNESSES[mutant]]
    [control] = cases_in(runner(version, FAULTLESS, *selection, *known))
    if control["outcome"] == "skipped" or (control["reason"] and control["outcome"] != "pass"):
        pytest.skip(control["message"])
    assert control["outcome"] == "pass", f"the case fails without the fault: {control['message']}"

    # A hang need not take the whole default limit, but must be far beyond what load explains.
    limit_s = 3 + round(20 * control["duration_ns"] / 1e9)
    repeats = ["--repeat", ATTEMPTS, "--jobs", 1, "--fail-fast", "--time-limit", limit_s]
    [result] = cases_in(runner(version, mutant, *selection, *repeats))
    assert result["outcome"] in ("fail", "crash", "timeout", "flaky")


@pytest.mark.parametrize("version", [on_zig(version, slow=True) for version in SUPPORTED_VERSIONS])
def test_without_a_fault_the_adapter_is_threaded(runner, version):
    done = runner(version, FAULTLESS, "--expect", EXPECTATIONS)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_mistyped_mutant_does_not_run_as_threaded(runner):
    done = runner(DEFAULT_VERSION, "time.no_such_fault", "--case", "sleep")
    assert done.returncode == 2
    assert "NoSuchMutant" in done.stderr
