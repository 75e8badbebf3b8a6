//! What faults have shown in all of a program's tests. Each cause becomes a case of its own, once, and is named
//! after the first test that has shown it.

const std = @import("std");
const conformance = @import("iobench").conformance;
const Attempt = @import("../Attempt.zig");
const Build = @import("../Build.zig");
const Expectations = @import("../Expectations.zig");
const Result = @import("../Result.zig");
const names = @import("../names.zig");
const Findings = @This();

/// Its catalog grows by the findings.
expectations: Expectations,
/// By cause.
results: std.StringArrayHashMapUnmanaged(Result) = .empty,
tried_sites: std.StringArrayHashMapUnmanaged(void) = .empty,

/// What a keeper is told of the tests before its own.
pub const Progress = struct { causes: []const []const u8, sites: []const []const u8 };

pub fn progress(findings: *const Findings) Progress {
    return .{ .causes = findings.results.keys(), .sites = findings.tried_sites.keys() };
}

/// Returns the results that are new.
pub fn add(findings: *Findings, arena: std.mem.Allocator, tested: Result, attempt: Attempt, seed: u64) ![]const Result {
    const search = attempt.search orelse return &.{};
    for (search.tried_sites) |site| try findings.tried_sites.put(arena, site, {});
    const count = findings.results.count();
    for (attempt.findings) |found| if (!findings.results.contains(found.cause.?)) {
        const case = try arena.create(conformance.Suite.Entry);
        case.* = tested.case.*;
        case.name = try names.ofFinding(arena, tested.case.name, found.cause.?);
        const cases = &findings.expectations.catalog.cases;
        cases.* = try std.mem.concat(arena, []const u8, &.{ cases.*, &.{case.name} });
        var result: Result = .{
            .index = cases.len - 1,
            .case = case,
            .rule = tested.rule,
            .expectation = findings.expectations.find(cases.len - 1, Build.this),
            .shown_by = tested.case.name,
        };
        result.add(found, seed);
        try findings.results.put(arena, found.cause.?, result);
    };
    return findings.results.values()[count..];
}
