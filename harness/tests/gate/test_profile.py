"""`iobench profile`, and the reading of what strace and perf print."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from iobench.cli import main
from iobench.profile import perf, strace
from iobench.profile.tools import ToolError

TRACE = r"""
71 read(5, "slice 1\n", 64) = 8
71 getpid() = 71
71 write(8, "{\"event\":\"result\",\"ops\":"..., 150) = 150
71 read(5,  <unfinished ...>
72 futex(0x1, FUTEX_WAIT_PRIVATE, 0, NULL <unfinished ...>
71 <... read resumed>"slice 2\n", 64) = 8
71 clock_gettime(CLOCK_PROCESS_CPUTIME_ID, {tv_sec=0, tv_nsec=1}) = 0
71 getrusage(RUSAGE_SELF, {ru_utime={tv_sec=0, tv_usec=1}, ...}) = 0
71 futex(0x1, FUTEX_WAKE_PRIVATE, 1 <unfinished ...>
72 <... futex resumed>) = 0
71 <... futex resumed>) = 1
7200  write(9, "slice 3\n", 8) = 8
71 write(8, "{\"event\":\"result\",\"ops\":"..., 150) = 150
71 munmap(0x7f, 4096) = 0
"""
SCRIPT = """\
   10.500000:
\tffffffff81000001 do_syscall_64 ([kernel.kallsyms])
\t            1f00 Queue(u64, .{ .a = 1 }).put (/a (b)/worker)
\t            7f10 [unknown] ([vdso])

   12.000000:
\t            2000 late (/a (b)/worker)

"""


def test_only_the_last_slices_calls_count_and_each_counts_once():
    assert strace.count_calls(TRACE.splitlines()) == {"futex": 1, "write": 1}
    assert strace.count_calls(TRACE.splitlines()[:3]) is None


def test_stacks_are_read_within_their_window_whatever_their_names_hold():
    ((stack, count),) = perf.parse_stacks(SCRIPT, Path("/a (b)/worker"), (10, 11)).items()
    assert count == 1
    assert [(each.symbol, each.in_program, each.in_kernel) for each in stack] == [
        ("do_syscall_64", False, True),
        ("Queue(u64, .{ .a = 1 }).put", True, False),
        ("[unknown]", False, False),
    ]


def profile(tmp_path, *more):
    arguments = ["profile", "--mode=debug", "--scenario=pingpong", "--out", tmp_path, *more]
    return CliRunner().invoke(
        main, list(map(str, arguments)), env={"COLUMNS": "300"}, catch_exceptions=False
    )


def test_two_runtimes_side_by_side(tmp_path):
    try:
        strace.check(tmp_path / "check")
        perf.check(tmp_path / "check", "time")
    except ToolError as error:
        pytest.skip(str(error))
    done = profile(tmp_path, "--runtime=threaded", "--runtime=coro", "--keep-binary")
    assert done.exit_code == 0, done.output
    rows = {line[:20].strip(): line.split()[-2:] for line in done.stdout.splitlines()}
    assert sorted(rows["· futex"])[0] == "0"
    assert "System calls per round trip: futex" in done.stdout
    assert "(std/Io/Threaded.zig:" in done.stdout
    assert "futex" in (tmp_path / "pingpong.threaded.folded").read_text()
    assert "Red grew" in (tmp_path / "pingpong.svg").read_text()
    assert b".debug_line" in (tmp_path / "coro-worker").read_bytes()


def test_without_the_tools_it_gives_the_counts_and_says_what_to_install(tmp_path, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda n: None if n in ("perf", "strace") else which(n))
    done = profile(tmp_path, "--runtime=coro")
    assert done.exit_code == 0, done.output
    assert "context switches" in done.stdout
    assert "because strace is not installed. To get them, install strace" in done.stdout
    assert "because perf is not installed. To get them, install perf" in done.stdout


@pytest.mark.parametrize("name", ["pingpong.svg", "pingpong.coro.folded", "coro-worker"])
def test_a_users_file_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    done = profile(tmp_path, "--runtime=coro", "--keep-binary")
    assert (done.exit_code, (tmp_path / name).read_text()) == (2, "mine")
    assert f"would overwrite {name}" in done.output
    assert "Building" not in done.output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Give --runtime once"),
        ("--runtime=coro --runtime=evented --runtime=threaded", "of one runtime or of two"),
        ("--runtime=coro --param=pairs=1 --param=pairs=2", "Give pairs one value"),
    ],
)
def test_bad_input_is_refused(tmp_path, options, message):
    done = profile(tmp_path, *options.split())
    assert done.exit_code == 2
    assert message in done.output


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_profile_leaves_no_folder(tmp_path, number):
    (scratch := tmp_path / "scratch").mkdir()
    options = "-m iobench profile --mode=debug --scenario=pingpong --runtime=coro"
    env = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen([sys.executable, *options.split()], cwd=tmp_path, env=env) as process:
        while not any(each.is_dir() for each in scratch.iterdir()):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
    deadline = time.monotonic() + 20
    while [*scratch.iterdir()]:
        assert time.monotonic() < deadline
        time.sleep(0.05)
