//! Which of the causes that one test's runs show are news.
//!
//! One bug can show in several ways, as a leak in one schedule and as a crash in another. So once the fault at some
//! place has led to a finding, whatever else it leads to is taken for the same.

const std = @import("std");
const Causes = @This();

arena: std.mem.Allocator,
known: std.StringHashMapUnmanaged(Cause) = .empty,
/// The places whose faults have led to a finding.
explained: std.AutoHashMapUnmanaged(u64, void) = .empty,

const Cause = struct { is_found: bool = false, needs_fault: bool = true, examinations: u8 = 0 };

/// One that has not come back so often is given up.
const examinations_max = 3;

/// For a run that has shown `cause`, with a fault at `place` or with none. Returns a lasting copy if it is news.
pub fn toExamine(causes: *Causes, cause: []const u8, place: ?u64) !?[]const u8 {
    const name = causes.known.getKey(cause) orelse try causes.arena.dupe(u8, cause);
    const known = (try causes.known.getOrPutValue(causes.arena, name, .{})).value_ptr;
    if (place == null) known.needs_fault = false;
    if (known.is_found) {
        try causes.settle(name, place);
        return null;
    }
    if (known.examinations == examinations_max) return null;
    if (place) |key| if (causes.explained.contains(key)) return null;
    known.examinations += 1;
    return name;
}

/// `cause` has been reported, and must last.
pub fn settle(causes: *Causes, cause: []const u8, place: ?u64) !void {
    const known = (try causes.known.getOrPutValue(causes.arena, cause, .{})).value_ptr;
    known.is_found = true;
    if (known.needs_fault) try causes.explained.put(causes.arena, place orelse return, {});
}

test "a place explains one cause, unless that shows without a fault too" {
    var arena: std.heap.ArenaAllocator = .init(std.testing.allocator);
    defer arena.deinit();
    var causes: Causes = .{ .arena = arena.allocator() };
    try causes.settle((try causes.toExamine("always", null)).?, null);
    try std.testing.expectEqual(null, try causes.toExamine("always", 1));
    try causes.settle((try causes.toExamine("leak", 1)).?, 1);
    try std.testing.expectEqual(null, try causes.toExamine("crash", 1));
    try std.testing.expectEqual(null, try causes.toExamine("leak", 2));
    try std.testing.expectEqual(null, try causes.toExamine("crash", 2));
    for (0..examinations_max) |_| try std.testing.expectEqualStrings("crash", (try causes.toExamine("crash", 3)).?);
    try std.testing.expectEqual(null, try causes.toExamine("crash", 3));
}
