"""Bad input gets a message that names it, before anything is measured or written."""

import ctypes
import errno
import resource
import struct
import subprocess
import sys

import pytest

from iobench_analysis.results.reader import read_results

SLEEP = "--runtime threaded --scenario sleep"
ONE_SAMPLE = f"{SLEEP} --param tasks=1 --param duration=1ms --rounds 1"
FILE = "--runtime threaded --scenario file-read"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--runtime evnted", "The nearest is 'evented'"),
        ("--runtime fioo", "The nearest is 'fio'"),
        ("--scenario ping-pong", "The nearest is 'pingpong'"),
        ("--scenario absent.zig", "absent.zig does not exist"),
        (f"{SLEEP} --param task=5", "The nearest is 'tasks'"),
        (f"{SLEEP} --param batch=5", "no parameter 'batch' in sleep"),
        (f"{SLEEP} --param threads=2", "Use --threads"),
        ("--scenario switch --param n=1", "none to set"),
        ("--scenario portscan --param host=192.0.2.9", "no parameter 'host'"),
        ("--scenario portscan --param mode=concurent", "The nearest is 'concurrent'"),
        (f"{SLEEP} --param tasks", "KEY=VALUE"),
        (f"{SLEEP} --param tasks=0", "tasks='0' for sleep is too small. The least is 1."),
        (f"{SLEEP} --param tasks=-5", "too small"),
        (f"{SLEEP} --param tasks=1e30", "too large. The most is 100M."),
        (f"{SLEEP} --param duration=10", "has no unit"),
        (f"{SLEEP} --param duration=99h", "too large. The most is 1h."),
        (f"{SLEEP} --param tasks=1M --max-memory 1G", "needs 3.82 GiB of memory"),
        (f"{FILE} --param size=16T", "needs 16.0 TiB of disk"),
        (f"{FILE} --param block=5000", "block must be a multiple of 4K"),
        (f"{FILE} --param size=600K", "size must be a multiple of block"),
        (f"{FILE} --dir /proc", "Cannot write to /proc"),
        ("--threads 0", "not between 1 and 1024"),
        ("--rounds -1", "not between 1 and 100k"),
        ("--timeout soon", "is not a duration"),
        ("--profile fast", "'quick', 'standard', 'full'"),
    ],
)
def test_is_refused_by_name(bench, options, message):
    ran = bench(options)
    assert ran.status == 2
    assert message in ran.output
    assert "Building" not in ran.output
    assert not ran.out.exists()


def test_a_presets_point_that_does_not_fit_is_announced_and_recorded(bench):
    ran = bench(f"{FILE} --max-memory 16M")
    assert ran.output.index("needs 32.0 MiB of memory") < ran.output.index("Building")
    assert (ran.status, ran.outcomes("threaded")) == (0, ["limit"])


def test_out_never_overwrites_but_can_be_added_to(bench):
    out = bench(ONE_SAMPLE).out
    earlier = out.read_bytes()
    refused = bench(ONE_SAMPLE, out=out)
    assert (refused.status, out.read_bytes()) == (2, earlier)
    assert "exists already" in refused.output

    assert bench(f"{ONE_SAMPLE} --append", out=out).status == 0
    assert out.read_bytes().startswith(earlier)
    assert [len(run.samples) for run in read_results(out).runs] == [1, 1]


def test_out_must_be_a_file_that_can_be_made(bench, tmp_path):
    assert "is a folder" in bench(ONE_SAMPLE, out=tmp_path).output
    (tmp_path / "file").touch()
    assert "Cannot write to" in bench(ONE_SAMPLE, out=tmp_path / "file" / "r.jsonl").output


def bench_after(prepare, options, folder):
    """Runs the command in a process that `prepare` has restricted."""
    command = [sys.executable, "-m", "iobench", "bench", "--mode=debug", "--out=r.jsonl"]
    return subprocess.run(
        [*command, *options.split()], cwd=folder, capture_output=True, text=True, preexec_fn=prepare
    )


def test_too_few_descriptors(tmp_path):
    done = bench_after(
        lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)),
        "--scenario portscan --param ports=5k --param mode=concurrent",
        tmp_path,
    )
    assert done.returncode == 2
    assert "(ulimit -Hn) is 1024" in done.stderr


def hide_io_uring():
    """Makes io_uring_setup fail as on a kernel without it, for this process and its children."""
    load_number, jump_if_equal, give = 0x20, 0x15, 0x06
    program = [
        (load_number, 0, 0, 0),
        (jump_if_equal, 0, 1, 425),
        (give, 0, 0, 0x50000 | errno.ENOSYS),
        (give, 0, 0, 0x7FFF0000),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
    no_new_privileges, set_seccomp, by_filter = 38, 22, 2
    assert prctl(no_new_privileges, word(1), word(0), word(0), word(0)) == 0
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    assert prctl(set_seccomp, word(by_filter), header) == 0


def test_a_kernel_without_io_uring_is_announced_and_the_run_goes_on(tmp_path):
    options = "--runtime evented --runtime fio --scenario file-read --param size=1M --rounds 1"
    done = bench_after(hide_io_uring, options, tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stderr.index("io_uring is not available") < done.stderr.index("Building")
    (results,) = read_results(tmp_path / "r.jsonl").runs
    backends = {each.runtime: each.details["backend"] for each in results.samples if each.metrics}
    assert backends in ({"evented": "epoll", "fio": "libaio"}, {"evented": "epoll"})
