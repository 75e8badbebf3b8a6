//! All cases and programs, gathered from the areas' tables and checked at compile time.

const builtin = @import("builtin");
const std = @import("std");
const Case = @import("Case.zig");
const Context = @import("Context.zig");
const Program = @import("Program.zig");
const Rule = @import("Rule.zig");
const Suite = @This();

rules: []const Rule,
cases: []const Entry,
programs: []const Program,
/// Set where the cases are a library's own tests.
library: ?Library = null,

/// One test program of a library, on one runtime.
pub const Library = struct {
    /// What the name of each of its cases begins with.
    prefix: []const u8,
    /// What `runtime=` in an expectations file calls the runtime.
    runtime: []const u8,
    /// False if the library's build has filtered out some tests.
    is_complete: bool,
    /// The library's folder.
    sources: []const u8 = "",
    /// The folders of Zig's and iobench's own code.
    foreign: []const []const u8 = &.{},
};

/// A `Case` as the runner sees it.
pub const Entry = struct {
    name: []const u8,
    cites: []const u8,
    /// As `@typeName` gives it, such as `net.unix`.
    file: []const u8 = "",
    basis: Case.Basis,
    version: u16,
    shutdown: Case.Shutdown,
    prepare: ?*const fn (*Context) anyerror!void,
    follow: ?*const fn (*Context) anyerror!void = null,
    /// Null in a build that `absence` gives a reason for.
    run: ?*const fn (*Context) anyerror!void,
    absence: ?[]const u8 = null,
    finds_fault_of_std: bool = false,
    /// A library's code that runs around every test: before it, if it is listed before the tests.
    is_hook: bool = false,
};

/// `areas` is a tuple of files, each with a `cases` table, a `programs` table or both.
pub fn of(comptime rules: []const Rule, comptime areas: anytype) Suite {
    @setEvalBranchQuota(10_000_000);
    var cases: []const Entry = &.{};
    var programs: []const Program = &.{};
    for (areas) |area| {
        if (@hasDecl(area, "programs")) programs = programs ++ area.programs;
        if (!@hasDecl(area, "cases")) continue;
        var entries: [area.cases.len]Entry = undefined;
        for (&entries, area.cases) |*e, case| e.* = entry(case, @typeName(area));
        cases = cases ++ entries;
    }
    for (rules) |rule| checkCitation(rule.name, rule.cites orelse continue);
    return .{ .rules = rules, .cases = cases, .programs = programs };
}

/// Finds a case whatever the letter case of `name`.
pub fn indexOf(suite: Suite, name: []const u8) ?usize {
    for (suite.cases, 0..) |case, index| {
        if (std.ascii.eqlIgnoreCase(case.name, name)) return index;
    }
    return null;
}

fn entry(comptime case: Case, comptime file: []const u8) Entry {
    const is_in_zig = (builtin.zig_version.major > 0 or builtin.zig_version.minor >= case.first_zig_minor) and
        !(case.may_be_undeclared and missingPart(case.cites) != null);
    const applies = is_in_zig and case.need.unmet() == null;
    checkName(case.name);
    if (is_in_zig) checkCitation(case.name, case.cites);
    return .{
        .name = case.name,
        .cites = case.cites,
        .file = file,
        .basis = case.basis,
        .version = case.version,
        .shutdown = case.shutdown,
        .finds_fault_of_std = case.finds_fault_of_std,
        .absence = if (is_in_zig) case.need.unmet() else "not part of this Zig version",
        .prepare = if (applies and case.Preparation != null) &case.Preparation.?.values else null,
        .follow = if (applies and case.Sequel != null) &case.Sequel.?.values else null,
        .run = if (applies) struct {
            fn run(t: *Context) anyerror!void {
                return @call(.auto, case.Body.values, .{t} ++ case.Arguments.values);
            }
        }.run else null,
    };
}

fn checkName(comptime name: []const u8) void {
    var slashes = 0;
    for (name) |c| switch (c) {
        'a'...'z', '0'...'9', '-' => {},
        '/' => slashes += 1,
        else => slashes = 2,
    };
    if (slashes != 1) @compileError("the case name '" ++ name ++ "' is not like 'area/lower-case-words'");
}

fn checkCitation(comptime name: []const u8, comptime cites: []const u8) void {
    if (missingPart(cites)) |part|
        @compileError(name ++ " cites std." ++ cites ++ ", but there is no '" ++ part ++ "'");
}

/// Follows the dotted path from `std` through declarations and fields. A generic type, such as
/// `Io.Queue`, is entered through an instance of it.
fn missingPart(comptime cites: []const u8) ?[]const u8 {
    var Scope: type = std;
    var start = 0;
    for (cites ++ ".", 0..) |c, end| {
        if (c != '.') continue;
        const part = cites[start..end];
        start = end + 1;
        if (@hasDecl(Scope, part)) {
            if (end == cites.len) return null;
            const found = @field(Scope, part);
            Scope = if (@TypeOf(found) == type) found else found(union(enum) { only: u8 });
        } else if (end != cites.len or !@hasField(Scope, part)) return part;
    }
    return null;
}
