"""A reader takes commands from a built report, and runs them on an adapter of their own."""

import html
import re
import shlex

from iobench_analysis.results.reader import read_results

HASTY = """\
const std = @import("std");
const iobench = @import("iobench");

fn sleep(_: ?*anyopaque, _: std.Io.Timeout) std.Io.Cancelable!void {}

pub fn run(job: iobench.Job) !void {
    var threaded: std.Io.Threaded = .init(job.gpa, .{ .environ = job.environ });
    defer threaded.deinit();
    var vtable = threaded.io().vtable.*;
    vtable.sleep = sleep;
    job.describe(.{ .stack_bytes = 3 << 20, .settings = "never <sleeps>" });
    try job.run(.{ .userdata = threaded.io().userdata, .vtable = &vtable });
}
"""


def code_blocks(page):
    found = re.findall(r"<pre[^>]*>(.*?)</pre>", page.read_text(), re.DOTALL)
    return [html.unescape(re.sub("<[^>]+>", "", each)) for each in found]


def test_a_published_fault_is_repeated_on_an_outside_adapter(conform, iobench, tmp_path):
    (tmp_path / "hasty.zig").write_text(HASTY)
    first = conform("--runtime", "hasty.zig", "--case", "sleep")
    assert first.returncode == 1, first.shown
    for command in ("publish run-0.jsonl --out kept", "report kept/results.jsonl.gz --out site"):
        assert iobench(*command.split()).returncode == 0
    blocks = code_blocks(tmp_path / "site/runtime-hasty.html")
    program, *words = shlex.split(next(each for each in blocks if "--case" in each))
    assert program == "iobench" and "<hasty>" in words

    def outcomes(adapter):
        out = tmp_path / f"{len(adapter)}.jsonl"
        iobench(*(adapter if word == "<hasty>" else word for word in words), "--out", out)
        return {case.case: case.outcome for case in read_results(out).runs[0].cases}

    name = words[words.index("--case") + 1]
    assert outcomes("hasty.zig") == {name: first.cases["hasty", name].outcome} != {name: "pass"}
    assert outcomes("evented") == {name: "pass"}


def test_the_terms_of_an_outside_adapter_are_published(iobench, tmp_path):
    (tmp_path / "hasty.zig").write_text(HASTY)
    bench = "bench --runtime hasty.zig --scenario pingpong --mode debug --rounds 1 --out r.jsonl"
    for command in (bench, "publish r.jsonl --out kept"):
        assert iobench(*command.split()).returncode == 0
    row = "| – | no fixed number | up to 3 MiB | not linked | never \\<sleeps\\> |"
    for page in ("method", "runtime-hasty"):
        assert row in (tmp_path / f"kept/details/{page}.md").read_text()


def test_the_page_for_newcomers_works_as_it_stands(iobench, tmp_path):
    (tmp_path / "empty.jsonl").write_text('{"kind":"run"}\n')
    assert iobench("report", "empty.jsonl", "--out", "site").returncode == 0
    _, adapter, commands = code_blocks(tmp_path / "site/start.html")
    (tmp_path / "mine.zig").write_text(adapter)
    for line in commands.splitlines():
        words = shlex.split(line)[1:]
        done = iobench(*words, *["--mode=debug", "--rounds=2"] * (words[0] == "bench"))
        assert done.returncode == 0, done.stdout + done.stderr
    page = (tmp_path / "report/details/runtime-mine.md").read_text()
    assert "No case failed" in page and "Measured as" in page
