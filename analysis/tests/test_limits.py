"""Input that is past a limit is refused before it is parsed."""

import gzip
import json
from dataclasses import replace

import pytest

from iobench_analysis.results import reader

RUN = b'{"kind":"run"}\n'
NESTED = b'{"kind":"other","x":' + b"[" * 100 + b"]" * 100 + b"}\n"


def repeated(start, piece, thousands):
    """A small gzip file that holds `piece` many times."""
    return gzip.compress(start) + gzip.compress(piece * 1000) * thousands


@pytest.mark.parametrize(
    ("command", "files", "limit"),
    [
        ("merge", [(RUN, NESTED, 55)], "5,000,000 JSON arrays and objects"),
        ("merge", [(RUN, b"[" + b"0," * 99 + b"0]\n", 260)], "25,000,000 JSON values"),
        ("merge", [(RUN, b"{}\n", 600)] * 2, "1,000,000 records"),
        ("merge", [(RUN, b"{}{}\n", 600)], "1,000,000 records"),
        ("merge", [(RUN + b"damaged\n", b"x" * 1000, 17)], "16 MiB"),
        ("import", [(b"", NESTED, 21)], "2,000,000 JSON arrays and objects"),
        ("import", [(b'{"timings":[', b"1," * 100, 60)] * 2, "10,000,000 JSON values"),
        ("import", [(b"", b" " * 1000, 135)], "128 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_nothing_is_parsed(command, files, limit, cli, tmp_path, monkeypatch):
    paths = [tmp_path / f"{number}.gz" for number in range(len(files))]
    for path, content in zip(paths, files, strict=True):
        path.write_bytes(repeated(*content))
    cli(command, "--help")
    monkeypatch.delattr(json.JSONDecoder, "raw_decode")
    assert f"limit of {limit}" in cli(command, *paths, "--out", tmp_path / "out", status=2).stderr


def test_too_many_timings_are_refused_before_any_becomes_a_sample(imported):
    # Converting would find that the first time is negative.
    text = json.dumps({"results": [{"command": "x", "times": [-1] + [1] * 10**6}]})
    assert "limit of 1,000,000 samples" in imported(text, status=2)


@pytest.mark.parametrize(
    ("value", "limit"),
    [("[" * 300 + "]" * 300, "200 levels"), ("[" + "0," * 200_000 + "0]", "200,000 JSON values")],
    ids=["deep", "wide"],
)
def test_one_record_has_limits_too(value, limit, cli, tmp_path):
    (tmp_path / "r").write_text(f'{{"kind":"run","later":{value}}}')
    result = cli("merge", tmp_path / "r", "--out", tmp_path / "out", status=2)
    assert "r:1: this record" in result.stderr
    assert f"limit of {limit}" in result.stderr


def test_no_file_is_written_that_could_not_be_read(cli, records, tmp_path, monkeypatch):
    files = [records.run().save(tmp_path / name) for name in "ab"]
    files[1].write_text(files[0].read_text().replace("run0", "run1"))
    limits = replace(reader.LIMITS, bytes_in_a_file=files[0].stat().st_size)
    monkeypatch.setattr("iobench_analysis.results.writer.LIMITS", limits)
    assert "would hold more" in cli("merge", *files, "--out", tmp_path / "out", status=2).stderr
    assert not (tmp_path / "out").exists()
