"""The whole suite, on the built-in runtimes and on one that takes every liberty."""

import fnmatch
import itertools
import re

import pytest

from iobench.build.toolchain import DEFAULT_VERSION, SUPPORTED_VERSIONS
from iobench.host.locations import zig_package_dir
from iobench_analysis.results.text import slug

ROOT = zig_package_dir()
THREADED_FAULTS = ROOT / "runtimes/expectations/threaded.txt"
OWN_RUNTIMES = ("evented", "evented-epoll", "coro")
# A loaded machine must not turn a slow case into a timeout.
PATIENT = ("--time-limit", 60)


def own_configurations():
    quick = {(runtime, DEFAULT_VERSION, "debug", 2) for runtime in ("evented", "coro")}
    for each in itertools.product(
        OWN_RUNTIMES, SUPPORTED_VERSIONS, ("debug", "safe", "fast"), (1, 2)
    ):
        if (each[0], each[3]) != ("coro", 1):  # It has one thread, whatever it is asked for.
            yield pytest.param(*each, marks=() if each in quick else pytest.mark.full)


@pytest.mark.parametrize(
    "zig", [DEFAULT_VERSION, pytest.param(SUPPORTED_VERSIONS[-1], marks=pytest.mark.full)]
)
def test_threaded_ends_as_expected_and_every_vtable_entry_is_reached(conform, zig):
    done = conform("--runtime", f"threaded@{zig}", "--coverage", *PATIENT)
    assert done.returncode == 0, done.shown
    assert len(done.cases) > 2800
    # Name lookups run only in a namespace, which some hosts deny.
    (name,) = done.run.runtimes
    is_denied = done.cases[name, "lookup/many-at-once"].outcome == "skipped"
    unreached = set(re.findall(r"^(\S+) +0  not reached", done.stdout, re.MULTILINE))
    assert unreached == ({"netLookup"} if is_denied else set()), "a new entry needs cases"
    reached = {entry for case in done.cases.values() for entry in case.details.get("reached", [])}
    assert f"{len(reached)} of {len(reached | unreached)} reached" in done.stdout
    assert {"crashHandler", "netLookup", "batch(net_receive)"} < reached | unreached


@pytest.mark.full
@pytest.mark.parametrize("zig", SUPPORTED_VERSIONS)
@pytest.mark.parametrize("mode", ["safe", "fast"])
def test_threaded_ends_as_expected_when_optimised(conform, zig, mode):
    done = conform("--runtime", "threaded", "--zig", zig, "--mode", mode, *PATIENT, timeout=1800)
    assert done.returncode == 0, done.shown


@pytest.mark.parametrize(("runtime", "zig", "mode", "threads"), [*own_configurations()])
def test_our_runtimes_end_as_expected(conform, runtime, zig, mode, threads):
    options = ("--zig", zig, "--mode", mode, "--threads", threads)
    done = conform("--runtime", runtime, *options, *PATIENT, timeout=1800)
    assert done.returncode == 0, done.shown
    assert len(done.cases) > 2800


@pytest.mark.full
@pytest.mark.parametrize("zig", SUPPORTED_VERSIONS)
@pytest.mark.parametrize("runtime", ["chaos", "inline-async"])
def test_no_case_refuses_what_the_contract_permits(conform, runtime, zig):
    done = conform("--runtime", runtime, "--zig", zig, "--expect", THREADED_FAULTS, *PATIENT)
    assert len(done.cases) > 2800, done.shown
    # std.Progress asserts that no Io wraps the Threaded which starts a child.
    del done.cases[runtime, "spawn/gives-the-child-a-progress-pipe"]
    # Chaos steps round some of Threaded's faults, so an unexpected pass is fine.
    assert {
        case.case: case.message
        for case in done.cases.values()
        if case.outcome not in ("pass", "skipped", *case.expected_outcomes)
    } == {}


def test_the_known_faults_name_real_cases_and_explain_every_failure_of_threaded(iobench):
    """The manual sends its readers to the published report and to Threaded's expectations."""
    names = {line.split()[0] for line in iobench("conform", "--list").stdout.splitlines()}
    for runtime in ("threaded", "zio-io_uring"):
        page = (ROOT / f"results/published/details/runtime-{slug(runtime)}.md").read_text()
        cited = set(re.findall(r"^- Case: `(\S+)`", page, re.MULTILINE))
        assert cited
        assert cited - names == set()
    lines = THREADED_FAULTS.read_text()
    expected = set(re.findall(r"^[^#\s]+", lines, re.MULTILINE))
    explained = set(re.findall(r"^([^#\s]+) .*# \S", lines, re.MULTILINE))
    assert expected == {each for each in explained if fnmatch.filter(names, each)}


def test_a_partial_io_with_virtual_handles_is_clean_in_what_it_offers(conform):
    areas = ("open", "file", "path", "dir", "iterate", "future", "tcp", "spawn", "map")
    done = conform("--runtime", ROOT / "examples/handle-table.zig", *(f"--case={a}" for a in areas))
    assert done.returncode == 0, done.shown
    cases = {case.case: case for case in done.cases.values()}
    assert sum(case.outcome == "pass" for case in cases.values()) > 90
    for name, missing in {
        "tcp/listen-reports-its-port": "network",
        "spawn/passes-arguments-as-given": "processes",
        "future/returns-its-result-concurrent": "concurrency",
        "open/files-are-close-on-exec": "real_handles",
        "map/shows-the-file": "fileMemoryMapCreate",
    }.items():
        assert (cases[name].outcome, cases[name].not_offered) == ("skipped", missing)
    assert re.search(r"contract: (\d+) of \1 rules kept .*; not offered: \d+ cases", done.stdout)


@pytest.mark.full
def test_virtual_handles_are_noticed_without_a_declaration(conform, tmp_path):
    source = (ROOT / "examples/handle-table.zig").read_text()
    (tmp_path / "silent.zig").write_text(source.replace("    .real_handles,", "", 1))
    done = conform("--runtime", "silent.zig", "--case", "open")
    assert done.returncode == 0, done.shown
    assert "handles are not the kernel's" in done.run.notes[-1]


@pytest.mark.full
@pytest.mark.parametrize("feature", ["files", "real_handles", "real_time"])
def test_leaving_a_feature_out_breaks_no_case(conform, tmp_path, feature):
    adapter = ROOT / "runtimes/adapters/threaded.zig"
    (tmp_path / "t.toml").write_text(f'adapter = "{adapter}"\nleaves_out = ["{feature}"]\n')
    done = conform("--runtime", "t.toml", "--expect", THREADED_FAULTS, *PATIENT)
    assert done.returncode == 0, done.shown
    assert {case.not_offered for case in done.cases.values()} >= {feature}
