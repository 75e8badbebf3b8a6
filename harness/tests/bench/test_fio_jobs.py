"""fio job files mean here what they mean to fio."""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from iobench.fixtures import fio
from iobench.fixtures.fio_job_file import Option
from iobench.fixtures.fio_job_values import number
from iobench.fixtures.fio_jobs import read_jobs
from iobench_analysis.errors import InputError

PUBLISHED = """; A comment.
[global]
ioengine=io_uring
direct=1
rw=read
bs=512K
iodepth=64
size=16g
numjobs=1
hipri=1
fixedbufs=1
registerfiles=0
sqthread_poll=1

[seq]
"""

needs_fio = pytest.mark.skipif(fio.version() is None, reason="fio is not installed")


@pytest.fixture
def jobs(tmp_path):
    def read(text, encoding="utf-8", known=()):
        (tmp_path / "job.fio").write_bytes(text.encode(encoding))
        return read_jobs(tmp_path / "job.fio", known)

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (PUBLISHED, "utf-8"),
        (PUBLISHED.replace("\n", "\r\n"), "utf-8-sig"),
        (PUBLISHED.replace("\n", "  # why\n\t").replace("=", " = "), "utf-16"),
        (PUBLISHED.replace("bs=512", "blocksize=512").replace("rw=", "readwrite="), "utf-8"),
        (PUBLISHED.replace("direct=1", "buffered=0").replace("hipri=1", "hipri").strip(), "utf-8"),
    ],
)
def test_the_published_job_however_it_was_saved(jobs, text, encoding):
    (job,) = jobs(text, encoding)
    assert (job.name, job.scenario, job.departures) == ("seq", "file-read", [])
    assert job.params == {
        **{"size": 2**34, "block": 2**19, "depth": 64, "pattern": "sequential", "cache": "direct"},
        **{"iopoll": "auto", "sqpoll": "auto", "fixedbufs": "auto", "fixedfiles": "auto"},
    }


@pytest.mark.parametrize(
    ("lines", "wish"),
    [("", "off"), ("registerfiles", "auto"), ("sqthread_poll\nregisterfiles=0", "auto")],
)
def test_sqthread_poll_implies_a_registered_file(jobs, lines, wish):
    (job,) = jobs(f"[j]\nioengine=io_uring\nsize=1m\n{lines}\n")
    assert job.params["fixedfiles"] == wish


@needs_fio
def test_real_fio_moves_the_same_bytes_in_the_same_blocks(jobs, tmp_path, monkeypatch):
    monkeypatch.setenv("BLOCK", "16k")
    (tmp_path / "more.inc").write_text("size=96k ; included\nbs=8k\n")
    sections = [
        "size=1m",
        "size=1MB\nbs=64KB",
        "size=1MiB\nbs=4KiB",
        "size=1Mi\nbs=8Ki",
        "size=1MiB\nbs=4k\nkb_base=1000",
        "size=0x20000\nbs=0x2000",
        "size=100k\nblocksize=${BLOCK}",
        "size=1m\nbs=$pagesize",
        "size=64k\nbs=8k,16k\nrw=write",
        "size=64k\nbs=,16k\nreadwrite=randread",
        "size=64k\nbs=32k\nbs=8k # the last counts",
        "filesize=64k\nbsrange=8k-8k",
        "include more.inc",
        "size=64k\n[global]\nbs=32k",
        "size=64k",
    ]
    ours = jobs("".join(f"[job{i}]\n{text}\n" for i, text in enumerate(sections)))
    command = [fio.program(), "--output-format=json", "job.fio"]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    for job, theirs in zip(ours, json.loads(output[output.index("{") :])["jobs"], strict=True):
        moved = theirs[job.scenario.removeprefix("file-")]
        expected = (moved["io_bytes"], moved["io_bytes"] // moved["total_ios"])
        assert (job.params["size"], job.params["block"]) == expected, job.name


@pytest.mark.parametrize(
    ("text", "key", "value"),
    [
        ("iodepth=32", "depth", 1),
        ("iodepth=32\nioengine=libaio", "depth", 32),
        ("size=(2*512k+2^13)", "size", 2**20 + 2**13),
        ("", "cache", "cold"),
        ("invalidate=0", "cache", "warm"),
        ("direct=1\nbuffered=1", "cache", "cold"),
        ("direct=0\nbuffered=1\ndirect=1", "cache", "direct"),
    ],
)
def test_defaults_and_opposites_are_fios(jobs, text, key, value):
    assert jobs(f"[a]\nsize=1m\n{text}")[0].params[key] == value


def test_what_cannot_be_matched_is_named_without_its_value(jobs):
    text = (
        "[global]\nioengine=libaio\n[a]\nfilename=/dev/secret\nnumjobs=4\ntimeout=60\n[b]\nsize=4k"
    )
    first, second = (" ".join(job.departures) for job in jobs(text))
    for word in ("ioengine=libaio", "filename", "numjobs, timeout", "--param size"):
        assert word in first
    assert "secret" not in first
    assert "not at the same time" in second
    assert "numjobs" not in second


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[a]\nexec_prerun=true", "line 2: exec_prerun=true runs a command"),
        ("[a]\n[global]\nexec_postrun=true", "runs a command"),
        ("[a]\nioengine=exec", "runs a command"),
        ("[a]\nioengine=external:mine.so", "loads code"),
        ("[a]\nioengine=net", "ioengine=net cannot be matched"),
        ("[a]\nrw=randrw", "rw=randrw cannot be matched"),
        ("[a]\nbssplit=4k/50:8k/50", "one block size"),
        ("[a]\nbsrange=4k-8k", "one block size"),
        ("[a]\nsize=1.5g", "no fractions"),
        ("[a]\nsize=0", "out of range"),
        ("[a]\nsize=(9^9^9)", "not arithmetic"),
        ("[a]\nsize=${IOBENCH_UNSET}", "has no value"),
        ("[a]\ndirect=yes", "not 0 or 1"),
        ("[a]\nkb_base=7", "not 1000 or 1024"),
        ("size=1m\n[a]", "before any"),
        ("[a\nsize=1m", "does not end with"),
        ("[global]\nsize=1m", "has 0 jobs"),
        ("[a]\n" * 101, "has 101 jobs"),
        ("[a]\ninclude job.fio", "include itself"),
        ("[a]\ninclude absent.inc", "absent.inc does not exist"),
    ],
)
def test_is_refused_with_its_place(jobs, text, message):
    with pytest.raises(InputError, match=message):
        jobs(text)


@needs_fio
def test_a_misspelt_option_is_an_error_as_in_fio(jobs):
    known = fio.known_options()
    assert jobs("[a]\nnonvectored=1\nrate_iops=5\nratemin=1k", known=known)
    with pytest.raises(InputError, match="The nearest is 'iodepth'"):
        jobs("[a]\niodpeth=4", known=known)


@settings(derandomize=True, max_examples=150, database=None, deadline=None)
@given(st.text("0123456789xkmgib()*+-/^%$. ²٣\0", max_size=12))
def test_any_value_is_a_number_or_a_clear_error(text):
    try:
        assert isinstance(number(Option("size", "size", text, "here")), int)
    except InputError as error:
        assert str(error).startswith("here: size=")
