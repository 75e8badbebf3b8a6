"""The examples, plugged in by each route: adapter, manifest and `zig build conformance`."""

import subprocess

import pytest

from iobench.build.toolchain import SUPPORTED_VERSIONS
from iobench.host.locations import zig_package_dir
from iobench_analysis.results.reader import read_results

EXAMPLES = zig_package_dir() / "examples"
TICKED = EXAMPLES / "ticked"
MANIFEST = TICKED / "iobench/ticked.toml"
# This case fails on the example, as its expectations say.
KNOWN = "interface/index-gives-the-name"


def test_an_adapter_and_a_manifests_variants_are_measured_in_one_run(iobench, tmp_path):
    done = iobench(
        *("bench", "--mode", "debug", "--rounds", 1, "--out", "out.jsonl"),
        *("--runtime", EXAMPLES / "small-stacks.zig", "--runtime", MANIFEST),
        *("--scenario", "sleep", "--param", "tasks=2", "--param", "duration=1ms"),
    )
    assert done.returncode == 0, done.stderr
    (results,) = read_results(tmp_path / "out.jsonl").runs
    samples = {sample.runtime: sample for sample in results.samples}
    assert set(samples) == {"small-stacks", "ticked-fine", "ticked-coarse"}
    assert {sample.outcome for sample in samples.values()} == {"ok"}
    fine, coarse = (results.run.runtimes[f"ticked-{name}"] for name in ("fine", "coarse"))
    assert (fine.backend, coarse.backend) == ("100 us ticks", "4000 us ticks")
    assert (coarse.version, coarse.zig, coarse.built_elsewhere) == ("0.1.0", "0.16.0", True)
    assert samples["ticked-coarse"].metrics["wall_ns"] >= 4_000_000


@pytest.mark.parametrize("cases", ["sleep/*", pytest.param("*", marks=pytest.mark.full)])
def test_a_manifest_conforms_with_its_own_expectations(iobench, tmp_path, cases):
    done = iobench("conform", "--runtime", f"{MANIFEST}:fine", "--case", cases, "--out", "o.jsonl")
    assert done.returncode == 0, done.stdout + done.stderr
    (results,) = read_results(tmp_path / "o.jsonl").runs
    assert {case.runtime for case in results.cases} == {"ticked-fine"}
    assert "pass" in {case.outcome for case in results.cases}


@pytest.mark.full
@pytest.mark.parametrize("version", SUPPORTED_VERSIONS)
def test_zig_build_conformance_goes_by_the_expectations(zig_build, tmp_path, version):
    selection = ("conformance", "--", "--case", KNOWN, "--case", "sleep/is-never-short")
    done = zig_build(version, TICKED, *selection)
    assert done.returncode == 0, done.stdout

    (tmp_path / "none.txt").touch()
    done = zig_build(version, TICKED, *selection, "--expect", tmp_path / "none.txt")
    assert done.returncode != 0
    assert KNOWN in done.stdout


@pytest.mark.full
@pytest.mark.parametrize("version", SUPPORTED_VERSIONS)
def test_zig_build_installs_a_runner_that_stands_alone(zig_build, tmp_path, version):
    step = ("install-conformance-runner", "-Dtarget=x86-linux-musl", "--prefix", tmp_path)
    done = zig_build(version, TICKED, *step)
    assert done.returncode == 0, done.stdout
    command = [tmp_path / "bin/iobench-conformance", "--json", "--case", "queue"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert '"target":"x86-linux-musl"' in ran.stdout


@pytest.mark.full
@pytest.mark.parametrize("version", SUPPORTED_VERSIONS)
def test_zig_build_fuzz_needs_no_python(zig_build, version):
    done = zig_build(version, TICKED, "fuzz", "--", "--seed", "1", "--programs", "50")
    assert done.returncode == 0, done.stdout
    assert "50 programs" in done.stdout
