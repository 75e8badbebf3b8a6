"""`--repro` writes programs that build with Zig alone, and fail as their cases do."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from iobench.build.toolchain import DEFAULT_VERSION, SUPPORTED_VERSIONS, Toolchain
from iobench.host.locations import zig_package_dir

ROOT = zig_package_dir()
MUTANTS = Path(__file__).parents[1] / "mutants"
WITNESSES = [line.split() for line in (MUTANTS / "witnesses.txt").read_text().splitlines()]
CERTAIN = [row for row in WITNESSES if len(row) == 2 and not row[0].startswith("#")]

ADAPTER = """\
// Neither @import("gone.zig") nor @import("../outside.zig") is needed.
const std = @import("std");

fn sleep(_: ?*anyopaque, _: std.Io.Timeout) std.Io.Cancelable!void {
    @panic(@import("parts/table.zig").note);
}

pub fn run(job: @import("iobench").Job) !void {
    var threaded: std.Io.Threaded = .init(job.gpa, .{});
    defer threaded.deinit();
    var table = threaded.io().vtable.*;
    if (@import("options").broken) table.sleep = sleep;
    try job.run(.{ .userdata = threaded.io().userdata, .vtable = &table });
}
"""


def zig(version, *arguments, cwd):
    command = [Toolchain(version).executable(), *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)


def installed(case, folder):
    built = zig(DEFAULT_VERSION, "build", cwd=folder)
    assert built.returncode == 0, built.stderr
    return folder / "zig-out/bin" / case.replace("/", "-")


def test_each_fault_gets_a_program_that_fails_in_the_same_way(conform, tmp_path):
    cases = ("--case", "tcp/connect-times-out-*", "--case", "spawn/heeds-pending-cancel")
    done = conform("--runtime", "threaded", *cases, "--repro", "repro")
    programs = sorted((tmp_path / "repro").glob("*-*.zig"))
    assert len(programs) == len({case.fault for case in done.cases.values()}) == 2
    # It needs nothing outside its folder, so it can be sent to someone else.
    assert ".path =" not in (tmp_path / "repro/build.zig.zon").read_text().replace(
        '@"path"', "path"
    )
    sent = (tmp_path / "repro").rename(tmp_path / "sent elsewhere")
    area = "net/tcp_connect.zig"
    assert (sent / "cases" / area).read_text() == (
        ROOT / "scenarios/conformance" / area
    ).read_text()
    stderr = ""
    for program in programs:
        case = done.cases["threaded", program.stem.replace("-", "/", 1)]
        ran = zig(DEFAULT_VERSION, "build", program.stem, cwd=sent)
        assert ran.returncode != 0
        assert f"{case.outcome}: {case.message}" in ran.stderr
        stderr += ran.stderr
    assert re.search(rf"cases/{area}:\d+", stderr), "the crash has no stack trace"


def test_a_cases_child_finds_its_program_and_never_runs_a_case(conform, tmp_path):
    """This case starts one helper program, which becomes another."""
    name, habit = "process/replace-expands-the-name-if-told", {"UNRULY": "drops_arguments"}
    refusal = "did not get the arguments that name its program"
    unruly = Path(__file__).with_name("unruly.zig")
    done = conform("--runtime", unruly, "--case", name, "--repro", ".", env=habit)
    assert done.cases["unruly", name].outcome == "fail"
    assert refusal in done.stdout

    program = installed(name, tmp_path)
    sound, faulty = (
        subprocess.run([program], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60)
        for env in (os.environ, os.environ | habit)
    )
    assert (sound.returncode, faulty.returncode) == (0, 1), sound.stderr
    assert refusal in faulty.stderr


@pytest.mark.full
def test_an_adapters_own_files_and_options_come_along(conform, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/table.zig").write_text('pub const note = @embedFile("../note.txt");\n')
    (tmp_path / "note.txt").write_text("planted")
    (tmp_path / "private.txt").write_text("Nothing imports this.")
    (tmp_path / "mine.toml").write_text("options.broken = true")
    (tmp_path / "mine.zig").write_text(ADAPTER)
    name = "sleep/of-no-time-returns"
    done = conform("--runtime", "mine.toml", "--case", name, "--repro", "repro")
    assert done.cases["mine", name].message == "panic: planted"
    copied = [path.name for path in (tmp_path / "repro/adapter").rglob("*.*")]
    assert sorted(copied) == ["mine.zig", "note.txt", "table.zig"]
    program = installed(name, tmp_path / "repro")
    env = os.environ | {"TMPDIR": str(tmp_path)}
    for arguments, folders_left in (([], 0), (["--in-process"], 1)):
        ran = subprocess.run([program, *arguments], env=env, capture_output=True, timeout=60)
        assert (ran.returncode != 0, b"panic: planted" in ran.stderr) == (True, True)
        assert len([*tmp_path.glob("iobench-case-*")]) == folders_left


def test_a_projects_build_script_is_never_replaced(iobench, tmp_path):
    (tmp_path / "build.zig").write_text("// Mine.\n")
    done = iobench("conform", "--runtime", "threaded", "--repro", ".")
    assert done.returncode == 2
    assert "would overwrite build.zig in ., which iobench did not write" in done.stderr
    assert "Building" not in done.stderr


def test_only_its_own_unchanged_programs_are_replaced(conform, tmp_path):
    arguments = ("--runtime", "threaded", "--case", "spawn/heeds-pending-cancel", "--repro", "r")
    assert [conform(*arguments).returncode for _ in range(2)] == [0, 0]
    (program := tmp_path / "r/spawn-heeds-pending-cancel.zig").write_text("// Edited.\n")
    done = conform(*arguments)
    assert (done.returncode, program.read_text()) == (2, "// Edited.\n")
    assert "would overwrite spawn-heeds-pending-cancel.zig" in done.stderr
    assert "as expected" in done.stdout


@pytest.mark.full
@pytest.mark.parametrize("version", SUPPORTED_VERSIONS)
@pytest.mark.parametrize(
    "runtime", ["evented", "chaos", f"{ROOT}/examples/ticked/iobench/ticked.toml:coarse"]
)
def test_the_build_script_gives_a_program_its_runtime(conform, tmp_path, runtime, version):
    # On Zig 0.16 every runtime fails the first, and Threaded always fails the second.
    cases = ("--case", "event/stray-wake-*", "--case", "interface/unknown-index")
    done = conform("--runtime", runtime, "--zig", version, *cases, "--repro", "repro")
    for case in (case for case in done.cases.values() if case.fault):
        ran = zig(version, "build", case.case.replace("/", "-"), cwd=tmp_path / "repro")
        assert case.message in ran.stderr


@pytest.mark.full
@pytest.mark.parametrize(("mutant", "witness"), CERTAIN[::12])
def test_a_mutants_program_fails_only_with_the_fault(conform, tmp_path, mutant, witness):
    """The adapter takes its fault from the executable's name, so a copy of it names one instead."""
    adapter = (MUTANTS / "adapter.zig").read_text()
    chooser = "if (std.mem.findScalar(u8, name, '.') != null) try mutate(&table, name);"
    assert chooser in adapter
    fixed = f'if (!std.mem.eql(u8, name, "faultless")) try mutate(&table, "{mutant}");'
    (tmp_path / "mutant.zig").write_text(adapter.replace(chooser, fixed))
    for source in MUTANTS.iterdir():
        (tmp_path / source.name).symlink_to(source)
    case = conform("--runtime", "mutant.zig", "--case", witness, "--repro", ".").cases[
        "mutant", witness
    ]
    if case.outcome == "skipped":
        pytest.skip(case.message)
    installed(witness, tmp_path).rename(tmp_path / "faulty")
    (tmp_path / "faultless").hardlink_to(tmp_path / "faulty")
    faulty, faultless = (
        subprocess.run([tmp_path / name], cwd=tmp_path, capture_output=True, text=True, timeout=60)
        for name in ("faulty", "faultless")
    )
    assert faultless.returncode == 0, faultless.stderr
    assert faulty.returncode != 0
    # A message may hold times and addresses, which differ from run to run.
    assert re.sub(r"\d+", "0", case.message)[:20] in re.sub(r"\d+", "0", faulty.stderr)
