"""However the harness ends, the finished samples stay and nothing else does."""

import contextlib
import os
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest

from iobench.host.cgroups import own_group
from iobench_analysis.results.reader import read_results


def marked_processes(mark):
    """The command lines of the processes that inherited the mark, by process id."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark.encode() in (folder / "environ").read_bytes():
                found[int(folder.name)] = (folder / "cmdline").read_bytes()
    return found


def eventually(condition, timeout_s):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def with_threaded_first(scenario, faulty, folder):
    """The command in which threaded has the first turn. A seed fixes the order of positions."""

    def command(first, second):
        options = f"-m iobench bench --mode debug --seed 1 --scenario {scenario}".split()
        return [sys.executable, *options, "--runtime", first, "--runtime", second]

    trial = folder / "trial.jsonl"
    subprocess.run(
        [*command("threaded", faulty), "--rounds", "1", "--out", trial],
        cwd=folder,
        env={**os.environ, "FAULT": "prints"},
        capture_output=True,
        check=True,
    )
    leads = read_results(trial).runs[0].samples[0].runtime == "threaded"
    trial.unlink()
    return command("threaded", faulty) if leads else command(faulty, "threaded")


@pytest.mark.parametrize(
    ("number", "status", "scenario"),
    [
        (signal.SIGINT, 130, "portscan --param mode=loop --param ports=3"),
        (signal.SIGKILL, -9, "portscan --param mode=loop --param ports=3"),
        (signal.SIGKILL, -9, "file-read --param size=512K"),
    ],
)
def test_ending_the_harness_while_a_worker_hangs(tmp_path, faulty, number, status, scenario):
    mark = uuid.uuid4().hex
    out = tmp_path / "results.jsonl"
    harness = subprocess.Popen(
        [*with_threaded_first(scenario, faulty, tmp_path), "--out", out],
        cwd=tmp_path,
        env={**os.environ, "MARK": mark, "FAULT": "forks_and_hangs", "TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )

    def worker_has_forked():
        assert harness.poll() is None, harness.stderr.read()
        return sum(b"\0run\0" in line for line in marked_processes(mark).values()) == 2

    try:
        eventually(worker_has_forked, 300)
        harness.send_signal(number)
        _, errors = harness.communicate(timeout=30)
        eventually(lambda: not marked_processes(mark), 10)
    finally:
        for pid in marked_processes(mark):
            os.kill(pid, signal.SIGKILL)

    assert harness.returncode == status
    assert "Traceback" not in errors
    results = read_results(out)
    assert [(each.runtime, each.outcome) for each in results.runs[0].samples] == [
        ("threaded", "ok")
    ]
    assert not results.warnings
    assert list(tmp_path.iterdir()) == [out]
    assert not list((own_group("pids") or tmp_path).glob(f"iobench-{harness.pid}"))
