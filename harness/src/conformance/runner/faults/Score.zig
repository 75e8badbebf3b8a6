//! The rules of one basis that a runtime keeps. Each fault breaks one rule, whatever cases it fails.

const std = @import("std");
const Basis = @import("iobench").conformance.Case.Basis;
const Result = @import("../Result.zig");
const Fault = @import("Fault.zig");
const Score = @This();

rules: Counts = .initFill(0),
cases: Counts = .initFill(0),

const Counts = std.EnumArray(State, usize);
/// A rule has the last of the states that its cases give it.
const State = enum { not_offered, blocked, kept, broken };

pub fn of(arena: std.mem.Allocator, basis: Basis, results: []const Result, faults: []const Fault) !Score {
    var score: Score = .{};
    var rules: std.StringArrayHashMapUnmanaged(State) = .empty;
    for (results) |result| {
        if (result.attempts == 0 or result.case.basis != basis) continue;
        const state = stateOf(result) orelse continue;
        score.cases.getPtr(state).* += 1;
        const so_far = (try rules.getOrPutValue(arena, result.rule.name, .not_offered)).value_ptr;
        if (@intFromEnum(state) > @intFromEnum(so_far.*)) so_far.* = if (state == .broken) .kept else state;
    }
    for (faults) |fault| if (fault.rule) |rule| {
        if (rule.basis == basis) try rules.put(arena, rule.name, .broken);
    };
    for (rules.values()) |state| score.rules.getPtr(state).* += 1;
    return score;
}

fn stateOf(result: Result) ?State {
    if (result.failed()) return if (result.blocked_by != null) .blocked else .broken;
    if (result.outcome() == .pass) return .kept;
    return if (result.telling.not_offered != null) .not_offered else null;
}

pub fn isEmpty(score: Score) bool {
    return std.mem.allEqual(usize, &score.rules.values, 0);
}

pub fn format(score: Score, w: *std.Io.Writer) std.Io.Writer.Error!void {
    const rules, const cases = .{ score.rules, score.cases };
    try w.print("{d} of {d} rules kept", .{ rules.get(.kept), rules.get(.kept) + rules.get(.broken) });
    try w.print(" ({d} of {d} cases)", .{ cases.get(.kept), cases.get(.kept) + cases.get(.broken) });
    for ([_]State{ .blocked, .not_offered }, [_][]const u8{ "blocked", "not offered" }) |state, label| {
        const count, const whole = .{ cases.get(state), rules.get(state) };
        if (count > 0) try w.print("; {s}: {d} case{s}", .{ label, count, if (count == 1) "" else "s" });
        if (whole > 0) try w.print(", and so {d} whole rule{s}", .{ whole, if (whole == 1) "" else "s" });
    }
}
