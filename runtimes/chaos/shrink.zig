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
        if (others.items.len < kept.len and !judge.isOver()) _ = try replace(&kept, others.items, judge, kept.len - 1);
    }
    var chunk = (kept.len + 1) / 2;
    var len_after_singles: ?usize = null;
    while (kept.len > 0 and !judge.isOver()) {
        // From the end, because removing a late departure leaves the earlier ones their meaning.
        var end = kept.len;
        while (end > 0 and !judge.isOver()) {
            const start = end -| chunk;
            @memcpy(scratch[0..start], kept[0..start]);
            @memcpy(scratch[start..][0 .. kept.len - end], kept[end..]);
            _ = try replace(&kept, scratch[0 .. kept.len - (end - start)], judge, kept.len - 1);
            // A switch and the switch back often go only together, wherever in the list they are.
            end = @min(if (chunk == 2) end - 1 else start, kept.len);
        }
        if (chunk == 1) {
            if (kept.len == len_after_singles or kept.len == 1) break;
            len_after_singles = kept.len;
        }
        chunk = if (chunk == 1) 2 else (@min(chunk, kept.len) + 1) / 2;
    }
    var index: usize = 0;
    while (index < kept.len) : (index += 1) if (kept[index].kind == .late) try soften(&kept, index, scratch, judge);
    return kept;
}

/// A reader may dismiss a failure that needs a delay, so this tries a plain switch, and then shorter delays.
fn soften(kept: *[]Departure, index: usize, scratch: []Departure, judge: anytype) !void {
    const candidate = scratch[0..kept.len];
    @memcpy(candidate, kept.*);
    const late = candidate[index];
    for (0..switch_targets) |task| {
        candidate[index].kind = .run;
        candidate[index].value = @intCast(task);
        if (judge.isOver() or try replace(kept, candidate, judge, kept.len)) return;
    }
    candidate[index] = late;
    while (candidate[index].value > 100 and kept.len == candidate.len and !judge.isOver()) {
        candidate[index].value /= 2;
        if (!try replace(kept, candidate, judge, kept.len)) return;
    }
}

/// The first so many tasks are tried.
const switch_targets = 8;

/// Keeps the candidate if it fails with at most `len_max` departures.
fn replace(kept: *[]Departure, candidate: []const Departure, judge: anytype, len_max: usize) !bool {
    const taken = try judge.fails(candidate) orelse return false;
    if (taken.len > len_max) return false;
    kept.len = taken.len;
    @memmove(kept.*, taken);
    return true;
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
        const judge: Judge =
            .{ .needed = .{ .mask = random.int(u64) & random.int(u64) & random.int(u64) & random.int(u64) } };
        const kept = try shrink(&departures, &scratch, judge);
        try std.testing.expectEqual(judge.needed.count(), kept.len);
        for (kept) |each| try std.testing.expect(judge.needed.isSet(each.count));
    }
}
