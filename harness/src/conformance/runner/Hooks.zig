//! The results of a library's `tests:beforeAll` and `tests:afterAll`. They run in the process of
//! every test, and what goes wrong in one of them is its own result, not the test's.

const std = @import("std");
const Account = @import("search/Account.zig");
const Attempt = @import("Attempt.zig");
const Result = @import("Result.zig");
const Hooks = @This();

results: []Result,

/// Adds to the hooks' results what `whole` says of them, and returns what it says of the test.
pub fn takeShare(hooks: Hooks, arena: std.mem.Allocator, tested: Result, whole: Attempt, seed: u64) !Attempt {
    // The suite lists hooks and tests in the order in which they run.
    const reached = whole.marks.hook orelse if (whole.outcome == .pass) std.math.maxInt(usize) else tested.index;
    for (hooks.results) |*hook| {
        if (hook.index < reached) hook.add(.{ .outcome = .pass }, seed);
        if (hook.index != reached) continue;
        const was_settled = hook.is_settled;
        hook.add(whole, seed);
        if (hook.shown_by == null or hook.is_settled != was_settled) hook.shown_by = tested.case.name;
        const search: ?Account =
            if (whole.search) |found| .{ .tried = found.tried, .outside = found.outside } else null;
        if (hook.index > tested.index) return .{ .outcome = .pass, .marks = whole.marks, .search = search };
        const message = try std.fmt.allocPrint(arena, "not run, because {s} did not pass", .{hook.case.name});
        return .{ .outcome = .skipped, .message = message };
    }
    return whole;
}

/// Those that have hung and never passed.
pub fn hanging(hooks: Hooks, arena: std.mem.Allocator) ![]const u32 {
    var found: std.ArrayList(u32) = .empty;
    for (hooks.results) |hook| {
        const hangs = hook.counts.get(.timeout) > 0 and hook.counts.get(.pass) == 0;
        if (hangs) try found.append(arena, @intCast(hook.index));
    }
    return found.items;
}

pub fn settled(hooks: Hooks, arena: std.mem.Allocator) ![]const u32 {
    var found: std.ArrayList(u32) = .empty;
    for (hooks.results) |hook| if (hook.is_settled) try found.append(arena, @intCast(hook.index));
    return found.items;
}

pub fn areExpected(hooks: Hooks) bool {
    for (hooks.results) |hook| if (!hook.isExpected()) return false;
    return true;
}
