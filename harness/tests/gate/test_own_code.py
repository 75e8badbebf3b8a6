"""A scenario of the user's that imports the repository's code. Each side must run its own."""

from pathlib import Path

import pytest

from iobench.host.locations import zig_package_dir

SCENARIO = Path(__file__).with_name("delivering.zig").read_text()
ADAPTER = (zig_package_dir() / "runtimes/adapters/threaded.zig").read_text()
MAILBOX = 'pub fn deliver() void { for (0..%d) |i| @import("std").mem.doNotOptimizeAway(i); }\n'
OPTIONS = "--runtime mine.zig --threads 1 --threshold 200"


@pytest.fixture
def history(new_repository):
    """The scenario is newer than every commit."""
    repository = new_repository().commit({"mine.zig": ADAPTER}, "empty")
    repository.commit({"src/mailbox.zig": MAILBOX % 10}, "good")
    repository.commit({"src/mailbox.zig": MAILBOX % 1000}, "culprit").commit({})
    (repository.root / "delivering.zig").write_text(SCENARIO)
    return repository


@pytest.mark.full
def test_the_gate_and_bisect_find_a_slowdown_in_an_import(history, run_in, iobench):
    options = f"{OPTIONS} --scenario delivering.zig"
    gated = run_in(history.root, f"gate {options} --base good")
    assert (gated.status, gated.statuses["delivering", "ns_per_op"]) == (1, "regressed")
    assert "deliver" in gated.output.partition("Why ")[2] or "Functions are missing" in gated.output
    done = iobench("bisect", *options.split(), "--mode=debug", "--good=good", cwd=history.root)
    assert done.returncode == 0, done.stdout + done.stderr
    assert history.git("rev-parse", "culprit")[:12] in done.stdout


def test_a_scenario_that_base_cannot_compile_is_not_compared(history, run_in):
    options = f"gate {OPTIONS} --base empty --scenario delivering.zig --scenario pingpong"
    gated = run_in(history.root, options)
    assert gated.status == 2, gated.output
    assert gated.statuses["delivering", None] == "not compared"
    assert gated.statuses["pingpong", "ns_per_op"] == "unchanged"
    assert "mailbox.zig" in gated.output
