"""A new built-in scenario is one file and one line: nothing else needs to know of it."""

import os
import shutil
import subprocess
import sys

import pytest

from iobench.host.locations import zig_package_dir
from iobench_analysis.gate.verdict import judge_run
from iobench_analysis.results.reader import read_results

SCENARIO = """\
const iobench = @import("iobench");

pub const about: iobench.Scenario = .{
    .name = "dice-roll",
    .version = 1,
    .kind = .steady,
    .group = .processes,
    .description = "Asks the runtime for random bytes.",
    .operation = "throw",
    .params = &.{.{ .name = "dice", .description = "bytes in each throw", .max = 64 }},
    .sweeps = .{ .quick = &.{"dice=1,2"} },
    .metrics = &.{.{ .name = "thrown", .label = "dice on the table", .slices = .sum }},
    .shown = &.{"thrown"},
    .gate = .{ .sweep = "dice=5" },
};

pub const Params = struct { dice: u8 = 1 };

trial: *iobench.Trial,
dice: u8,

pub fn init(self: *@This(), trial: *iobench.Trial, params: Params) !void {
    self.* = .{ .trial = trial, .dice = params.dice };
}

pub fn run(self: *@This(), ops: u64) !u64 {
    var faces: [64]u8 = undefined;
    for (0..ops) |_| self.trial.io.random(faces[0..self.dice]);
    self.trial.metric("thrown", ops * self.dice);
    return ops;
}

pub fn deinit(_: *@This()) void {}
"""
DEBUG = "--mode=debug --scenario=dice-roll"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy of the sources, with the file and the line."""
    copy = tmp_path_factory.mktemp("project")
    for folder in ("harness/iobench", "harness/src", "runtimes", "scenarios"):
        shutil.copytree(zig_package_dir() / folder, copy / folder)
    for file in ("build.zig", "build.zig.zon"):
        shutil.copy(zig_package_dir() / file, copy)
    (copy / "scenarios/bench/dice_roll.zig").write_text(SCENARIO)
    index, start = copy / "scenarios/bench/scenarios.zig", "pub const all = .{\n"
    index.write_text(index.read_text().replace(start, f'{start}    @import("dice_roll.zig"),\n'))
    return copy


@pytest.fixture(scope="module")
def run(project):
    path = os.pathsep.join([str(project / "harness"), *sys.path])

    def run(arguments):
        done = subprocess.run(
            [sys.executable, "-m", "iobench", *arguments.split()],
            cwd=project,
            env={**os.environ, "PYTHONPATH": path, "COLUMNS": "200"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="module")
def table(run):
    return run(f"bench {DEBUG} --runtime=threaded --rounds=1 --out=bench.jsonl")


def test_it_is_listed(run):
    listing = run("list")
    assert "dice-roll" in listing
    assert "Asks the runtime for random bytes." in listing


def test_it_is_run_and_labelled(project, table):
    (results,) = read_results(project / "bench.jsonl").runs
    assert results.run.scenarios["dice-roll"].group == "processes"
    assert [sample.params for sample in results.samples] == [{"dice": 1}, {"dice": 2}]
    for sample in results.samples:
        assert sample.metrics["thrown"] == sample.metrics["ops"] * sample.params["dice"]
    assert "time per throw" in table
    assert "dice on the table" in table


def test_it_is_plotted(project, table, run):
    run("report bench.jsonl --out=site --markdown-only")
    (plot,) = (project / "site").rglob("scenarios/dice-roll.svg")
    page = (project / "site/details/scenario-dice-roll.md").read_text()
    assert str(plot.relative_to(project / "site")) in page


def test_it_is_gated(project, run):
    run(f"gate {DEBUG} --base=threaded --head=threaded --threshold=1000 --out=gate.jsonl")
    (results,) = read_results(project / "gate.jsonl").runs
    assert {sample.params["dice"] for sample in results.samples} == {5}
    judged = {(each.label, each.metric) for each in judge_run(results).findings}
    assert ("dice-roll", "ns_per_op") in judged
