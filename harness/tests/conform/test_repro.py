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


def zig(version, *arguments, cwd):
    command = [Toolchain(version).executable(), *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)


def test_each_fault_gets_a_program_that_fails_in_the_same_way(conform, tmp_path):
    cases = ("--case", "tcp/connect-times-out-*", "--case", "spawn/heeds-pending-cancel")
    done = conform("--runtime", "threaded", *cases, "--repro", "repro")
    programs = sorted((tmp_path / "repro").glob("*-*.zig"))
    assert len(programs) == len({case.fault for case in done.cases.values()}) == 2
    for program in programs:
        text = program.read_text()
        assert set(re.findall(r'@import\("(.*?)"', text)) <= {"std", "builtin", "root"}
        case = done.cases["threaded", program.stem.replace("-", "/", 1)]
        ran = zig(DEFAULT_VERSION, "run", program, cwd=tmp_path)
        assert ran.returncode != 0
        assert case.message in ran.stderr


def test_a_cases_child_finds_its_program_and_never_runs_a_case(conform, tmp_path):
    """This case starts one helper program, which becomes another."""
    name, habit = "process/replace-expands-the-name-if-told", {"UNRULY": "drops_arguments"}
    refusal = "did not get the arguments that name its program"
    unruly = Path(__file__).with_name("unruly.zig")
    done = conform("--runtime", unruly, "--case", name, "--repro", ".", env=habit)
    assert done.cases["unruly", name].outcome == "fail"
    assert refusal in done.stdout

    source = f"{name.replace('/', '-')}.zig"
    built = zig(DEFAULT_VERSION, "build-exe", source, "--name", "program", cwd=tmp_path)
    assert built.returncode == 0, built.stderr
    sound, faulty = (
        subprocess.run(
            ["./program"], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60
        )
        for env in (os.environ, os.environ | habit)
    )
    assert (sound.returncode, faulty.returncode) == (0, 1), sound.stderr
    assert refusal in faulty.stderr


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
    "runtime", ["evented", f"{ROOT}/examples/ticked/iobench/ticked.toml:coarse"]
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
    built = zig(
        DEFAULT_VERSION,
        "build-exe",
        f"{witness.replace('/', '-')}.zig",
        "--name",
        "faulty",
        cwd=tmp_path,
    )
    assert built.returncode == 0, built.stderr
    (tmp_path / "faultless").hardlink_to(tmp_path / "faulty")
    faulty, faultless = (
        subprocess.run([tmp_path / name], cwd=tmp_path, capture_output=True, text=True, timeout=60)
        for name in ("faulty", "faultless")
    )
    assert faultless.returncode == 0, faultless.stderr
    assert faulty.returncode != 0
    # A message may hold times and addresses, which differ from run to run.
    assert re.sub(r"\d+", "0", case.message)[:20] in re.sub(r"\d+", "0", faulty.stderr)
