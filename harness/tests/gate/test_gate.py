"""The gate from end to end. Its faults are gross and its thresholds wide: no timing is fine."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from iobench.gate.run import Gate, GateOptions
from iobench.host.locations import is_checkout, zig_package_dir
from iobench.process.supervisor import Supervisor
from iobench_analysis.results.reader import read_results

MINE = "gate --runtime mine.zig --threads 1"
WIDE = "--threshold 1000"
CASE = "sleep/is-never-short"
SCRIPT = zig_package_dir() / "ci/gate.sh"


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


@pytest.fixture(scope="module")
def caught(planted, run_in, tmp_path_factory):
    markdown = tmp_path_factory.mktemp("markdown") / "gate.md"
    before = snapshot(planted.root)
    options = f"{MINE} --base good --head bad --scenario pingpong --scenario sleep --param tasks=5"
    gated = run_in(planted.root, options, "--case", CASE, "--markdown", markdown)
    assert snapshot(planted.root) == before, "the repository was touched"
    assert gated.status == 1, gated.output
    return gated, markdown.read_text()


def test_a_slowdown_a_waste_and_a_wrong_answer_are_regressions(caught):
    gated, markdown = caught
    assert gated.statuses["pingpong", "ns_per_op"] == "regressed"
    assert gated.statuses["pingpong", "memory_bytes"] == "regressed"
    assert gated.statuses["sleep", None] == "regressed"
    assert "on head: wrong answer" in gated.output
    assert markdown.startswith("### Regressed: pingpong, sleep")


def test_a_regression_is_explained_in_the_terminal_the_markdown_and_a_merge(caught, iobench):
    gated, markdown = caught
    merged = iobench("merge", gated.out, "--out", gated.out.with_suffix(".merged")).stdout
    for text in (gated.output, markdown, merged):
        assert "Why pingpong is slower" in text
        assert "Why pingpong uses more memory" in text
        assert "nanosleep 0 →" in text or "System calls are missing" in text
    if "Functions are missing" not in markdown:
        assert gated.out.with_suffix(".pingpong-time.svg").exists()


@pytest.mark.full
def test_an_explanation_that_fails_changes_no_verdict(planted, run_in, monkeypatch):
    monkeypatch.setattr("iobench.gate.explain.build_profiled", lambda *_: 1 / 0)
    options = "--scenario pingpong --scenario sleep --param tasks=5"
    gated = run_in(planted.root, f"{MINE} --base good --head bad {options} --budget 1")
    assert gated.status == 1
    assert "The search for causes failed: division by zero" in gated.output


def test_the_default_plan_has_both_thread_counts_and_every_group(tmp_path):
    def thresholds(side, **options):
        with contextlib.chdir(tmp_path), Supervisor() as supervisor:
            gate = Gate(supervisor, GateOptions(side, side, mode="debug", **options))
        return {each.label: each.gated_figures for each in gate.plan.workloads}

    found = thresholds("threaded")
    for label in ("fan-in", "echo", "file-calls", "process"):
        assert found[label] == {"ns_per_op": 3}
    assert found["spawn batch=1 threads=2"] == {"ns_per_op": 15}
    assert found["sleep"] == {"wall_ns": 20, "cpu_ns": 20}
    assert found["file-read"] == {"cpu_ns": 20}
    named = thresholds("threaded", scenarios=["file-read", "lateness"], threads=[2], threshold=5)
    assert named == {
        "file-read": {"bytes_per_s": 5, "cpu_ns": 5},
        "lateness": {"lateness_p99_ns": 5},
    }


def test_a_case_that_passed_on_base_is_a_regression(caught):
    gated, _ = caught
    assert gated.statuses[f"mine: case {CASE}", None] == "regressed"
    repeats = [case for case in gated.results.cases if case.details["stage"] == "confirmation"]
    assert {case.side for case in repeats} == {"base", "head"}


def test_a_regression_is_confirmed_in_rounds_of_its_own(caught):
    samples = [each for each in caught[0].results.samples if each.scenario == "pingpong"]
    for stage in ("first", "confirmation"):
        base, head = (
            [each.round for each in samples if (each.side, each.details["stage"]) == (side, stage)]
            for side in ("base", "head")
        )
        assert base == head
        assert len(base) >= 16
    assert len({(each.side, each.round) for each in samples}) == len(samples)


def test_the_results_can_be_published_and_reported(caught, planted, iobench):
    gated, _ = caught
    assert str(planted.root) not in gated.out.read_text()
    done = iobench("export", gated.out, "--format=markdown")
    assert done.returncode == 0
    assert "mine (head)" in done.stdout


def test_a_head_that_does_not_build_fails_and_a_base_is_an_error(planted, run_in):
    head = run_in(planted.root, f"{MINE} --base good --head unbuildable --scenario pingpong")
    assert (head.status, head.statuses) == (1, {("pingpong", None): "regressed"})
    base = run_in(planted.root, f"{MINE} --base unbuildable --head good --scenario pingpong")
    assert base.status == 2
    assert "does not build" in base.output
    assert "undeclared identifier 'missing'" in base.output


def test_a_scenario_on_one_side_only_never_passes(tmp_path, run_in):
    lost = run_in(tmp_path, "gate --base coro --head threaded --scenario switch")
    assert (lost.status, lost.statuses) == (1, {("switch", None): "regressed"})
    new = run_in(tmp_path, "gate --base threaded --head coro --scenario switch")
    assert new.status == 2
    assert "switch was asked for, and does not run on base" in new.output
    neither = run_in(tmp_path, "gate --base threaded --head threaded --scenario switch")
    assert neither.status == 2
    assert "neither side has" in neither.output


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ("[scenarios.pingpnog]\nthreshold = 5", "", "The nearest is 'pingpong'"),
        ('[[accept]]\nscenario = "spwan"\ntime = 5\nreason = "r"', "", "The nearest is 'spawn'"),
        ("[scenarios.spawn]\nparams.bach = 5", "--scenario spawn", "The nearest is 'batch'"),
        ("", "--shard 3/2", "is not K/N"),
        ("", "--threshold nan", "is not between"),
        ("", "--runtime coro", "both runtimes"),
        ("", "--markdown no/x.md --out no/x.md", "Give --markdown another file"),
    ],
)
def test_bad_input_is_refused(tmp_path, run_in, settings, options, message):
    (tmp_path / "iobench-gate.toml").write_text(settings)
    gated = run_in(tmp_path, f"gate --base threaded --head threaded {options}")
    assert gated.status == 2
    assert message in gated.output
    assert not gated.out.exists()


@pytest.mark.full
def test_the_script_runs_shards_and_merges_them(planted, tmp_path):
    branch = "x;$(touch${IFS}pwned)'\"`id`"
    planted.git("branch", "--force", branch, "good")
    command = tmp_path / "iobench"
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m iobench "$@"\n')
    command.chmod(0o755)
    arguments = ["--runtime=mine.zig", "--mode=debug", "--scenario=sleep", "--scenario=portscan"]
    arguments += ["--param=tasks=5", "--param=ports=5", "--threads=1", "--threshold=1000"]
    arguments += ["--no-explain"]
    env = os.environ | {
        "IOBENCH": str(command),
        "GATE_BASE": branch,
        "GATE_HEAD": "bad",
        "GATE_ARGUMENTS": "\r\n".join(arguments),
        "GATE_OUT": str(tmp_path / "o ut"),
    }

    def script(*operands, **more):
        return subprocess.run(
            [SCRIPT, *operands], cwd=planted.root, env=env | more, capture_output=True, text=True
        )

    assert [script(GATE_SHARD=shard).returncode for shard in ("1/2", "2/2")] == [0, 0]
    shards = sorted((tmp_path / "o ut").glob("gate-*-of-2.jsonl"))
    measured = [{each.scenario for each in read_results(f).runs[0].samples} for f in shards]
    assert measured == [{"sleep"}, {"portscan"}]

    summary = tmp_path / "summary.md"
    partial = script("merge", shards[1], GATE_SUMMARY=str(summary))
    assert partial.returncode == 2
    assert "Shard 1/2 is missing" in partial.stderr
    assert script("merge", *shards, GATE_SUMMARY=str(summary)).returncode == 1
    headings = [line for line in summary.read_text().splitlines() if line.startswith("###")]
    assert headings[0] == "### No verdict"
    assert headings[1].startswith("### Regressed: sleep")
    assert not (planted.root / "pwned").exists()


def test_calibration_resumes_and_refuses_other_conditions(tmp_path, run_in):
    options = f"calibrate --on coro --scenario pingpong --budget 1s {WIDE}"
    first = run_in(tmp_path, f"{options} --runs 1")
    assert first.status == 0
    assert "In 1 gate run on equal code: 0 false alarms, and 0 undecided" in first.output
    kept = first.out.read_bytes()

    second = run_in(tmp_path, f"{options} --runs 2", out=first.out)
    assert "Resuming after 1 run" in second.output
    assert first.out.read_bytes().startswith(kept)
    assert len(read_results(first.out).runs) == 2

    other = run_in(tmp_path, f"{options} --threshold 999", out=first.out)
    assert other.status == 2
    assert "cannot be resumed" in other.output


def test_equal_code_passes_with_equal_operation_counts(tmp_path, run_in):
    gated = run_in(tmp_path, f"gate --base coro --head coro --scenario switch {WIDE} --budget 1")
    assert gated.status == 0
    assert "Passed: no regression" in gated.output
    assert "Conformance was not checked" in gated.output
    first = [each.metrics["ops"] for each in gated.results.samples if each.round == 0]
    assert first[0] == first[1]


@pytest.mark.full
def test_a_commit_of_a_users_package_in_release_layouts(new_repository, run_in):
    example = zig_package_dir() / "examples/ticked"
    sources = [*example.glob("build.zig*"), *example.glob("src/*"), *example.glob("iobench/*")]
    files = {str(path.relative_to(example)): path.read_text() for path in sources}
    repository = new_repository()
    iobench = os.path.relpath(zig_package_dir(), repository.root)
    repository.commit(files | {"build.zig.zon": files["build.zig.zon"].replace("../..", iobench)})
    options = f"--runtime iobench/ticked.toml:fine --scenario pingpong {WIDE}"
    gated = run_in(repository.root, f"gate --base main {options} --mode fast --layouts 4")
    assert gated.status == 0, gated.output


@pytest.mark.full
@pytest.mark.skipif(not is_checkout(), reason="needs iobench's repository")
def test_a_slowdown_in_our_own_runtime(tmp_path, run_in):
    subprocess.run(["git", "clone", "--quiet", zig_package_dir(), tmp_path / "clone"], check=True)
    path = Path(tmp_path, "clone/runtimes/evented/Scheduler.zig")
    ready = " fn ready(scheduler: *Scheduler, task: *Task) void {\n"
    spin = "    for (0..50_000) |i| std.mem.doNotOptimizeAway(i);\n"
    assert ready in path.read_text()
    path.write_text(path.read_text().replace(ready, ready + spin))
    # The scenarios are iobench's own, whatever the repository has.
    (tmp_path / "clone/scenarios/bench/pingpong.zig").write_text("not Zig")
    gated = run_in(tmp_path / "clone", "gate --base HEAD --scenario pingpong")
    assert gated.statuses["pingpong", "ns_per_op"] == "regressed"
