"""`iobench export` and `iobench import`."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from iobench_analysis.formats.exporters import FORMATS
from iobench_analysis.results.reader import read_results

HYPERFINE = Path(__file__).parent / "data" / "hyperfine.json"


def program(name):
    found = shutil.which(name, path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    return found or pytest.skip(f"{name} is not installed")


@pytest.fixture
def exported(records, saved, cli):
    records.run(scenarios={"spawn": {"version": 2}})
    records.timed("a", "spawn", records.near(1000), {"batch": 5}, ops=10, peak_rss_bytes=4096)
    records.timed("b c/d-2", "spawn", records.near(500), {"batch": 5}, ops=10)
    records.sample(
        "=e()", "spawn", {"batch": 5}, outcome="crash", message='-1,"x"\nBenchmarkX 1 1 s'
    )
    records.case("a", "x/y", "fail", message="@sum")
    return lambda name: cli("export", saved(), "--format", name)


def test_csv_has_every_record_and_no_formula(exported):
    rows = list(csv.DictReader(io.StringIO(exported("csv").stdout)))
    assert len(rows) == 16
    assert (rows[0]["param_batch"], float(rows[0]["ns_per_op"])) == (
        "5",
        float(rows[0]["wall_ns"]) / 10,
    )
    assert (rows[14]["runtime"], rows[14]["wall_ns"]) == ("'=e()", "")
    assert [row["message"] for row in rows[14:]] == ['\'-1,"x"\nBenchmarkX 1 1 s', "'@sum"]


def test_gobench_has_a_line_for_each_timed_sample(exported):
    lines = exported("gobench").stdout.splitlines()
    assert sum(line.startswith("Benchmark") for line in lines) == 14
    assert "BenchmarkSpawn/v=2/runtime=a/batch=5-2 10 100 ns/op 4096 peak-rss-bytes" in lines
    assert "BenchmarkSpawn/v=2/runtime=b%20c%2Fd-2/batch=5-2 10 50 ns/op" in lines
    assert lines[-1].startswith("--- FAIL: BenchmarkSpawn/v=2/runtime=%3De%28%29/batch=5-2 crash")


def test_benchstat_finds_the_same_ratio(exported):
    command = [program("benchstat"), "-col", "/runtime", "-"]
    done = subprocess.run(command, input=exported("gobench").stdout, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "-50.00%" in done.stdout


def test_bmf_has_medians_with_their_intervals(exported):
    result = exported("bmf")
    measures = json.loads(result.stdout)["spawn/v=2/runtime=a/batch=5"]
    assert measures["latency"] == pytest.approx(
        {"value": 100, "lower_value": 98, "upper_value": 102}
    )
    assert measures["peak-rss-bytes"]["value"] == 4096
    assert "no place for 1 failure" in result.stderr


def test_github_entries_all_run_one_way(exported, records):
    records.run(scenarios={"read": {"headline": "bytes_per_s"}}).timed("a", "read", [8], bytes=1)
    entries = {entry.pop("name"): entry for entry in json.loads(exported("github").stdout)}
    assert {entry["unit"] for entry in entries.values()} == {"ns/op"}
    assert entries["spawn/v=2/runtime=a/batch=5"]["range"] == "± 2"
    assert entries["read/runtime=a"] == {"unit": "ns/op", "value": 8, "extra": "median of 1 round"}


def test_markdown_is_the_report_without_images(exported):
    text = exported("markdown").stdout
    assert "| spawn: time per operation | " in text
    assert "**2.00×** (2.00–2.00) · 50.0 ns" in text
    assert "![" not in text


def test_two_machines_do_not_share_a_series(records, saved, cli):
    records.run().timed("a", "s", [1]).run(host={"cpu": "Other"}).timed("a", "s", [2])
    assert "more than one machine" in cli("export", saved(), "--format", "bmf", status=2).stderr


@pytest.mark.parametrize("name", FORMATS)
def test_an_empty_file_exports_and_nothing_is_overwritten(name, saved, cli, tmp_path):
    assert "holds no results" in cli("export", saved(), "--format", name).stderr
    (tmp_path / "out").write_text("mine")
    cli("export", saved(), "--format", name, "--out", tmp_path / "out", status=2)
    assert (tmp_path / "out").read_text() == "mine"


@pytest.fixture
def imported(cli, tmp_path):
    def run(*texts, options=(), status=0):
        paths = [tmp_path / f"{number}.txt" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        result = cli("import", *paths, *options, "--out", tmp_path / "r.jsonl", status=status)
        if status:
            assert not (tmp_path / "r.jsonl").exists()
            return result.stderr
        (found,) = read_results(tmp_path / "r.jsonl").runs
        assert not found.run.interleaved
        return found

    return run


def fio(folder, *options):
    job = ["--name=j", "--filename=file", "--size=1m", "--bs=64K", "--ioengine=psync"]
    command = [program("fio"), "--output-format=json", *job, *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def test_runs_of_real_fio_become_rounds(imported, tmp_path):
    # A depth that psync cannot honour makes fio print a note before its JSON.
    outputs = [fio(tmp_path, "--rw=randread", "--iodepth=4") for _ in range(2)]
    first, second = imported(*outputs).samples
    reported = json.loads(outputs[0][outputs[0].index("{") :])["jobs"][0]["read"]
    assert (first.scenario, first.round, second.round) == ("file-read", 0, 1)
    assert first.params.items() >= {"block": 65536, "size": 2**20, "pattern": "random"}.items()
    assert (first.metrics["bytes"], first.metrics["ops"]) == (2**20, 16)
    assert 2**20 / first.metrics["wall_ns"] * 1e9 == pytest.approx(reported["bw_bytes"], rel=1e-3)


def test_a_failed_fio_job_is_a_failure_with_its_cause(imported, tmp_path):
    (sample,) = imported(
        fio(tmp_path, "--rw=write", "--filename=file/../no/", "--create_on_open=1")
    ).samples
    assert (sample.scenario, sample.outcome, sample.metrics) == ("file-write", "crash", {})
    assert "fio reported error" in sample.message


def test_a_hyperfine_parameter_scan_is_one_runtime(imported):
    document = json.loads(HYPERFINE.read_text())
    document["results"][1]["exit_codes"][2:] = [3, None]
    samples = imported(json.dumps(document)).samples
    assert {sample.runtime for sample in samples} == {"sleep {ms}"}
    assert samples[0].params == {"ms": 0.01}
    assert samples[0].metrics["wall_ns"] == round(document["results"][0]["times"][0] * 1e9)
    assert [s.message for s in samples[5:]] == [None, "exit status 3", "ended by a signal"]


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
        ('{"kind": "run", "format": 1}', "iobench merge"),
    ],
)
def test_what_cannot_be_imported_is_explained(text, complaint, imported):
    assert complaint in imported(text, status=2)
