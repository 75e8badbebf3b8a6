//! Tasks that need nothing but a core.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;
const Compute = @This();

pub const about: iobench.Scenario = .{
    .name = "compute",
    .version = 1,
    .kind = .steady,
    .description = "Starts 64 tasks with Group.concurrent that only calculate, and awaits them.",
    .why = "Shows whether work reaches every thread, and how small a task can be before more threads stop helping.",
    .operation = "task",
    .params = &.{.{ .name = "steps", .description = "multiplications in each task; each takes about 2 ns", .max = 10_000_000 }},
    .sweeps = .{
        .quick = &.{"threads=1,2,4"},
        .full = &.{"steps=1k,20k threads=1,2,4,8,16"},
    },
    .gate = .{ .timed = false },
};

pub const Params = struct { steps: u32 = 20_000 };

const tasks = 64;

pub fn needs(params: Params) iobench.Scenario.Needs {
    const batch_ns = @as(u64, params.steps) * 2 * tasks;
    return .{ .time_ns = batch_ns, .slice_ns = batch_ns };
}

trial: *iobench.Trial,
steps: u32,
expected: [tasks]u64 = undefined,

pub fn init(self: *Compute, trial: *iobench.Trial, params: Params) !void {
    self.* = .{ .trial = trial, .steps = params.steps };
    for (&self.expected, 0..) |*result, seed| scramble(seed, params.steps, result);
}

/// Each step needs the one before, so no compiler can shorten the chain.
fn scramble(seed: u64, steps: u32, result: *u64) void {
    var value = seed + 1;
    for (0..steps) |_| value = (value ^ value >> 29) *% 0x9e3779b97f4a7c15;
    result.* = value;
}

pub fn run(self: *Compute, ops: u64) !u64 {
    const io = self.trial.io;
    var done: u64 = 0;
    while (done < ops) : (done += tasks) {
        var results: [tasks]u64 = @splat(0);
        var group: Io.Group = .init;
        defer group.cancel(io);
        for (&results, 0..) |*result, seed| try group.concurrent(io, scramble, .{ seed, self.steps, result });
        try group.await(io);
        if (!std.mem.eql(u64, &results, &self.expected)) return self.trial.wrong("a task gave a wrong result", .{});
    }
    return done;
}

pub fn deinit(_: *Compute) void {}
