//! Judges one run with faults: which of the things that went wrong in it are the library's doing.
//! docs/injecting-faults.md gives the rules.

const std = @import("std");
const Evidence = @import("chaos").Evidence;
const Attempt = @import("../Attempt.zig");
const Code = @import("Code.zig");
const Duties = @import("Duties.zig");
const Line = @import("Lines.zig").Line;
const Trace = Code.Trace;
const hangs = @import("hangs.zig");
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
    const incidents = verdict.evidence.incidents.slice();
    for (incidents) |incident| if (incident == .replaced) try verdict.judgeReplacement(incident.replaced);
    const count = verdict.findings.items.len;
    const stage, const outcome = .{ verdict.evidence.stage, verdict.attempt.outcome };
    // Then a task may be using what the test has destroyed, and anything can follow.
    if (try verdict.isUnwinding() and try verdict.duties.hasSkippedJoin(verdict)) return verdict.findings.items;
    var has_misuse = false;
    inline for (.{ .released_twice, .used_after_free, .used_after_return }) |tag| for (incidents) |incident| {
        if (incident != tag or verdict.findings.items.len > count) continue;
        has_misuse = true;
        try verdict.judgeMisuse(tag, @field(incident, @tagName(tag)));
    };
    if (has_misuse) return verdict.findings.items;
    var has_swallowed = false;
    for (incidents) |incident| if (incident == .waited) {
        has_swallowed = try verdict.judgeWait(incident.waited) or has_swallowed;
    };
    if (stage == .passed or stage == .failed) try verdict.duties.judgeLeaks(verdict);
    if (stage == .in_test and outcome == .crash) try verdict.judgeCrash();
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

/// `what` begins the cause, and `place` is in the function that it names.
pub fn add(verdict: *Verdict, what: []const u8, place: Line, outcome: Attempt.Outcome, message: []const u8, exhibits: []const Exhibit) !void {
    const arena = verdict.arena;
    const cause = try std.fmt.allocPrint(arena, "{s} in {s} ({s})", .{ what, place.function, place.file });
    for (verdict.findings.items) |known| if (std.mem.eql(u8, known.cause, cause)) return;
    var text: std.Io.Writer.Allocating = .init(arena);
    try text.writer.writeAll(message);
    if (verdict.evidence.injected) |injected| {
        try text.writer.writeAll(", after ");
        if (injected.failure) |failure| try text.writer.print("error.{t}", .{failure}) else try text.writer.writeAll(nameOf(injected.kind));
        if ((try verdict.faultTrace()).own()) |line| try text.writer.print(" at {f}", .{line});
    }
    const kept = try arena.dupe(Exhibit, exhibits);
    try verdict.findings.append(arena, .{ .cause = cause, .outcome = outcome, .message = text.written(), .exhibits = kept });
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

fn judgeCrash(verdict: *Verdict) !void {
    const injected = verdict.evidence.injected orelse return;
    const crashed = try verdict.stackTrace();
    const message = verdict.attempt.message;
    // A stack overflow leaves no trace.
    if (crashed.lines.len == 0 and std.mem.startsWith(u8, message, "killed by SIGSEGV"))
        return verdict.add("crash", (try verdict.faultTrace()).entry() orelse return, .crash, message, &.{});
    if (!crashed.isInLibrary()) return;
    const task = for (verdict.evidence.tasks.slice()) |each| {
        if (each.at.path == 0) break each.at.task;
    } else 0;
    if (try verdict.isUnaskedCancel() and task != injected.at.task) return;
    const is_assertion = std.mem.eql(u8, message, "panic: reached unreachable code");
    if (task == 0 and is_assertion and try verdict.isUnwinding() and try verdict.hasSkippedCleanup()) return;
    try verdict.add("crash", crashed.own().?, .crash, message, &.{});
}

fn judgeMisuse(verdict: *Verdict, comptime tag: std.meta.Tag(Evidence.Incident), misuse: Evidence.Misuse) !void {
    const released, const again = .{ try verdict.traceOf(misuse.released), try verdict.traceOf(misuse.again) };
    if (!released.isInLibrary()) return;
    if (tag != .released_twice) {
        if (!again.isInLibrary()) return;
        // It is up to the test to end its tasks before it destroys what they use.
        const is_teardown = if (released.innermost(.@"test")) |line| line.marks.is_deferred else false;
        if (is_teardown and misuse.again.task != misuse.released.task and try verdict.isSpawnedByTest(misuse.again.origin)) return;
        if (is_teardown and try verdict.hasSkippedCleanup()) return;
        // The library has ended the object in its usual way, only sooner than the test had counted on.
        const is_poked = again.innermost(.@"test") != null and released.innermost(.@"test") == null;
        if (is_poked and try verdict.duties.isUsualRelease(verdict, misuse)) return;
    }
    const what, const message, const first, const second = switch (tag) {
        .used_after_free => .{ "use after free", "memory is used after it was freed", "freed at", "used at" },
        .used_after_return => .{ "use after return", "a task uses the stack frame of a wait that has been given up", "the wait at", "used at" },
        else => if (misuse.resource == .memory)
            [_][]const u8{ "double free", "memory is freed twice", "freed at", "freed again at" }
        else
            [_][]const u8{ "double close", "a descriptor is closed twice", "closed at", "closed again at" },
    };
    const exhibits = [_]Exhibit{ .{ second, again }, .{ first, released }, .{ "made at", try verdict.traceOf(misuse.made) } };
    // A descriptor's number may have been given out again in between, so the first close need not be the wrong one.
    const place = if (misuse.resource == .descriptor and again.isInLibrary()) again else released;
    try verdict.add(what, place.own().?, .fail, message, exhibits[0..if (tag == .used_after_return) 2 else 3]);
}

/// Returns whether the cancel was swallowed, by anybody.
fn judgeWait(verdict: *Verdict, wait: @FieldType(Evidence.Incident, "waited")) !bool {
    const canceled = try verdict.traceOf(wait.canceled);
    const waited = try verdict.code.ofPath(verdict.evidence, wait.meeting.path);
    const common = waited.from(wait.meeting.address);
    if (common.lines.len == 0) return true;
    // This function has gone on from the one to the other.
    const carrier = common.lines[0];
    if (carrier.marks.is_deferred and (carrier.owner != .library or wait.cause != .descriptors)) return false;
    if (!canceled.isInLibrary() or !verdict.expectsCancel(wait.canceled, wait.can_report_cancel)) return true;
    for (canceled.lines) |line| {
        if (line.owner == .@"test" and line.marks.may_drop_error) return true;
        if (line.isInFunctionOf(carrier)) break;
    }
    const place = switch (carrier.owner) {
        .other => return true,
        .library => if (waited.isInLibrary()) carrier else return true,
        // A call that only tidies up may ignore any error.
        .@"test" => if (wait.was_blocking) canceled.entry().? else return true,
    };
    const message = "a cancel is swallowed, and the task waits again";
    try verdict.add("swallowed cancel", place, .fail, message, &.{ .{ "canceled at", canceled }, .{ "waits again at", waited } });
    return true;
}

fn judgeReplacement(verdict: *Verdict, how: Evidence.Replacement) !void {
    const renamed, const other = .{ try verdict.traceOf(how.renamed), try verdict.traceOf(how.other) };
    if (!renamed.isInLibrary() or !other.hasLibrary()) return;
    // A function of std, such as `copyFile`, gives its caller no chance to sync.
    const common = try verdict.traceFrom(how.meeting);
    const owner = if (common.lines.len > 0) common.lines[0].owner else .@"test";
    if (owner == .other or owner == .@"test" and !how.has_temporary_name) return;
    const message, const title = switch (how.flaw) {
        .not_synced => [_][]const u8{ "a file replaces another before it is synced", "last written at" },
        .written_later => .{ "a file replaces another before all of it is written", "written at" },
        .target_deleted => .{ "a file is deleted before another replaces it", "deleted at" },
    };
    const whole = try std.mem.concat(verdict.arena, u8, &.{ "a power cut could lose data: ", message });
    try verdict.add("unsafe replace", renamed.own().?, .fail, whole, &.{ .{ "renamed at", renamed }, .{ title, other } });
}
