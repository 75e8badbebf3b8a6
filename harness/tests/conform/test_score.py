"""One fault is one group and costs one rule, and each has a severity and an owner."""

import re
from pathlib import Path

import pytest

from iobench.host.locations import zig_package_dir
from iobench_analysis.compare.conformance import Score

ROOT = zig_package_dir()
UNRULY = Path(__file__).with_name("unruly.zig")


def choosing(*patterns):
    return [f"--case={each}" for each in patterns]


def by_name(done):
    return {case.case: case for case in done.cases.values()}


def rules_kept(done, basis):
    """As the terminal has it, which must be what a report computes from the records."""
    kept, judged = map(int, re.search(rf"{basis}: (\d+) of (\d+) rules", done.stdout).groups())
    score = Score.of_rules(done.cases.values(), customary=basis == "customary")
    assert (score.passed, score.judged) == (kept, judged)
    return kept, judged


def test_threadeds_connect_stub_costs_one_rule(conform):
    done = conform(
        "--runtime", "threaded", *choosing("tcp/*connect*time*", "tcp/timeout-*", "timeout")
    )
    stub = [case for case in done.cases.values() if "netConnectIp" in (case.fault or "")]
    assert len({case.rule for case in stub}) == 5
    assert {(c.fault, c.cost.rule, c.cost.severity, c.owner) for c in stub} == {
        (stub[0].fault, "timed-calls", "not_implemented", "threaded")
    }
    for case in stub:
        assert case.blocked_by == (None if case.rule == "timed-calls" else "netConnectIp")
    kept, judged = rules_kept(done, "contract")
    assert judged - kept == len({case.fault for case in done.cases.values() if case.fault}) == 1
    assert "cases blocked by: netConnectIp (9)" in done.stdout


@pytest.mark.full
def test_a_call_that_is_missing_from_the_set_up_blocks_the_cases(conform, tmp_path):
    source = (ROOT / "examples/handle-table.zig").read_text()
    first = "    if (@hasDecl(special, name))"
    stub = '    if (comptime std.mem.eql(u8, name, "dirCreateDirPathOpen")) @panic("TODO");\n'
    (tmp_path / "vfs.zig").write_text(source.replace(first, stub + first))
    done = conform("--runtime", "vfs.zig", *choosing("open", "file", "path", "dir", "queue"))
    failed = [case for case in done.cases.values() if case.has_failed]
    assert len({case.rule for case in failed}) > 10
    assert len({case.fault for case in failed}) == 1
    for case in failed:
        assert case.blocked_by == "dirCreateDirPathOpen" or case.rule == case.cost.rule
    scores = [rules_kept(done, basis) for basis in ("contract", "customary")]
    assert sum(judged - kept for kept, judged in scores) == 1
    assert re.search(r"blocked: \d+ cases, and so \d+ whole rules", done.stdout)

    # None of these cases tests that call, so no rule is to blame.
    done = conform("--runtime", "vfs.zig", *choosing("seek", "queue"))
    assert done.returncode == 1
    assert {case.cost.rule for case in done.cases.values() if case.has_failed} == {None}


def test_each_failure_says_whose_it_is(conform):
    cases = choosing("condition/cancel-that-meets-*", "child/kill-is-forcible", "random/secure-*")
    done = conform("--runtime", UNRULY, *cases, env={"UNRULY": "panics"})
    owners = {case.case.partition("/")[0]: case.owner for case in done.cases.values()}
    assert owners == {"condition": "std", "child": "threaded", "random": "runtime"}
    whose = "whose: the runtime's own (1), shared with Threaded (1), in std's shared code (1)"
    assert whose in done.stdout
    assert "shared with Threaded; customary rule kill-by-force" in done.stdout


def test_a_case_that_threaded_fails_in_another_way_is_still_shared(conform):
    """Threaded's expectations say `fail`."""
    name = "spawn/heeds-pending-cancel"
    done = conform("--runtime", UNRULY, "--case", name, env={"UNRULY": "cannot_spawn"})
    assert (by_name(done)[name].outcome, by_name(done)[name].owner) == ("crash", "threaded")


def test_an_unnamed_error_breaks_no_contract_rule_and_each_call_is_a_fault(conform):
    cases = choosing("delete/*", "rename/*", "path/delete-*-names-*", "path/rename-*-names-*")
    done = conform("--runtime", UNRULY, *cases, env={"UNRULY": "names_no_errors"})
    failed = [case for case in done.cases.values() if case.has_failed]
    assert not all(case.customary for case in failed)
    assert {case.fault for case in failed} == {
        f"{call} returns error.Unexpected where it should not."
        for call in ("dirDeleteDir", "dirRename")
    }
    assert {(c.cost.rule, c.cost.severity) for c in failed} == {
        ("named-errors", "wrong_error_name")
    }
    kept, judged = rules_kept(done, "contract")
    assert kept == judged


def test_one_leak_is_one_fault_in_however_many_rules(conform):
    done = conform("--runtime", UNRULY, *choosing("tcp", "queue"), env={"UNRULY": "leaks_sockets"})
    leaks = [c for c in done.cases.values() if "left after the runtime" in (c.message or "")]
    assert len({case.rule for case in leaks}) > 10
    assert {(case.fault, case.cost.rule) for case in leaks} == {(leaks[0].fault, "no-leaks")}


def test_the_case_that_is_shown_has_been_repeated(conform, tmp_path):
    name = "random/secure-fills-exactly-the-buffer"
    done = conform("--runtime", UNRULY, *choosing("random/secure-*"), env={"UNRULY": "panics"})
    (shown,) = (case for case in done.cases.values() if case.repeats)
    assert shown.repeats.failed == shown.repeats.runs > 1
    assert f"rerun: iobench conform --runtime {UNRULY} --case {shown.case}" in done.stdout

    racing = {"UNRULY": "fails_every_other_time", "TMPDIR": str(tmp_path)}
    done = conform("--runtime", UNRULY, "--case", name, "--repro", "repro", env=racing)
    repeats = by_name(done)[name].repeats
    rate = f"{repeats.runs // 2} of {repeats.runs} runs"
    assert f"It failed in only {rate}." in done.stdout
    assert f"It failed in {rate}." in (tmp_path / f"repro/{name.replace('/', '-')}.zig").read_text()


def test_a_released_line_still_covers_the_cases_that_have_left_its_rule(conform, tmp_path):
    (tmp_path / "known.txt").write_text("rule:child-kill fail # It sends SIGTERM.\n")
    cases = choosing("child/kill-is-forcible", "child/kill-ends-and-cleans-up")
    done = conform("--runtime", UNRULY, *cases, "--expect", "known.txt")
    assert done.returncode == 0, done.shown
    assert by_name(done)["child/kill-is-forcible"].rule == "kill-by-force"
