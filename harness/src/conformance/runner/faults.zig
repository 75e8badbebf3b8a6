//! Groups failed cases by their likely cause, from evidence that any runtime gives.
//!
//! Crashes at one place are one fault. Every other case has *clues*: its rule, the vtable entries
//! that it called, and the error that it failed on. The clue whose share among the failures is
//! least likely to be chance takes the failures that have it, and so on with the rest. So a clue
//! that many passing cases have too explains little.

const std = @import("std");
const Allocator = std.mem.Allocator;
const Result = @import("Result.zig");

pub const Fault = struct {
    /// A sentence, which no other fault of the same `group` call has.
    text: []const u8,
    /// The simplest comes first.
    cases: []const *const Result,
};

const Clue = struct {
    kind: enum { rule, @"error", entry },
    name: []const u8,

    fn isIn(clue: Clue, result: *const Result) bool {
        const trace = result.telling.trace;
        switch (clue.kind) {
            .rule => return std.mem.eql(u8, result.rule.name, clue.name),
            .entry => for (trace.reached) |entry| if (std.mem.eql(u8, entry, clue.name)) return true,
            .@"error" => {
                if (result.failed()) return std.mem.eql(u8, result.telling.blamedError() orelse "", clue.name);
                for (trace.errors) |each| if (std.mem.eql(u8, each.name, clue.name)) return true;
            },
        }
        return false;
    }
};

/// An entry or an error joins the cases of several rules only if chance is less likely than this.
const convincing = 0.001;

/// `failed` are the cases to group, and `passed` those that passed in the same run. The largest
/// fault comes first.
pub fn group(arena: Allocator, failed: []const *const Result, passed: []const *const Result) ![]const Fault {
    var groups: std.StringArrayHashMapUnmanaged(std.ArrayList(*const Result)) = .empty;
    var rest: std.ArrayList(*const Result) = .empty;
    for (failed) |result| {
        const place = result.crash_place orelse {
            try rest.append(arena, result);
            continue;
        };
        const text = for (groups.keys(), groups.values()) |text, cases| {
            const other = cases.items[0];
            if (std.mem.eql(u8, other.crash_place.?, place) and std.mem.eql(u8, beforeNumbers(other), beforeNumbers(result))) break text;
        } else try std.fmt.allocPrint(arena, "Crash in {s}: {s}", .{ place, std.mem.sliceTo(result.telling.message, '\n') });
        try (try groups.getOrPutValue(arena, text, .empty)).value_ptr.append(arena, result);
    }

    const clues = try gather(arena, rest.items, passed);
    while (rest.items.len > 0) {
        const clue = strongest(clues, rest.items, failed.len, passed.len);
        const taken = try take(arena, &rest, clue, Clue.isIn);
        const cases = (try groups.getOrPutValue(arena, try describe(arena, clue, taken), .empty)).value_ptr;
        try cases.appendSlice(arena, taken);
        try cases.appendSlice(arena, try take(arena, &rest, taken, endsLikeOneOf));
    }

    const faults = try arena.alloc(Fault, groups.count());
    for (faults, groups.keys(), groups.values()) |*fault, text, cases| {
        std.mem.sort(*const Result, cases.items, {}, isSimpler);
        fault.* = .{ .text = text, .cases = cases.items };
    }
    std.mem.sort(Fault, faults, {}, isLarger);
    return faults;
}

/// Removes from `rest` the cases for which `belongs(context, case)` holds, and returns them.
fn take(arena: Allocator, rest: *std.ArrayList(*const Result), context: anytype, comptime belongs: anytype) ![]const *const Result {
    var taken: std.ArrayList(*const Result) = .empty;
    var left: std.ArrayList(*const Result) = .empty;
    for (rest.items) |result| try (if (belongs(context, result)) &taken else &left).append(arena, result);
    rest.* = left;
    return taken.items;
}

/// A case that tests the same call and fails in the same words never got as far as its own rule.
fn endsLikeOneOf(cases: []const *const Result, result: *const Result) bool {
    for (cases) |other| {
        if (std.mem.eql(u8, other.case.cites, result.case.cites) and std.mem.eql(u8, beforeNumbers(other), beforeNumbers(result))) return true;
    }
    return false;
}

/// The part of a message that does not change with addresses and lengths.
fn beforeNumbers(result: *const Result) []const u8 {
    const message = result.telling.message;
    return message[0 .. std.mem.findAny(u8, message, "0123456789") orelse message.len];
}

const Counted = struct { clue: Clue, passes: usize };

/// Each clue of the failures once, with the number of passing cases that have it.
fn gather(arena: Allocator, failed: []const *const Result, passed: []const *const Result) ![]const Counted {
    var clues: std.StringArrayHashMapUnmanaged(Clue) = .empty;
    for (failed) |result| try clues.put(arena, try std.fmt.allocPrint(arena, "rule {s}", .{result.rule.name}), .{ .kind = .rule, .name = result.rule.name });
    for (failed) |result| {
        if (result.telling.blamedError()) |name| try clues.put(arena, name, .{ .kind = .@"error", .name = name });
        for (result.telling.trace.reached) |name| {
            // The cases call it to make a cancel pending, so it only stands in for their rule.
            if (!std.mem.eql(u8, name, "recancel")) try clues.put(arena, name, .{ .kind = .entry, .name = name });
        }
    }
    const counted = try arena.alloc(Counted, clues.count());
    for (counted, clues.values()) |*each, clue| each.* = .{ .clue = clue, .passes = count(clue, passed) };
    return counted;
}

fn count(clue: Clue, results: []const *const Result) usize {
    var total: usize = 0;
    for (results) |result| total += @intFromBool(clue.isIn(result));
    return total;
}

/// `failed` are those of the `total` failures that have no fault yet.
fn strongest(clues: []const Counted, failed: []const *const Result, total: usize, passes: usize) Clue {
    var best: ?Clue = null;
    var least = std.math.inf(f64);
    for (clues) |each| {
        const failures = count(each.clue, failed);
        if (failures == 0) continue;
        const chance = logChance(failures, failed.len, each.passes, passes);
        // Among many faults, a busy entry has several of its own. It must mostly fail, or be in most failures.
        const is_telling = failures >= each.passes or 2 * failures >= total;
        const is_usable = each.clue.kind == .rule or (failures > 1 and chance < @log(convincing) and is_telling);
        if (!is_usable or chance >= least) continue;
        best = each.clue;
        least = chance;
    }
    return best.?; // Every case has a rule.
}

/// The logarithm of the probability that so many of the failures have a clue, if failing has
/// nothing to do with it (hypergeometric). A clue that is not commoner among failures gets 0.
fn logChance(failures_with: usize, failures: usize, passes_with: usize, passes: usize) f64 {
    if (failures_with * passes <= passes_with * failures) return 0;
    return logChoose(failures, failures_with) + logChoose(passes, passes_with) - logChoose(failures + passes, failures_with + passes_with);
}

fn logChoose(n: usize, k: usize) f64 {
    return logFactorial(n) - logFactorial(k) - logFactorial(n - k);
}

fn logFactorial(n: usize) f64 {
    return std.math.lgamma(f64, @floatFromInt(n + 1));
}

fn describe(arena: Allocator, clue: Clue, cases: []const *const Result) ![]const u8 {
    if (clue.kind == .@"error") return std.fmt.allocPrint(arena, "Calls return error.{s} where they should not.", .{clue.name});
    const rule: Clue = .{ .kind = .rule, .name = cases[0].rule.name };
    if (count(rule, cases) == cases.len) return std.fmt.allocPrint(arena, "Broken rule: {s}", .{cases[0].rule.statement});
    return std.fmt.allocPrint(arena, "Cases of several rules fail, and all of them call {s}.", .{clue.name});
}

/// The best case to start from tests the contract, fails by itself, and makes few kinds of call.
fn isSimpler(_: void, a: *const Result, b: *const Result) bool {
    return std.mem.order(usize, &complexity(a), &complexity(b)) == .lt;
}

fn complexity(result: *const Result) [5]usize {
    return .{
        @intFromBool(result.threaded_fails),
        @intFromBool(result.telling.races or result.outcome() == .timeout),
        @intFromEnum(result.case.basis),
        result.telling.trace.reached.len,
        result.case.name.len,
    };
}

fn isLarger(_: void, a: Fault, b: Fault) bool {
    return a.cases.len > b.cases.len;
}

test logChance {
    // Both failures among 2 of 10 cases: 1 of the 45 pairs.
    try std.testing.expectApproxEqRel(1.0 / 45.0, @exp(logChance(2, 2, 0, 8)), 1e-9);
    try std.testing.expectEqual(0, logChance(1, 2, 4, 8));
}
