//! What is particular to this scheduler. The conformance suite covers `std.Io` itself, and
//! `runtimes/tests` what needs a process of its own.

const std = @import("std");
const Io = std.Io;
const testing = std.testing;
const RunQueue = @import("RunQueue.zig");
const Runtime = @import("Runtime.zig");

const Counter = std.atomic.Value(u32);
/// For tests with many tasks or runtimes, because address space costs memory under an emulator.
const small_stacks: @FieldType(Runtime.Options, "stacks") = .{ .size = 256 * 1024 };

/// Holds its thread until all have arrived, so it ends only if each got a thread of its own.
fn meet(arrived: *Counter, count: u32) std.Thread.Id {
    _ = arrived.fetchAdd(1, .monotonic);
    while (arrived.load(.monotonic) < count) std.Thread.yield() catch {};
    return std.Thread.getCurrentId();
}

test "sleeping threads wake, and steal from one that is busy" {
    for ([_]@FieldType(Runtime.Options, "backend"){ .auto, .epoll }) |backend| {
        const rt = try Runtime.init(testing.allocator, .{ .threads = 4, .backend = backend });
        defer rt.deinit();
        const io = rt.io();
        for (0..20) |round| {
            try io.sleep(.fromMicroseconds(@intCast(round * 20)), .awake);
            var arrived: Counter = .init(0);
            var others: [3]Io.Future(std.Thread.Id) = undefined;
            for (&others) |*other| other.* = try io.concurrent(meet, .{ &arrived, 4 });
            const own = meet(&arrived, 4);
            for (&others) |*other| try testing.expect(other.await(io) != own);
        }
    }
}

fn nap(io: Io, count: *Counter) Io.Cancelable!void {
    try io.sleep(.fromMicroseconds(50), .awake);
    _ = count.fetchAdd(1, .monotonic);
}

test "the caller of init stays on its thread" {
    const rt = try Runtime.init(testing.allocator, .{ .threads = 3 });
    defer rt.deinit();
    const io = rt.io();
    const home = std.os.linux.gettid();
    var count: Counter = .init(0);
    for (0..100) |_| {
        var group: Io.Group = .init;
        for (0..8) |_| try group.concurrent(io, nap, .{ io, &count });
        try group.await(io);
        try testing.expectEqual(home, std.os.linux.gettid());
    }
}

fn waitOnPool(io: Io) !void {
    for (0..200) |_| _ = try Io.Dir.cwd().statFile(io, ".", .{});
}

test "a worker that another thread has woken can be woken again" {
    for ([_]u16{ 1, 2 }) |threads| {
        const rt = try Runtime.init(testing.allocator, .{ .threads = threads, .file_calls = .pool });
        defer rt.deinit();
        var waiting = try rt.io().concurrent(waitOnPool, .{rt.io()});
        try waiting.await(rt.io());
        const idlers = &rt.scheduler.idlers;
        if (threads == 1) try testing.expect(idlers.sleeping_count.raw + idlers.searching_count.raw == 0);
    }
}

fn record(order: *Counter, place: u32, in_order: *bool) void {
    if (order.fetchAdd(1, .monotonic) != place) in_order.* = false;
}

test "tasks that overflow the run queue keep their order" {
    const rt = try Runtime.init(std.heap.smp_allocator, .{ .threads = 1, .stacks = small_stacks });
    defer rt.deinit();
    var order: Counter = .init(0);
    var in_order = true;
    var group: Io.Group = .init;
    for (0..3 * RunQueue.capacity) |place| {
        try group.concurrent(rt.io(), record, .{ &order, @intCast(place), &in_order });
    }
    try group.await(rt.io());
    try testing.expect(in_order and order.raw == 3 * RunQueue.capacity);
}

test "a task that a timer woke goes before a backlog, and does not starve it" {
    const Parts = struct {
        fn tick(io: Io, backlog_done: *Counter, seen: *u32) Io.Cancelable!void {
            try io.sleep(.fromNanoseconds(1), .awake);
            seen.* = @min(seen.*, backlog_done.raw);
            while (true) try io.sleep(.fromNanoseconds(1), .awake);
        }

        fn count(done: *Counter) void {
            done.raw += 1;
        }
    };
    const rt = try Runtime.init(std.heap.smp_allocator, .{ .threads = 1, .stacks = small_stacks });
    defer rt.deinit();
    var done: Counter = .init(0);
    var seen: u32 = std.math.maxInt(u32);
    var tickers: Io.Group = .init;
    defer tickers.cancel(rt.io());
    for (0..100) |_| try tickers.concurrent(rt.io(), Parts.tick, .{ rt.io(), &done, &seen });
    var backlog: Io.Group = .init;
    for (0..1000) |_| try backlog.concurrent(rt.io(), Parts.count, .{&done});
    try backlog.await(rt.io());
    try testing.expect(seen < 100);
}

test "two runtimes can share a thread, and end in either order" {
    const first = try Runtime.init(testing.allocator, .{ .threads = 1 });
    const second = try Runtime.init(testing.allocator, .{ .threads = 1 });
    defer second.deinit();
    var count: Counter = .init(0);
    for ([_]*Runtime{ first, second }) |rt| {
        var napping = try rt.io().concurrent(nap, .{ rt.io(), &count });
        try napping.await(rt.io());
    }
    first.deinit();
    try nap(second.io(), &count);
    try testing.expectEqual(3, count.raw);
}

fn startAndSpawn(gpa: std.mem.Allocator) !void {
    const rt = try Runtime.init(gpa, .{ .threads = 1, .stacks = small_stacks });
    defer rt.deinit();
    var count: Counter = .init(0);
    var group: Io.Group = .init;
    defer group.cancel(rt.io());
    for (0..70) |_| group.concurrent(rt.io(), nap, .{ rt.io(), &count }) catch return error.OutOfMemory;
    try group.await(rt.io());
    try testing.expectEqual(70, count.raw);
}

test "any allocation may fail, and nothing leaks" {
    try testing.checkAllAllocationFailures(std.heap.smp_allocator, startAndSpawn, .{});
}
