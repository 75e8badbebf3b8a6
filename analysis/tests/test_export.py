"""`iobench export`."""

import csv
import io
import json
import subprocess

import pytest

from iobench_analysis.report.export import FORMATS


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


def test_benchstat_finds_the_same_ratio(exported, program):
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


def test_markdown_is_the_report_in_one_file_without_images(exported):
    text = exported("markdown").stdout
    assert text.index("Times worse than the best") < text.index("# spawn") < text.index("# Method")
    assert "| 2.00×<br>2.00–2.00 |" in text and "| 50.0 ns<br>" in text
    assert "](" not in text


def test_two_machines_do_not_share_a_series(records, saved, cli):
    records.run().timed("a", "s", [1]).run(host={"cpu": "Other"}).timed("a", "s", [2])
    assert "more than one machine" in cli("export", saved(), "--format", "bmf", status=2).stderr


@pytest.mark.parametrize("name", FORMATS)
def test_an_empty_file_exports_and_nothing_is_overwritten(name, saved, cli, tmp_path):
    assert "holds no results" in cli("export", saved(), "--format", name).stderr
    (tmp_path / "out").write_text("mine")
    cli("export", saved(), "--format", name, "--out", tmp_path / "out", status=2)
    assert (tmp_path / "out").read_text() == "mine"


@pytest.mark.parametrize("name", ["gobench", "bmf", "github"])
def test_different_cores_do_not_share_a_series(name, records, saved, cli):
    for cores in (1, 2):
        records.run().sample("a", "s", metrics={"wall_ns": 5, "ops": 1}, details={"cores": cores})
    text = cli("export", saved(), "--format", name).stdout
    assert ("runtime=a/cores=1" in text, "runtime=a/cores=2" in text) == (True, True)
