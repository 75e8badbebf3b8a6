//! One thing to fix: the cases that it fails, how bad it is, whose it is, and the one rule that it costs.

const std = @import("std");
const Allocator = std.mem.Allocator;
const Rule = @import("iobench").conformance.Rule;
const Result = @import("../Result.zig");
const grouping = @import("grouping.zig");
const Fault = @This();

/// A sentence, which no other fault of the run has.
text: []const u8,
/// The first is the one to show.
cases: []*Result,
/// Null if it stopped every case in its set-up, and no case of the run tests the call to blame.
rule: ?Rule,
severity: Rule.Severity,
/// How often the first case has failed with its seed. `runs` is 0 until it has been repeated.
repeats: Repeats = .{},

pub const Repeats = struct { failed: u32 = 0, runs: u32 = 0 };

/// The faults behind `results`, the worst first. Sets `blocked_by` in the cases that they block.
pub fn find(arena: Allocator, results: []Result, rules: []const Rule) ![]Fault {
    const groups = try grouping.group(arena, results);
    const faults = try arena.alloc(Fault, groups.len);
    for (faults, groups) |*fault, cases| fault.* = try of(arena, cases, results, rules);
    std.mem.sort(Fault, faults, {}, isWorse);
    var texts: std.StringHashMapUnmanaged(void) = .empty;
    for (faults) |*fault| if (try texts.fetchPut(arena, fault.text, {}) != null) {
        fault.text = try std.fmt.allocPrint(arena, "{s} ({s})", .{ fault.text, fault.cases[0].case.name });
    };
    return faults;
}

fn of(arena: Allocator, cases: []*Result, results: []const Result, rules: []const Rule) !Fault {
    const rule = try brokenRule(arena, cases, results, rules);
    for (cases) |result| {
        result.shows_the_rule = rule != null and std.mem.eql(u8, rule.?.name, ruleShown(result, rules).name);
        if (!result.symptom.isStop() or (result.shows_the_rule and closeness(result) != .set_up)) continue;
        const call = result.symptom.call;
        result.blocked_by = if (call.len > 0) call else try std.mem.concat(arena, u8, &.{ "rule:", rule.?.name });
    }
    std.mem.sort(*Result, cases, {}, isSimpler);
    var severity = cases[0].symptom.severity(cases[0].rule.harm);
    for (cases) |result| {
        const own = result.symptom.severity(result.rule.harm);
        if (result.blocked_by == null and @intFromEnum(own) < @intFromEnum(severity)) severity = own;
    }
    return .{ .text = try describe(arena, cases, rule), .cases = cases, .rule = rule, .severity = severity };
}

/// How much a failure says about the case's own rule, the most first.
const Closeness = enum {
    /// A check failed, or the case was stopped in the very call that it tests.
    subject,
    /// It was stopped in some other call.
    elsewhere,
    /// It was stopped in a call that only prepares it or looks at its effects.
    set_up,
};

fn closeness(result: *const Result) Closeness {
    const call, const cites = .{ result.symptom.call, result.case.cites };
    if (!result.symptom.isStop()) return .subject;
    // An entry's name has that of its function in it, as netConnectIp has `connect`.
    const function = cites[if (std.mem.findScalarLast(u8, cites, '.')) |dot| dot + 1 else 0..];
    const set_up_call = result.telling.set_up_call;
    if (set_up_call.len > 0 and std.mem.startsWith(u8, call, set_up_call))
        return if (std.ascii.endsWithIgnoreCase(call, function)) .subject else .set_up;
    return if (std.ascii.findIgnoreCase(call, function) != null) .subject else .elsewhere;
}

/// Every case also checks for leaks and for the names of errors, which have rules of their own.
fn ruleShown(result: *const Result, rules: []const Rule) Rule {
    const symptom = result.symptom;
    const is_unnamed = symptom.isWrongName() and std.mem.eql(u8, symptom.detail, "Unexpected");
    const is_left = result.isLeftover();
    if (!is_unnamed and !is_left) return result.rule;
    for (rules) |rule| if (rule.takes == @as(Rule.Sweep, if (is_left) .leaks else .unnamed_errors)) return rule;
    return result.rule;
}

/// Of the cases that came closest to their subject: a contract rule if there is one, and of those
/// the one that has the largest share of its cases among the fault's.
fn brokenRule(arena: Allocator, cases: []const *Result, results: []const Result, rules: []const Rule) !?Rule {
    const Candidate = struct { rule: Rule, is_subject: bool = false, failures: usize = 0 };
    var found: std.StringArrayHashMapUnmanaged(Candidate) = .empty;
    for (cases) |result| {
        if (closeness(result) == .set_up) continue;
        const rule = ruleShown(result, rules);
        const candidate = (try found.getOrPutValue(arena, rule.name, .{ .rule = rule })).value_ptr;
        candidate.is_subject = candidate.is_subject or closeness(result) == .subject;
        candidate.failures += 1;
    }
    var best: ?Rule = null;
    var best_rank: [3]usize = @splat(0);
    for (found.values()) |each| {
        var size: usize = 1;
        for (results) |other| size += @intFromBool(std.mem.eql(u8, other.rule.name, each.rule.name));
        const per_mille = 1 + 1000 * each.failures / size;
        const rank = [3]usize{ @intFromBool(each.is_subject), @intFromBool(each.rule.basis == .contract), per_mille };
        if (std.mem.order(usize, &rank, &best_rank) == .gt) best, best_rank = .{ each.rule, rank };
    }
    return best;
}

fn describe(arena: Allocator, cases: []const *Result, rule: ?Rule) ![]const u8 {
    const first = cases[0];
    const symptom, const message = .{ first.symptom, std.mem.sliceTo(first.telling.message, '\n') };
    var alike: usize = 0;
    for (cases) |result| alike += @intFromBool(result.symptom.isLike(symptom));
    if (2 * alike > cases.len or rule == null) {
        if (symptom.place) |place| return std.fmt.allocPrint(arena, "Crash in {s}: {s}", .{ place, message });
        if (symptom.kind == .@"error" and symptom.call.len > 0) return std.fmt.allocPrint(
            arena,
            "{s} returns error.{s} where it should not.",
            .{ symptom.call, symptom.detail },
        );
    }
    if (rule) |broken| return std.fmt.allocPrint(arena, "Broken rule: {s}", .{broken.statement});
    return std.fmt.allocPrint(arena, "Cases cannot be set up, because of {s}: {s}", .{ symptom.call, message });
}

/// The best case to start from is news, reached its subject, is the runtime's own, shows the
/// fault's rule, crashes at a known place if it does, fails by itself, tests the contract, and makes few kinds of call.
fn isSimpler(_: void, a: *Result, b: *Result) bool {
    return std.mem.order(usize, &complexity(a), &complexity(b)) == .lt;
}

fn complexity(result: *const Result) [9]usize {
    return standing(result) ++ [_]usize{
        @intFromBool(!result.shows_the_rule),
        @intFromBool(result.symptom.kind == .crash and result.symptom.place == null),
        @intFromBool(result.telling.races or result.outcome() == .timeout),
        @intFromEnum(result.case.basis),
        result.telling.trace.reached.len,
        result.case.name.len,
    };
}

fn standing(result: *const Result) [3]usize {
    return .{ @intFromBool(result.isExpected()), @intFromBool(result.blocked_by != null), @intFromEnum(result.owner) };
}

/// The cases that could be shown in place of the first one, which comes first.
pub fn candidates(fault: Fault) []*Result {
    const best = standing(fault.cases[0]);
    for (fault.cases, 0..) |result, index| if (!std.meta.eql(standing(result), best)) return fault.cases[0..index];
    return fault.cases;
}

/// Whether the expectations do not list all of its cases.
pub fn isNew(fault: Fault) bool {
    return !fault.cases[0].isExpected();
}

pub fn owner(fault: Fault) Result.Owner {
    return fault.cases[0].owner;
}

pub fn isCustomary(fault: Fault) bool {
    return fault.rule != null and fault.rule.?.basis == .customary;
}

fn isWorse(_: void, a: Fault, b: Fault) bool {
    return std.mem.order(usize, &a.mildness(), &b.mildness()) == .lt;
}

fn mildness(fault: Fault) [4]usize {
    const fewness = std.math.maxInt(usize) - fault.cases.len;
    return .{ @intFromEnum(fault.severity), @intFromEnum(fault.owner()), @intFromBool(fault.isCustomary()), fewness };
}
