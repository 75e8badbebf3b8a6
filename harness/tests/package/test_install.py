"""iobench as its users get it: from a wheel, from a git URL, or as a fetched Zig package."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from iobench.build.toolchain import DEFAULT_VERSION, Toolchain
from iobench_analysis.results.reader import read_results

pytestmark = pytest.mark.full

# It has the shape that `iobench init` guesses, so the starting adapter must work as written.
RUNTIME = """\
const std = @import("std");

pub const Runtime = struct {
    threaded: std.Io.Threaded,

    pub fn init(gpa: std.mem.Allocator, _: struct {}) !Runtime {
        return .{ .threaded = .init(gpa, .{}) };
    }

    pub fn deinit(rt: *Runtime) void {
        rt.threaded.deinit();
    }

    pub fn io(rt: *Runtime) std.Io {
        return rt.threaded.io();
    }
};
"""


def run(*command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_works_in_any_folder_without_the_clone(clone, tmp_path, route):
    project, cache, bin_dir = tmp_path / "mine", tmp_path / "cache", tmp_path / "env é/bin"
    commit = run("git", "rev-parse", "HEAD", cwd=clone)[:12]
    run(sys.executable, "-m", "venv", bin_dir.parent, cwd=tmp_path)
    source = f"git+{clone.as_uri()}"
    if route == "wheel":
        run(bin_dir / "pip", "wheel", "--no-deps", clone, cwd=tmp_path)
        (source,) = tmp_path.glob("iobench-*.whl")
    run(bin_dir / "pip", "install", "--no-compile", source, cwd=tmp_path)
    shutil.rmtree(clone)
    installed = set(bin_dir.parent.rglob("*"))

    project.mkdir()
    run(bin_dir / "python", "-m", "ziglang", "init", cwd=project)
    (project / "src/root.zig").write_text(RUNTIME)
    env = {**os.environ, "IOBENCH_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
    runtimes = "--runtime iobench/mine.toml --runtime evented --mode debug"
    for command in (
        "doctor",
        "init",
        f"conform {runtimes} --case queue/* --out conform.jsonl",
        f"bench {runtimes} --scenario pingpong --rounds 3 --out bench.jsonl",
        "report conform.jsonl bench.jsonl --out report",
    ):
        run(bin_dir / "iobench", *command.split(), cwd=project, env=env)

    (results,) = read_results(project / "bench.jsonl").runs
    assert {(s.runtime, s.outcome) for s in results.samples} == {("mine", "ok"), ("evented", "ok")}
    assert results.run.runtimes["evented"].commit == (commit if route == "git" else None)
    assert "pingpong" in (project / "report/index.html").read_text()
    assert list(cache.rglob("iobench-worker"))
    assert all("__pycache__" in path.parts for path in set(bin_dir.parent.rglob("*")) - installed)


def test_the_oldest_allowed_dependencies_work(clone, tmp_path):
    project = tomllib.loads((clone / "pyproject.toml").read_text())["project"]
    assert all(">=" in each or "==" in each for each in project["dependencies"])
    oldest = [each.replace(">=", "==") for each in project["dependencies"]]
    python = tmp_path / "env/bin/python"
    run(sys.executable, "-m", "venv", tmp_path / "env", cwd=tmp_path)
    tools = ("hypothesis", "jsonschema", "markdown-it-py", "playwright", "pytest")
    run(python, "-m", "pip", "install", "--no-compile", *oldest, *tools, "-e", clone, cwd=clone)
    for_this_run = ("PYTHONPATH", "PYTEST_ADDOPTS")
    env = {name: value for name, value in os.environ.items() if name not in for_this_run}
    tests = ("analysis/tests", "harness/tests/doctor", "harness/tests/test_textfile.py")
    # Each version of pydantic words the same schema a little differently.
    chosen = ("-m", "not full", "-k", "not published_schema_is_current")
    run(python, "-m", "pytest", *chosen, *tests, cwd=clone, env=env)


def test_no_dependency_needs_a_compiler_on_the_newest_python(clone, tmp_path):
    project = tomllib.loads((clone / "pyproject.toml").read_text())["project"]
    options = "--dry-run --ignore-installed --only-binary=:all: --python-version=3.14 --target=x"
    command = (sys.executable, "-m", "pip", "install", *options.split())
    assert "Would install" in run(*command, *project["dependencies"], cwd=tmp_path)


def test_a_lazily_fetched_zig_package_has_all_that_conformance_needs(clone, tmp_path, zig_build):
    package, archive = tmp_path / "ticked", tmp_path / "iobench.tar.gz"
    run("git", "archive", "--output", archive, "HEAD", cwd=clone)
    shutil.move(clone / "examples/ticked", package)
    shutil.rmtree(clone)

    def edit(name, old, new):
        text = (package / name).read_text()
        assert old in text
        (package / name).write_text(text.replace(old, new))

    edit("build.zig.zon", '.iobench = .{ .path = "../.." },', "")
    run(Toolchain(DEFAULT_VERSION).executable(), "fetch", "--save", archive.as_uri(), cwd=package)
    edit("build.zig.zon", ".hash =", ".lazy = true, .hash =")
    edit("build.zig", 'const iobench = @import("iobench");', "")
    lazily = 'const iobench = b.lazyImport(@This(), "iobench") orelse return;'
    edit("build.zig", "const options: iobench.", f"{lazily} const options: iobench.")

    done = zig_build(DEFAULT_VERSION, package, "conformance", "--", "--case", "queue/*")
    assert done.returncode == 0, done.stdout
