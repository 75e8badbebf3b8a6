"""What `iobench publish` keeps of a runtime that was built elsewhere, and what it withholds."""

import gzip

import pytest

from iobench_analysis.results.reader import read_results

SPEC = "/opt/their work/iobench/peer.toml"
TRACE = """\
thread 7 panic: reached unreachable code
/opt/vendor/src/ring.zig:12:9: 0x1204ea4 in submit (peer.zig)
        assert(quoted_source);
        ^
???:?:?: 0x1 in ??? (???)
"""
COMPILE_ERROR = """\
/opt/vendor/src/ring.zig:3:5: error: no field named 'x'
    quoted_source.x = 1;
    ~~~~~~~~~~~~~~^~
referenced by:
    run: /opt/vendor/adapter.zig:9:20
"""


@pytest.fixture
def published(records, saved, cli, tmp_path):
    peer = {"built_elsewhere": True, "version": "0.17.0", "spec": SPEC}
    records.run(
        runtimes={"peer": peer, "threaded": {}},
        command=f"iobench bench --runtime='{SPEC}' --runtime threaded --out /opt/r.jsonl",
    )
    records.timed("peer", "s", records.near(100)).timed("threaded", "s", records.near(200))
    records.sample("peer", "t", outcome="build_failed", message=COMPILE_ERROR)
    for runtime, spec in (("peer", SPEC), ("threaded", "threaded")):
        rerun = f"iobench conform --runtime '{spec}'"
        records.case(runtime, "a/b", "crash", rerun=rerun, details={"output": TRACE})
    fault = "Crash in submit (/opt/vendor/src/ring.zig:12)"
    records.case("peer", "test/lib/c", "timeout", fault=fault, details={"stacks": [TRACE]})
    cli("publish", saved(), "--out", tmp_path / "out")
    return tmp_path / "out"


def test_no_path_or_source_of_an_outside_runtime_is_in_any_file(published, cli):
    cli("report", published / "results.jsonl.gz", "--out", published / "site")
    for path in filter(lambda path: path.is_file(), published.rglob("*")):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for secret in (b"/opt", b"vendor", b"peer.toml", b"adapter.zig", b"quoted_source"):
            assert secret not in data, (path.name, secret)
    assert "peer 0.17.0 was built elsewhere" in (published / "report.md").read_text()


def test_figures_outcomes_and_causes_stay(published, saved):
    (before,), (after,) = (read_results(f).runs for f in (saved(), published / "results.jsonl.gz"))
    assert after.samples[:-1] == before.samples[:-1]
    assert after.samples[-1].message == "ring.zig:3:5: error: no field named 'x'"
    assert after.run.command == "iobench bench --runtime <peer> --runtime threaded --out <path>"
    assert [case.rerun for case in after.cases[:2]] == [None, before.cases[1].rerun]
    assert [case.details for case in after.cases[:2]] == [{}, {"output": TRACE.splitlines()[0]}]


def test_publishing_the_publication_again_changes_no_byte(published, cli):
    before = {path: path.read_bytes() for path in published.rglob("*") if path.is_file()}
    cli("publish", published / "results.jsonl.gz", "--out", published)
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_readme_gets_the_scorecard_between_its_markers(newline, published, cli, tmp_path):
    readme = tmp_path / "README.md"
    before, after = f"\ufeffMine{newline}<!-- scorecard -->{newline}", "<!-- /scorecard -->\nMine"
    readme.write_bytes(f"{before}stale{newline}{after}".encode())
    cli("publish", published / "results.jsonl.gz", "--out", published, "--readme", readme)
    text = readme.read_bytes().decode()
    assert text.startswith(before) and text.endswith(after) and "stale" not in text
    assert "| peer     | **1.00×** |" in text and "| threaded | 2.00×     |" in text
    assert "[The report](out/report.md)" in text and "<br>" not in text
    assert text.count("\n") == text.count(newline) + (newline != "\n")
    cli("publish", published / "results.jsonl.gz", "--out", published, "--readme", readme)
    assert readme.read_bytes().decode() == text


@pytest.mark.parametrize(("name", "cause"), [("README.md", "no place"), ("none.md", "Cannot read")])
def test_a_readme_without_markers_stops_the_publication(name, cause, saved, cli, tmp_path):
    (tmp_path / "README.md").write_text("<!-- scorecard -->\nnever closed")
    options = ("--out", tmp_path / "out", "--readme", tmp_path / name)
    assert cause in cli("publish", saved(), *options, status=2).stderr
    assert not (tmp_path / "out").exists()
