//! What the program holds: tasks, children, descriptors, locks and memory, each with the stack that made it.

const std = @import("std");
const linux = std.os.linux;
const Evidence = @import("Evidence.zig");
const Task = @import("../Task.zig");
const Watch = @import("Watch.zig");
const Resource = Evidence.Resource;
const Ledger = @This();

/// By an address or a number. See `keyOf`.
entries: Watch.Map(Entry) = .empty,
/// The paths that are in `Evidence.releases`.
released_paths: Watch.Map(void) = .empty,

/// With so many entries, those of freed memory are no longer kept.
const entries_max = 200_000;

pub const Entry = struct {
    resource: Resource,
    id: u64,
    made: Watch.Event,
    /// With the fault.
    meeting: ?Evidence.Meeting,
    is_later: bool,
    is_of_test: bool,
    /// Above 1 only for what tasks share.
    count: u32,
    /// Descriptors and memory stay listed, so that a second release shows.
    released: ?Evidence.Spot = null,

    pub fn left(entry: Entry) Evidence.Left {
        return .{
            .resource = entry.resource,
            .made = entry.made.at,
            .meeting = entry.meeting,
            .is_later = entry.is_later,
        };
    }

    /// The program may have ended these without the `Io`.
    fn exists(entry: Entry) bool {
        var info: linux.siginfo_t = undefined;
        const options = linux.W.EXITED | linux.W.NOHANG | linux.W.NOWAIT;
        return switch (entry.resource) {
            .descriptor, .file_lock => linux.errno(linux.fcntl(@intCast(entry.id), linux.F.GETFD, 0)) == .SUCCESS,
            .child => linux.errno(linux.waitid(.PID, @intCast(entry.id), &info, options, null)) == .SUCCESS,
            else => true,
        };
    }
};

fn isShared(resource: Resource) bool {
    return resource == .shared_lock or resource == .permit;
}

/// Each task has an entry of its own for what is shared.
fn keyOf(resource: Resource, id: u64, task: u32) u64 {
    return id ^ @as(u64, @intFromEnum(resource)) << 61 ^ if (isShared(resource)) @as(u64, task) << 47 else 0;
}

/// Of a resource that is not shared.
pub fn find(ledger: *const Ledger, resource: Resource, id: u64) ?*Entry {
    const entry = ledger.entries.getPtr(keyOf(resource, id, 0)) orelse return null;
    return if (entry.released == null) entry else null;
}

pub fn hold(ledger: *Ledger, watch: *Watch, task: *const Task, resource: Resource, id: u64) void {
    const key = keyOf(resource, id, task.id());
    const earlier = if (isShared(resource)) ledger.entries.get(key) else null;
    const made = watch.now(task);
    watch.put(&ledger.entries, key, Entry{
        .resource = resource,
        .id = id,
        .made = made,
        .meeting = if (watch.fault) |fault| watch.meeting(fault, made.at) else null,
        .is_later = watch.fault != null,
        .is_of_test = watch.isInTest(),
        .count = 1 + if (earlier) |entry| entry.count else 0,
    });
}

/// Returns the entry, if the resource was held.
pub fn release(ledger: *Ledger, watch: *Watch, task: *const Task, resource: Resource, id: u64) ?Entry {
    const key = ledger.keyToRelease(resource, id, task.id()) orelse return null;
    const entry = ledger.entries.getPtr(key) orelse return null;
    const held = entry.*;
    if (held.released) |first| {
        // Its number or address may have been given out again, where the ledger could not see that.
        const is_certain = if (resource == .memory) !watch.s.facts.outside.contains(.thread) else !held.exists();
        const again = watch.spotOf(task);
        const misuse: Evidence.Misuse =
            .{ .resource = resource, .made = held.made.at, .released = first, .again = again };
        if (is_certain) watch.report(.{ .released_twice = misuse });
        return null;
    }
    ledger.noteReleaser(watch, task, held);
    if (resource == .descriptor or resource == .memory and ledger.entries.count() < entries_max) {
        entry.released = watch.spotOf(task);
    } else if (held.count > 1) entry.count -= 1 else _ = ledger.entries.remove(key);
    return held;
}

/// One task may give back what another has taken.
fn keyToRelease(ledger: *const Ledger, resource: Resource, id: u64, task: u32) ?u64 {
    const own = keyOf(resource, id, task);
    if (!isShared(resource) or ledger.entries.contains(own)) return own;
    var all = ledger.entries.iterator();
    while (all.next()) |each|
        if (each.value_ptr.resource == resource and each.value_ptr.id == id) return each.key_ptr.*;
    return null;
}

/// A judge learns from a run without a fault whose job each release is.
pub fn noteReleaser(ledger: *Ledger, watch: *Watch, task: *const Task, entry: Entry) void {
    const key = keyOf(entry.resource, entry.made.at.path, 0);
    if (watch.aim != null or !watch.isInTest() or ledger.released_paths.contains(key)) return;
    watch.put(&ledger.released_paths, key, {});
    const by = watch.spotOf(task);
    _ = watch.evidence.releases.add(.{
        .resource = entry.resource,
        .made = entry.made.at.path,
        .by = by,
        .meeting = watch.meeting(entry.made, by),
    });
}

/// For a resource that has gone without anybody's call.
pub fn forget(ledger: *Ledger, resource: Resource, id: u64) void {
    _ = ledger.entries.remove(keyOf(resource, id, 0));
}

pub fn noteFault(ledger: *Ledger, watch: *const Watch, at: Evidence.Spot) void {
    var all = ledger.entries.valueIterator();
    while (all.next()) |entry| if (entry.released == null) {
        entry.meeting = watch.meeting(entry.made, at);
    };
}

/// Fills in `evidence.left`.
pub fn list(ledger: *const Ledger, evidence: *Evidence) void {
    var all = ledger.entries.valueIterator();
    while (all.next()) |entry| {
        if (entry.released != null or !entry.is_of_test or !entry.exists()) continue;
        for (evidence.left.slice()) |known| {
            if (std.meta.eql(known, entry.left())) break;
        } else _ = evidence.left.add(entry.left());
    }
    // The table's order follows addresses, which a replay may not have.
    std.mem.sort(Evidence.Left, evidence.left.slice(), {}, isWorse);
}

fn isWorse(_: void, a: Evidence.Left, b: Evidence.Left) bool {
    if (a.resource == b.resource) return a.made.path < b.made.path;
    return @intFromEnum(a.resource) < @intFromEnum(b.resource);
}
