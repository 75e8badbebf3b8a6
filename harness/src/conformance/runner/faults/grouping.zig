//! Groups failed cases by their likely cause.
//!
//! It looks for the shortest account of which cases failed, and how. A case has *clues*: its rule,
//! the declaration that it cites, the words of its name, the vtable entries that it called and the
//! errors that they returned. A group is described by one or two clues that all its cases have, and
//! by which of the cases with those clues failed. So a clue that many passing cases have too explains
//! little. Failures that look the same are cheaper to describe together, and different crashes apart.
//!
//! Groups are merged in pairs, the best saving first, and the step with the shortest account wins.
//! Among many faults, two that share a clue are more often a coincidence, and the account allows for that.
//!
//! Lengths are in nats. The constants were fitted on the mutants, alone and four at a time, and on
//! Threaded's known faults: see docs/development.md#measuring-iobench-itself.

const std = @import("std");
const Allocator = std.mem.Allocator;
const Result = @import("../Result.zig");
const Clues = @import("Clues.zig");
const Symptom = @import("Symptom.zig");

/// What each further failure that looks the same saves. Any call can hang or succeed wrongly.
const alike: std.EnumArray(Symptom.Kind, f64) =
    .init(.{ .crash = 30, .hang = 5, .leak = 3.5, .@"error" = 9, .missing_error = 0.5, .check = 10.5 });
const another_symptom = 2;
const another_crash = 8;
const crash_among_others = 4;
const another_call_with_errors = 12;
/// The weight of the preference for few rules in a group.
const spread = 2;
/// The weight of the preference for few faults.
const parsimony = 5;

/// What the expectations list is grouped apart from what is new, and what Threaded fails apart from
/// the runtime's own. A new fault is then found as well in a runtime with many old ones.
const classes = 4;

fn class(result: *const Result) usize {
    return 2 * @as(usize, @intFromBool(result.isExpected())) + @intFromBool(result.owner != .runtime);
}

/// Whether all failures that look like this one are taken for one fault. What is left after a shutdown
/// says nothing about the call that made it, and one late release shows in many areas.
fn isDecisive(result: *const Result) bool {
    return result.symptom.place != null or result.isLeftover();
}

/// Each failed case is in one group.
pub fn group(arena: Allocator, results: []Result) ![]const []*Result {
    var groups: std.ArrayList([]*Result) = .empty;
    var clues: Clues = try .init(arena, results);
    var taken: std.ArrayList(Group) = .empty;
    for (0..classes) |number| {
        var seeds: std.ArrayList(Group) = .empty;
        for (results) |*result| {
            if (!result.failed() or class(result) != number) continue;
            const single: Group = try .of(arena, &clues, result);
            if (result.owner == .std and result.symptom.kind == .check) {
                // Each such case was written for one fault that is known.
                try groups.append(arena, single.cases);
                continue;
            }
            const twin = for (taken.items) |*earlier| {
                if (earlier.explains(result)) break earlier;
            } else for (seeds.items) |*seed| {
                if (seed.repeats(result)) break seed;
            } else null;
            if (twin) |found| found.* = try found.with(arena, single) else try seeds.append(arena, single);
        }
        try taken.appendSlice(arena, try merge(arena, clues, seeds.items));
    }
    for (taken.items) |each| try groups.append(arena, each.cases);
    return groups.items;
}

const Group = struct {
    cases: []*Result,
    /// One of each look.
    symptoms: []const Symptom,
    rules: []const []const u8,
    common: Clues.Set,
    /// What it saves that some of its cases look the same.
    saving: f64 = 0,

    fn of(arena: Allocator, clues: *Clues, result: *Result) !Group {
        return .{
            .cases = try arena.dupe(*Result, &.{result}),
            .symptoms = try arena.dupe(Symptom, &.{result.symptom}),
            .rules = try arena.dupe([]const u8, &.{result.rule.name}),
            .common = try clues.of(arena, result),
        };
    }

    fn with(a: Group, arena: Allocator, b: Group) !Group {
        var saving = a.saving + b.saving;
        var symptoms: std.ArrayList(Symptom) = .empty;
        try symptoms.appendSlice(arena, a.symptoms);
        for (b.symptoms) |symptom| {
            if (a.shows(symptom)) saving += alike.get(symptom.kind) else try symptoms.append(arena, symptom);
        }
        var rules: std.StringArrayHashMapUnmanaged(void) = .empty;
        for ([_]Group{ a, b }) |each| for (each.rules) |name| try rules.put(arena, name, {});
        return .{
            .cases = try std.mem.concat(arena, *Result, &.{ a.cases, b.cases }),
            .symptoms = symptoms.items,
            .rules = rules.keys(),
            .common = try Clues.shared(arena, a.common, b.common),
            .saving = saving,
        };
    }

    fn shows(g: Group, symptom: Symptom) bool {
        for (g.symptoms) |each| if (each.isLike(symptom)) return true;
        return false;
    }

    /// Whether a case of a later class is stopped by this very fault, before it can show its own.
    fn explains(g: Group, result: *const Result) bool {
        const symptom = result.symptom;
        return (isDecisive(result) or (symptom.isStop() and symptom.call.len > 0)) and g.shows(symptom);
    }

    /// Whether there is nothing to weigh. It keeps the number of pairs small when most cases fail.
    fn repeats(g: Group, result: *const Result) bool {
        const first = g.cases[0];
        if (!first.symptom.isLike(result.symptom)) return false;
        if ((isDecisive(first) and isDecisive(result)) or result.telling.set_up_call.len > 0) return true;
        const symptom = result.symptom;
        const is_vague = symptom.kind == .leak or (symptom.kind == .hang and symptom.call.len == 0);
        return std.mem.eql(u8, first.rule.name, result.rule.name) and
            (!is_vague or std.mem.eql(u8, first.case.cites, result.case.cites));
    }

    fn length(g: Group, clues: Clues) f64 {
        var sum = clues.length(g.common, g.cases.len) - g.saving;
        var crashes: usize = 0;
        var failing_calls: usize = 0;
        for (g.symptoms, 0..) |symptom, index| {
            crashes += @intFromBool(symptom.kind == .crash);
            if (symptom.kind != .@"error" or symptom.call.len == 0) continue;
            failing_calls += for (g.symptoms[0..index]) |earlier| {
                if (earlier.kind == .@"error" and std.mem.eql(u8, earlier.call, symptom.call)) break 0;
            } else 1;
        }
        if (crashes > 0 and crashes < g.symptoms.len) sum += crash_among_others;
        sum += another_symptom * float(g.symptoms.len - 1) + another_crash * float(crashes -| 1);
        return sum + another_call_with_errors * float(failing_calls -| 1) + spread * @log(float(g.rules.len));
    }
};

fn float(count: usize) f64 {
    return @floatFromInt(count);
}

const Pair = struct {
    saving: f64,
    members: [2]usize,

    fn order(_: void, a: Pair, b: Pair) std.math.Order {
        return std.math.order(b.saving, a.saving);
    }
};

/// A group, from the step that made it until the step that merged it into another.
const Node = struct { group: Group, length: f64, made: usize, ended: usize = std.math.maxInt(usize) };

fn merge(arena: Allocator, clues: Clues, seeds: []const Group) ![]const Group {
    var scratch: std.heap.ArenaAllocator = .init(std.heap.page_allocator);
    defer scratch.deinit();
    var nodes: std.ArrayList(Node) = .empty;
    var pairs: std.PriorityQueue(Pair, void, Pair.order) = .empty;
    for (seeds) |seed| try add(arena, &scratch, clues, &nodes, &pairs, seed, 0);

    var step: usize = 0;
    var saved: f64 = 0;
    var best_step: usize = 0;
    var shortest = lengthOfCount(seeds.len);
    while (pairs.pop()) |pair| {
        const a, const b = .{ &nodes.items[pair.members[0]], &nodes.items[pair.members[1]] };
        if (@min(a.ended, b.ended) <= step) continue;
        step += 1;
        saved += pair.saving;
        a.ended, b.ended = .{ step, step };
        try add(arena, &scratch, clues, &nodes, &pairs, try a.group.with(arena, b.group), step);
        const length = lengthOfCount(seeds.len - step) - saved;
        if (length < shortest) best_step, shortest = .{ step, length };
    }
    var groups: std.ArrayList(Group) = .empty;
    for (nodes.items) |node| {
        if (node.made <= best_step and best_step < node.ended) try groups.append(arena, node.group);
    }
    return groups.items;
}

fn add(
    arena: Allocator,
    scratch: *std.heap.ArenaAllocator,
    clues: Clues,
    nodes: *std.ArrayList(Node),
    pairs: *std.PriorityQueue(Pair, void, Pair.order),
    new: Group,
    step: usize,
) !void {
    const length = new.length(clues);
    for (nodes.items, 0..) |old, index| {
        if (old.ended <= step) continue;
        _ = scratch.reset(.retain_capacity);
        const together = (try old.group.with(scratch.allocator(), new)).length(clues);
        try pairs.push(arena, .{ .saving = old.length + length - together, .members = .{ index, nodes.items.len } });
    }
    try nodes.append(arena, .{ .group = new, .length = length, .made = step });
}

/// The order of the groups says nothing, which saves more for each group the more there are.
fn lengthOfCount(groups: usize) f64 {
    return parsimony * @log(float(@max(groups, 1))) - Clues.logFactorial(groups);
}
