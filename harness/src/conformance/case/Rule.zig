//! Something that `std.Io` promises, or that programs rely on. Every case tests one rule.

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
