//! Two tasks hand a number back and forth.

const iobench = @import("iobench");
const Partner = @import("task/Partner.zig");
const Pingpong = @This();

pub const about: iobench.Scenario = .{
    .name = "pingpong",
    .version = 1,
    .kind = .steady,
    .description = "Two tasks pass a number back and forth over two Io.Queues that hold one each.",
    .why = "Each round trip suspends and wakes a task twice. Every queue, mutex and event has this cost.",
    .operation = "round trip",
};

pub const Params = struct {};

trial: *iobench.Trial,
partner: Partner = undefined,
ball: u64 = 0,

pub fn init(self: *Pingpong, trial: *iobench.Trial, _: Params) !void {
    self.* = .{ .trial = trial };
    try self.partner.start(trial.io);
}

pub fn run(self: *Pingpong, ops: u64) !u64 {
    var ball = self.ball;
    for (0..ops) |_| ball = try self.partner.exchange(ball);
    self.ball += ops;
    if (ball != self.ball) {
        return self.trial.wrong("{d} round trips counted to {d}", .{ self.ball, ball });
    }
    return ops;
}

pub fn deinit(self: *Pingpong) void {
    self.partner.stop();
}
