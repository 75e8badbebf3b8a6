//! Judges the orders of calls that a run has noted: a wait after a cancel, and a rename that comes too soon.

const std = @import("std");
const Evidence = @import("chaos").Evidence;
const Verdict = @import("Verdict.zig");

/// Returns whether a cancel was swallowed, by anybody.
pub fn judgeCancels(verdict: *Verdict) !bool {
    var has_swallowed = false;
    for (verdict.evidence.incidents.slice()) |incident| if (incident == .waited) {
        has_swallowed = try judgeWait(verdict, incident.waited) or has_swallowed;
    };
    return has_swallowed;
}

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
    const exhibits = [_]Verdict.Exhibit{ .{ "canceled at", canceled }, .{ "waits again at", waited } };
    try verdict.add("swallowed cancel", place, .fail, "a cancel is swallowed, and the task waits again", &exhibits);
    return true;
}

pub fn judgeReplacements(verdict: *Verdict) !void {
    for (verdict.evidence.incidents.slice()) |incident| if (incident == .replaced) {
        const how = incident.replaced;
        const renamed, const other = .{ try verdict.traceOf(how.renamed), try verdict.traceOf(how.other) };
        if (!renamed.isInLibrary() or !other.hasLibrary()) continue;
        // A function of std, such as `copyFile`, gives its caller no chance to sync.
        const common = try verdict.traceFrom(how.meeting);
        const owner = if (common.lines.len > 0) common.lines[0].owner else .@"test";
        if (owner == .other or owner == .@"test" and !how.has_temporary_name) continue;
        const flaw, const title = switch (how.flaw) {
            .not_synced => [_][]const u8{ "a file is renamed into place before it is synced", "last written at" },
            .written_later => .{ "a file is renamed into place before all of it is written", "written at" },
            .target_deleted => .{ "a file is deleted before another replaces it", "deleted at" },
        };
        const message = try std.mem.concat(verdict.arena, u8, &.{ "a power cut could lose data: ", flaw });
        const exhibits = [_]Verdict.Exhibit{ .{ "renamed at", renamed }, .{ title, other } };
        try verdict.add("unsafe replace", renamed.own().?, .fail, message, &exhibits);
    };
}
