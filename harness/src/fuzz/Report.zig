//! What the fuzzer prints, as text or as lines of JSON, and the files that it saves.

const builtin = @import("builtin");
const std = @import("std");
const Io = std.Io;
const Attempt = @import("../conformance/runner/Attempt.zig");
const explain = @import("../conformance/runner/host.zig").explain;
const Finding = @import("Finding.zig");
const Options = @import("Options.zig");
const Reach = @import("Reach.zig");
const saving = @import("saving.zig");
const Report = @This();

io: Io,
arena: std.mem.Allocator,
out: *Io.Writer,
options: *const Options,
/// How the command that repeats a finding begins.
command: []const u8,
/// Whether progress may overwrite its last line.
is_terminal: bool,
progress_ms: u64 = 0,

fn runtime(report: Report) []const u8 {
    return report.options.name orelse "the runtime";
}

fn reference(report: Report) []const u8 {
    return report.options.against_name orelse if (report.options.against == null) "Threaded" else "the reference";
}

/// `fields` has a `kind`, and the `text` that stands for it without `--json`.
fn emit(report: Report, fields: anytype) !void {
    if (report.options.json) {
        try std.json.Stringify.value(fields, .{}, report.out);
    } else try report.out.print("{s}{s}", .{ if (report.is_terminal) "\r\x1b[K" else "", fields.text });
    try report.out.writeByte('\n');
    try report.out.flush();
}

fn print(report: Report, comptime format: []const u8, arguments: anytype) ![]const u8 {
    return std.fmt.allocPrint(report.arena, format, arguments);
}

/// `run` is the attempt with no work.
pub fn start(report: Report, seed: u64, run: Attempt, notes: []const []const u8) !void {
    const opening = "Fuzzing {s} against {s} on Zig " ++ builtin.zig_version_string ++ ", with seed {d}.";
    var text = try report.print(opening, .{ report.runtime(), report.reference(), seed });
    for (notes) |note| text = try report.print("{s}\nNote: {s}", .{ text, note });
    try report.emit(.{ .kind = "start", .text = text, .backend = run.backend, .threads = run.threads, .notes = notes });
}

pub fn progress(report: *Report, reach: Reach, elapsed_ms: u64, findings: usize) !void {
    const overwrites = report.is_terminal and !report.options.json;
    if (elapsed_ms < report.progress_ms + @as(u64, if (overwrites or report.options.json) 500 else 30_000)) return;
    report.progress_ms = elapsed_ms;
    var buffer: [256]u8 = undefined;
    const text = try std.fmt.bufPrint(&buffer, "{d} s: {d} found in {f}", .{ elapsed_ms / 1000, findings, reach });
    if (!overwrites) return report.emit(.{ .kind = "progress", .text = text, .elapsed_ms = elapsed_ms });
    // Without wrapping, so that it stays one line.
    try report.out.print("\r\x1b[?7l{s}\x1b[K\x1b[?7h", .{text});
    try report.out.flush();
}

/// Writes the standalone program. A finding is reported even if that fails.
pub fn save(report: Report, found: Finding) !Finding {
    const folder = report.options.save orelse "fuzz-findings";
    var saved = found;
    saved.file = saving.save(report.io, report.arena, folder, found, try report.describe(found)) catch |err| {
        const text = try report.print("Cannot save {s} in {s}: {s}.", .{ found.name, folder, explain(err) });
        try report.emit(.{ .kind = "notice", .text = text });
        return found;
    };
    return saved;
}

fn describe(report: Report, found: Finding) ![]const u8 {
    var text: Io.Writer.Allocating = .init(report.arena);
    const w = &text.writer;
    try w.print("{s}\n", .{found.name});
    for (try found.listing(report.arena)) |line|
        try w.print("    {s}{s}\n", .{ line[0..@min(line.len, 400)], if (line.len > 400) "..." else "" });
    try w.print("  {s}: {s}\n", .{ report.runtime(), try found.runtimeDid(report.arena) });
    try w.print("  {s}: {s}\n", .{ report.reference(), found.referenceDid() });
    try w.print("  It shows {f}.", .{found.evidence.rate});
    return text.written();
}

pub fn finding(report: Report, found: Finding) !void {
    const evidence = found.evidence;
    const rerun = try report.print("{s} --seed {d} --programs 1", .{ report.command, evidence.seed });
    var text = try report.print("\n{s}\n  To repeat it: {s}\n", .{ try report.describe(found), rerun });
    if (found.file) |path| text = try report.print("{s}  As a standalone program: {s}\n", .{ text, path });
    if (found.known) |entry| text = try report.print("{s} is known: {s}", .{ found.name, entry.reason });
    try report.emit(.{
        .kind = "finding",
        .text = text,
        .name = found.name,
        .outcome = evidence.symptom.outcome,
        .reason = if (found.known) |entry| entry.reason else null,
        .steps = evidence.program.steps.len,
        .program = try found.listing(report.arena),
        .runtime_did = try found.runtimeDid(report.arena),
        .reference_did = found.referenceDid(),
        .shows = try report.print("{f}", .{evidence.rate}),
        .rerun = rerun,
        .file = found.file,
    });
}

pub fn also(report: Report, first: Finding, later: Finding) !void {
    const file = later.file orelse "not saved";
    const text = try report.print("{s} probably has the same cause as {s}: {s}", .{ later.name, first.name, file });
    try report.emit(.{ .kind = "also", .text = text, .first = first.name, .name = later.name });
}

pub fn end(report: Report, reach: Reach, elapsed_ms: u64, findings: []const Finding) !void {
    var text: Io.Writer.Allocating = .init(report.arena);
    const w = &text.writer;
    try w.print("Ran for {d} s: {f}.\n", .{ (elapsed_ms + 500) / 1000, reach });
    if (reach.undecided > 0) try w.print(
        "Undecided programs, where the reference failed, the host stalled or a difference did not come back: {d}.\n",
        .{reach.undecided},
    );
    var new: usize = 0;
    for (findings) |found| new += @intFromBool(found.known == null);
    try if (new == 0) w.writeAll("No new finding") else w.print("{d} new finding", .{new});
    if (new > 1) try w.writeByte('s');
    try if (findings.len > new) w.print(", and {d} known.", .{findings.len - new}) else w.writeByte('.');
    if (new > 0) try w.writeAll(" To list a finding as known, add its lines to the expectations:");
    for (findings) |found| if (found.known == null) {
        try w.print("\n  {s}  {t}  # REASON", .{ found.name, found.evidence.symptom.outcome });
        for (found.also.keys(), found.also.values()) |name, outcome|
            try w.print("\n  {s}  {t}  # As {s}.", .{ name, outcome, found.name });
    };
    const summary = try report.print("{f}", .{reach});
    try report.emit(.{ .kind = "end", .text = text.written(), .summary = summary, .elapsed_ms = elapsed_ms });
}
