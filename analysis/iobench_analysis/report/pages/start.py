"""The page that every other leads to: how to install iobench, and to plug in a runtime."""

from iobench_analysis.document import model as doc
from iobench_analysis.document.model import Inline, Span
from iobench_analysis.report import links

TITLE = "Try it on your runtime"

INSTALL = """\
make setup
. .venv/bin/activate"""

ADAPTER = """\
const std = @import("std");
const iobench = @import("iobench");

pub fn run(job: iobench.Job) !void {
    // Start your own runtime here.
    var rt: std.Io.Threaded = .init(job.gpa, .{ .environ = job.environ });
    defer rt.deinit();
    try job.run(rt.io());
}
"""

COMMANDS = """\
iobench conform --runtime mine.zig --case queue --out cases.jsonl
iobench bench --runtime mine.zig --runtime evented --scenario pingpong --out speed.jsonl
iobench report cases.jsonl speed.jsonl --out report"""


def invitation() -> Inline:
    link = Span("Install iobench and plug in a runtime", link=links.START)
    return [link, " to repeat any of this."]


def page() -> doc.Page:
    package: Inline = [
        "If your runtime is a Zig package, run ",
        Span("iobench init", "code"),
        " in it. That writes an adapter and a manifest, and you give the manifest to ",
        Span("--runtime", "code"),
        ". The manual has the rest, in ",
        Span("docs/adding-a-runtime.md", "code"),
        ".",
    ]
    blocks: list[doc.Block] = [
        doc.Heading(TITLE, 1),
        doc.Heading("Install"),
        doc.Paragraph(
            "You need Linux on x86_64 or aarch64, Python 3.11 or later, and make. In a clone of "
            "iobench's repository, these commands install everything else, including Zig:"
        ),
        doc.Code(INSTALL),
        doc.Heading("Plug in a runtime"),
        doc.Paragraph(
            "An adapter starts a runtime and passes its std.Io to iobench. Save this as mine.zig:"
        ),
        doc.Code(ADAPTER, is_zig=True),
        doc.Paragraph(package),
        doc.Heading("Check it and measure it"),
        doc.Code(COMMANDS),
        doc.Paragraph(
            "Leave out --case and --scenario to run everything. Each fault and each workload in "
            "this report has a command that repeats it. Where one has a name in angle brackets, "
            "put your adapter or manifest in its place."
        ),
    ]
    return doc.Page(links.START, TITLE, blocks)
