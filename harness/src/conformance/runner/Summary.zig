//! The results of a run as text. `iobench conform` and `zig build conformance` both print this.

const std = @import("std");
const Basis = @import("iobench").conformance.Case.Basis;
const Attempt = @import("Attempt.zig");
const Build = @import("Build.zig");
const Fault = @import("faults/Fault.zig");
const Options = @import("Options.zig");
const Result = @import("Result.zig");
const Score = @import("faults/Score.zig");
const Severity = @import("iobench").conformance.Rule.Severity;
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
faults: []const Fault,

/// With more faults than this, the evidence would push the list of them off the screen.
const most_explained = 3;
const most_blockers = 4;
const line_len = 120;

const severities: std.EnumArray(Severity, []const u8) = .init(.{
    .data_loss = "loses or corrupts data",
    .hang_or_crash = "hangs or crashes",
    .wrong_answer = "wrong answer",
    .not_implemented = "not implemented",
    .wrong_error_name = "wrong error name",
});
const owners: std.EnumArray(Result.Owner, []const u8) = .init(.{
    .runtime = "the runtime's own",
    .threaded = "shared with Threaded",
    .std = "in std's shared code",
});

pub fn write(s: Summary, took: std.Io.Duration) !void {
    var new: std.ArrayList(Fault) = .empty;
    for (s.faults) |fault| if (fault.isNew()) try new.append(s.arena, fault);
    if (s.options.verbose) {
        for ([_]bool{ false, true }) |is_new| for (s.faults) |fault| {
            if (fault.isNew() == is_new) for (fault.cases) |result| try s.explain(result);
        };
        for (s.results) |result| {
            if (result.skipCause()) |cause| try s.w.print("skipped: {s}: {s}\n", .{ result.case.name, cause });
        }
    } else if (new.items.len <= most_explained) {
        for (new.items) |fault| try s.explain(fault.cases[0]);
    }
    try s.listFaults(new.items);
    for (s.results) |result| {
        if (result.attempts == 0 or result.failed()) continue;
        if (!result.isExpected()) {
            const entry = result.expectation.?;
            if (Build.this.isHome() or entry.target.len > 0) {
                const advice = "{s}: It passes now. Remove line {d} of the expectations, or use --write-expect.\n";
                try s.w.print(advice, .{ result.case.name, entry.line });
            } else {
                const advice = "{s}: It passes on this target, despite line {d} of the expectations. Use --write-expect.\n";
                try s.w.print(advice, .{ result.case.name, entry.line });
            }
        } else if (result.outcome() == .pass and result.telling.message.len > 0)
            try s.w.print("{s} {s}\n", .{ result.case.name, result.telling.message });
    }
    try s.tally(took);
    try s.countFaults();
    for (std.enums.values(Basis)) |basis| {
        const score: Score = try .of(s.arena, basis, s.results, s.faults);
        if (!score.isEmpty()) try s.w.print("    {t}: {f}\n", .{ basis, score });
    }
    try s.skips();
}

fn listFaults(s: Summary, new: []const Fault) !void {
    if (new.len == 0) return;
    const heading = "{d} likely fault{s}, the worst first, each with its simplest case:\n";
    try s.w.print(heading, .{ new.len, plural(new.len) });
    for (new, 1..) |fault, number| {
        try s.line("{d: >2}. {s}", .{ number, fault.text });
        try s.writeFacts(fault);
        const simplest = fault.cases[0];
        if (std.mem.find(u8, fault.text, simplest.telling.message) != null) {
            try s.line("    {s}", .{simplest.case.name});
        } else try s.line("    {s}: {f}", .{ simplest.case.name, simplest.* });
        if (fault.repeats.failed < fault.repeats.runs)
            try s.w.print("    It failed in only {d} of {d} runs.\n", .{ fault.repeats.failed, fault.repeats.runs });
    }
    for (new) |fault| {
        for (fault.cases) |result| {
            if (result.owner == .runtime and !result.isExpected()) break;
        } else continue;
        break;
    } else try s.w.writeAll(
        "Threaded does not pass these cases on this host either, so the cause may lie in std or in the system.\n",
    );
    if (new.len > most_explained and !s.options.verbose)
        try s.w.print("To see a case's rule and evidence, run: {s} --case NAME\n", .{s.command});
    try s.w.writeByte('\n');
}

fn writeFacts(s: Summary, fault: Fault) !void {
    var blocked: usize = 0;
    var on_threaded: usize = 0;
    for (fault.cases) |result| {
        blocked += @intFromBool(result.blocked_by != null);
        on_threaded += @intFromBool(result.owner != .runtime);
    }
    try s.w.print("    {s}; {s}", .{ severities.get(fault.severity), owners.get(fault.owner()) });
    if (fault.rule) |rule| try s.w.print("; {t} rule {s}", .{ rule.basis, rule.name });
    try s.w.print("; {d} case{s}", .{ fault.cases.len, plural(fault.cases.len) });
    if (blocked > 0) try s.w.print(", {d} blocked", .{blocked});
    if (on_threaded > 0 and on_threaded < fault.cases.len) try s.w.print(", {d} also on Threaded", .{on_threaded});
    try s.w.writeByte('\n');
}

/// The known faults count too.
fn countFaults(s: Summary) !void {
    var by_severity: Counts = .empty;
    var by_owner: Counts = .empty;
    var blockers: Counts = .empty;
    for (s.faults) |fault| try s.count(&by_severity, severities.get(fault.severity));
    for (std.enums.values(Result.Owner)) |owner| for (s.faults) |fault| {
        if (fault.owner() == owner) try s.count(&by_owner, owners.get(owner));
    };
    for (s.results) |result| if (result.blocked_by) |name| try s.count(&blockers, name);
    try s.writeCounts("faults", by_severity);
    try s.writeCounts("whose", by_owner);
    blockers.sort(Commonest{ .counts = blockers.values() });
    const title = if (blockers.count() > most_blockers) "most cases blocked by" else "cases blocked by";
    blockers.shrinkRetainingCapacity(@min(blockers.count(), most_blockers));
    try s.writeCounts(title, blockers);
}

const Counts = std.StringArrayHashMapUnmanaged(usize);

const Commonest = struct {
    counts: []const usize,

    pub fn lessThan(order: Commonest, a: usize, b: usize) bool {
        return order.counts[a] > order.counts[b];
    }
};

fn count(s: Summary, counts: *Counts, key: []const u8) !void {
    (try counts.getOrPutValue(s.arena, key, 0)).value_ptr.* += 1;
}

fn writeCounts(s: Summary, title: []const u8, counts: Counts) !void {
    if (counts.count() == 0) return;
    try s.w.print("    {s}:", .{title});
    for (counts.keys(), counts.values(), 0..) |key, number, index|
        try s.w.print("{s} {s} ({d})", .{ if (index == 0) "" else ",", key, number });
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
    if (result.blocked_by) |name| try s.w.print("    blocked by {s}, so it did not test its rule\n", .{name});
    if (result.owner != .runtime) try s.w.print("    {s}\n", .{owners.get(result.owner)});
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
        const same = countStacks(all, stack);
        if (holder) |noun| {
            try s.w.print("    {d} {s}{s} at:\n", .{ same, noun, plural(same) });
        } else try s.w.writeAll("    at:\n");
        for (frames) |frame| try s.w.print("      {f}\n", .{frame});
    }
}

fn countStacks(all: []const stacks.Stack, wanted: stacks.Stack) usize {
    var same: usize = 0;
    for (all) |stack| same += @intFromBool(std.mem.eql(usize, stack, wanted));
    return same;
}

fn tally(s: Summary, took: std.Io.Duration) !void {
    var counts: std.EnumArray(Attempt.Outcome, usize) = .initFill(0);
    var unexpected: usize = 0;
    var not_offered: usize = 0;
    var not_run: usize = 0;
    for (s.results) |result| {
        if (result.attempts == 0) {
            not_run += 1;
        } else if (result.telling.not_offered != null) {
            not_offered += 1;
        } else counts.getPtr(result.outcome()).* += 1;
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

/// Each cause once, with its count.
fn skips(s: Summary) !void {
    var causes: Counts = .empty;
    var missing: Counts = .empty;
    for (s.results) |result| {
        const cause = result.skipCause() orelse continue;
        try if (result.telling.not_offered) |name| s.count(&missing, name) else s.count(&causes, cause);
    }
    try s.writeCounts("not offered", missing);
    for (causes.keys(), causes.values()) |cause, number| try s.w.print("    {d} skipped: {s}\n", .{ number, cause });
}

fn plural(number: usize) []const u8 {
    return if (number == 1) "" else "s";
}
