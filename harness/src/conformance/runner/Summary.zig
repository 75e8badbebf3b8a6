//! The results of a run as text. `iobench conform` and `zig build conformance` both print this.

const std = @import("std");
const Basis = @import("iobench").conformance.Case.Basis;
const Attempt = @import("Attempt.zig");
const Options = @import("Options.zig");
const Result = @import("Result.zig");
const faults = @import("faults.zig");
const stacks = @import("stacks.zig");
const std_docs = @import("std_docs.zig");
const Summary = @This();

w: *std.Io.Writer,
arena: std.mem.Allocator,
io: std.Io,
options: *const Options,
/// How the command that reruns a case begins.
command: []const u8,
results: []const Result,
/// The faults of the unexpected failures, and those of the expected ones.
new: []const faults.Fault,
known: []const faults.Fault,

/// With more faults than this, the evidence would push the list of them off the screen.
const most_explained = 3;
const line_len = 120;

pub fn write(s: Summary, took: std.Io.Duration) !void {
    if (s.options.verbose) {
        for ([_][]const faults.Fault{ s.known, s.new }) |list| for (list) |fault| for (fault.cases) |result| try s.explain(result);
        for (s.results) |result| if (result.skipCause()) |cause| try s.w.print("skipped: {s}: {s}\n", .{ result.case.name, cause });
    } else if (s.new.len <= most_explained) {
        for (s.new) |fault| try s.explain(fault.cases[0]);
    }
    try s.listFaults();
    for (s.results) |result| {
        if (result.attempts == 0 or result.failed()) continue;
        if (!result.isExpected()) {
            try s.w.print("{s}: It passes now. Remove line {d} of the expectations, or use --write-expect.\n", .{ result.case.name, result.expectation.?.line });
        } else if (result.outcome() == .pass and result.telling.message.len > 0) try s.w.print("{s} {s}\n", .{ result.case.name, result.telling.message });
    }
    try s.tally(took);
    for (std.enums.values(Basis)) |basis| try s.score(basis);
    try s.skips();
}

fn listFaults(s: Summary) !void {
    if (s.new.len == 0) return;
    try s.w.print("{d} likely fault{s}, each with its simplest case:\n", .{ s.new.len, plural(s.new.len) });
    for (s.new, 1..) |fault, number| {
        var on_threaded: usize = 0;
        for (fault.cases) |result| on_threaded += @intFromBool(result.threaded_fails);
        const threaded = if (on_threaded == 0)
            "not on Threaded"
        else if (on_threaded == fault.cases.len)
            "also on Threaded"
        else
            try std.fmt.allocPrint(s.arena, "{d} also on Threaded", .{on_threaded});
        try s.line("{d: >2}. {s}", .{ number, fault.text });
        const simplest = fault.cases[0];
        const message = if (simplest.crash_place != null) "" else try std.fmt.allocPrint(s.arena, ": {f}", .{simplest.*});
        try s.line("    {d} case{s}, {s}. {s}{s}", .{ fault.cases.len, plural(fault.cases.len), threaded, simplest.case.name, message });
    }
    if (s.new.len > most_explained and !s.options.verbose) try s.w.print("To see a case's rule and evidence, run: {s} --case NAME\n", .{s.command});
    try s.w.writeByte('\n');
}

/// Prints one line, and cuts it short if it is long.
fn line(s: Summary, comptime format: []const u8, args: anytype) !void {
    const text = std.mem.sliceTo(try std.fmt.allocPrint(s.arena, format, args), '\n');
    if (text.len <= line_len) return s.w.print("{s}\n", .{text});
    try s.w.print("{f}...\n", .{std.unicode.fmtUtf8(text[0 .. line_len - 3])});
}

fn explain(s: Summary, result: *const Result) !void {
    const attempt = result.telling;
    try s.w.print("{t}: {s}\n    {f}\n", .{ result.outcome(), result.case.name, result.* });
    if (result.expectation) |entry| try s.w.print("    expected {f}: {s}\n", .{ entry, entry.reason });
    try s.w.print("    rule {s} ({t}): {s}\n", .{ result.rule.name, result.case.basis, result.rule.statement });
    const comment = std_docs.read(s.arena, s.io, result.cites());
    try s.w.print("    std.{s}{s}\n", .{ result.cites(), if (comment.len > 0) " says:" else "" });
    for (comment) |text| try s.w.print("      > {s}\n", .{text});
    try s.section("last calls that returned", attempt.trace.latest);
    try s.section("calls that had not returned", attempt.trace.unfinished);
    try s.writeStacks(attempt.stacks, if (attempt.outcome == .timeout) "thread" else null);
    try s.writeStacks(attempt.tasks, "waiting task");
    var lines = std.mem.tokenizeScalar(u8, attempt.output, '\n');
    for (0..if (s.options.verbose) 400 else 12) |_| try s.w.print("    | {s}\n", .{lines.next() orelse break});
    try s.w.print("    rerun: {f}\n\n", .{result.rerun(s.command)});
}

fn section(s: Summary, title: []const u8, lines: []const []const u8) !void {
    if (lines.len > 0) try s.w.print("    {s}:\n", .{title});
    for (lines) |text| try s.w.print("      {s}\n", .{text});
}

/// `holder` says what had each stack in a hang.
fn writeStacks(s: Summary, all: []const stacks.Stack, holder: ?[]const u8) !void {
    for (all, 0..) |stack, index| {
        if (countStacks(all[0..index], stack) > 0) continue;
        const frames = try stacks.frames(s.arena, s.io, stack, if (holder != null) 10 else 4);
        if (frames.len == 0) continue;
        const count = countStacks(all, stack);
        try if (holder) |noun| s.w.print("    {d} {s}{s} at:\n", .{ count, noun, plural(count) }) else s.w.writeAll("    at:\n");
        for (frames) |frame| try s.w.print("      {f}\n", .{frame});
    }
}

fn countStacks(all: []const stacks.Stack, wanted: stacks.Stack) usize {
    var count: usize = 0;
    for (all) |stack| count += @intFromBool(std.mem.eql(usize, stack, wanted));
    return count;
}

fn tally(s: Summary, took: std.Io.Duration) !void {
    var counts: std.EnumArray(Attempt.Outcome, usize) = .initFill(0);
    var unexpected: usize = 0;
    var not_offered: usize = 0;
    var not_run: usize = 0;
    for (s.results) |result| {
        const count = if (result.attempts == 0) &not_run else if (result.telling.not_offered != null) &not_offered else counts.getPtr(result.outcome());
        count.* += 1;
        unexpected += @intFromBool(!result.isExpected());
    }
    try s.w.print("{s}: {d} pass", .{ s.options.name orelse "Cases", counts.get(.pass) });
    for (std.enums.values(Attempt.Outcome)) |outcome| {
        if (outcome != .pass and counts.get(outcome) > 0) try s.w.print(", {d} {t}", .{ counts.get(outcome), outcome });
    }
    if (not_offered > 0) try s.w.print(", {d} not offered", .{not_offered});
    if (not_run > 0) try s.w.print(", {d} not run", .{not_run});
    try if (unexpected == 0) s.w.writeAll("; as expected") else s.w.print("; {d} unexpected", .{unexpected});
    try s.w.print(" ({d:.1} s)\n", .{@as(f64, @floatFromInt(took.toMilliseconds())) / 1000});
}

/// A rule is kept if every case of it that was judged has passed.
fn score(s: Summary, basis: Basis) !void {
    const State = enum { not_offered, kept, broken };
    var rules: std.StringArrayHashMapUnmanaged(State) = .empty;
    var cases: std.EnumArray(State, usize) = .initFill(0);
    for (s.results) |result| {
        if (result.attempts == 0 or result.case.basis != basis) continue;
        const state: State = if (result.failed()) .broken else if (result.outcome() == .pass) .kept else if (result.telling.not_offered != null) .not_offered else continue;
        cases.getPtr(state).* += 1;
        const worst = (try rules.getOrPutValue(s.arena, result.rule.name, state)).value_ptr;
        if (@intFromEnum(state) > @intFromEnum(worst.*)) worst.* = state;
    }
    if (rules.count() == 0) return;
    const absent = std.mem.countScalar(State, rules.values(), .not_offered);
    try s.w.print("    {t}: {d} of {d} rules kept ({d} of {d} cases)", .{
        basis,
        std.mem.countScalar(State, rules.values(), .kept),
        rules.count() - absent,
        cases.get(.kept),
        cases.get(.kept) + cases.get(.broken),
    });
    if (cases.get(.not_offered) > 0) try s.w.print("; not offered: {d} cases, and so {d} whole rule{s}", .{ cases.get(.not_offered), absent, plural(absent) });
    try s.w.writeByte('\n');
}

/// Each cause once, with its count.
fn skips(s: Summary) !void {
    var causes: std.StringArrayHashMapUnmanaged(usize) = .empty;
    var missing: std.StringArrayHashMapUnmanaged(usize) = .empty;
    for (s.results) |result| {
        const cause = result.skipCause() orelse continue;
        const counts, const key = if (result.telling.not_offered) |name| .{ &missing, name } else .{ &causes, cause };
        (try counts.getOrPutValue(s.arena, key, 0)).value_ptr.* += 1;
    }
    for (missing.keys(), missing.values(), 0..) |name, count, index| {
        try s.w.print("{s} {s} ({d})", .{ if (index == 0) "    not offered:" else ",", name, count });
    }
    if (missing.count() > 0) try s.w.writeByte('\n');
    for (causes.keys(), causes.values()) |cause, count| try s.w.print("    {d} skipped: {s}\n", .{ count, cause });
}

fn plural(count: usize) []const u8 {
    return if (count == 1) "" else "s";
}
