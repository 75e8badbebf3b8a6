//! Which rule a case belongs to.

const std = @import("std");
const conformance = @import("iobench").conformance;
const suite = &@import("cases").suite;
const names = @import("names.zig");

/// A case that no rule matches is a rule of its own.
pub fn of(case: *const conformance.Suite.Entry) conformance.Rule {
    for (suite.rules) |rule| {
        if (rule.basis != case.basis) continue;
        var patterns = std.mem.tokenizeScalar(u8, rule.cases, ' ');
        while (patterns.next()) |pattern| if (names.matches(pattern, case.name)) return rule;
    }
    return .{ .name = case.name, .basis = case.basis, .statement = case.name, .cases = case.name };
}

test "every case has a rule, every rule has cases, and no two rules share a name" {
    var counts: std.StringHashMapUnmanaged(usize) = .empty;
    defer counts.deinit(std.testing.allocator);
    for (suite.rules) |rule| try counts.put(std.testing.allocator, rule.name, 0);
    try std.testing.expectEqual(suite.rules.len, counts.count());
    for (suite.cases) |*case| {
        errdefer std.debug.print("{s} has no rule\n", .{case.name});
        (counts.getPtr(of(case).name) orelse return error.NoRule).* += 1;
    }
    for (suite.rules) |rule| {
        errdefer std.debug.print("the rule {s} has no case\n", .{rule.name});
        try std.testing.expect(counts.get(rule.name).? > 0);
    }
}
