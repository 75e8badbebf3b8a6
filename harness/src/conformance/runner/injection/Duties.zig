//! Whose job it is to release each resource, as the calm run shows. A test that returns an error skips the rest of
//! its lines, and what those would have released is no leak of the library's.

const std = @import("std");
const Evidence = @import("chaos").Evidence;
const Code = @import("Code.zig");
const Line = @import("Lines.zig").Line;
const Verdict = @import("Verdict.zig");
const Path = Evidence.Path;
const Resource = Evidence.Resource;
const Duties = @This();

/// Those of the calm run. They are looked at only when something is left.
calm: *Evidence,
/// Indices into `calm.releases`.
releases: std.AutoHashMapUnmanaged(Key, u32) = .empty,
/// False while the calm run itself is judged.
knows_calm_leaks: bool = false,

const Key = struct { resource: Resource, made: u64 };

/// `copy` is room for the calm run's evidence.
pub fn init(arena: std.mem.Allocator, calm: *Evidence, copy: *Evidence) !Duties {
    inline for (.{ "stacks", "releases", "left", "canceled" }) |name| {
        const list = &@field(copy, name);
        list.len = @field(calm, name).len;
        @memcpy(list.slice(), @field(calm, name).slice());
    }
    var duties: Duties = .{ .calm = copy };
    for (copy.releases.slice(), 0..) |release, index| {
        const key: Key = .{ .resource = release.resource, .made = copy.stacks.items[release.made].hash };
        try duties.releases.put(arena, key, @intCast(index));
    }
    return duties;
}

const Release = struct {
    by: Code.Trace,
    task: u32,
    /// The hash of the stack at which that task was spawned.
    origin: u64,
    is_by_maker: bool,
    /// Whether one call of the library both made and released it.
    is_within_call: bool,
    is_also_canceled: bool,
};

pub fn releaseOf(duties: *const Duties, verdict: *const Verdict, resource: Resource, made: Path) !?Release {
    const key: Key = .{ .resource = resource, .made = verdict.evidence.stacks.items[made].hash };
    const index = duties.releases.get(key) orelse try duties.findByLine(verdict, resource, made) orelse return null;
    const release = duties.calm.releases.items[index];
    const by = try verdict.code.ofSpot(duties.calm, release.by);
    return .{
        .by = by,
        .task = release.by.task,
        .origin = duties.calm.stacks.items[release.by.origin].hash,
        .is_by_maker = release.meeting != null,
        .is_within_call = if (release.meeting) |meeting| by.from(meeting.address).isInLibrary() else false,
        .is_also_canceled = std.mem.findScalar(Path, duties.calm.canceled.slice(), release.made) != null,
    };
}

/// Another schedule can come to the same line by another way.
fn findByLine(duties: *const Duties, verdict: *const Verdict, resource: Resource, made: Path) !?usize {
    const trace = try verdict.code.ofPath(verdict.evidence, made);
    for (duties.calm.releases.slice(), 0..) |release, index| if (release.resource == resource) {
        if (trace.hasOwnLinesOf(try verdict.code.ofPath(duties.calm, release.made))) return index;
    };
    return null;
}

/// Whether the calm run has left something from the same line.
fn isAlwaysLeft(duties: *const Duties, verdict: *const Verdict, resource: Resource, made: Code.Trace) !bool {
    if (!duties.knows_calm_leaks) return false;
    const line = made.own() orelse return true;
    for (duties.calm.left.slice()) |left| if (left.resource == resource) {
        const other = (try verdict.code.ofSpot(duties.calm, left.made)).own() orelse continue;
        if (other.number == line.number and other.isInFunctionOf(line)) return true;
    };
    return false;
}

pub const Duty = enum {
    /// The library's call that made it should have released it before it returned.
    local,
    /// That call has had the fault.
    call,
    library,
    /// The test has skipped a call on which the release of other resources may depend too.
    skipped,
    none,
};

/// `is_unwinding` says whether the test has returned an error, or may be about to.
pub fn dutyFor(duties: *const Duties, verdict: *const Verdict, left: Evidence.Left, is_unwinding: bool) !Duty {
    const made = try verdict.traceOf(left.made);
    if (try duties.isAlwaysLeft(verdict, left.resource, made)) return .none;
    const had_fault = (try verdict.traceFrom(left.meeting)).isInLibrary();
    const may_have_ignored = try verdict.mayHaveIgnoredFault();
    const has_left_early = is_unwinding or may_have_ignored and try verdict.hasSkippedCleanup();
    const release = try duties.releaseOf(verdict, left.resource, left.made.path) orelse {
        if (left.resource == .permit) return .none;
        // The library may have kept it in an object of the test's, or returned it.
        const may_be_tests = may_have_ignored or is_unwinding and try verdict.hasSkippedCleanup();
        if (had_fault) return if (may_be_tests) .none else .call;
        if (left.resource == .task) return if (has_left_early) .skipped else .none;
        return if (!made.hasLibrary() or has_left_early and made.innermost(.@"test") != null) .none else .library;
    };
    // A semaphore may be a signal, and not a lock.
    if (left.resource == .permit and !release.is_by_maker) return .none;
    if (release.is_within_call) return .local;
    const caller = release.by.innermost(.@"test") orelse {
        if (had_fault) return .call;
        // The test has not come as far as starting the task that would have released it.
        const is_tests = has_left_early and try verdict.faultCaller() != null;
        return if (is_tests and !hasSpawned(verdict.evidence, release.origin)) .skipped else .library;
    };
    const may_be_skipped = is_unwinding or may_have_ignored or release.task != 0;
    if (had_fault) {
        // A call that fails gives no object, unless the test had one already.
        const assigned = (try verdict.faultCaller() orelse return .call).marks.assigned;
        const is_constructor = if (assigned == 0) caller.marks.is_deferred else caller.marks.mentions(assigned);
        if (is_constructor or !may_be_skipped) return .call;
    }
    const may_have_returned = has_left_early or release.task != 0;
    if (if (caller.marks.is_deferred) may_have_returned and try hasLeftBefore(verdict, caller) else may_be_skipped)
        return if (release.by.hasLibrary() or left.resource == .task) .skipped else .none;
    return if (made.hasLibrary() or release.by.hasLibrary()) .library else .none;
}

fn hasSpawned(evidence: *Evidence, origin: u64) bool {
    if (evidence.injected) |injected| if (evidence.stacks.items[injected.at.path].hash == origin) return false;
    for (evidence.stacks.slice()) |stack| if (stack.hash == origin) return true;
    return false;
}

/// Whether the calm run has released it from the same functions.
pub fn isUsualRelease(duties: *const Duties, verdict: *const Verdict, misuse: Evidence.Misuse) !bool {
    const usual = try duties.releaseOf(verdict, misuse.resource, misuse.made.path) orelse return false;
    const lines = (try verdict.traceOf(misuse.released)).lines;
    if (lines.len != usual.by.lines.len) return false;
    for (lines, usual.by.lines) |line, other| if (!line.isInFunctionOf(other)) return false;
    return true;
}

/// Whether the function has returned before it came to this `defer`.
fn hasLeftBefore(verdict: *const Verdict, deferred: Line) !bool {
    const has_error_trace = verdict.evidence.stage == .failed;
    const returned: Code.Trace = if (has_error_trace) try verdict.stackTrace() else .{};
    for ([_]Code.Trace{ returned, try verdict.faultTrace() }) |trace| {
        for (trace.lines) |line| if (line.isInFunctionOf(deferred)) return line.number < deferred.number;
    }
    return has_error_trace and deferred.function.len > 0 and !std.mem.startsWith(u8, deferred.function, "test.");
}

/// Whether the test is on its way out, and has passed over the line that waits for a task.
pub fn hasSkippedJoin(duties: *const Duties, verdict: *const Verdict) !bool {
    for (verdict.evidence.left.slice()) |left| if (left.resource == .task) {
        const release = try duties.releaseOf(verdict, .task, left.made.path) orelse continue;
        const caller = release.by.innermost(.@"test") orelse continue;
        // A `defer` may stand in for the line, as in `defer future.cancel(io)` before `future.await(io)`.
        const is_covered = release.is_also_canceled and verdict.evidence.stage == .in_test;
        if (!caller.marks.is_deferred and !release.is_within_call and !is_covered) return true;
    };
    return false;
}
