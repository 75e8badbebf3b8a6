//! One task's decisions.

const std = @import("std");
const Dice = @This();

generator: std.Random.DefaultPrng,
/// How many chances each liberty has had in this task, and in its ancestors before it began.
chances: std.EnumArray(Liberty, u32) = .initFill(0),

pub const Liberty = enum { short_read, empty_read, short_write, short_listing, early_wake, late_start, late_wake };

/// After so many chances, a liberty that costs time is taken less and less often.
const eager_chances = 16;

pub fn init(seed: u64) Dice {
    return .{ .generator = .init(seed) };
}

pub fn forChild(dice: *Dice) Dice {
    return .{ .generator = .init(dice.random().int(u64)), .chances = dice.chances };
}

pub fn random(dice: *Dice) std.Random {
    return dice.generator.random();
}

/// Always at the first chance, so that the smallest test meets each liberty.
pub fn takes(dice: *Dice, liberty: Liberty) bool {
    const earlier = dice.chances.get(liberty);
    dice.chances.set(liberty, earlier +| 1);
    const odds: u32 = switch (liberty) {
        .late_start, .late_wake => 2 + earlier / eager_chances,
        .empty_read => 4,
        else => 2,
    };
    return earlier == 0 or dice.random().uintLessThan(u32, odds) == 0;
}

/// From 1 to `len - 1`, where that is possible. Small and large counts are both likely.
pub fn shorter(dice: *Dice, len: usize) usize {
    if (len < 2) return len;
    const most = if (dice.random().boolean()) len - 1 else @min(len - 1, 4);
    return dice.random().intRangeAtMost(usize, 1, most);
}

test takes {
    for (0..50) |seed| {
        var dice: Dice = .init(seed);
        for (std.enums.values(Liberty)) |liberty| try std.testing.expect(dice.takes(liberty));
        var late_starts: usize = 0;
        for (0..10_000) |_| late_starts += @intFromBool(dice.takes(.late_start));
        try std.testing.expect(late_starts > 10 and late_starts < 200);
    }
}
