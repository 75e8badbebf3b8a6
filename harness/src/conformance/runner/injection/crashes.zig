//! Judges a crash, and a second use of what was released, which could as well have been one.

const std = @import("std");
const Evidence = @import("chaos").Evidence;
const Trace = @import("Code.zig").Trace;
const Verdict = @import("Verdict.zig");

pub fn judge(verdict: *Verdict) !void {
    const injected = verdict.evidence.injected orelse return;
    const crashed = try verdict.stackTrace();
    const message = verdict.attempt.message;
    // A stack overflow leaves no trace.
    if (crashed.lines.len == 0 and std.mem.startsWith(u8, message, "killed by SIGSEGV"))
        return verdict.add("crash", (try verdict.faultTrace()).entry() orelse return, .crash, message, &.{});
    if (!crashed.isInLibrary() or try isOfOldObject(verdict, crashed)) return;
    const task = for (verdict.evidence.tasks.slice()) |each| {
        if (each.at.path == 0) break each.at.task;
    } else 0;
    if (try verdict.isUnaskedCancel() and task != injected.at.task) return;
    // A later call of the test's may have broken a precondition.
    if (std.mem.eql(u8, message, "panic: reached unreachable code")) if (crashed.innermost(.@"test")) |caller| {
        if (caller.marks.is_deferred and try verdict.hasSkippedCleanup()) return;
        if (try verdict.mayHaveIgnoredFault() and caller.number != (try verdict.faultCaller()).?.number) return;
    };
    try verdict.add("crash", crashed.own().?, .crash, message, &.{});
}

/// Whether the stack is that of a `defer` for a variable which the failed call was to fill again.
fn isOfOldObject(verdict: *const Verdict, trace: Trace) !bool {
    const deferred = trace.innermost(.@"test") orelse return false;
    const failed = try verdict.faultCaller() orelse return false;
    return deferred.marks.is_deferred and deferred.isInFunctionOf(failed) and deferred.number < failed.number and
        deferred.marks.mentions(failed.marks.assigned);
}

/// Returns whether there was one, by anybody.
pub fn judgeMisuses(verdict: *Verdict) !bool {
    const count = verdict.findings.items.len;
    var has_misuse = false;
    inline for (comptime std.enums.values(Kind)) |kind| for (verdict.evidence.incidents.slice()) |incident| {
        if (incident != @field(std.meta.Tag(Evidence.Incident), @tagName(kind))) continue;
        has_misuse = true;
        if (verdict.findings.items.len == count) try judgeMisuse(verdict, kind, @field(incident, @tagName(kind)));
    };
    return has_misuse;
}

/// The one that says most comes first.
const Kind = enum { released_twice, used_after_free, used_after_return };

fn judgeMisuse(verdict: *Verdict, kind: Kind, misuse: Evidence.Misuse) !void {
    const released, const again = .{ try verdict.traceOf(misuse.released), try verdict.traceOf(misuse.again) };
    if (!released.isInLibrary() or try isOfOldObject(verdict, again)) return;
    if (kind != .released_twice and (!again.isInLibrary() or try isTestsUse(verdict, misuse, released, again)))
        return;
    const what, const message, const first, const second = @as([4][]const u8, switch (kind) {
        .used_after_free => .{ "use after free", "memory is used after it was freed", "freed at", "used at" },
        .used_after_return => .{ "use after return", "a frame is used after its wait ended", "waited at", "used at" },
        .released_twice => if (misuse.resource == .memory)
            .{ "double free", "memory is freed twice", "freed at", "freed again at" }
        else
            .{ "double close", "a descriptor is closed twice", "closed at", "closed again at" },
    });
    const made = try verdict.traceOf(misuse.made);
    const exhibits = [_]Verdict.Exhibit{ .{ second, again }, .{ first, released }, .{ "made at", made } };
    // A descriptor's number may have been given out again in between, so the first close need not be the wrong one.
    const place = if (misuse.resource == .descriptor and again.isInLibrary()) again else released;
    try verdict.add(what, place.own().?, .fail, message, exhibits[0..if (kind == .used_after_return) 2 else 3]);
}

fn isTestsUse(verdict: *const Verdict, misuse: Evidence.Misuse, released: Trace, again: Trace) !bool {
    const releaser = released.innermost(.@"test") orelse {
        // The library has ended the object in its usual way, only sooner than the test had counted on.
        return again.innermost(.@"test") != null and try verdict.duties.isUsualRelease(verdict, misuse);
    };
    if (!releaser.marks.is_deferred) return false;
    // It is up to the test to end its tasks before it destroys what they use.
    if (misuse.again.task != misuse.released.task and try verdict.isSpawnedByTest(misuse.again.origin)) return true;
    return verdict.hasSkippedCleanup();
}
