"""Outputs on a full disk, on a closed stream, and beside a second writer."""

import gzip
import os
import resource
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

from iobench_analysis.errors import InputError
from iobench_analysis.results.output import append_whole, write_whole
from iobench_analysis.results.reader import read_results
from iobench_analysis.results.records import Case, Run
from iobench_analysis.results.writer import ResultsWriter

DATA = Path(__file__).parent / "data"
KEPT = DATA / "format-1.jsonl"


@contextmanager
def room_for(size):
    """As on a full disk, a write that goes past `size` is cut short, and the next one fails."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with patch("sys.dont_write_bytecode", True):  # An import would leave half a .pyc file.
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def case(runtime, **fields):
    return Case(runtime=runtime, case="a/b", outcome="fail", **fields)


@pytest.mark.parametrize("before", [{}, {"out": b""}], ids=["new", "empty"])
@pytest.mark.parametrize(
    "command",
    [("export", KEPT, "--format", "csv"), ("merge", KEPT), ("import", DATA / "hyperfine.json")],
    ids=lambda command: command[0],
)
def test_a_full_disk_leaves_no_part_of_a_file(command, before, cli, tmp_path):
    for name in before:
        (tmp_path / name).touch()
    with room_for(500):
        result = cli(*command, "--out", tmp_path / "out", status=2)
    assert "out: File too large" in result.stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
    cli(*command, "--out", tmp_path / "out")


@pytest.mark.parametrize(
    "write", [append_whole, lambda *args: write_whole(*args, replace=True)], ids=["append", "over"]
)
def test_a_full_disk_leaves_an_old_file_as_it_was(write, tmp_path):
    (tmp_path / "old").write_text("mine")
    with room_for(10), pytest.raises(InputError, match="File too large"):
        write(tmp_path / "old", b"x" * 11)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_replaced_file_keeps_its_link_and_its_mode(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "real").chmod(0o600)
    (tmp_path / "link").symlink_to("real")
    write_whole(tmp_path / "link", b"new", replace=True)
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_a_run_that_fills_the_disk_keeps_whole_records(tmp_path):
    with ResultsWriter(tmp_path / "r", Run()) as writer:
        writer.write(case("a"))
        before = writer.path.read_bytes()
        with room_for(len(before) + 5):
            with pytest.raises(InputError, match="File too large"):
                writer.write(case("b"))
            with pytest.raises(InputError, match="File too large"):
                writer.revise([case("a", message="longer than it was")])
    assert writer.path.read_bytes() == before


@pytest.mark.parametrize("message", ["a longer message than before", None])
def test_revising_changes_only_this_runs_records(message, records, saved):
    records.run().case("old", "a/b", "pass")
    with ResultsWriter(saved(), Run(), "append") as writer:
        writer.write(case("a", message="first"))
        writer.revise([case("a", message=message)])
        writer.write(case("b"))
    old, new = read_results(writer.path).runs
    assert (len(old.cases), new.stored.cases) == (1, [case("a", message=message), case("b")])


def test_two_runs_that_append_at_once_keep_their_own_records(tmp_path):
    def second():
        with ResultsWriter(tmp_path / "r", Run(id="second"), "append") as writer:
            writer.write(case("second"))

    thread = threading.Thread(target=second)
    with ResultsWriter(tmp_path / "r", Run(id="first"), "append") as first:
        thread.start()
        thread.join(0.2)
        first.write(case("first"))
    thread.join()
    runs = read_results(first.path).runs
    owners = {each.run.id: [record.runtime for record in each.cases] for each in runs}
    assert owners == {"first": ["first"], "second": ["second"]}


@pytest.mark.parametrize(
    "data",
    [gzip.compress(b'{"kind":"run"}\n'), '{"kind":"run"}\n'.encode("utf-16"), b"My notes\n"],
    ids=["gzip", "utf-16", "other"],
)
def test_nothing_is_appended_to_a_file_that_it_would_damage(data, tmp_path):
    (tmp_path / "r").write_bytes(data)
    with pytest.raises(InputError, match="Cannot append"):
        ResultsWriter(tmp_path / "r", Run(), "append")
    assert (tmp_path / "r").read_bytes() == data


def shell(arguments, **streams):
    command = ["sh", "-c", f'exec "$0" -m iobench {arguments}', sys.executable, KEPT]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, **streams)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--version >/dev/full", "No space left on device"),
        ('export "$1" --format csv >/dev/full', "No space left on device"),
        ('export "$1" --format csv >&-', "Bad file descriptor"),
    ],
)
def test_a_standard_output_that_fails_is_an_error_with_its_cause(arguments, cause):
    done = shell(arguments)
    assert (done.returncode, done.stderr) == (
        2,
        f"Error: Cannot write to standard output: {cause}.\n",
    )


def test_a_reader_that_leaves_is_not_a_regression():
    reader, writer = os.pipe()
    os.close(reader)
    done = shell("--version", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


def test_a_full_standard_error_costs_no_file(tmp_path):
    assert shell('merge "$1" "$1" --out m 2>/dev/full', cwd=tmp_path).returncode == 0
    assert read_results(tmp_path / "m") == read_results(KEPT)
