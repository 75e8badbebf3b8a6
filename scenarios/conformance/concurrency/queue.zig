//! `Io.Queue`.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const tasks = @import("tasks.zig");
const waiting = @import("../fixtures/waiting.zig");
const Counter = tasks.Counter;

pub const cases = [_]Case{
    contract("queue/keeps-order-without-a-buffer", "Io.Queue.getOne", keepsOrder).with(.{0}),
    contract("queue/keeps-order-with-one-slot", "Io.Queue.getOne", keepsOrder).with(.{1}),
    contract("queue/keeps-order-around-the-ring", "Io.Queue.getOne", keepsOrder).with(.{7}),
    contract("queue/many-producers-and-consumers", "Io.Queue", manyToMany),
    contract("queue/put-waits-for-room", "Io.Queue.put", putWaits),
    contract("queue/get-waits-for-its-minimum", "Io.Queue.get", getWaitsForMinimum),
    contract("queue/close-frees-getters-and-putters", "Io.Queue.close", closeFreesAll),
    contract("queue/canceled-put-adds-nothing", "Io.Queue.put", canceledPut),
    contract("queue/canceled-put-reports-its-progress", "Io.Queue.put", partialPut),
    contract("queue/canceled-get-reports-its-progress", "Io.Queue.get", partialGet),
    contract("queue/uncancelable-calls-keep-the-request", "Io.Queue.getUncancelable", uncancelable),
} ++
    waiting.onCondition(waiting.cases("queue/get", "Io.Queue.get", contract, Get, .{}));

const Queue = Io.Queue(u32);

fn produce(io: Io, queue: *Queue, count: u32) !void {
    for (0..count) |i| try queue.putOne(io, @intCast(i));
}

fn keepsOrder(t: *Context, capacity: usize) !void {
    var queue: Queue = .init(try t.arena.alloc(u32, capacity));
    var producer = try t.io.concurrent(produce, .{ t.io, &queue, 500 });
    for (0..500) |i| t.expectEqual("the element", i, try queue.getOne(t.io));
    try producer.await(t.io);
}

fn manyToMany(t: *Context) !void {
    var buffer: [4]u32 = undefined;
    var queue: Queue = .init(&buffer);
    var seen: [200]Counter = @splat(.{});
    var consumers: Io.Group = .init;
    for (0..4) |_| try consumers.concurrent(t.io, struct {
        fn task(io: Io, shared: *Queue, counters: []Counter) void {
            while (true) counters[shared.getOne(io) catch return].add();
        }
    }.task, .{ t.io, &queue, &seen });
    try tasks.together(t, 4, produce, .{ t.io, &queue, seen.len });
    queue.close(t.io);
    try consumers.await(t.io);
    for (&seen) |*counter| t.expectEqual("deliveries of a value that four producers put", 4, counter.get());
}

fn putWaits(t: *Context) !void {
    var buffer: [2]u32 = undefined;
    var queue: Queue = .init(&buffer);
    var putter = try t.startBlocked(Queue.putAll, .{ &queue, t.io, &.{ 1, 2, 3, 4, 5 } });
    for (1..6) |i| t.expectEqual("the element", i, try queue.getOne(t.io));
    try putter.await(t.io);
}

fn getWaitsForMinimum(t: *Context) !void {
    var queue: Queue = .init(&.{});
    var got: [5]u32 = undefined;
    var getter = try t.startBlocked(Queue.get, .{ &queue, t.io, &got, 3 });
    try produce(t.io, &queue, 3);
    t.expectEqual("elements", 3, try getter.await(t.io));
    t.expectEqual("the elements", [3]u32{ 0, 1, 2 }, got[0..3].*);
}

fn closeFreesAll(t: *Context) !void {
    var queues: [2]Queue = @splat(.init(&.{}));
    var getters: [3]Io.Future((Io.QueueClosedError || Io.Cancelable)!u32) = undefined;
    for (&getters) |*getter| getter.* = try t.io.concurrent(Queue.getOne, .{ &queues[0], t.io });
    var putter = try t.startBlocked(Queue.putOne, .{ &queues[1], t.io, 1 });
    for (&queues) |*queue| queue.close(t.io);
    for (&getters) |*getter| t.expectError(error.Closed, getter.await(t.io));
    t.expectError(error.Closed, putter.await(t.io));
}

fn canceledPut(t: *Context) !void {
    var queue: Queue = .init(&.{});
    try t.expectCanceledDuring(Queue.putOne, .{ &queue, t.io, 1 });
    var got: [1]u32 = undefined;
    t.expectEqual("elements", 0, try queue.get(t.io, &got, 0));
}

fn partialPut(t: *Context) !void {
    var buffer: [2]u32 = undefined;
    var queue: Queue = .init(&buffer);
    try t.expectCanceledDuring(struct {
        fn task(context: *Context, shared: *Queue) !void {
            context.expectEqual("elements put", 2, try shared.put(context.io, &.{ 1, 2, 3, 4 }, 4));
            try context.io.checkCancel();
        }
    }.task, .{ t, &queue });
}

fn partialGet(t: *Context) !void {
    var buffer: [2]u32 = undefined;
    var queue: Queue = .init(&buffer);
    try produce(t.io, &queue, 2);
    try t.expectCanceledDuring(struct {
        fn task(context: *Context, shared: *Queue) !void {
            var got: [4]u32 = undefined;
            context.expectEqual("elements got", 2, try shared.get(context.io, &got, 4));
            try context.io.checkCancel();
        }
    }.task, .{ t, &queue });
}

fn uncancelable(t: *Context) !void {
    var queue: Queue = .init(&.{});
    var partner = try t.io.concurrent(struct {
        fn task(context: *Context, shared: *Queue) !void {
            context.settle();
            try shared.putOne(context.io, 1 + try shared.getOne(context.io));
        }
    }.task, .{ t, &queue });
    try t.expectCanceledBefore(struct {
        fn task(context: *Context, shared: *Queue) !void {
            try shared.putOneUncancelable(context.io, 1);
            context.expectEqual("the answer", 2, try shared.getOneUncancelable(context.io));
            try context.io.checkCancel();
        }
    }.task, .{ t, &queue });
    try partner.await(t.io);
}

const Get = struct {
    queue: Io.Queue(u32),

    pub fn init(t: *Context) !Get {
        return .{ .queue = .init(try t.arena.alloc(u32, 1)) };
    }
    pub fn call(g: *Get, t: *Context) !void {
        t.expectEqual("the element", 7, try g.queue.getOne(t.io));
    }
    pub fn release(g: *Get, t: *Context) !void {
        try g.queue.putOne(t.io, 7);
    }
    pub fn finish(g: *Get, t: *Context) !void {
        var rest: [1]u32 = undefined;
        t.expectEqual("elements left", 0, try g.queue.get(t.io, &rest, 0));
    }
};
