//! Cuts a failing schedule down to the departures that the failure needs, by delta debugging.

const std = @import("std");
const Schedule = @import("Schedule.zig");
const Departure = Schedule.Departure;

/// Shrinks `departures` in place, and returns what is left. `judge.fails(candidate)` returns the departures
/// that a run of the candidate really took if it failed in the same way, and otherwise null. It is called until
/// no single departure can go, or until `judge.isOver()`.
pub fn shrink(departures: []Departure, scratch: []Departure, judge: anytype) ![]Departure {
    var kept = departures;
    // Most failures need only one or two kinds.
    for (std.enums.values(Schedule.Kind)) |kind| {
        var others: std.ArrayList(Departure) = .initBuffer(scratch);
        for (kept) |each| if (each.kind != kind) others.appendAssumeCapacity(each);
        if (others.items.len < kept.len and !judge.isOver()) try attempt(&kept, others.items, judge);
    }
    var chunk = (kept.len + 1) / 2;
    while (kept.len > 0 and !judge.isOver()) {
        const before = kept.len;
        // From the end, because removing a late departure leaves the earlier ones their meaning.
        var end = kept.len;
        while (end > 0 and !judge.isOver()) {
            const start = end -| chunk;
            @memcpy(scratch[0..start], kept[0..start]);
            @memcpy(scratch[start..][0 .. kept.len - end], kept[end..]);
            try attempt(&kept, scratch[0 .. kept.len - (end - start)], judge);
            end = @min(start, kept.len);
        }
        if (chunk == 1 and kept.len == before) break;
        chunk = @max(1, @min(chunk, kept.len) / 2);
    }
    return kept;
}

fn attempt(kept: *[]Departure, candidate: []const Departure, judge: anytype) !void {
    const taken = try judge.fails(candidate) orelse return;
    if (taken.len >= kept.len) return;
    kept.len = taken.len;
    @memmove(kept.*, taken);
}

test "exactly the departures that a failure needs are left" {
    const Judge = struct {
        needed: std.StaticBitSet(64),

        pub fn fails(judge: @This(), candidate: []const Departure) !?[]const Departure {
            var missing = judge.needed;
            for (candidate) |each| missing.unset(each.count);
            return if (missing.count() == 0) candidate else null;
        }

        pub fn isOver(_: @This()) bool {
            return false;
        }
    };
    var generator: std.Random.DefaultPrng = .init(2);
    const random = generator.random();
    for (0..100) |_| {
        var departures: [64]Departure = undefined;
        var scratch: [64]Departure = undefined;
        for (&departures, 0..) |*each, step| each.* = .{ .task = 0, .count = @intCast(step), .value = 1, .kind = .run };
        const judge: Judge = .{ .needed = .{ .mask = random.int(u64) & random.int(u64) & random.int(u64) & random.int(u64) } };
        const kept = try shrink(&departures, &scratch, judge);
        try std.testing.expectEqual(judge.needed.count(), kept.len);
        for (kept) |each| try std.testing.expect(judge.needed.isSet(each.count));
    }
}
