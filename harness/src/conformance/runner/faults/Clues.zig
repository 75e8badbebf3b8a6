//! What failed cases have in common, and how well that tells them from the cases that passed. A *clue* is
//! a vtable entry that a case called, an error that it got, or the declaration that it cites.

const std = @import("std");
const Allocator = std.mem.Allocator;
const Result = @import("../Result.zig");
const Clues = @This();

/// By name. The names of entries, errors and declarations do not collide.
all: std.StringArrayHashMapUnmanaged(Clue) = .empty,
passes: usize = 0,

/// Indexes into `all`.
pub const Set = []const usize;

const Clue = struct {
    /// The length of naming it.
    naming: f64,
    /// How many of the passing cases have it.
    passes: usize = 0,
};

const naming_a_call = 2.5;
const naming_a_declaration = 12.5;
/// Added for failures that have nothing in common.
const no_clue = 21;
/// A run of a few cases says little about how rare a clue is, so it counts as one of this size.
const fewest_passes = 100;

pub fn init(arena: Allocator, results: []const Result) !Clues {
    var clues: Clues = .{};
    for (results) |*result| {
        if (result.outcome() != .pass) continue;
        clues.passes += 1;
        for (try clues.of(arena, result)) |index| clues.all.values()[index].passes += 1;
    }
    return clues;
}

pub fn of(clues: *Clues, arena: Allocator, result: *const Result) !Set {
    var set: std.ArrayList(usize) = .empty;
    try clues.add(arena, &set, result.case.cites, naming_a_declaration);
    for (result.telling.trace.errors) |each| try clues.add(arena, &set, each.name, naming_a_call);
    for (result.telling.trace.reached) |name| {
        // The cases call it to make a cancel pending, so it only stands in for their rule.
        if (!std.mem.eql(u8, name, "recancel")) try clues.add(arena, &set, name, naming_a_call);
    }
    return set.items;
}

fn add(clues: *Clues, arena: Allocator, set: *std.ArrayList(usize), name: []const u8, naming: f64) !void {
    const index = (try clues.all.getOrPutValue(arena, name, .{ .naming = naming })).index;
    if (std.mem.findScalar(usize, set.items, index) == null) try set.append(arena, index);
}

pub fn shared(arena: Allocator, a: Set, b: Set) !Set {
    var both: std.ArrayList(usize) = .empty;
    for (a) |index| if (std.mem.findScalar(usize, b, index) != null) try both.append(arena, index);
    return both.items;
}

/// The shortest way to say where `failures` failures are, given that all of them have `common`.
pub fn length(clues: Clues, common: Set, failures: usize) f64 {
    var shortest = logChoose(failures, @max(clues.passes, fewest_passes));
    if (failures > 1) shortest += no_clue;
    for (common) |index| {
        const clue = clues.all.values()[index];
        shortest = @min(shortest, clue.naming + logChoose(failures, clue.passes));
    }
    return shortest;
}

/// The length of saying which of all these cases are the failures.
fn logChoose(failures: usize, passes: usize) f64 {
    return logFactorial(failures + passes) - logFactorial(failures) - logFactorial(passes);
}

pub fn logFactorial(n: usize) f64 {
    return std.math.lgamma(f64, @floatFromInt(n + 1));
}

test logChoose {
    // 2 failures among 10 cases are one of 45 pairs.
    try std.testing.expectApproxEqRel(45, @exp(logChoose(2, 8)), 1e-9);
    try std.testing.expectApproxEqAbs(0, logChoose(5, 0), 1e-9);
}
