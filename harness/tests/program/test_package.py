"""A user's package: its steps, its scenario, and the gate, `bisect` and `profile` on it."""

import shutil
import subprocess

import pytest

from iobench.build.toolchain import SUPPORTED_VERSIONS
from iobench.host.locations import zig_package_dir
from iobench_analysis.gate.verdict import judge_run

EXAMPLE = zig_package_dir() / "examples/words"
FAST = "        reader.toss(bytes.len);\n"
SLOW = f"{FAST}        dawdle();\n"
DAWDLE = "fn dawdle() void {\n    for (0..3_000_000) |i| std.mem.doNotOptimizeAway(i);\n}\n"
WIDE = ("--threads=1", "--threshold=60", "--budget=20")
full = pytest.mark.full

WITH_C = """
const std = @import("std");
pub fn build(b: *std.Build) void {
    const target = b.standardTargetOptions(.{});
    const c_code = b.createModule(.{ .target = target });
    const library = b.addLibrary(.{ .name = "two", .root_module = c_code });
    library.root_module.addCSourceFile(.{ .file = b.path("two.c") });
    const root = b.createModule(.{ .root_source_file = b.path("main.zig"), .target = target });
    root.link_libc = true;
    root.optimize = .ReleaseSmall;
    root.addCSourceFile(.{ .file = b.path("three.c") });
    root.linkLibrary(library);
    const run = b.addRunArtifact(b.addExecutable(.{ .name = "sum", .root_module = root }));
    run.addArg("from-the-step");
    run.addPrefixedFileArg("--file=", b.path("two.c"));
    run.setStdIn(.{ .bytes = "input" });
    run.setCwd(b.path("inner"));
    run.setEnvironmentVariable("FROM", "the step");
    b.step("run", "").dependOn(&run.step);
}
"""
SUM = """
const std = @import("std");
extern fn two() c_int;
extern fn three() c_int;
pub fn main(init: std.process.Init) !void {
    const arguments = try init.minimal.args.toSlice(init.arena.allocator());
    try std.testing.expectEqualStrings("from-the-step", arguments[1]);
    try std.testing.expectEqualStrings("given", arguments[3]);
    try std.testing.expectEqualStrings("the step", init.environ_map.get("FROM").?);
    const mode = @tagName(@import("builtin").mode);
    try std.testing.expect(std.ascii.endsWithIgnoreCase(mode, "safe"));
    var input = std.Io.File.stdin().reader(init.io, &.{});
    try std.testing.expectEqual(5, try input.interface.discardRemaining());
    try std.Io.Dir.cwd().deleteFile(init.io, "here");
    try std.Io.Dir.cwd().deleteFile(init.io, arguments[2]["--file=".len..]);
    std.log.info("{d}", .{two() + three()});
    std.c.exit(two() + three());
}
"""


class Repository:
    def __init__(self, root, package):
        self.root, self.package = root, package
        self.git("init", "--initial-branch=main")

    def git(self, *arguments):
        who = ["-c", "user.name=A", "-c", "user.email=a@example.invalid"]
        return subprocess.check_output(
            ["git", "-C", self.root, *who, *arguments], text=True
        ).strip()

    def commit(self, tag):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", f"--message={tag}")
        self.git("tag", tag)

    def edit(self, file, old, new):
        text = (self.package / file).read_text()
        assert old in text
        (self.package / file).write_text(text.replace(old, new))

    def slow_down(self):
        self.edit("src/words.zig", FAST, SLOW)
        self.edit("src/words.zig", "pub fn countFile", f"{DAWDLE}pub fn countFile")


@pytest.fixture
def words(tmp_path, port):
    """The example, in a subfolder of a repository with the tags `empty` and `good`."""
    (tmp_path / "repository").mkdir()
    repository = Repository(tmp_path / "repository", tmp_path / "repository/my words")
    repository.commit("empty")
    shutil.copytree(EXAMPLE, repository.package, ignore=shutil.ignore_patterns(".zig-*", "zig-*"))
    repository.edit("src/server.zig", "8347", str(port))
    repository.edit("iobench-gate.toml", "8347", str(port))
    repository.edit("iobench-gate.toml", "500000", "10000")
    repository.commit("good")
    return repository


def statuses(done):
    return {(each.label, each.metric): each.status for each in judge_run(done.results).findings}


def explanation(done):
    if "Functions are missing" in done.output:
        pytest.skip("perf does not work here")
    return done.output.partition("Why ")[2]


def test_the_gate_finds_a_slowdown_in_a_program(run, words):
    words.slow_down()
    options = ("--base=good", "--no-explain", "--program=.", *WIDE)
    done = run("gate", *options, "--", "src", cwd=words.package)
    assert done.status == 1, done.output
    assert statuses(done)["words", "wall_ns"] == "regressed"
    assert {each.runtime for each in done.results.samples} == {"threaded"}
    assert not done.results.cases
    assert words.git("status", "--porcelain") == 'M "my words/src/words.zig"'


@pytest.mark.parametrize(
    "zig", [SUPPORTED_VERSIONS[0], pytest.param(SUPPORTED_VERSIONS[1], marks=full)]
)
def test_a_scenario_imports_its_package_with_its_options(run, zig):
    options = ("--scenario", EXAMPLE / "bench/counting.zig", "--runtime=threaded", f"--zig={zig}")
    done = run("bench", *options, "--rounds=1", "-Dbuffer=16")
    assert (done.status, done.outcomes) == (0, {"threaded": "ok"}), done.output
    assert done.last["threaded"].metrics["ops"] > 0


@full
def test_the_settings_list_all_and_the_explanation_names_the_users_function(run, words):
    words.slow_down()
    done = run("gate", "--base=good", *WIDE, cwd=words.package)
    found = statuses(done)
    figures = [("counting", "ns_per_op"), ("words", "wall_ns"), ("words-serve", "ops_per_s")]
    assert [found[each] for each in figures] == ["regressed"] * 3, done.output
    assert {label for label, _ in found} == {label for label, _ in figures}
    assert explanation(done).count("words.dawdle (src/words.zig:") >= 3, done.output


@full
@pytest.mark.parametrize("subject", ["--program=. -- src", "--scenario=bench/counting.zig"])
def test_bisect_finds_the_commit_and_skips_one_that_does_not_build(run, words, subject):
    words.edit("src/words.zig", "var words", "var var words")
    words.commit("broken")
    words.edit("src/words.zig", "var var words", "var words")
    words.commit("mended")
    words.slow_down()
    words.commit("culprit")
    words.commit("later")
    done = run("bisect", "--good=good", *WIDE, *subject.split(), cwd=words.package)
    assert done.status == 0, done.output
    assert "(culprit) made" in done.output.splitlines()[-1]


@full
@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [
        ("{d} words", "{d} terms", 0, "The sides may do different work: on head, its output"),
        ("    try group.await(io);", "    std.process.exit(5);", 1, "gave exit status 5, but"),
        ("    try group.await(io);", "    missing();", 1, "undeclared identifier 'missing'"),
    ],
)
def test_a_head_that_does_other_work(run, words, old, new, status, message):
    words.edit("src/main.zig", old, f"if (arguments.len > 0) {new}" if status else new)
    done = run("gate", "--base=good", "--program=.", *WIDE, cwd=words.package)
    assert (done.status, message in done.output) == (status, True), done.output


@full
def test_a_head_that_succeeds_where_base_fails_is_no_regression(run, words):
    words.edit(
        "src/main.zig", "try group.await(io);", "if (arguments.len > 0) std.process.exit(1);"
    )
    words.commit("failing")
    done = run("gate", "--base=failing", "--head=good", "--program=.", *WIDE, cwd=words.package)
    assert (done.status, statuses(done)) == (2, {("words", None): "not compared"}), done.output
    assert "gave exit status 1, where head succeeds" in done.output


@full
def test_what_base_lacks_is_not_compared_and_is_an_error_if_named(run, words):
    done = run("gate", "--base=empty", *WIDE, cwd=words.package)
    assert set(statuses(done).values()) == {"not compared"}, done.output
    assert run("gate", "--base=empty", "--program=.", *WIDE, cwd=words.package).status == 2


def test_the_gate_refuses_what_is_the_same_in_every_commit(run, words):
    done = run("gate", "--base=good", "--program", EXAMPLE, cwd=words.root)
    assert (done.status, "the same in every commit" in done.output) == (2, True)


@full
def test_a_built_in_scenario_is_the_same_in_every_commit(run, words):
    done = run("gate", "--base=good", "--scenario=spawn", cwd=words.package)
    assert (done.status, "spawn is a built-in scenario" in done.output) == (2, True)


@full
def test_a_profile_of_a_server_charges_the_users_functions(run, words, port):
    options = ("--program=.", "--step=serve", f"--serves=localhost:{port}/build.zig")
    done = run("profile", *options, cwd=words.package)
    assert done.status == 0, done.output
    explanation(done)
    assert "server.converse (src/server.zig:" in done.output
    assert "Io.Threaded" not in done.output
    assert "openat" in done.output or "System calls are missing" in done.output


@full
def test_a_mistaken_step_lists_the_choices(run):
    done = run("bench", "--program", EXAMPLE, "--step=install")
    assert done.status == 2
    assert (
        "several programs. Choose one with --step: words, words-server, run, serve" in done.output
    )


@full
@pytest.mark.parametrize("zig", SUPPORTED_VERSIONS)
def test_a_package_with_c_is_run_as_its_step_says_and_linked_in_layouts(run, tmp_path, zig):
    root = tmp_path / "sum"
    (root / "inner").mkdir(parents=True)
    files = {"build.zig": WITH_C, "main.zig": SUM, "inner/here": ""}
    files |= {
        f"{name}.c": f"int {name}(void) {{ return {n}; }}" for n, name in [(2, "two"), (3, "three")]
    }
    for name, text in files.items():
        (root / name).write_text(text)
    repository = Repository(root, root)
    repository.commit("good")
    options = ("--base=good", "--program=.", "--mode=safe", "--layouts=2", f"--zig={zig}", *WIDE)
    done = run("gate", *options, "--", "given", cwd=root)
    assert done.status in (0, 3), done.output
    assert {(s.outcome, s.details["status"]) for s in done.results.samples} == {("ok", 5)}
    assert {each.details["layout"] for each in done.results.samples} == {0, 1}
    assert repository.git("status", "--porcelain") == ""
