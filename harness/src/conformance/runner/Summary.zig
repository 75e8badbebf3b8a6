//! The results of a run as text. `iobench conform` and `zig build conformance` both print this.

const std = @import("std");
const Attempt = @import("Attempt.zig");
const Expectations = @import("Expectations.zig");
const Options = @import("Options.zig");
const Result = @import("Result.zig");
const Summary = @This();

w: *std.Io.Writer,
options: *const Options,
/// How the command that reruns a case begins.
command: []const u8,
results: []const Result,

pub fn write(s: Summary, took: std.Io.Duration) !void {
    for (s.results) |result| {
        if (result.attempts > 0 and (!result.isExpected() or (s.options.verbose and result.outcome() != .pass))) try s.explain(result);
    }
    try s.tally(took);
    try s.skips();
    for (s.results) |result| if (result.outcome() == .pass and result.telling.message.len > 0) {
        try s.w.print("    {s} {s}\n", .{ result.case.name, result.telling.message });
    };
}

fn explain(s: Summary, result: Result) !void {
    try s.w.print("{t}: {s} ({t}, std.{s})\n", .{ result.outcome(), result.case.name, result.case.basis, result.case.cites });
    if (result.outcome() != .pass) try s.w.print("    {f}\n", .{result});
    var lines = std.mem.tokenizeScalar(u8, result.telling.output, '\n');
    for (0..if (s.options.verbose) 400 else 12) |_| try s.w.print("    | {s}\n", .{lines.next() orelse break});
    if (result.expectation) |entry| {
        try s.w.print("    expected {f}: {s}\n", .{ Expectations.Alternatives{ .outcomes = entry.outcomes }, entry.reason });
    }
    if (result.outcome() == .pass) try s.w.writeAll("    It passes now. Remove its line from the expectations, or use --write-expect.\n");
    if (result.failed()) try s.w.print("    rerun: {f}\n", .{result.rerun(s.command)});
    try s.w.writeByte('\n');
}

fn tally(s: Summary, took: std.Io.Duration) !void {
    var counts: std.EnumArray(Attempt.Outcome, usize) = .initFill(0);
    var unexpected: usize = 0;
    var not_run: usize = 0;
    for (s.results) |result| {
        if (result.attempts == 0) not_run += 1 else counts.getPtr(result.outcome()).* += 1;
        unexpected += @intFromBool(!result.isExpected());
    }
    try s.w.print("{s}: {d} pass", .{ s.options.name orelse "Cases", counts.get(.pass) });
    for (std.enums.values(Attempt.Outcome)) |outcome| {
        if (outcome != .pass and counts.get(outcome) > 0) try s.w.print(", {d} {t}", .{ counts.get(outcome), outcome });
    }
    if (not_run > 0) try s.w.print(", {d} not run", .{not_run});
    try if (unexpected == 0) s.w.writeAll("; as expected") else s.w.print("; {d} unexpected", .{unexpected});
    try s.w.print(" ({d:.1} s)\n", .{@as(f64, @floatFromInt(took.toMilliseconds())) / 1000});
}

/// Each cause once, with its count.
fn skips(s: Summary) !void {
    for (s.results, 0..) |result, index| {
        const cause = result.skipCause() orelse continue;
        if (countSkips(s.results[0..index], cause) == 0) try s.w.print("    {d} skipped: {s}\n", .{ countSkips(s.results, cause), cause });
    }
}

fn countSkips(results: []const Result, cause: []const u8) usize {
    var count: usize = 0;
    for (results) |result| count += @intFromBool(std.mem.eql(u8, result.skipCause() orelse continue, cause));
    return count;
}
