//! Whose job it is to release each resource, as the calm run shows. A test that returns an error skips the rest of
//! its lines, and what those would have released is no leak of the library's.

const std = @import("std");
const Evidence = @import("chaos").Evidence;
const Code = @import("Code.zig");
const Line = @import("Lines.zig").Line;
const Verdict = @import("Verdict.zig");
const Duties = @This();

/// Those of the calm run. They are looked at only when something is left.
calm: *Evidence,
/// Indices into `calm.releases`.
releases: std.AutoHashMapUnmanaged(Key, u32) = .empty,
/// False while the calm run itself is judged.
knows_calm_leaks: bool = false,

const Key = struct { resource: Evidence.Resource, made: u64 };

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

fn releaseOf(duties: *const Duties, verdict: *const Verdict, resource: Evidence.Resource, made: Evidence.Path) !?Release {
    const key: Key = .{ .resource = resource, .made = verdict.evidence.stacks.items[made].hash };
    const release = duties.calm.releases.items[duties.releases.get(key) orelse return null];
    const by = try verdict.code.ofSpot(duties.calm, release.by);
    return .{
        .by = by,
        .task = release.by.task,
        .origin = duties.calm.stacks.items[release.by.origin].hash,
        .is_by_maker = release.meeting != null,
        .is_within_call = if (release.meeting) |meeting| by.from(meeting.address).isInLibrary() else false,
        .is_also_canceled = std.mem.findScalar(Evidence.Path, duties.calm.canceled.slice(), release.made) != null,
    };
}

/// Whether the calm run has left something from the same line.
fn isAlwaysLeft(duties: *const Duties, verdict: *const Verdict, resource: Evidence.Resource, made: Code.Trace) !bool {
    if (!duties.knows_calm_leaks) return false;
    const line = made.own() orelse return true;
    for (duties.calm.left.slice()) |left| if (left.resource == resource) {
        const other = (try verdict.code.ofSpot(duties.calm, left.made)).own() orelse continue;
        if (other.number == line.number and other.isInFunctionOf(line)) return true;
    };
    return false;
}

pub const Duty = enum {
    /// The library's call that made it has had the fault, or should have released it before it returned.
    call,
    library,
    /// The test has skipped a call on which the release of other resources may depend too.
    skipped,
    none,
};

/// `has_failed` says whether the test has returned an error, or may be about to.
pub fn dutyFor(duties: *const Duties, verdict: *const Verdict, left: Evidence.Left, has_failed: bool) !Duty {
    const made = try verdict.traceOf(left.made);
    if (try duties.isAlwaysLeft(verdict, left.resource, made)) return .none;
    const had_fault = (try verdict.traceFrom(left.meeting)).isInLibrary();
    const release = try duties.releaseOf(verdict, left.resource, left.made.path) orelse {
        if (left.resource == .permit) return .none;
        if (had_fault) return .call;
        if (left.resource == .task) return if (has_failed) .skipped else .none;
        return if (made.hasLibrary()) .library else .none;
    };
    // A semaphore may be a signal, and not a lock.
    if (left.resource == .permit and !release.is_by_maker) return .none;
    if (release.is_within_call) return .call;
    const caller = release.by.innermost(.@"test") orelse {
        if (had_fault) return .call;
        // The test has not come as far as starting the task that would have released it.
        const is_tests = has_failed and (try verdict.faultTrace()).innermost(.@"test") != null;
        return if (is_tests and !hasSpawned(verdict.evidence, release.origin)) .skipped else .library;
    };
    if (had_fault) {
        // A call that fails gives no object, unless the test had one already.
        const is_constructor = if ((try verdict.faultTrace()).innermost(.@"test")) |line| line.marks.assigns else true;
        if (is_constructor or caller.marks.is_deferred or !has_failed) return .call;
    }
    if ((has_failed or release.task != 0) and (!caller.marks.is_deferred or try hasLeftBefore(verdict, caller)))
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
    for ([_]Code.Trace{ if (has_error_trace) try verdict.stackTrace() else .{}, try verdict.faultTrace() }) |trace| {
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

/// Adds the worst of the library's leaks, since one missing call often leaves several things.
pub fn judgeLeaks(duties: *const Duties, verdict: *Verdict) !void {
    const evidence = verdict.evidence;
    const is_unasked = try verdict.isUnaskedCancel();
    var worst: ?Evidence.Left = null;
    for (evidence.left.slice()) |left| {
        const duty = try duties.dutyFor(verdict, left, evidence.stage == .failed);
        if (duty == .skipped) return;
        if (duty == .none or worst != null or is_unasked and left.is_later) continue;
        // Tasks that still run may yet release it.
        const is_in_use = for (evidence.tasks.slice()[1..]) |task| {
            if (task.at.task == left.made.task or duty != .call and left.resource != .task) break true;
        } else false;
        if (!is_in_use and (duties.knows_calm_leaks or !try isLeftOnPurpose(verdict, left))) worst = left;
    }
    if (worst) |left| return add(verdict, left);
    for (evidence.incidents.slice()) |incident| if (incident == .lock_outlived) {
        const made, const meeting = .{ incident.lock_outlived.made, incident.lock_outlived.meeting };
        const release = try duties.releaseOf(verdict, .file_lock, made.path) orelse continue;
        if (release.is_within_call and !(try verdict.traceFrom(meeting)).isInLibrary())
            return add(verdict, .{ .resource = .file_lock, .made = made, .meeting = null });
    };
}

/// In the calm run.
fn isLeftOnPurpose(verdict: *const Verdict, left: Evidence.Left) !bool {
    // A lock keeps others out of an object that is being destroyed.
    if (left.resource == .mutex) for ((try verdict.traceOf(left.made)).lines) |line| {
        if (std.mem.eql(u8, line.function, "deinit") or std.mem.eql(u8, line.function, "destroy")) return true;
    };
    return left.resource == .task;
}

pub fn add(verdict: *Verdict, left: Evidence.Left) !void {
    const made = try verdict.traceOf(left.made);
    const common = try verdict.traceFrom(left.meeting);
    const place = if (common.isInLibrary()) common.own().? else made.innermost(.library) orelse
        (try verdict.faultTrace()).entry() orelse return;
    const message, const title = switch (left.resource) {
        .task => [_][]const u8{ "a task is neither awaited nor canceled", "spawned at" },
        .child => .{ "a child process is neither awaited nor killed", "started at" },
        .descriptor => .{ "a descriptor is left open", "opened at" },
        .file_lock => .{ "a file is left locked", "locked at" },
        .mutex, .shared_lock => .{ "a lock is left held", "taken at" },
        .permit => .{ "a semaphore's permit is not given back", "taken at" },
        .memory => .{ "memory is leaked", "allocated at" },
    };
    try verdict.add("leak", place, .fail, message, &.{.{ title, made }});
}
