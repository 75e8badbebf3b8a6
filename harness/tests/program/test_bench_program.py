"""`iobench bench --program`, on one program that can behave in many ways."""

import os
import shlex
import socket
from pathlib import Path

import pytest

from iobench.build.toolchain import SUPPORTED_VERSIONS
from iobench_analysis.compare.ranking import Ranking
from iobench_analysis.compare.summary import Summary
from iobench_analysis.report.repeat import workload_command
from iobench_analysis.results.reader import read_results

FOLDER = Path(__file__).with_name("acts")
LOSSY = Path(__file__).with_name("lossy.zig")
ALL_OK = {"threaded": "ok", "evented": "ok", "coro": "ok"}
full = pytest.mark.full


@pytest.fixture
def bench(run):
    def bench(options, act, **env):
        words = [*shlex.split(options), "--", *shlex.split(act)]
        return run("bench", "--program", FOLDER / "acts.zig", "--rounds=2", *words, **env)

    return bench


@pytest.fixture
def load(bench, port):
    def load(style, options="--runtime evented", url="localhost:{}", host="127.0.0.1", **env):
        params = "--param connections=4 --param duration=10ms"
        options = f"--serves {url.format(port)} {params} {options}"
        return bench(options, f"serve {style} {host}:{port}", **env)

    return load


@pytest.mark.parametrize(
    "zig", [SUPPORTED_VERSIONS[0], pytest.param(SUPPORTED_VERSIONS[1], marks=full)]
)
def test_main_gets_each_runtime_and_keeps_its_root_file(bench, zig):
    done = bench(f"--zig {zig}", "io")
    assert (done.status, done.outcomes) == (0, ALL_OK), done.output
    assert [done.last[name].details["threads"] for name in ALL_OK] == [None, 1, 1]
    assert done.last["threaded"].details["backend"] == "threads"
    assert all(each.details["used_io"] and not each.message for each in done.results.samples)
    assert "fastest" in done.output or "tie" in done.output
    summary = Summary([done.results])
    (section,) = summary.sections
    command = workload_command(Ranking.of(summary, section, section.workloads[0]))
    assert "--scenario" not in command
    assert command.endswith("acts.zig' -- io")


def test_the_figures_are_the_programs_own(bench):
    metrics = bench("--runtime coro", "weighs").last["coro"].metrics
    assert 64 << 20 < metrics["peak_rss_bytes"] < 96 << 20
    assert metrics["cpu_ns"] + 45e6 < metrics["wall_ns"]


def test_a_threaded_of_its_own_is_replaced_except_on_threaded(bench):
    """The program's own refuses concurrency, and its status tells which it had."""
    done = bench("", "own")
    assert (done.status, done.outcomes["threaded"]) == (1, "ok")
    cause = "gave exit status 7, but exit status 0 on threaded (the runtime replaced the program's"
    assert done.last["coro"].message.startswith(cause)


def test_a_program_that_never_uses_the_io_is_not_ranked(bench):
    done = bench("", "idle")
    assert done.status == 0
    assert "evented was not measured, since the program never used its Io" in done.output
    assert done.output.count("not ranked") == 3


@full
def test_a_single_threaded_io_is_pointed_out(bench):
    assert "single-threaded Threaded of its own" in bench("", "single").output


def test_each_run_gets_a_fresh_copy_that_the_command_has_prepared(bench, tmp_path):
    """The program removes its input, and refuses to overwrite its output."""
    (tmp_path / "link").symlink_to(FOLDER)
    before = sorted(os.listdir(FOLDER))  # noqa: PTH208
    done = bench(
        "--prepare '$PROGRAM idle && test ! -e made && cp data made'", f"copy {tmp_path}/link/made"
    )
    assert (done.status, done.outcomes) == (0, ALL_OK), done.output
    assert sorted(os.listdir(FOLDER)) == before  # noqa: PTH208


@pytest.mark.parametrize(
    ("lossy", "options", "act", "message"),
    [
        ("writes", "", "copy data", "the file copied differs"),
        ("reads", f"--input {FOLDER}/data", "cat", 'line 1 is "#ome data", not "some data"'),
        pytest.param("folders", "", "folder", "it did not write made", marks=full),
        pytest.param("reads", "", "varies", 'it lacks the line "some data"', marks=full),
    ],
)
def test_a_runtime_that_spoils_the_work_is_wrong(bench, lossy, options, act, message):
    done = bench(f"--runtime {LOSSY} {options}", act, LOSSY=lossy)
    assert (done.status, done.outcomes) == (1, {"lossy": "wrong"})
    assert message in done.last["lossy"].message


@pytest.mark.parametrize(
    "act",
    ["varies", *(pytest.param(each, marks=full) for each in ("again", "flood", "status", "order"))],
)
def test_what_a_sound_runtime_may_do_is_no_failure(bench, act):
    done = bench(f"--runtime {LOSSY} --runtime evented", act)
    assert (done.status, done.outcomes) == (0, {"lossy": "ok", "evented": "ok"}), done.output
    assert ("ends with exit status 3" in done.output) == (act == "status")
    assert ("Not fully checked" in done.output) == (act in ("varies", "order"))


@pytest.mark.parametrize(
    ("options", "act", "outcome", "message"),
    [
        ("", "fails", "crash", "error: FileNotFound (it runs in a copy of its own folder"),
        pytest.param("", "panics", "crash", "panic: on purpose", marks=full),
        pytest.param("--timeout 300ms", "hangs", "timeout", "still running after 0.3", marks=full),
        pytest.param("--timeout 1s", "serve file 127.0.0.1:0", "timeout", "--serves", marks=full),
        pytest.param("--max-memory 32M", "weighs", "limit", "stopped by iobench", marks=full),
    ],
)
def test_a_failure_is_a_result(bench, options, act, outcome, message):
    done = bench(f"--runtime threaded {options}", act)
    assert (done.status, done.outcomes) == (outcome != "limit", {"threaded": outcome})
    assert message in done.last["threaded"].message


@full
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pub fn other() void {}", "iobench needs a `pub fn main`"),
        ("pub fn main() void { absent(); }", "undeclared identifier 'absent'"),
    ],
)
def test_a_program_that_does_not_build_is_bad_input(run, tmp_path, text, message):
    (tmp_path / "main.zig").write_text(text)
    done = run("bench", "--program", "main.zig")
    assert (done.status, message in done.output) == (2, True), done.output


@full
def test_a_runtime_that_cannot_start(bench):
    sample = bench(f"--runtime {LOSSY}", "io", LOSSY="start").last["lossy"]
    assert sample.outcome == "unsupported"
    assert sample.message.startswith("the runtime failed to start: Unsupported")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--input absent", "The input absent does not exist"),
        ("--step run", "--step and -D are for a package's build.zig"),
        ("--serves http://192.0.2.1/", "is not on loopback"),
        ("--scenario spawn", "A --program is measured alone"),
        ("--runtime fio", "fio is no std.Io"),
        ("--runtime direct", "direct is no std.Io"),
        ("--prepare 'echo no luck; exit 4'", "--prepare command exited with status 4\nno luck"),
    ],
)
def test_bad_input_is_refused(bench, options, message):
    done = bench(options, "io")
    assert done.status == 2
    assert message in done.output


@pytest.mark.parametrize("words", ["--serves localhost:80", "--prepare true", "-- x", "-Dx=1"])
def test_what_needs_a_program_is_refused_without_one(run, words):
    done = run("bench", *words.split())
    assert done.status == 2
    assert "--program" in done.output


def test_a_server_is_loaded_on_each_runtime(load):
    done = load("file", "")
    assert (done.status, done.outcomes) == (0, ALL_OK), done.output
    assert "requests a second" in done.output
    for sample in done.results.samples:
        metrics = sample.metrics
        assert metrics["ops"] > 4
        assert 0 < metrics["latency_p50_ns"] <= metrics["latency_p99_ns"] <= 2 * metrics["wall_ns"]
        assert min(metrics["cpu_ns"], metrics["peak_rss_bytes"]) > 0


@pytest.mark.parametrize(
    ("style", "url", "host"),
    [
        ("closes", "http://127.0.0.9:{}/a?b", "127.0.0.9"),
        *(
            pytest.param(*each, marks=full)
            for each in (
                ("chunked", "localhost:{}", "[::1]"),
                ("unframed", "localhost:{}", "0.0.0.0"),
                ("counts", "localhost:{}", "127.0.0.1"),
                ("echo", "tcp://localhost:{}", "127.0.0.1"),
            )
        ),
    ],
)
def test_the_client_copes_with_any_style(load, style, url, host):
    done = load(style, url=url, host=host)
    assert (done.status, done.outcomes) == (0, {"evented": "ok"}), done.output


def test_another_body_is_wrong(load):
    sample = load("file", f"--runtime {LOSSY}", LOSSY="reads").last["lossy"]
    assert (sample.outcome, "another body" in sample.message) == ("wrong", True)


@full
def test_a_runtime_that_drops_requests_is_wrong(load):
    sample = load("chunked", f"--runtime {LOSSY}", LOSSY="sockets").last["lossy"]
    assert (sample.outcome, "without answering" in sample.message) == ("wrong", True)


@full
def test_a_published_run_has_no_path_from_the_arguments(bench, iobench, tmp_path):
    done = bench("--prepare 'true </dev/null /private/one'", "io --to=/private/two /private/three")
    assert iobench("publish", done.out, "--out", "site").returncode == 0
    (published,) = read_results(tmp_path / "site/results.jsonl.gz").runs
    program = published.run.scenarios["acts"].program
    assert program[3:] == ["true <<path> <path>", "--", "io", "--to=<path>", "<path>"]


@full
@pytest.mark.parametrize(
    ("style", "status", "message"),
    [
        ("tires", 1, "changed to status 503"),
        ("dies", 1, "exited with status 9 under load"),
        ("missing", 2, "answers with HTTP status 404"),
    ],
)
def test_a_server_that_does_not_serve(load, style, status, message):
    done = load(style)
    assert (done.status, message in done.output) == (status, True), done.output


@full
def test_a_mistaken_url_is_explained(load):
    done = load("file", "--timeout 1s", url="127.0.0.2:{}")
    assert (done.status, ", but at 127.0.0.1 port" in done.output) == (2, True), done.output


@full
def test_another_listener_gets_no_traffic(load, port):
    with socket.create_server(("127.0.0.1", port)) as other:
        done = load("file")
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    assert (done.status, "Something already listens" in done.output) == (2, True)
