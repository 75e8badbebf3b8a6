//! What cases have in common, and how well that tells some failures from the cases that passed.

const std = @import("std");
const Allocator = std.mem.Allocator;
const Result = @import("../Result.zig");
const Clues = @This();

/// Each is a `Kind`'s number, followed by a name.
all: std.StringArrayHashMapUnmanaged(Clue) = .empty,
passes: usize = 0,

/// Indexes into `all`, in ascending order.
pub const Set = []const u32;

const Kind = enum(u8) { entry, @"error", rule, cites, word };

const Clue = struct {
    kind: Kind,
    /// The passing cases that have it.
    passed: std.DynamicBitSetUnmanaged,
    count: usize = 0,
};

/// The length of naming one, in nats. There are many more words than entries.
const naming: std.EnumArray(Kind, f64) = .init(.{ .entry = 2.5, .@"error" = 3.5, .rule = 7, .cites = 7.5, .word = 8 });
const no_clue = 9.5;
const second_clue = 2;
/// The weight of the preference for a clue whose cases mostly fail.
const exactness = 0.6;
/// A run of a few cases says little about how rare a clue is, so it counts as one of this size.
const fewest_passes = 100;
/// Only so many of the rarest clues are tried together with a second one.
const most_paired = 4;

pub fn init(arena: Allocator, results: []const Result) !Clues {
    var clues: Clues = .{};
    for (results) |result| clues.passes += @intFromBool(result.outcome() == .pass);
    var number: usize = 0;
    for (results) |*result| {
        if (result.outcome() != .pass) continue;
        for (try clues.of(arena, result)) |index| {
            clues.all.values()[index].passed.set(number);
            clues.all.values()[index].count += 1;
        }
        number += 1;
    }
    return clues;
}

pub fn of(clues: *Clues, arena: Allocator, result: *const Result) !Set {
    var set: std.ArrayList(u32) = .empty;
    try clues.add(arena, &set, .rule, result.rule.name);
    try clues.add(arena, &set, .cites, result.case.cites);
    var words = std.mem.tokenizeAny(u8, result.case.name, "/-");
    while (words.next()) |word| try clues.add(arena, &set, .word, word);
    for (result.telling.trace.errors) |each| try clues.add(arena, &set, .@"error", each.name);
    for (result.telling.trace.reached) |name| {
        // The cases call it to make a cancel pending, so it only stands in for their rule.
        if (!std.mem.eql(u8, name, "recancel")) try clues.add(arena, &set, .entry, name);
    }
    std.mem.sort(u32, set.items, {}, std.sort.asc(u32));
    return set.items;
}

fn add(clues: *Clues, arena: Allocator, set: *std.ArrayList(u32), kind: Kind, name: []const u8) !void {
    const found = try clues.all.getOrPut(arena, try std.mem.concat(arena, u8, &.{ &.{@intFromEnum(kind)}, name }));
    if (!found.found_existing) found.value_ptr.* = .{ .kind = kind, .passed = try .initEmpty(arena, clues.passes) };
    const index: u32 = @intCast(found.index);
    if (std.mem.findScalar(u32, set.items, index) == null) try set.append(arena, index);
}

pub fn shared(arena: Allocator, a: Set, b: Set) !Set {
    var both: std.ArrayList(u32) = .empty;
    for (a) |index| if (std.mem.findScalar(u32, b, index) != null) try both.append(arena, index);
    return both.items;
}

/// The shortest way to say which `failures` cases failed, given that all of them have `common`.
pub fn length(clues: Clues, common: Set, failures: usize) f64 {
    const passes = @max(clues.passes, fewest_passes);
    if (failures == 1) return logOf(passes + 1);
    var shortest = no_clue + selection(failures, passes);
    const all = clues.all.values();
    for (common) |index| {
        const first = all[index];
        const named = naming.get(first.kind);
        shortest = @min(shortest, named + selection(failures, first.count));
        var rarer: usize = 0;
        for (common) |other| rarer += @intFromBool(all[other].count < first.count);
        if (rarer < most_paired) for (common) |other| {
            const both_named = named + naming.get(all[other].kind) + second_clue;
            if (other == index or both_named >= shortest) continue;
            shortest = @min(shortest, both_named + selection(failures, overlap(first, all[other])));
        };
    }
    return shortest;
}

fn overlap(a: Clue, b: Clue) usize {
    const words = std.math.divCeil(usize, a.passed.bit_length, @bitSizeOf(usize)) catch unreachable;
    var count: usize = 0;
    for (a.passed.masks[0..words], b.passed.masks[0..words]) |one, other| count += @popCount(one & other);
    return count;
}

/// The length of saying which of so many cases are the failures.
fn selection(failures: usize, passes: usize) f64 {
    const ways = logFactorial(failures + passes) - logFactorial(failures) - logFactorial(passes);
    return ways + exactness * logOf(passes + 1);
}

fn logOf(n: usize) f64 {
    return @log(@as(f64, @floatFromInt(n)));
}

pub fn logFactorial(n: usize) f64 {
    return std.math.lgamma(f64, @floatFromInt(n + 1));
}

test selection {
    // 2 failures among 10 cases are one of 45 pairs.
    try std.testing.expectApproxEqRel(@log(45.0) + exactness * @log(9.0), selection(2, 8), 1e-9);
    try std.testing.expectApproxEqAbs(0, selection(5, 0), 1e-9);
}
