//! Judges one run with faults: which of the things that went wrong in it are the library's doing.
//! docs/injecting-faults.md gives the rules.

const std = @import("std");
const Evidence = @import("chaos").Evidence;
const Attempt = @import("../Attempt.zig");
const Code = @import("Code.zig");
const Duties = @import("Duties.zig");
const Line = @import("Lines.zig").Line;
const Trace = Code.Trace;
const crashes = @import("crashes.zig");
const hangs = @import("hangs.zig");
const incidents = @import("incidents.zig");
const leaks = @import("leaks.zig");
const Verdict = @This();

arena: std.mem.Allocator,
code: *Code,
duties: *const Duties,
evidence: *Evidence,
attempt: Attempt,
findings: std.ArrayList(Finding) = .empty,

pub const Finding = struct {
    /// Equal for the findings of one bug. It has no line number, so that it outlasts an edit.
    cause: []const u8,
    outcome: Attempt.Outcome,
    message: []const u8,
    exhibits: []const Exhibit,
};

pub const Exhibit = struct { []const u8, Trace };

/// What may only follow from something else that went wrong in the run is left out.
pub fn reach(verdict: *Verdict) ![]const Finding {
    const stage, const outcome = .{ verdict.evidence.stage, verdict.attempt.outcome };
    try incidents.judgeReplacements(verdict);
    // Then a task may be using what the test has destroyed, and anything can follow.
    if (try verdict.isUnwinding() and try verdict.duties.hasSkippedJoin(verdict)) return verdict.findings.items;
    if (try crashes.judgeMisuses(verdict)) return verdict.findings.items;
    const has_swallowed = try incidents.judgeCancels(verdict);
    if (stage == .passed or stage == .failed) try leaks.judge(verdict);
    if (stage == .in_test and outcome == .crash) try crashes.judge(verdict);
    if (stage == .in_test and outcome == .timeout and !has_swallowed) try hangs.judge(verdict);
    return verdict.findings.items;
}

pub fn traceOf(verdict: *const Verdict, spot: Evidence.Spot) !Trace {
    return verdict.code.ofSpot(verdict.evidence, spot);
}

/// The stack from the function that was running at both events outwards.
pub fn traceFrom(verdict: *const Verdict, meeting: ?Evidence.Meeting) !Trace {
    const known = meeting orelse return .{};
    return (try verdict.code.ofPath(verdict.evidence, known.path)).from(known.address);
}

pub fn faultTrace(verdict: *const Verdict) !Trace {
    return verdict.traceOf((verdict.evidence.injected orelse return .{}).at);
}

/// A hash of the fault's kind and of the library's lines that led to it.
pub fn placeOfFault(verdict: *const Verdict) !?u64 {
    var hash: u64 = @intFromEnum((verdict.evidence.injected orelse return null).kind);
    const trace = try verdict.faultTrace();
    for (trace.lines) |line| if (line.owner == .library or line.owner == .@"test" and !trace.hasLibrary()) {
        hash = std.hash.Wyhash.hash(hash +% line.number, line.file);
    };
    return hash;
}

pub fn isSpawnedByTest(verdict: *const Verdict, origin: Evidence.Path) !bool {
    return !(try verdict.code.ofPath(verdict.evidence, origin)).isInLibrary();
}

/// A function that cannot report a cancel need not expect one, unless somebody does cancel it.
pub fn expectsCancel(verdict: *const Verdict, task: Evidence.Spot, can_report_cancel: bool) bool {
    const hash = verdict.evidence.stacks.items[task.origin].hash;
    for ([_]*Evidence{ verdict.evidence, verdict.duties.calm }) |run| for (run.canceled.slice()) |path|
        if (run.stacks.items[path].hash == hash) return true;
    return can_report_cancel;
}

/// Whether the fault is the cancel of a task that only the library can cancel. The rest of the library did not ask
/// for that, so only what the task itself then does can be held against it.
pub fn isUnaskedCancel(verdict: *const Verdict) !bool {
    const injected = verdict.evidence.injected orelse return false;
    return injected.kind == .cancel and !try verdict.isSpawnedByTest(injected.at.origin);
}

/// Where the test's own task was when the run ended.
pub fn testTrace(verdict: *const Verdict) !Trace {
    const task = verdict.evidence.tasks.slice();
    if (task.len > 0 and task[0].at.path != 0) return verdict.traceOf(task[0].at);
    return verdict.stackTrace();
}

/// Of a crash, or of the error that the test returned.
pub fn stackTrace(verdict: *const Verdict) !Trace {
    return if (verdict.attempt.stacks.len == 0) .{} else verdict.code.ofStack(verdict.attempt.stacks[0]);
}

/// Whether the test has returned an error, or may have been about to when the run ended.
pub fn isUnwinding(verdict: *const Verdict) !bool {
    if (verdict.evidence.stage != .in_test) return verdict.evidence.stage == .failed;
    const trace = try verdict.testTrace();
    for (trace.lines) |line| if (line.owner == .@"test" and line.marks.is_deferred) return true;
    return trace.own() == null;
}

/// Whether the fault has made the test skip a call that the library may rely on.
pub fn hasSkippedCleanup(verdict: *const Verdict) !bool {
    for ((try verdict.faultTrace()).lines) |line| if (line.owner == .@"test" and line.marks.skips_cleanup) return true;
    return false;
}

/// The test's line that has called the code with the fault.
pub fn faultCaller(verdict: *const Verdict) !?Line {
    return (try verdict.faultTrace()).innermost(.@"test");
}

/// Whether the test may have been told of the fault, and gone on as if the call had worked.
pub fn mayHaveIgnoredFault(verdict: *const Verdict) !bool {
    return (try verdict.faultCaller() orelse return false).marks.may_drop_error;
}

/// `what` begins the cause, and `place` is in the function that it names.
pub fn add(
    verdict: *Verdict,
    what: []const u8,
    place: Line,
    outcome: Attempt.Outcome,
    message: []const u8,
    exhibits: []const Exhibit,
) !void {
    const arena = verdict.arena;
    const cause = try std.fmt.allocPrint(arena, "{s} in {s} ({s})", .{ what, place.function, place.file });
    for (verdict.findings.items) |known| if (std.mem.eql(u8, known.cause, cause)) return;
    var text: std.Io.Writer.Allocating = .init(arena);
    try text.writer.writeAll(message);
    if (verdict.evidence.injected) |injected| {
        if (injected.failure) |failure| {
            try text.writer.print(", after error.{t}", .{failure});
        } else try text.writer.print(", after {s}", .{nameOf(injected.kind)});
        if ((try verdict.faultTrace()).own()) |line| try text.writer.print(" at {f}", .{line});
    }
    const kept = try arena.dupe(Exhibit, exhibits);
    const finding: Finding = .{ .cause = cause, .outcome = outcome, .message = text.written(), .exhibits = kept };
    try verdict.findings.append(arena, finding);
}

pub fn nameOf(fault: @import("chaos").Schedule.Kind) []const u8 {
    return switch (fault) {
        .fail => "an error",
        .hangup => "a hang-up by the peer",
        .cancel => "a cancel",
        .teardown => "a cancel of the test while a task is",
        .expire => "a timeout",
        .stall => "a jump of the clock",
        else => unreachable,
    };
}
