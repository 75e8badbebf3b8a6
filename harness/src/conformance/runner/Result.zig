//! What a run found out about one case, over all its repeats.

const std = @import("std");
const conformance = @import("iobench").conformance;
const Attempt = @import("Attempt.zig");
const Expectations = @import("Expectations.zig");
const ShellWord = @import("text.zig").ShellWord;
const Symptom = @import("faults/Symptom.zig");
const stacks = @import("stacks.zig");
const Result = @This();

index: usize,
case: *const conformance.Suite.Entry,
rule: conformance.Rule,
expectation: ?Expectations.Entry,
counts: std.EnumArray(Attempt.Outcome, u32) = .initFill(0),
attempts: u32 = 0,
/// The attempt that says most: an unexpected one, else one that failed, else one that passed.
telling: Attempt = .{ .outcome = .skipped },
telling_seed: u64 = 0,
/// The schedules that its searches have tried.
schedules: u64 = 0,
/// A search has found a failure that replays, which no other try can outweigh.
is_settled: bool = false,
/// For a hook, the test around which it first failed. For a finding, the test that has shown it.
shown_by: ?[]const u8 = null,
/// After an unexpected outcome, a further attempt had the expected one.
met_expectation: bool = false,
/// This case stands for a line about several cases, none of which fails any more.
shows_outdated_line: bool = false,
/// This and the next three are set for a failed case, once all cases have run.
symptom: Symptom = .{ .kind = .check },
owner: Owner = .runtime,
/// What stopped the case before it could test its rule.
blocked_by: ?[]const u8 = null,
/// Whether it shows the very rule that its fault breaks.
shows_the_rule: bool = false,

/// Whose fault a failure is.
pub const Owner = enum {
    runtime,
    /// `std.Io.Threaded` does not pass the case either.
    threaded,
    /// The fault is in std's code above the vtable.
    std,
};

pub fn add(result: *Result, attempt: Attempt, seed: u64) void {
    if (result.is_settled) return;
    if (attempt.search) |search| {
        result.schedules += search.tried;
        result.is_settled = search.replays;
    }
    if (result.is_settled) {
        result.attempts = 0;
        result.counts = .initFill(0);
    }
    if (result.attempts == 0 or result.interest(attempt) > result.interest(result.telling)) {
        result.telling = attempt;
        result.telling_seed = seed;
    }
    result.counts.getPtr(attempt.outcome).* += 1;
    result.attempts += 1;
}

fn interest(result: Result, attempt: Attempt) u2 {
    if (!Expectations.permits(result.expectation, .initOne(attempt.outcome))) return 3;
    return switch (attempt.outcome) {
        .skipped => 0,
        .pass => 1,
        else => 2,
    };
}

/// Works out how a failed case failed.
pub fn examine(result: *Result, arena: std.mem.Allocator, io: std.Io) !void {
    const attempt = result.telling;
    result.symptom = try .of(arena, attempt);
    if (attempt.outcome == .crash and attempt.stacks.len > 0)
        result.symptom.place = try stacks.crashPlace(arena, io, attempt.stacks[0]);
}

/// Whether the case itself passed, and the runtime then left something behind.
pub fn isLeftover(result: Result) bool {
    return result.symptom.kind == .leak and result.telling.phase == .stopped;
}

pub fn seen(result: Result) Expectations.Outcomes {
    var outcomes: Expectations.Outcomes = .{};
    for (std.enums.values(Attempt.Outcome)) |each| outcomes.setPresent(each, result.counts.get(each) > 0);
    return outcomes;
}

pub fn outcome(result: Result) Attempt.Outcome {
    var others = result.seen();
    others.remove(.skipped);
    return if (others.contains(.pass) and others.count() > 1) .flaky else result.telling.outcome;
}

pub fn expected(result: Result) Expectations.Outcomes {
    return if (result.expectation) |entry| entry.permitted() else .initOne(.pass);
}

pub fn mayHang(result: Result) bool {
    return result.expected().contains(.timeout) or result.expected().contains(.flaky);
}

pub fn isExpected(result: Result) bool {
    if (result.shows_outdated_line) return false;
    return result.met_expectation or Expectations.permits(result.expectation, result.seen());
}

/// The declaration under `std` that binds the case.
pub fn cites(result: Result) []const u8 {
    return result.rule.cites orelse result.case.cites;
}

/// Whether the runtime did anything but pass.
pub fn failed(result: Result) bool {
    return result.outcome() != .pass and result.outcome() != .skipped;
}

pub fn skipCause(result: Result) ?[]const u8 {
    return if (result.attempts > 0 and result.outcome() == .skipped) result.telling.message else null;
}

pub fn byRule(_: void, a: Result, b: Result) bool {
    return std.mem.lessThan(u8, a.rule.name, b.rule.name);
}

pub fn byName(_: void, a: Result, b: Result) bool {
    return std.mem.lessThan(u8, a.case.name, b.case.name);
}

/// Formats as the command that runs this case alone, which begins with `start`.
pub fn rerun(result: Result, start: []const u8) Rerun {
    const schedule = if (result.telling.search) |search| search.schedule else null;
    return .{
        .start = start,
        .case = result.shown_by orelse result.case.name,
        .seed = result.telling_seed,
        .schedule = schedule,
    };
}

const Rerun = struct {
    start: []const u8,
    case: []const u8,
    seed: u64,
    schedule: ?[]const u8,

    pub fn format(command: Rerun, w: *std.Io.Writer) std.Io.Writer.Error!void {
        try w.print("{s} --case {f}", .{ command.start, ShellWord{ .text = command.case } });
        if (command.seed != 0) try w.print(" --seed {d}", .{command.seed});
        if (command.schedule) |text| try w.print(" --schedule {s}", .{text});
        try w.writeAll(" --verbose");
    }
};

/// The message, after a tally if the attempts differed.
pub fn format(result: Result, w: *std.Io.Writer) std.Io.Writer.Error!void {
    if (result.seen().count() > 1) {
        var outcomes = result.seen().iterator();
        var separator: []const u8 = "";
        while (outcomes.next()) |each| : (separator = ", ")
            try w.print("{s}{d} {t}", .{ separator, result.counts.get(each), each });
        if (result.telling.message.len > 0) try w.writeAll(": ");
    }
    try w.writeAll(result.telling.message);
}
