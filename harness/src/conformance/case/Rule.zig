//! Something that `std.Io` promises, or that programs rely on. Every case tests one rule.

const std = @import("std");
const Case = @import("Case.zig");
const Rule = @This();

/// Expectation files refer to it, so it never changes.
name: []const u8,
basis: Case.Basis,
/// One sentence, in the suite's own words.
statement: []const u8,
/// Names, areas and patterns, with spaces between them. A case belongs to the first rule that has
/// its basis and matches it.
cases: []const u8,
/// The declaration under `std` that states the rule, where that is not the one that a case calls.
cites: ?[]const u8 = null,
/// What it means if a check of one of its cases fails.
harm: Severity = .wrong_answer,
/// Failures of this sort break this rule, whichever case shows them.
takes: ?Sweep = null,
/// The released rule that had its cases. A line of the expectations for that one still covers them.
split_from: ?[]const u8 = null,

/// The worst comes first.
pub const Severity = enum { data_loss, hang_or_crash, wrong_answer, not_implemented, wrong_error_name };

/// What every case checks, beside its own rule.
pub const Sweep = enum {
    /// Something is left after the runtime has shut down.
    leaks,
    /// A call that has to fail returns `error.Unexpected`, which its type allows.
    unnamed_errors,
};

pub fn contract(name: []const u8, statement: []const u8, cases: []const u8) Rule {
    return .{ .name = name, .basis = .contract, .statement = statement, .cases = cases };
}

pub fn customary(name: []const u8, statement: []const u8, cases: []const u8) Rule {
    return .{ .name = name, .basis = .customary, .statement = statement, .cases = cases };
}

pub fn statedBy(rule: Rule, declaration: []const u8) Rule {
    var changed = rule;
    changed.cites = declaration;
    return changed;
}

pub fn brokenAs(rule: Rule, harm: Severity) Rule {
    var changed = rule;
    changed.harm = harm;
    return changed;
}

pub fn taking(rule: Rule, sweep: Sweep) Rule {
    var changed = rule;
    changed.takes = sweep;
    return changed;
}

pub fn splitFrom(rule: Rule, released_name: []const u8) Rule {
    var changed = rule;
    changed.split_from = released_name;
    return changed;
}

/// Whether `rule:NAME` in an expectations file covers its cases.
pub fn answersTo(rule: Rule, name: []const u8) bool {
    return std.mem.eql(u8, rule.name, name) or std.mem.eql(u8, rule.split_from orelse return false, name);
}
