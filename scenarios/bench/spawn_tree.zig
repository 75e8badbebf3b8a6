//! Tasks that start tasks.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;
const SpawnTree = @This();

pub const about: iobench.Scenario = .{
    .name = "spawn-tree",
    .version = 1,
    .kind = .steady,
    .description = "Each task starts two more with io.concurrent and awaits them, down to the leaves.",
    .why = "Tasks start on every thread, and the order in which they run decides how many are alive at once.",
    .operation = "task",
    .params = &.{.{ .name = "levels", .description = "the depth of the tree; each level doubles the leaves", .max = 20 }},
    .sweeps = .{ .full = &.{ "levels=2,7,12", "threads=1,2,4,8,16" } },
    .gate = .{ .timed = false },
};

pub const Params = struct { levels: u5 = 7 };

pub fn needs(params: Params) iobench.Scenario.Needs {
    return .{ .time_ns = tasksIn(params.levels) * 20 * std.time.ns_per_us };
}

fn tasksIn(levels: u5) u64 {
    return (@as(u64, 2) << levels) - 2;
}

trial: *iobench.Trial,
levels: u5,

pub fn init(self: *SpawnTree, trial: *iobench.Trial, params: Params) !void {
    self.* = .{ .trial = trial, .levels = params.levels };
}

/// Adds up the numbers of the leaves below it, which start at `first`.
fn sum(io: Io, first: u64, levels: u5) Io.ConcurrentError!u64 {
    if (levels == 0) return first;
    var left = try io.concurrent(sum, .{ io, first, levels - 1 });
    errdefer _ = left.await(io) catch {};
    var right = try io.concurrent(sum, .{ io, first + (@as(u64, 1) << levels - 1), levels - 1 });
    errdefer _ = right.await(io) catch {};
    return try left.await(io) + try right.await(io);
}

pub fn run(self: *SpawnTree, ops: u64) !u64 {
    const leaves = @as(u64, 1) << self.levels;
    var done: u64 = 0;
    while (done < ops) : (done += tasksIn(self.levels)) {
        const total = try sum(self.trial.io, 0, self.levels);
        if (total != leaves * (leaves - 1) / 2) {
            return self.trial.wrong("{d} leaves added up to {d}", .{ leaves, total });
        }
    }
    return done;
}

pub fn deinit(_: *SpawnTree) void {}
