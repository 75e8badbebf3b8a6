"""Real builds: when they happen, what a failure says, and what they leave running."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from iobench.build.programs import BuildFailure, Built, build, build_all
from iobench.build.selection import select_runtimes
from iobench_analysis.errors import InputError

# Its options come back in a compile error, which is quicker than running a program.
PACKAGE_SCRIPT = """\
const std = @import("std");

pub fn build(b: *std.Build) void {
    const given = b.addOptions();
    given.addOption([]const u8, "text", b.fmt("{?d} {?s} {d}", .{
        b.option(u8, "max-depth", ""),
        b.option([]const u8, "label", ""),
        if (b.option([]const []const u8, "flags", "")) |flags| flags.len else 0,
    }));
    const root = b.path("core.zig");
    const core = b.addModule("core", .{ .root_source_file = root, .optimize = .ReleaseSmall });
    core.addOptions("given", given);
}
"""
HOSTILE = '"}; @compileError("ran") // é \\ \''


def one(value):
    (runtime,) = select_runtimes([str(value)])
    return runtime


def built(value):
    result = build(one(value), "worker", "debug")
    assert isinstance(result, Built), result.message
    return result.executable


def failure(value):
    result = build(one(value), "worker", "debug")
    assert isinstance(result, BuildFailure)
    return result


@pytest.fixture
def folder(tmp_path, scratch_cache):
    folder = tmp_path / 'Zoë\'s "$(runtime)" folder'
    folder.mkdir()
    return folder


@pytest.fixture
def manifest(folder):
    (folder / "build.zig").write_text(PACKAGE_SCRIPT)
    (folder / "core.zig").write_text('pub const text = @import("given").text;')
    (folder / "mine.zig").write_text(
        "pub fn run(_: anytype) !void {\n"
        '    @compileError(@import("rt").text ++ " " ++ @import("options").note);\n'
        "}\n"
    )

    def write(package):
        path = folder / "mine.toml"
        path.write_text(f"options.note = '''{HOSTILE} '''\n[packages.core]\npath = '.'\n{package}")
        return path

    return write


def start_build(value, zig=None):
    script = (
        "from iobench.build.programs import build;"
        "from iobench.build.selection import select_runtimes;"
        f"print(build(*select_runtimes([{value!r}], {zig!r}), 'worker', 'debug').executable)"
    )
    return subprocess.Popen(
        [sys.executable, "-c", script],
        stdout=subprocess.PIPE,
        text=True,
        # A shell's background job ignores SIGINT, and its children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_runs_at_once_on_an_empty_cache_agree_on_one_working_program(scratch_cache):
    shutil.rmtree(scratch_cache, ignore_errors=True)
    runs = [start_build("threaded") for _ in range(3)]
    (executable,) = {run.communicate()[0].strip() for run in runs}
    assert b"pingpong" in subprocess.check_output([executable, "list"])


def test_only_a_change_to_what_the_adapter_imports_rebuilds(folder, adapter_source):
    adapter, imported = folder / "a b.zig", folder / "backend.zig"
    adapter.write_text(adapter_source.replace('"threads"', '@import("backend.zig").name'))
    imported.write_text('pub const name = "first backend";')
    first = built(adapter)
    made_at = first.stat().st_mtime_ns

    (folder / "unrelated.zig").write_text("not even Zig")
    adapter.touch()
    assert built(adapter) == first

    imported.write_text('pub const name = "other backend";')
    assert b"other backend" in built(adapter).read_bytes()
    # A run that is still using the first program must find it as it was.
    assert first.stat().st_mtime_ns == made_at


def test_a_compile_error_points_at_the_users_file_and_spares_the_others(folder, adapter_source):
    (folder / "good.zig").write_text(adapter_source)
    (folder / "bad.zig").write_text("pub fn run(job: anytype) !void {\n    job.jog();\n}\n")
    runtimes = select_runtimes([str(folder / "bad.zig"), str(folder / "good.zig")])
    finished = []

    bad, good = build_all(runtimes, "worker", "debug", on_done=lambda r, _: finished.append(r.name))

    assert isinstance(good, Built)
    assert sorted(finished) == ["bad", "good"]
    assert bad.message.startswith(f"{folder}/bad.zig:2:8: error: no field or member function")
    assert bad.message.count("error:") == 1
    assert bad.summary.startswith("<adapter>/bad.zig:2:8: error:")
    assert "Zoë" not in bad.public_message
    assert " /" not in bad.public_message


@pytest.mark.parametrize(
    ("source", "note"),
    [
        ("pub fn start() void {}", "must declare `pub fn run"),
        ('pub const run = @import("zio").run;', "from a manifest"),
        ('pub const run = @import("../outside.zig").run;', "its own folder and below"),
    ],
)
def test_a_common_slip_in_an_adapter_gets_a_next_step(folder, source, note):
    (folder / "mine.zig").write_text(source)
    assert note in failure(folder / "mine.zig").message.splitlines()[-1]


def test_options_reach_the_package_and_the_adapter_as_data(manifest):
    options = f"{{ max-depth = 8, flags = ['a', 'b'], label = '''{HOSTILE} ''' }}"
    result = failure(manifest(f"modules = {{ rt = 'core' }}\noptions = {options}"))
    assert result.message.splitlines()[0].endswith(f"error: 8 {HOSTILE}  2 {HOSTILE} ")


def test_a_wrong_module_is_named_with_the_right_ones(manifest):
    result = failure(manifest("modules = ['croe']"))
    assert result.message == "error: package 'core' has no module 'croe'; it has: core"


@pytest.mark.full
def test_a_wrong_option_is_named_with_the_right_ones(manifest):
    first, *_, last = lines = failure(manifest("options.depth = 1")).message.splitlines()
    assert (first, len(lines)) == ("error: invalid option: -Ddepth", 2)
    assert set(last.partition("it has: ")[2].split(", ")) == {"max-depth", "label", "flags"}


@pytest.mark.full
def test_a_package_is_built_in_the_mode_of_the_run_whatever_it_prefers(manifest, folder):
    path = manifest("modules = { rt = 'core' }")
    (folder / "core.zig").write_text('pub const text = @tagName(@import("builtin").mode);')
    assert "error: Debug " in failure(path).message


def test_an_unwritable_cache_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("IOBENCH_CACHE_DIR", str(tmp_path / "file/cache"))
    with pytest.raises(InputError, match=r"Cannot write to the cache.*IOBENCH_CACHE_DIR"):
        build(one("threaded"), "worker", "debug")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_compilers_children_end_with_the_harness(tmp_path, scratch_cache, ending):
    zig, noted = tmp_path / "zig", tmp_path / "child"
    zig.write_text(
        '#!/bin/sh\n[ "$1" = version ] && exec echo 0.16.0\n'
        f"sleep 100 & echo $! >'{noted}.new'; mv '{noted}.new' '{noted}'; wait\n"
    )
    zig.chmod(0o755)
    with start_build("threaded", str(zig)) as harness:
        wait_until(noted.exists)
        child = int(noted.read_text())
        assert is_running(child)
        os.kill(harness.pid, ending)
        wait_until(lambda: not is_running(child))


@pytest.mark.parametrize("version", ["0.16.0", pytest.param("0.17.1", marks=pytest.mark.full)])
def test_std_evented_fails_in_zigs_own_source_and_not_in_its_adapter(version):
    result = failure(f"std-evented@{version}")
    errors = [line for line in result.public_message.splitlines() if ": error: " in line]
    assert errors
    assert all(line.startswith("<zig>/lib/std/Io/Uring.zig:") for line in errors)
    assert result.public_message.startswith("<zig>")


@pytest.mark.full
def test_an_optimised_build_is_stripped():
    result = build(one("threaded"), "worker", "fast")
    assert b".debug_info" not in result.executable.read_bytes()
    assert b".debug_info" in built("threaded").read_bytes()
