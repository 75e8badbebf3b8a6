"""`iobench import` of hyperfine and zBench, and of what is neither."""

import json
import random
import subprocess
from pathlib import Path
from statistics import median

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from iobench_analysis.formats.hyperfine_names import runtime_names

HYPERFINE = Path(__file__).parent / "data" / "hyperfine.json"


def test_a_hyperfine_parameter_scan_is_one_runtime(imported):
    document = json.loads(HYPERFINE.read_text())
    document["results"][1]["exit_codes"][2:] = [3, None]
    samples = imported(json.dumps(document)).samples
    assert {sample.runtime for sample in samples} == {"sleep {ms}"}
    assert samples[0].params == {"ms": 0.01}
    assert samples[0].metrics["wall_ns"] == round(document["results"][0]["times"][0] * 1e9)
    assert [s.message for s in samples[5:]] == [None, "exit status 3", "ended by a signal"]


def test_hyperfine_2(imported):
    """The file is from `-i -P n 0 1 --env 'T={n}' "sh -c 'exit {n}' 1"`."""
    text = HYPERFINE.with_name("hyperfine-2.json").read_text()
    found = imported(text)
    assert {sample.runtime for sample in found.samples} == {"T={n} sh -c 'exit {n}' 1"}
    assert [(s.params["n"], s.message) for s in found.samples[1:3]] == [
        (0, None),
        (1, "exit status 1"),
    ]
    assert found.samples[0].metrics == {
        "wall_ns": 12_802_285,
        "cpu_ns": 1_374_000,
        "user_cpu_ns": 1_374_000,
        "system_cpu_ns": 0,
        "peak_rss_bytes": 5_320_704,
        "ops": 1,
    }
    assert found.run.time.isoformat() == "2026-12-26T12:50:15+00:00"
    assert "should be 'second'" in imported(text.replace('"second"', '"minute"'), status=2)


@pytest.mark.parametrize(
    ("options", "commands"),
    [
        ("-L n 1,2", ["true {n} 1"]),
        ("-P n 9 11", ["true -j{n} 10", "true {n}k {n}", "true"]),
        ("-L a 1,11 -L b 1,2", ["true {a}{b} 1", "true {b} {a}"]),
        ("-L a x,y -L b 5", ["true {a} {b} 55"]),
    ],
)
def test_each_command_of_a_real_scan_is_one_runtime(options, commands, imported, program, tmp_path):
    output = tmp_path / "scan.json"
    run = [program("hyperfine"), "-N", "-r1", "--export-json", output, *options.split(), *commands]
    subprocess.run(run, check=True, capture_output=True)
    assert {sample.runtime for sample in imported(output.read_text()).samples} == set(commands)


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(
    pieces=st.lists(st.sampled_from(["{n}", "1", "12", " ", "a"]), min_size=1, max_size=8),
    values=st.lists(st.text("12a ", max_size=3), min_size=2, max_size=4, unique=True),
)
def test_any_scan_has_one_name_that_gives_its_commands(pieces, values):
    commands = [("x" + "".join(pieces).replace("{n}", value), {"n": value}) for value in values]
    (name,) = set(runtime_names(commands))
    assert [name.replace("{n}", value) for value in values] == [text for text, _ in commands]


def test_a_command_that_is_given_twice_is_not_pooled(imported):
    results = [{"command": "grep", "times": [seconds]} for seconds in (9, 1)]
    samples = imported(json.dumps({"results": results})).samples
    assert [sample.runtime for sample in samples] == ["grep", "grep (2)"]


def test_a_zbench_suite_with_its_default_number_of_timings(imported):
    rng = random.Random(1)
    timings = sorted(rng.randrange(10**9) for _ in range(100_000))
    suite = {f"b{number}": timings[: len(timings) - number] for number in range(11)}
    units = {"units": "nanoseconds"}
    results = [{"name": k, "timing_statistics": units, "timings": v} for k, v in suite.items()]
    found = imported(json.dumps(results))
    for name, given_ in suite.items():
        kept = [sample.metrics["wall_ns"] for sample in found.samples if sample.scenario == name]
        assert (min(kept), median(kept), max(kept)) == (given_[0], median(given_), given_[-1])
        assert kept[len(kept) // 4] == pytest.approx(given_[len(given_) // 4], rel=0.01)
    assert "evenly spaced" in found.run.notes[-1]


ZBENCH = (
    '{"name": "caf\\xc3\\xa9", "timing_statistics": {"units": "nanoseconds"}, "timings": [7, 9]}'
)


@pytest.mark.parametrize("text", [ZBENCH, f"[{ZBENCH}]", f"\ufeff[\r\n{ZBENCH}]\r\n"])
def test_zbench_results_with_or_without_their_array(text, imported):
    samples = imported(text, options=["--runtime", "mine"]).samples
    assert [(s.runtime, s.scenario, s.metrics["wall_ns"]) for s in samples] == [
        ("mine", "café", 7),
        ("mine", "café", 9),
    ]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "holds no JSON"),
        ("fio: engine nope not loadable\n", "engine nope not loadable"),
        ('{"a": 1}', "not of a tool that iobench knows"),
        ('{\n"results": [', "0.txt:2: not valid JSON"),
        ('{"results": []}', "holds no measurement"),
        ('{"results": [{"command": "x"}]}', "`results.0.times` is missing"),
        ('{"schema_version": 3, "results": [{"command": "x"}]}', "newer iobench"),
        ('{"kind": "run", "format": 1}', "iobench merge"),
    ],
)
def test_what_cannot_be_imported_is_explained(text, complaint, imported):
    assert complaint in imported(text, status=2)
