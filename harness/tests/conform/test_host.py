"""The host's trouble is exit status 2 with its cause: never the runtime's fault, nor a pass."""

import ctypes
import errno
import os
import platform
import shlex
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from iobench.build.programs import build
from iobench.build.selection import select_runtimes

UNRULY = Path(__file__).with_name("unruly.zig")
RANDOM = "random/secure-fills-exactly-the-buffer"
WRITES = "copy/positional-takes-the-whole-file"
BLAME = "this machine cannot run the conformance cases: "
NUMBERS = {"x86_64": (73, 91, 258, 265, 266, 318), "aarch64": (32, 52, 34, 37, 36, 278)}
CALLS = ("flock", "fchmod", "mkdirat", "linkat", "symlinkat", "getrandom")
SYSTEM_CALLS = dict(zip(CALLS, NUMBERS[platform.machine()], strict=True))


@pytest.fixture(scope="module")
def runner():
    (runtime,) = select_runtimes([str(UNRULY)], None)
    return build(runtime, "conformance", "debug").executable


@pytest.fixture
def shell(runner, tmp_path):
    """Runs a script in which `$RUNNER` is the runner, and TMPDIR an empty folder."""
    (tmp_path / "tmp").mkdir()

    def run(script, namespaces=None, **options):
        prefix = ["unshare", "--map-root-user", *namespaces.split()] if namespaces else []
        if prefix and subprocess.run([*prefix, "true"], capture_output=True).returncode:
            pytest.skip("this host denies user namespaces")
        return subprocess.run(
            [*prefix, "bash", "-ec", script],
            cwd=tmp_path,
            env=os.environ | {"RUNNER": str(runner), "TMPDIR": str(tmp_path / "tmp")},
            capture_output=True,
            text=True,
            timeout=300,
            **options,
        )

    return run


def assert_blames_host(done, cause):
    assert done.returncode == 2, done.stdout + done.stderr
    assert BLAME in done.stderr
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("mount", "cause"),
    [
        ("size=1m; head -c 1M /dev/zero >tmp/filler", "the disk is full"),
        ("size=1m", "the disk is full"),
        ("nr_inodes=12", "no free inodes"),
        ("ro", "read-only"),
        ("nosymfollow", "cannot follow a symbolic link"),
    ],
)
def test_a_temporary_folder_that_cannot_hold_the_cases(shell, mount, cause):
    script = f"mount -t tmpfs none tmp -o {mount}; $RUNNER --case copy --case iterate"
    assert_blames_host(shell(script, "--mount"), cause)


def test_a_missing_temporary_folder(shell):
    done = shell(f"TMPDIR=/no/such/folder $RUNNER --case {WRITES}")
    assert_blames_host(done, "/no/such/folder: it does not exist")


def test_a_disk_that_fills_during_the_run_ends_it_and_records_no_failure(shell, tmp_path):
    conform = [sys.executable, "-m", "iobench", "conform", "--runtime", UNRULY, "--jobs", 1]
    conform += ["--case", RANDOM, "--case", WRITES, "--out", "out.jsonl", "--write-expect", "e.txt"]
    script = "mount -t tmpfs none tmp -o size=32m; UNRULY=fills_the_disk "
    assert_blames_host(shell(script + shlex.join(map(str, conform)), "--mount"), "the disk is full")
    assert WRITES not in (tmp_path / "out.jsonl").read_text().split("\n", 1)[1]
    assert not (tmp_path / "e.txt").exists()


@pytest.mark.parametrize("habit", ["claims_a_full_disk", "is_killed"])
def test_what_only_looks_like_a_shortage_is_the_runtimes_fault(shell, habit):
    done = shell(f"UNRULY={habit} $RUNNER --case {RANDOM}")
    assert done.returncode == 1, done.stderr
    assert "1 crash" in done.stdout


def test_noexec_skips_the_case_that_executes_a_file(shell):
    done = shell("mount -t tmpfs none tmp -o noexec; $RUNNER --case 'spawn/names-*'", "--mount")
    assert done.returncode == 0, done.stdout
    assert "1 skipped: TMPDIR is mounted with noexec" in done.stdout


def answering(call, number):
    """Makes a system call return this errno without doing anything, as a file system might."""
    load_number, jump_if_equal, answer = 0x20, 0x15, 0x06
    steps = [(load_number, 0, 0, 0), (jump_if_equal, 0, 1, SYSTEM_CALLS[call])]
    steps += [(answer, 0, 0, 0x50000 | number), (answer, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))

    def install():
        prctl = ctypes.CDLL(None).prctl
        set_no_new_privs, set_seccomp, with_filter = 38, 22, 2
        prctl(set_no_new_privs, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        prctl(set_seccomp, with_filter, struct.pack("HP", len(steps), ctypes.addressof(code)))

    return install


@pytest.mark.parametrize(
    ("call", "number", "cause"),
    [
        ("mkdirat", errno.EDQUOT, "the disk quota is used up"),
        ("symlinkat", errno.EPERM, "cannot create a symbolic link"),
        ("linkat", errno.EPERM, "cannot create a hard link"),
        ("flock", errno.ENOLCK, "cannot lock a file"),
        ("flock", 0, "cannot lock a file"),
        ("fchmod", 0, "cannot set a file's permissions"),
    ],
)
def test_a_file_system_that_lacks_something(shell, call, number, cause):
    done = shell("$RUNNER --case lock/is-advisory", preexec_fn=answering(call, number))
    assert_blames_host(done, cause)


def test_a_failure_that_threaded_shares_on_this_host_says_so(shell):
    shared = "Threaded does not pass these cases on this host either"
    done = shell(f"$RUNNER --case {RANDOM}", preexec_fn=answering("getrandom", errno.EIO))
    assert done.returncode == 1, done.stdout + done.stderr
    assert shared in done.stdout
    done = shell(f"UNRULY=panics $RUNNER --case {RANDOM}")
    assert done.returncode == 1
    assert shared not in done.stdout


@pytest.mark.parametrize("limit", ["-n 100", "-f 1000000", "-v 4000000", "-d 4000000", "-t 5"])
def test_a_limit_that_is_too_low(shell, limit):
    done = shell(f"ulimit {limit}; $RUNNER --case {RANDOM}")
    assert_blames_host(done, f"ulimit {limit.split()[0]}")


def test_a_low_limit_on_processes(shell):
    # The limit counts all of a user's processes, so the runner may not even start the check.
    assert_blames_host(shell(f"ulimit -u 200; exec $RUNNER --case {RANDOM}"), "ulimit -u")


def test_a_network_without_loopback(shell):
    assert_blames_host(shell("$RUNNER --case 'tcp/listen-reports*'", "--net"), "127.0.0.1")


def test_without_user_namespaces_the_skip_names_the_setting(shell):
    script = "echo 0 >/proc/sys/user/max_user_namespaces; setpriv --bounding-set -all "
    done = shell(script + "$RUNNER --case lookup --coverage", "--mount")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "sudo sysctl user.max_user_namespaces=" in done.stdout


@pytest.mark.parametrize("option", ["--list", "--verbose"])
def test_a_full_standard_output(shell, option):
    done = shell(f"$RUNNER --case {RANDOM} {option} >/dev/full")
    assert done.returncode == 2
    assert "cannot write to standard output: the disk is full" in done.stderr


@pytest.mark.parametrize("option", ["--junit", "--write-expect"])
def test_a_file_that_cannot_be_written_whole_stays_as_it_was(shell, option):
    conform = shlex.join([sys.executable, "-m", "iobench", "conform", "--runtime", str(UNRULY)])
    done = shell(
        "mkdir small; mount -t tmpfs none small -o size=4k; echo '# Mine.' >small/file; "
        f"{conform} --case future {option} small/file >/dev/null || echo $?; cat small/*",
        "--mount",
    )
    assert done.stdout == "2\n# Mine.\n", done.stderr
    assert "small/file" in done.stderr


def test_expectations_do_not_replace_what_is_not_a_file(shell, tmp_path):
    done = shell(f"mknod device p; $RUNNER --case {RANDOM} --write-expect device")
    assert done.returncode == 2
    assert "--write-expect needs a regular file" in done.stderr
    assert (tmp_path / "device").is_fifo()
