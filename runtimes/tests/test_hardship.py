"""How the runtimes meet overflows, panics and shortages. `hardship.zig` causes them."""

import re
import resource
import subprocess

import pytest


@pytest.fixture(params=["evented", "coro"])
def endure(request, trials, tmp_path):
    def run(kind):
        done = subprocess.run(
            [trials / "hardship", request.param, kind],
            cwd=tmp_path,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert (done.returncode == 0) == done.stderr.endswith("still works\n"), done.stderr
        return done.stderr

    return run


def test_an_overflow_names_its_remedy(endure):
    first_line = endure("overflow").splitlines()[0]
    assert first_line.startswith("stack overflow: a task outgrew its stack of 16384 KiB")
    assert "stacks.size" in first_line


def test_a_panic_shows_the_frames_of_its_task_and_stops_there(endure):
    output = endure("panic")
    assert re.search(r"the task gave up.*in innerFunction.*in outerFunction", output, re.DOTALL)
    assert "Segmentation fault" not in output
    assert "recursive panic" not in output


def test_epoll_takes_over_where_io_uring_is_forbidden(endure):
    assert endure("no_io_uring") == "backend: epoll\nstill works\n"


@pytest.mark.parametrize("endure", ["evented"], indirect=True)
def test_files_work_where_the_ring_is_refused_after_the_start(endure):
    # On a file system without a block device, no ring is asked for.
    assert re.fullmatch("backend: (epoll|io_uring)\nstill works\n", endure("no_ring_later"))


def test_files_and_pipes_work_where_an_emulator_or_a_sandbox_lacks_preadv2(endure):
    assert endure("no_preadv2") == "relayed: message\nstill works\n"


def test_running_out_of_descriptors_is_an_error(endure):
    assert set(endure("no_descriptors").splitlines()) == {
        "init: ProcessFdQuotaExceeded",
        "listen: error.ProcessFdQuotaExceeded",
        "still works",
    }


def test_running_out_of_address_space_is_an_error(endure):
    assert endure("no_address_space") == "concurrent: ConcurrencyUnavailable\nstill works\n"


def test_stacks_are_given_back_after_a_burst(endure):
    peak_mib, left_mib = map(int, re.findall(r"(\d+) MiB", endure("burst")))
    assert peak_mib >= 60
    assert left_mib <= 4
