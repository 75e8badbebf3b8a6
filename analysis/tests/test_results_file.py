import gzip
import json
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from iobench_analysis.errors import InputError
from iobench_analysis.results import reader
from iobench_analysis.results.reader import read_results
from iobench_analysis.results.records import Case, Run, Sample
from iobench_analysis.results.schema import json_schema
from iobench_analysis.results.writer import ResultsWriter

DOCS = Path(__file__).parents[2] / "docs"
KEPT = Path(__file__).parent / "data" / "format-1.jsonl"


@pytest.fixture
def clean(records):
    return records.run().timed("é", "s", [1, 2]).case("é", "a/b", "pass").text()


@pytest.fixture
def read(tmp_path):
    def read(data):
        path = tmp_path / "r.jsonl"
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_results(path)

    return read


SAVED_AS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n" + text.replace("\n", "  \n \t\n"),
    "no last newline": str.rstrip,
    "whole numbers with a point": lambda text: text.replace('"round": 1', '"round": 1.0'),
    "unescaped": lambda text: text.replace("\\u00e9", "é"),
    "gzip": lambda text: gzip.compress(text.encode("utf-8-sig")),
    "zeros after a power cut": lambda text: text + "\0" * 100,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(form, clean, read):
    assert read(SAVED_AS[form](clean)) == read(clean)
    assert len(read(clean).runs[0]) == 4


@pytest.mark.parametrize("form", ["byte-order mark", "no last newline", "gzip"])
def test_concatenated_files_read_like_one(form, clean, read):
    other = clean.replace("run0", "run1")
    assert read(SAVED_AS[form](clean) + SAVED_AS[form](other)) == read(clean + other)


def test_a_file_cut_at_any_byte_keeps_its_whole_lines(clean, read):
    data = clean.replace("\\u00e9", "é").encode()
    for end in range(1, len(data)):
        results = read(data[:end])
        whole = data[: end + 1].count(b"\n")
        is_torn = b"\n" not in data[end - 1 : end + 1]
        assert sum(map(len, results.runs)) == whole
        assert any(f"r.jsonl:{whole + 1}: the last line" in w for w in results.warnings) == is_torn


@pytest.mark.parametrize("joint", ["", "\n"])
def test_a_killed_run_may_be_followed_by_another(joint, clean, read):
    results = read(clean[:-20] + joint + clean.replace("run0", "run1"))
    assert list(map(len, results.runs)) == [3, 4]
    assert len(results.warnings) == 1


def test_a_torn_character_does_not_change_the_other_lines(clean, read):
    data = clean.replace("\\u00e9", "é").encode()
    first, second = read(data[: data.rindex(b"\xa9")] + b"\n" + data.replace(b"n0", b"n1")).runs
    assert {sample.runtime for sample in first.samples + second.samples} == {"é"}


def test_a_cut_gzip_file_gives_what_it_has(records, read):
    results = read(gzip.compress(records.run().timed("r", "s", range(500)).text().encode())[:-100])
    assert 400 < len(results.runs[0].samples) < 500
    assert "ends early" in results.warnings[0]


def test_a_second_copy_of_a_run_counts_once(clean, read):
    partial = "".join(clean.splitlines(keepends=True)[:2])
    results = read(partial + clean + clean)
    assert results.runs == read(clean).runs
    assert results.warnings == ["Run run0 was given more than once, and counts once."]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"round": 0', '"round" 0', ":2: not valid JSON"),
        ('"wall_ns": 2', '"wall_ns": NaN', ":3: .*`metrics.wall_ns` is nan but should be a finite"),
        ('"wall_ns": 2', '"wall_ns": "2"', ":3: .*`metrics.wall_ns` is '2'"),
        ('"wall_ns": 2', '"wall_ns": -2', ":3: .*`wall_ns` .*negative"),
        (
            '"outcome": "pass"',
            '"outcome": "fine"',
            ":4: .*`outcome` is 'fine' but should be 'pass'",
        ),
        ('"scenario": "s", ', "", ":2: .*`scenario` is missing"),
        (
            '"format": 1',
            '"format": 2',
            ":1: this run is in format 2, and this iobench reads format 1",
        ),
        ('"kind": "run"', '"kind": "sample"', ":1: damaged"),
        ('"kind": "case"', '"type": "case"', ":4: not an iobench record"),
        ("a/b", "\\ud800", ":4: this line is not UTF-8"),
        ('{"kind": "case"', "[" * 100_000, ":4: not valid JSON"),
    ],
    ids=lambda value: value[:20],
)
def test_damage_is_reported_with_its_line(old, new, complaint, clean, read):
    with pytest.raises(InputError, match=f"r.jsonl{complaint}"):
        read(clean.replace(old, new, 1))


def test_a_file_without_its_start_is_refused(clean, read):
    with pytest.raises(InputError, match=r":1: .* before any `run`"):
        read(clean.partition("\n")[2])


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(place=st.integers(0, 3000), removed=st.integers(0, 30), inserted=st.binary(max_size=6))
def test_any_damage_gives_results_or_an_input_error(tmp_path_factory, place, removed, inserted):
    run, *others = KEPT.read_bytes().splitlines(keepends=True)
    data = run[:1500] + b"\n" if place % 10 == 0 else b'{"kind":"run"}\n' + b"".join(others[:8])
    path = tmp_path_factory.getbasetemp() / "damaged.jsonl"
    path.write_bytes(data[:place] + inserted + data[place + removed :])
    try:
        assert len(read_results(path).runs) <= 1
    except InputError as error:
        assert str(error).startswith(f"{path}:")


def test_a_file_past_a_limit_is_refused(tmp_path, clean, read, monkeypatch):
    huge = tmp_path / "huge.jsonl"
    with huge.open("wb") as file:
        file.truncate(reader.LIMITS.bytes_in_a_file + 1)
    with pytest.raises(InputError, match="limit of 256 MiB"):
        read_results(huge)
    with pytest.raises(InputError, match="limit of 256 MiB, uncompressed"):
        read(gzip.compress(b" " * 2**20) * 257)
    with pytest.raises(InputError, match="limit of 1,000,000 lines"):
        read("\n" * 1_000_001)
    monkeypatch.setattr(reader, "LIMITS", replace(reader.LIMITS, records=3))
    with pytest.raises(InputError, match=r"r.jsonl holds more than the limit of 3 records"):
        read(clean)


def test_merge_keeps_every_field_known_or_not(records, saved, cli, tmp_path):
    records.run(later=[1], host={"cpu": "c", "numa": 2}, interleaved=True)
    records.sample("r", "s", later={"a": None}, message=None).case("r", "c", "fail", later=1.5)
    records.append({"kind": "profile", "stacks": []})
    result = cli("merge", saved(), saved("again.jsonl"), "--out", tmp_path / "m.jsonl")
    assert list(map(json.loads, (tmp_path / "m.jsonl").read_text().splitlines())) == records
    assert "kind 'profile' are kept" in result.stderr


def test_merge_does_not_overwrite(records, saved, cli):
    records.run()
    assert "exists already" in cli("merge", saved(), "--out", saved(), status=2).stderr


def test_each_record_is_readable_as_soon_as_it_is_written(tmp_path):
    sample = Sample(runtime="r", scenario="s", outcome="ok", metrics={"wall_ns": 2**60 + 1})
    with ResultsWriter(tmp_path / "new" / "r.jsonl", Run(seed=1)) as writer:
        writer.write(sample)
        (found,) = read_results(writer.path).runs
    assert (found.stored.run, found.samples) == (writer.run, [sample])


def test_the_writer_overwrites_only_when_asked(tmp_path, clean):
    path = tmp_path / "r.jsonl"
    path.write_text(clean[:-20])
    with pytest.raises(InputError, match="exists already"):
        ResultsWriter(path, Run())
    ResultsWriter(path, Run(), "append").close()
    assert list(map(len, read_results(path).runs)) == [3, 1]
    ResultsWriter(path, Run(), "replace").close()
    assert list(map(len, read_results(path).runs)) == [1]


def test_the_writer_leaves_out_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/srv/ada")
    message = "/srv/ada/a.zig:1, /srv/adam/b.zig, /home/eve/c.zig"
    with ResultsWriter(tmp_path / "r.jsonl", Run()) as writer:
        writer.write(Case(runtime="r", case="c", outcome="fail", message=message))
    (case,) = read_results(writer.path).runs[0].cases
    assert case.message == "~/a.zig:1, /srv/adam/b.zig, ~/c.zig"


def test_the_published_schema_is_current_and_tells_good_lines_from_bad():
    published = json.loads((DOCS / "results.schema.json").read_text())
    assert published == json_schema(), (
        "python -m iobench_analysis.results.schema > docs/results.schema.json"
    )
    validator = jsonschema.Draft202012Validator(published)
    for line in KEPT.read_text().splitlines():
        validator.validate(json.loads(line))
    good = {"kind": "sample", "runtime": "r", "scenario": "s", "outcome": "ok", "later": 1}
    assert validator.is_valid(good)
    assert not validator.is_valid(good | {"outcome": "pass"})
    assert not validator.is_valid({"kind": "run", "format": 2})


def test_the_format_page_names_every_field_and_its_example_reads(read):
    page = (DOCS / "results-format.md").read_text()
    models = json_schema()["$defs"].values()
    fields = {name for model in models for name in model.get("properties", ())}
    assert {name for name in fields if f"`{name}`" not in page} == set()
    results = read(page.split("```json\n")[1].split("```")[0])
    assert (len(results.runs[0]), results.warnings) == (4, [])
