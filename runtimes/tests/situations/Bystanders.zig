//! Tasks that wait for timers, sockets, timeouts and cancels, and must go on whatever others do.
//! There are several of each, so that some wait on every thread.

const std = @import("std");
const Io = std.Io;
const testing = std.testing;
const Runtime = @import("Runtime.zig");
const Bystanders = @This();

io: Io,
tasks: Io.Group = .init,
connections: [count][2]Io.net.Stream = undefined,
silent: [count]Io.net.Socket = undefined,
sleep_counts: [count]Counter = @splat(.init(0)),
timeout_counts: [count]Counter = @splat(.init(0)),

const count = 6;
const Counter = std.atomic.Value(u32);

pub fn start(bystanders: *Bystanders, io: Io) !void {
    bystanders.* = .{ .io = io };
    for (
        &bystanders.connections,
        &bystanders.silent,
        &bystanders.sleep_counts,
        &bystanders.timeout_counts,
    ) |*ends, *silent, *sleeps, *timeouts| {
        ends.* = try Runtime.socketPair();
        silent.* = try Runtime.loopback.bind(io, .{ .mode = .dgram });
        try bystanders.tasks.concurrent(io, Runtime.echo, .{ io, ends[0] });
        try bystanders.tasks.concurrent(io, keepSleeping, .{ io, sleeps });
        try bystanders.tasks.concurrent(io, keepTimingOut, .{ io, silent.*, timeouts });
    }
    try bystanders.expectProgress();
}

fn keepSleeping(io: Io, sleeps: *Counter) Io.Cancelable!void {
    while (true) : (_ = sleeps.fetchAdd(1, .monotonic)) try Runtime.nap(io, 2);
}

fn keepTimingOut(io: Io, socket: Io.net.Socket, timeouts: *Counter) Io.Cancelable!void {
    var buffer: [1]u8 = undefined;
    const timeout: Io.Timeout = .{ .duration = .{ .raw = .fromMilliseconds(2), .clock = .awake } };
    while (true) _ = socket.receiveTimeout(io, &buffer, timeout) catch |err| switch (err) {
        error.Timeout => timeouts.fetchAdd(1, .monotonic),
        error.Canceled => return error.Canceled,
        else => std.debug.panic("{t}", .{err}),
    };
}

/// Hangs if one of them is held up.
pub fn expectProgress(bystanders: *Bystanders) !void {
    const io = bystanders.io;
    const before = bystanders.timerCounts();
    for (bystanders.connections, 0..) |ends, number| {
        try Runtime.sendByte(io, ends[1], @intCast(number));
        try testing.expectEqual(number, try Runtime.receiveByte(io, ends[1]));
    }
    while (!bystanders.timersPassed(before)) try Runtime.inTask(io, Runtime.nap, .{ io, 1 });
}

pub fn timerCounts(bystanders: *Bystanders) [2 * count]u32 {
    var counts: [2 * count]u32 = undefined;
    for (&bystanders.sleep_counts, counts[0..count]) |*counter, *value| value.* = counter.load(.monotonic);
    for (&bystanders.timeout_counts, counts[count..]) |*counter, *value| value.* = counter.load(.monotonic);
    return counts;
}

/// Whether each timer has been set and has fired since those counts were taken.
pub fn timersPassed(bystanders: *Bystanders, before: [2 * count]u32) bool {
    for (before, bystanders.timerCounts()) |old, new| if (new < old + 2) return false;
    return true;
}

/// Hangs if a cancel is held up.
pub fn cancel(bystanders: *Bystanders) void {
    bystanders.tasks.cancel(bystanders.io);
    for (bystanders.connections, bystanders.silent) |ends, silent| {
        for (ends) |end| end.close(bystanders.io);
        silent.close(bystanders.io);
    }
}

/// Their whole life, as a test that a runtime works.
pub fn exercise(io: Io) !void {
    var bystanders: Bystanders = undefined;
    try bystanders.start(io);
    bystanders.cancel();
}
