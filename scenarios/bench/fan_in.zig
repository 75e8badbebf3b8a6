//! Many producers, and one consumer.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;
const FanIn = @This();

pub const about: iobench.Scenario = .{
    .name = "fan-in",
    .version = 1,
    .kind = .steady,
    .description = "Tasks put numbers into one Io.Queue, from which one task takes them.",
    .why = "A logger or a collector works like this: the queue is mostly full, and the producers wait.",
    .operation = "message",
    .params = &.{
        .{ .name = "producers", .description = "how many tasks put", .max = 1000 },
        .{ .name = "capacity", .description = "messages that the queue holds", .max = 1_000_000 },
    },
    .sweeps = .{ .full = &.{ "producers=1,8,64 capacity=1,64", "threads=1,2,4,8,16" } },
};

pub const Params = struct { producers: u16 = 8, capacity: u32 = 64 };

trial: *iobench.Trial,
producers: u16,
slots: []u64,

pub fn init(self: *FanIn, trial: *iobench.Trial, params: Params) !void {
    self.* = .{ .trial = trial, .producers = params.producers, .slots = try trial.gpa.alloc(u64, params.capacity) };
}

fn produce(io: Io, queue: *Io.Queue(u64), first: u64, count: u64) void {
    for (first..first + count) |number| queue.putOne(io, number) catch return;
}

pub fn run(self: *FanIn, ops: u64) !u64 {
    const io = self.trial.io;
    const share = try std.math.divCeil(u64, ops, self.producers);
    var queue: Io.Queue(u64) = .init(self.slots);
    var group: Io.Group = .init;
    defer group.cancel(io);
    for (0..self.producers) |i| try group.concurrent(io, produce, .{ io, &queue, i * share, share });

    const count = share * self.producers;
    var sum: u64 = 0;
    for (0..count) |_| sum +%= try queue.getOne(io);
    try group.await(io);
    if (sum != count * (count - 1) / 2) return self.trial.wrong("a message was changed or delivered twice", .{});
    return count;
}

pub fn deinit(self: *FanIn) void {
    self.trial.gpa.free(self.slots);
}
