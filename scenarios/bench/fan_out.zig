//! One producer, and many consumers.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;
const FanOut = @This();

pub const about: iobench.Scenario = .{
    .name = "fan-out",
    .version = 1,
    .kind = .steady,
    .description = "One task puts numbers into an Io.Queue, and each is taken by one of many tasks.",
    .why = "A worker pool works like this: the queue is mostly empty, and the consumers wait.",
    .operation = "message",
    .params = &.{
        .{ .name = "consumers", .description = "how many tasks take", .max = 1000 },
        .{ .name = "capacity", .description = "messages that the queue holds", .max = 1_000_000 },
    },
    .sweeps = .{ .full = &.{ "consumers=1,8,64 capacity=1,64", "threads=1,2,4,8,16" } },
};

pub const Params = struct { consumers: u16 = 8, capacity: u32 = 64 };

trial: *iobench.Trial,
consumers: u16,
slots: []u64,

pub fn init(self: *FanOut, trial: *iobench.Trial, params: Params) !void {
    self.* = .{ .trial = trial, .consumers = params.consumers, .slots = try trial.gpa.alloc(u64, params.capacity) };
}

fn consume(io: Io, queue: *Io.Queue(u64), total: *std.atomic.Value(u64)) void {
    var sum: u64 = 0;
    while (queue.getOne(io)) |number| sum +%= number else |_| {}
    // It is read after the group is awaited, which orders it.
    _ = total.fetchAdd(sum, .monotonic);
}

pub fn run(self: *FanOut, ops: u64) !u64 {
    const io = self.trial.io;
    var queue: Io.Queue(u64) = .init(self.slots);
    var total: std.atomic.Value(u64) = .init(0);
    var group: Io.Group = .init;
    defer group.cancel(io);
    for (0..self.consumers) |_| try group.concurrent(io, consume, .{ io, &queue, &total });

    for (0..ops) |number| try queue.putOne(io, number);
    queue.close(io);
    try group.await(io);
    if (total.load(.monotonic) != ops * (ops - 1) / 2) {
        return self.trial.wrong("a message was lost, changed or delivered twice", .{});
    }
    return ops;
}

pub fn deinit(self: *FanOut) void {
    self.trial.gpa.free(self.slots);
}
