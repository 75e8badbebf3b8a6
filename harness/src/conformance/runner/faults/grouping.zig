//! Groups failed cases by their likely cause.
//!
//! It looks for the shortest account of which cases failed, and how. A group is described by a clue that
//! all its cases have (Clues.zig), and by which of the cases with that clue failed. So a clue that many
//! passing cases have too explains little. Failures that look the same are cheaper to describe together.
//!
//! Failures of one rule start as one *seed* if they look the same, or if several of its checks failed. A
//! seed counts once, because its cases are not independent evidence. Groups are then merged in pairs, the
//! best saving first, and the step with the shortest account wins. Among many faults, two that share a clue
//! are more often a coincidence, and the account allows for that.
//!
//! Lengths are in nats. The constants were fitted on half of the mutants, alone and four at a time, and on
//! the known faults of Threaded and of another runtime. See docs/development.md#measuring-iobench-itself.

const std = @import("std");
const Allocator = std.mem.Allocator;
const Result = @import("../Result.zig");
const Clues = @import("Clues.zig");
const Symptom = @import("Symptom.zig");

/// What each further seed that looks the same saves. Any call can leak, or succeed where it should not.
const alike: std.EnumArray(Symptom.Kind, f64) =
    .init(.{ .crash = 30, .hang = 10, .leak = 1, .@"error" = 13.5, .missing_error = 2, .check = 4.5 });
const another_symptom = 1;
const another_call_with_errors = 14.5;
const wrong_names_among_others = 19;
/// For a second place of a crash, and for `error.Unexpected` from a second call. Each needs its own fix.
const another_fix = 1000;
/// The weight of the preference for few faults.
const parsimony = 4.5;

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

const several = 3;

fn isCheck(result: *const Result) bool {
    return result.symptom.kind == .check or result.symptom.kind == .missing_error;
}

fn hasRuleOf(a: *const Result, b: *const Result) bool {
    return std.mem.eql(u8, a.rule.name, b.rule.name);
}

/// Those of the rule and the class of `like`.
fn failedChecks(results: []const Result, like: *const Result) usize {
    var count: usize = 0;
    for (results) |*each| {
        if (hasRuleOf(each, like) and each.failed() and isCheck(each) and class(each) == class(like)) count += 1;
    }
    return count;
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
            const is_one_of_several = isCheck(result) and failedChecks(results, result) >= several;
            const twin = for (taken.items) |*earlier| {
                if (earlier.explains(result)) break earlier;
            } else for (seeds.items) |*seed| {
                const first = seed.cases[0];
                if (seed.repeats(result) or (is_one_of_several and isCheck(first) and hasRuleOf(first, result)))
                    break seed;
            } else null;
            if (twin) |found| try found.absorb(arena, single) else try seeds.append(arena, single);
        }
        try taken.appendSlice(arena, try merge(arena, clues, seeds.items));
    }
    for (taken.items) |each| try groups.append(arena, each.cases);
    return groups.items;
}

const Group = struct {
    cases: []*Result,
    seeds: usize = 1,
    /// One of each look.
    symptoms: []const Symptom,
    common: Clues.Set,
    /// What it saves that some of its seeds look the same.
    saving: f64 = 0,

    fn of(arena: Allocator, clues: *Clues, result: *Result) !Group {
        return .{
            .cases = try arena.dupe(*Result, &.{result}),
            .symptoms = try arena.dupe(Symptom, &.{result.symptom}),
            .common = try clues.of(arena, result),
        };
    }

    /// Adds cases that bring no new evidence.
    fn absorb(g: *Group, arena: Allocator, other: Group) !void {
        g.cases = try std.mem.concat(arena, *Result, &.{ g.cases, other.cases });
        g.common = try Clues.shared(arena, g.common, other.common);
    }

    fn with(a: Group, arena: Allocator, b: Group) !Group {
        var both = a;
        try both.absorb(arena, b);
        both.seeds += b.seeds;
        both.saving += b.saving;
        var symptoms: std.ArrayList(Symptom) = .empty;
        try symptoms.appendSlice(arena, a.symptoms);
        for (b.symptoms) |symptom| {
            if (a.shows(symptom)) both.saving += alike.get(symptom.kind) else try symptoms.append(arena, symptom);
        }
        both.symptoms = symptoms.items;
        return both;
    }

    fn shows(g: Group, symptom: Symptom) bool {
        for (g.symptoms) |each| if (each.isLike(symptom)) return true;
        return false;
    }

    /// Whether a case of a later class fails through this very fault, whatever else it would show.
    fn explains(g: Group, result: *const Result) bool {
        const symptom = result.symptom;
        const is_exact = isDecisive(result) or (symptom.isStop() and symptom.call.len > 0);
        for (g.cases) |other| {
            if (!other.symptom.isLike(symptom)) continue;
            if (is_exact or (hasRuleOf(other, result) and other.isExpected() == result.isExpected())) return true;
        }
        return false;
    }

    /// Whether the case belongs to this seed.
    fn repeats(g: Group, result: *const Result) bool {
        const first, const symptom = .{ g.cases[0], result.symptom };
        if (!first.symptom.isLike(symptom) or isDecisive(first) != isDecisive(result)) return false;
        if (isDecisive(result) or result.telling.set_up_call.len > 0) return true;
        const is_vague = symptom.kind == .leak or (symptom.kind == .hang and symptom.call.len == 0);
        return hasRuleOf(first, result) and (!is_vague or std.mem.eql(u8, first.case.cites, result.case.cites));
    }

    fn length(g: Group, clues: Clues) f64 {
        var places: usize = 0;
        var wrong_names: usize = 0;
        for (g.symptoms) |symptom| {
            places += @intFromBool(symptom.place != null);
            wrong_names += @intFromBool(symptom.isWrongName());
        }
        var sum = clues.length(g.common, g.seeds) - g.saving + another_symptom * float(g.symptoms.len - 1);
        if (wrong_names > 0 and wrong_names < g.symptoms.len) sum += wrong_names_among_others;
        sum += another_call_with_errors * float(g.failingCalls(null) -| 1);
        return sum + another_fix * float((places -| 1) + (g.failingCalls("Unexpected") -| 1));
    }

    /// How many entries return an error where they should not, or the one called `name`.
    fn failingCalls(g: Group, name: ?[]const u8) usize {
        var count: usize = 0;
        for (g.symptoms, 0..) |symptom, index| {
            if (symptom.kind != .@"error" or symptom.call.len == 0) continue;
            if (name) |wanted| {
                count += @intFromBool(std.mem.eql(u8, symptom.detail, wanted));
            } else count += for (g.symptoms[0..index]) |earlier| {
                if (earlier.kind == .@"error" and std.mem.eql(u8, earlier.call, symptom.call)) break 0;
            } else 1;
        }
        return count;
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
