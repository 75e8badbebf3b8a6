//! Two tasks hand a number back and forth.

const std = @import("std");
const iobench = @import("iobench");
const shares = @import("task/shares.zig");
const Partner = @import("task/Partner.zig");
const Pingpong = @This();

pub const about: iobench.Scenario = .{
    .name = "pingpong",
    .version = 1,
    .kind = .steady,
    .description = "Two tasks pass a number back and forth over two Io.Queues that hold one each.",
    .why = "Each round trip suspends and wakes a task twice. Every queue, mutex and event has this cost.",
    .operation = "round trip",
    .params = &.{.{ .name = "pairs", .description = "how many pairs of tasks at once", .max = 10_000, .optional = true }},
    .sweeps = .{
        .standard = &.{"pairs=1,64"},
        .full = &.{ "pairs=1,8,64,1k", "pairs=64 threads=1,2,4,8,16" },
    },
};

pub const Params = struct { pairs: u16 = 1 };

pub fn needs(params: Params) iobench.Scenario.Needs {
    // Long enough that starting each pair's task weighs little.
    return .{ .slice_ns = @as(u64, params.pairs) * 100 * std.time.ns_per_us };
}

trial: *iobench.Trial,
partners: []Partner,
ball: u64 = 0,

pub fn init(self: *Pingpong, trial: *iobench.Trial, params: Params) !void {
    self.* = .{ .trial = trial, .partners = try Partner.startMany(trial.gpa, trial.io, params.pairs) };
}

fn play(self: *Pingpong, pair: usize, trips: u64) !void {
    const partner = &self.partners[pair];
    var ball = self.ball;
    for (0..trips) |_| ball = try partner.exchange(ball);
    if (ball != self.ball + trips) return self.trial.wrong("{d} round trips counted to {d}", .{ self.ball + trips, ball });
}

pub fn run(self: *Pingpong, ops: u64) !u64 {
    defer self.ball += ops;
    if (self.partners.len > 1) return shares.run(self.trial, self.partners.len, ops, self, play);
    try self.play(0, ops);
    return ops;
}

pub fn deinit(self: *Pingpong) void {
    Partner.stopMany(self.trial.gpa, self.partners);
}
