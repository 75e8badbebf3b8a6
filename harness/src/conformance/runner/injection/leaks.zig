//! Judges what is left when a test returns.

const std = @import("std");
const Evidence = @import("chaos").Evidence;
const Verdict = @import("Verdict.zig");

/// Adds only the worst of the library's leaks, since one missing call often leaves several things.
pub fn judge(verdict: *Verdict) !void {
    const evidence, const duties = .{ verdict.evidence, verdict.duties };
    const is_unasked = try verdict.isUnaskedCancel();
    var worst: ?Evidence.Left = null;
    var worst_local: ?Evidence.Left = null;
    var has_skipped = false;
    for (evidence.left.slice()) |left| {
        const duty = try duties.dutyFor(verdict, left, evidence.stage == .failed);
        has_skipped = has_skipped or duty == .skipped;
        if (duty == .none or duty == .skipped or is_unasked and left.is_later) continue;
        // Tasks that still run may yet release it.
        const is_in_use = for (evidence.tasks.slice()[1..]) |task| {
            if (task.at.task == left.made.task or duty == .library and left.resource != .task) break true;
        } else false;
        if (is_in_use or !duties.knows_calm_leaks and try isLeftOnPurpose(verdict, left)) continue;
        worst = worst orelse left;
        if (duty == .local) worst_local = worst_local orelse left;
    }
    if (if (has_skipped) worst_local else worst) |left| return add(verdict, left, "");
    for (evidence.incidents.slice()) |incident| if (incident == .lock_outlived) {
        const made, const meeting = .{ incident.lock_outlived.made, incident.lock_outlived.meeting };
        const release = try duties.releaseOf(verdict, .file_lock, made.path) orelse continue;
        if (release.is_within_call and !(try verdict.traceFrom(meeting)).isInLibrary())
            return add(verdict, .{ .resource = .file_lock, .made = made, .meeting = null }, "");
    };
}

/// In the calm run.
fn isLeftOnPurpose(verdict: *const Verdict, left: Evidence.Left) !bool {
    // A lock keeps others out of an object that is being destroyed.
    if (left.resource == .mutex) for ((try verdict.traceOf(left.made)).lines) |line| {
        for ([_][]const u8{ "deinit", "destroy" }) |name| if (std.mem.endsWith(u8, line.function, name)) return true;
    };
    return left.resource == .task;
}

/// `consequence` ends the message.
pub fn add(verdict: *Verdict, left: Evidence.Left, consequence: []const u8) !void {
    const made = try verdict.traceOf(left.made);
    const common = try verdict.traceFrom(left.meeting);
    const place = if (common.isInLibrary()) common.own().? else made.innermost(.library) orelse
        (try verdict.faultTrace()).entry() orelse return;
    const what, const title = switch (left.resource) {
        .task => [_][]const u8{ "a task is neither awaited nor canceled", "spawned at" },
        .child => .{ "a child process is neither awaited nor killed", "started at" },
        .descriptor => .{ "a descriptor is left open", "opened at" },
        .file_lock => .{ "a file is left locked", "locked at" },
        .mutex, .shared_lock => .{ "a lock is left held", "taken at" },
        .permit => .{ "a semaphore's permit is not given back", "taken at" },
        .memory => .{ "memory is leaked", "allocated at" },
    };
    const message = try std.mem.concat(verdict.arena, u8, &.{ what, consequence });
    try verdict.add("leak", place, .fail, message, &.{.{ title, made }});
}
