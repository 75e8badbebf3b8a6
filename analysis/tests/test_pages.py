"""What the pages say of faults, notes, history and commands."""

import re
import shlex
from pathlib import Path

import pytest

from iobench.inputs.quantities import parse_quantity
from iobench_analysis.compare.workload import MOST_COMPARED
from iobench_analysis.report.content import Content
from iobench_analysis.report.repeat import workload_command
from iobench_analysis.results.reader import read_results

RELEASED = Path(__file__).parent / "data" / "released.jsonl.gz"


@pytest.fixture
def commands(saved):
    def of_every_workload():
        rankings = Content(read_results(saved())).rankings.values()
        return [workload_command(each) for section in rankings for each in section]

    return of_every_workload


def test_a_command_repeats_its_own_workload_and_quotes_it(records, commands):
    runtimes = {"a": {"spec": "my $(rt).zig"}, "peer": {"built_elsewhere": True}}
    command = "iobench bench --param=n=5k --threads 1 --threads 2 --mode=safe --out x.jsonl"
    records.run(command=command, profile="full", runtimes=runtimes)
    records.timed("a", "s", [1] * 3, {"n": 5000, "threads": 1})
    records.timed("peer", "s", [1] * 9, {"n": 7, "threads": 2})
    start = "iobench bench --scenario s --param"
    assert sorted(commands()) == [
        f"{start} n=5000 --threads 1 --mode safe --rounds 3 --runtime 'my $(rt).zig'",
        f"{start} n=7 --threads 2 --mode safe --rounds 9 --runtime '<peer>'",
    ]


@pytest.mark.parametrize(
    ("unit", "kind"), [("ns", "duration"), ("bytes", "bytes"), (None, "count")]
)
def test_a_command_gives_each_value_exactly(unit, kind, records, commands):
    values = [0, 1, 1000, 1024, 1_000_001, 1_500_000, 10**10, 2**34, 2**34 + 512]
    records.run(scenarios={"s": {"params": {"n": {"unit": unit}}}})
    for value in values:
        records.timed("a", "s", [1], {"n": value})
    typed = [shlex.split(each)[5].removeprefix("n=") for each in commands()]
    assert [parse_quantity(each, kind) for each in typed] == values


def test_imported_figures_have_no_command(records, commands):
    records.run(imported_from="fio", interleaved=False).timed("fio", "s", [1])
    assert commands() == [None]


def test_a_note_says_how_many_rounds_it_is_about_and_stands_once(records, pages):
    records.run()
    for scenario in ("read", "write"):
        for runtime in "ab":
            for sample in records.timed(runtime, scenario, [1] * 6)[-6:]:
                sample["message"] = "There is no iopoll."
    records[-1]["message"] += " The client was the bottleneck."
    assert pages()["index"].count("There is no iopoll.") == 1
    assert "bottleneck" not in pages()["index"]
    page = pages()["scenario-write"]
    assert "On b (1 of 6 rounds): The client was the bottleneck." in page
    assert page.count("There is no iopoll.") == 1


@pytest.mark.parametrize(
    ("runs", "sentence"),
    [
        (
            2,
            "No workload has figures from more than 2 runs, and it takes 4 to find a change point.",
        ),
        (5, "There is no change point. No workload has figures from more than 5 runs."),
    ],
)
def test_history_counts_the_runs_of_a_workload(runs, sentence, records, pages):
    for number in range(5):
        records.run().timed("a", "s", [100], {"n": max(number - runs + 1, 0)})
    assert sentence in pages()["history"]


def test_a_fault_has_its_rule_what_was_expected_and_a_command(records, pages):
    command = "iobench conform --runtime <peer> --seed 7 --threads=3 --out <path>"
    records.run(command=command, runtimes={"peer": {"built_elsewhere": True}})
    about = {"rule": "wakes", "description": "It wakes.", "cites": "std.Io.sleep"}
    for name, outcome in (("sleep/long-name", "fail"), ("sleep/hangs", "timeout")):
        records.case("peer", name, outcome, fault="Broken", message="slept on", **about)
        records.case("a", name, "pass", **about)
    records.case("a", "other/case", "crash", fault="Crash", rerun="iobench conform --mine")
    page = pages()["runtime-peer"]
    assert "2 of 2 cases failed, in 1 fault." in page
    assert "- Rule: wakes, `std.Io.sleep`\n- Case: `sleep/long-name`\n- Expected: It wakes." in page
    assert "--runtime '<peer>' --case sleep/long-name --seed 7 --threads 3 --verbose" in page
    assert "replace <peer> with" in page
    assert "iobench conform --mine" in pages()["runtime-a"]
    assert "replace" not in pages()["runtime-a"]


def test_faults_are_counted_by_severity_and_owner_and_each_costs_one_rule(records, pages):
    records.run()
    stub = {"fault": "A stub", "cost": {"severity": "not_implemented", "rule": "connect"}}
    records.case("a", "tcp/connects", "crash", rule="connect", owner="threaded", **stub)
    for rule in ("timeouts", "cancels"):
        stopped = {"owner": "threaded", "blocked_by": "netConnectIp"}
        records.case("a", f"tcp/{rule}", "crash", rule=rule, **stopped, **stub)
    records.case("a", "sleep/timeouts", "pass", rule="timeouts")
    loss = {"fault": "A loss", "rule": "data", "cost": {"severity": "data_loss", "rule": "data"}}
    records.case("a", "pipe/x", "fail", owner="runtime", **loss)
    repeats = {"failed": 7, "runs": 8}
    records.case("a", "pipe/repeated", "fail", owner="runtime", repeats=repeats, **loss)
    found = pages()
    page = found["runtime-a"]
    assert page.index("A loss") < page.index("A stub")
    assert "- Severity: loses or corrupts data\n- Whose: its own\n" in page
    assert "- Case: `pipe/repeated`" in page
    assert "it failed in 7 of 8 runs" in page
    assert "| Loses or corrupts data | 1 | 0 | 0 |" in page
    assert "| Not implemented | 0 | 1 | 0 |" in page
    assert "blocked by netConnectIp; shared with Threaded" in page
    assert "1 / 3<br>rules<br>1 blocked" in found["conformance"]
    assert "Faults that lose or corrupt data: 1 in a." in found["index"]
    row = "| a | 1<br>1 its own | 0 | 0 | 1<br>0 its own | 0 | 2<br>1 its own |"
    assert row in found["index"] and row in found["conformance"]


MISCOUNT = "the call reported 7869 bytes, but only 6000 were left"
HELD_UP = "a receive on a socket was held up for as long as the disk blocked a call"


@pytest.mark.parametrize(
    ("backend", "area", "messages", "is_named", "is_counted"),
    [
        ("io_uring", "slow-disk", [MISCOUNT, MISCOUNT, HELD_UP], True, True),
        ("io_uring", "hung-disk", [MISCOUNT, HELD_UP, HELD_UP], True, False),
        ("io_uring", "hung-disk", [HELD_UP], False, False),
        ("io_uring", "file", [MISCOUNT], False, False),
        ("epoll", "slow-disk", [MISCOUNT], False, False),
    ],
)
def test_linux_is_named_only_where_io_uring_miscounts_on_fuse(
    backend, area, messages, is_named, is_counted, records, pages
):
    records.run(runtimes={"a": {"backend": backend}})
    loss = {"fault": "A loss", "owner": "runtime", "cost": {"severity": "data_loss", "rule": "r"}}
    for number, message in enumerate(messages):
        records.case("a", f"{area}/{number}", "fail", message=message, **loss)
    found = pages()
    assert ("- Possible cause: Linux." in found["runtime-a"]) == is_named
    note = "<br>1 may be Linux's" * is_counted
    assert f"| a | 1<br>1 its own{note} | 0 |" in found["index"]


def test_an_older_run_shows_a_case_that_threaded_passes(records, pages):
    records.run().case("threaded", "a/short", "fail", rule="r", fault="Its fault")
    for name in ("a/short", "a/the-runtimes-own"):
        records.case("peer", name, "fail", rule="r", fault="A fault")
    assert "- Case: `a/the-runtimes-own`" in pages()["runtime-peer"]
    assert "- Whose: its own" in pages()["runtime-threaded"]


def test_fuzz_findings_and_users_tests_are_beside_the_cases_and_in_no_score(records, pages):
    records.run().case("a", "sleep/wakes", "pass", rule="wakes")
    found = {"program": "sleep 1\ncancel 1", "runtime_did": "returned", "reference_did": "canceled"}
    records.run().case("a", "fuzz/cancel", "fail", area="fuzz", details=found)
    records.run().case("a", "test/lib/parses", "pass", area="test", details={"slower": 3.3})
    records.case("a", "test/lib/spins", "timeout", area="test", details={"stacks": "in spin"})
    said = pages()
    assert "| 0<br>1 fuzz finding<br>1 failed test |" in said["index"]
    assert "Fuzzing found 1 fault in a." in said["index"]
    assert "3.30× slower" in said["conformance"]
    for text in (
        "sleep 1\ncancel 1",
        "The runtime: returned",
        "The reference: canceled",
        "in spin",
    ):
        assert text in said["runtime-a"]


def test_two_runtimes_are_paired_directly_and_not_through_the_best(records, pages):
    drift = [100, 300, 50, 200, 80, 150]
    records.run().timed("best", "s", [10] * 6).timed("a", "s", drift)
    records.timed("b", "s", [1.1 * each for each in drift])
    assert "| a 1.10× faster<br>1.10–1.10 |" in pages()["compare-a--b"]


def test_a_disturbed_round_leaves_a_difference_and_its_interval_clear(records, pages):
    records.run().timed("a", "s", [100] * 6).timed("b", "s", [200] * 5 + [90])
    found = pages()
    assert "a is faster on 1" in found["compare-a--b"]
    for page in ("compare-a--b", "runtime-b", "scenario-s"):
        assert "<br>2.00–2.00 |" in found[page]


def test_a_difference_that_is_too_noisy_to_tell_has_no_winner(records, pages):
    records.run().timed("a", "s", [100] * 6).timed("b", "s", [60, 80, 110, 130, 160, 200])
    assert "| too noisy to tell | 100 ns | 120 ns |" in pages()["compare-a--b"]
    assert re.search(r"~1.20×<br>0\.\d+–\d\.\d+ \| too noisy to tell", pages()["scenario-s"])


@pytest.mark.parametrize(("version", "is_old"), [("0.17.0", True), ("0.20.1", False)])
def test_an_old_release_of_a_peer_is_marked_beside_its_figures(version, is_old, records, pages):
    records.run(runtimes={"zio-epoll": {"version": version, "built_elsewhere": True}})
    records.timed("a", "s", records.near(100)).timed("zio-epoll", "s", records.near(200))
    records.case("zio-epoll", "x/y", "fail", fault="Broken")
    for name, page in pages().items():
        assert ("zio has newer releases" in page) == (is_old and name != "start"), name
        tables = [each for each in page.split("\n\n") if "| zio-epoll" in each]
        assert all(("†" in table) == is_old for table in tables), name


def test_each_machine_has_its_own_scorecard(records, pages):
    for cpu, time in (("Old", 300), ("New", 200)):
        records.run(host={"cpu": cpu}).timed("a", "s", [100] * 2).timed("b", "s", [time] * 2)
    rows = [line for line in pages()["index"].splitlines() if line.startswith("| b |")]
    assert rows == ["| b | 2.00× |", "| b | 3.00× |"]


def test_the_number_of_pairs_has_a_limit_that_is_stated(records, pages):
    records.run()
    for number in range(MOST_COMPARED + 2):
        records.timed(f"r{number}", "s", [1])
    said = pages()
    assert sum(name.startswith("compare-") for name in said) == 120
    assert f"pairs {MOST_COMPARED} runtimes at most" in said["compare"]


def test_the_released_run_still_gives_its_figures_and_faults(pages_of):
    said = pages_of(RELEASED)
    assert "1.00 KiB on tokio" in said["index"] and "269 KiB on threaded" in said["index"]
    assert "zio 1.32× faster" in said["compare-evented--zio"]
    assert "did not confine the runtimes to equal cores" in said["index"]
    assert "threaded passes 1,056 of 1,111; zio passes 941 of 1,111" in said["index"]
    assert "211 of " in said["runtime-zio"]
    assert "--param size=16G --param block=512K" in said["scenario-file-read"]
    assert "more than 2 runs" in said["history"]


def test_the_run_of_the_last_release_has_one_count_of_faults_and_says_whose_runtimes(pages_of):
    said = pages_of(RELEASED.with_name("released-2bcfb0b.jsonl.gz"))
    assert "| zio<br>0.17.0, not its newest† | 46<br>" in said["index"]
    assert "in 46 faults" in said["runtime-zio"]
    assert "coro has one thread even where the others have more" in said["index"]
    assert "iobench's authors wrote evented, evented-epoll and coro" in said["index"]


def test_cases_for_another_target_alone_are_not_called_no_cases(records, pages):
    records.run(runtimes={"a": {"target": "x86-linux-musl"}}).case("a", "x/y", "fail")
    assert "The cases ran on a only for other targets" in pages()["index"]
    assert "no cases" not in pages()["index"]
