"""What older results lack is filled in where they are read, and never written back."""

import gzip
import json
from pathlib import Path

import pytest

from iobench_analysis.results.migration import migrated
from iobench_analysis.results.publishing import withheld
from iobench_analysis.results.reader import read_results
from iobench_analysis.results.writer import to_lines

DATA = Path(__file__).parent / "data"


@pytest.fixture
def read(saved):
    return lambda: read_results(saved()).runs[0]


@pytest.mark.parametrize(
    "name", ["format-1.jsonl", "released.jsonl.gz", "released-2bcfb0b.jsonl.gz"]
)
def test_a_stored_file_is_completed_but_written_again_as_it_was(name):
    runs = read_results(DATA / name).runs
    assert all(each.run.scenarios[s.scenario].group for each in runs for s in each.samples)
    assert all(case.fault for each in runs for case in each.cases if case.has_failed)
    is_confined = "2bcfb0b" in name
    assert any(sample.extra_cores for each in runs for sample in each.samples) != is_confined
    assert [migrated(each) for each in runs] == runs
    data = (DATA / name).read_bytes()
    lines = (gzip.decompress(data) if name.endswith(".gz") else data).splitlines()
    assert [*map(json.loads, to_lines(runs).splitlines())] == [*map(json.loads, lines)]


def test_results_that_lack_nothing_do_not_change(records, read):
    records.run(scenarios={"echo": {"group": "tasks"}}).case("r", "a", "fail", fault="It hangs.")
    records.timed("r", "echo", [5e9], cpu_ns=1e10)[-1]["details"] = {"cores": 2, "threads": 1}
    assert read() == read().stored


def test_a_scenario_gets_a_group_even_if_the_run_does_not_declare_it(records, read):
    records.run(scenarios={"mine": {"headline": "bytes_per_s"}, "cancel": {"kind": "cold"}})
    records.timed("r", "echo", [1])
    scenarios = read().run.scenarios
    assert [each.group for each in scenarios.values()] == ["files", "tasks", "servers"]
    assert scenarios["cancel"].metrics["cancel_ns"] == "time to cancel"
    assert "peak_threads" in scenarios["cancel"].shown


def test_failures_are_grouped_by_their_reason_or_their_message(records, read):
    records.run().case("r", "long", "fail", message="got 2").case("r", "a", "fail", message="got 1")
    records.case("other", "a", "fail", message="got 3").case("r", "b", "fail", reason="Known.")
    records.case("r", "c", "timeout", cites="Io.sleep").case("r", "d", "skipped", message="no")
    assert [(case.fault, case.fault_is_guess) for case in read().cases] == [
        *((fault, True) for fault in ("got 1", "got 1", "got 3", "Known.", "Io.sleep: timed out")),
        (None, False),
    ]


def test_cpu_times_show_who_used_extra_cores(records, read):
    records.run()
    for name, cpu_ns, details in (("a", 6e9, {"threads": 1}), ("b", 9e9, {})):
        records.timed(name, "s", [5e9], cpu_ns=cpu_ns)
        records[-1]["details"] = details | {"threads_honoured": False}
    within, beyond = (sample.extra_cores for sample in read().samples)
    assert within is None
    assert beyond.advantage == "kept 1.8 cores busy in a run with 1 thread"
    assert beyond.handicap.startswith("kept 1.8 cores busy for 5.00 s, so the virtual machine")


def test_a_guessed_fault_does_not_quote_what_is_withheld(records, read):
    records.run(runtimes={"r": {"built_elsewhere": True}})
    records.case("r", "a", "fail", message="log('error: secret');\n    ^~~\nIt hangs.")
    assert "secret" in read().cases[0].fault
    published = withheld(read())
    assert published.cases[0].fault == "It hangs."
    assert b"fault" not in to_lines([published])
