//! The caller of `init` stays on its thread, and never waits behind another task. Many short waits
//! tempt a runtime to run other tasks on that thread.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const Runtime = @import("Runtime.zig");

const Flag = std.atomic.Value(bool);
const wait_count = 500;

pub fn goesOnAfterManyAwaits(kind: Runtime.Kind) !void {
    try goOnAfter(kind, awaitTasks);
}

pub fn goesOnAfterManyQueueWaits(kind: Runtime.Kind) !void {
    try goOnAfter(kind, takeItems);
}

pub fn goesOnAfterManyMutexWaits(kind: Runtime.Kind) !void {
    try goOnAfter(kind, contend);
}

pub fn goesOnAfterManySocketWaits(kind: Runtime.Kind) !void {
    try goOnAfter(kind, converse);
}

/// Meanwhile the only thread that is free is the caller's.
pub fn goesOnWhileThreadsAreRefused(kind: Runtime.Kind) !void {
    const Parts = struct {
        fn allowThreads(limit: linux.rlimit) void {
            _ = linux.poll(undefined, 0, 30);
            _ = linux.setrlimit(.NPROC, &limit);
        }
    };
    if (!kind.isParallel()) return;
    // Root ignores the limit.
    if (linux.geteuid() == 0 and linux.setuid(65534) != 0) return error.SkipZigTest;
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var first = try rt.io.concurrent(same, .{0});
    _ = first.await(rt.io);
    const limit = try std.posix.getrlimit(.NPROC);
    const lifter = try std.Thread.spawn(.{}, Parts.allowThreads, .{limit});
    defer lifter.join();
    try std.posix.setrlimit(.NPROC, .{ .cur = 1, .max = limit.max });
    var stop: Flag = .init(false);
    var spinners: Io.Group = .init;
    defer spinners.cancel(rt.io);
    defer stop.store(true, .monotonic);
    try spinners.concurrent(rt.io, spin, .{&stop});
    try Runtime.nap(rt.io, 5);
}

const Wake = enum { foreign_thread, timer, socket };

fn goOnAfter(kind: Runtime.Kind, comptime waitOften: fn (Io) anyerror!void) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    for (std.enums.values(Wake)) |wake| {
        try waitOften(rt.io);
        if (kind.isParallel()) try waitBesideSpinners(rt.io, wake);
        try expectOwnThread();
    }
}

fn spin(stop: *Flag) void {
    while (!stop.load(.monotonic)) {}
}

fn expectOwnThread() !void {
    try testing.expectEqual(linux.getpid(), linux.gettid());
}

fn waitBesideSpinners(io: Io, wake: Wake) !void {
    const Parts = struct {
        fn wakeSoon(own: Io, event: *Io.Event, socket: linux.fd_t) void {
            _ = linux.poll(undefined, 0, 10);
            event.set(own);
            _ = linux.write(socket, "x", 1);
        }
    };
    const ends = try Runtime.socketPair();
    var event: Io.Event = .unset;
    const waker = try std.Thread.spawn(.{}, Parts.wakeSoon, .{ io, &event, ends[0].socket.handle });
    defer waker.join();
    var stop: Flag = .init(false);
    var spinners: Io.Group = .init;
    defer spinners.cancel(io);
    defer stop.store(true, .monotonic);
    for (0..2) |_| try spinners.concurrent(io, spin, .{&stop});
    switch (wake) {
        .foreign_thread => try event.wait(io),
        .timer => try Runtime.nap(io, 10),
        .socket => try testing.expectEqual('x', try Runtime.receiveByte(io, ends[1])),
    }
    try expectOwnThread();
}

fn same(number: usize) usize {
    return number;
}

fn awaitTasks(io: Io) !void {
    for (0..wait_count) |number| {
        var task = try io.concurrent(same, .{number});
        try testing.expectEqual(number, task.await(io));
        try expectOwnThread();
    }
}

fn takeItems(io: Io) !void {
    const Producer = struct {
        fn run(own: Io, items: *Io.Queue(usize)) !void {
            for (0..wait_count) |number| try items.putOne(own, number);
        }
    };
    var items: Io.Queue(usize) = .init(&.{});
    var producer = try io.concurrent(Producer.run, .{ io, &items });
    for (0..wait_count) |number| {
        try testing.expectEqual(number, try items.getOne(io));
        try expectOwnThread();
    }
    try producer.await(io);
}

/// Each side holds the lock across a wait, so that the other finds it taken.
fn contend(io: Io) !void {
    const Side = struct {
        fn run(own: Io, mutex: *Io.Mutex, is_caller: bool) !void {
            for (0..wait_count / 2) |_| {
                try mutex.lock(own);
                defer mutex.unlock(own);
                if (is_caller) try expectOwnThread();
                try own.sleep(.fromMicroseconds(1), .awake);
            }
        }
    };
    var mutex: Io.Mutex = .init;
    var rival = try io.concurrent(Side.run, .{ io, &mutex, false });
    try Side.run(io, &mutex, true);
    try rival.await(io);
}

fn converse(io: Io) !void {
    const ends = try Runtime.socketPair();
    var server = try io.concurrent(Runtime.echo, .{ io, ends[0] });
    defer server.cancel(io);
    for (0..wait_count) |number| {
        try Runtime.sendByte(io, ends[1], @truncate(number));
        try testing.expectEqual(number % 256, try Runtime.receiveByte(io, ends[1]));
        try expectOwnThread();
    }
}
