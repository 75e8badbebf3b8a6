//! Correct code that is easy to mistake for a race, a deadlock or an endless loop, and one race that is easy to miss.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const io = testing.io;
const loopback: Io.net.IpAddress = .{ .ip4 = .loopback(0) };

fn churn(gpa: std.mem.Allocator) void {
    for (0..5) |_| gpa.destroy(gpa.create(u64) catch return);
}

test "a Threaded whose allocator has a lock" {
    var gpa: std.heap.DebugAllocator(.{}) = .init;
    defer _ = gpa.deinit();
    var threaded: Io.Threaded = .init(gpa.allocator(), .{});
    defer threaded.deinit();
    var group: Io.Group = .init;
    for (0..3) |_| try group.concurrent(threaded.io(), churn, .{gpa.allocator()});
    try group.await(threaded.io());
}

test "a Threaded writes all to a pipe" {
    var threaded: Io.Threaded = .init(testing.allocator, .{});
    defer threaded.deinit();
    var pipe: [2]linux.fd_t = undefined;
    _ = linux.pipe(&pipe);
    const file: Io.File = .{ .handle = pipe[1], .flags = .{ .nonblocking = false } };
    try testing.expectEqual(10_000, try file.writeStreaming(threaded.io(), "", &.{&@as([10_000]u8, @splat(1))}, 1));
}

test "a long loop checks a flag" {
    var stop: std.atomic.Value(bool) = .init(false);
    var rounds: usize = 0;
    while (rounds < 1_500_000 and !stop.load(.monotonic)) rounds += 1;
    try testing.expectEqual(1_500_000, rounds);
}

fn drain(stream: Io.net.Stream) !usize {
    var buffer: [64]u8 = undefined;
    var reader = stream.reader(io, &buffer);
    return reader.interface.discardRemaining() catch reader.err.?;
}

fn send(stream: Io.net.Stream, bytes: []const u8) !void {
    var writer = stream.writer(io, &.{});
    try writer.interface.writeAll(bytes);
}

fn answer(stream: Io.net.Stream, seen: *usize) !void {
    defer stream.close(io);
    seen.* = try drain(stream);
    try send(stream, "ok");
}

test "answers order accesses on many half-closed connections" {
    var server = try loopback.listen(io, .{});
    defer server.deinit(io);
    var pairs: [50][2]Io.net.Stream = undefined;
    for (&pairs) |*pair| pair.* = .{ try server.socket.address.connect(io, .{ .mode = .stream }), try server.accept(io) };
    for (pairs) |pair| {
        defer pair[0].close(io);
        var seen: usize = 0;
        var answering = try io.concurrent(answer, .{ pair[1], &seen });
        defer answering.await(io) catch {};
        try send(pair[0], "hello");
        try pair[0].shutdown(io, .send);
        try testing.expectEqual(2, try drain(pair[0]));
        try testing.expectEqual(5, seen);
    }
}

fn publish(data: *u32, mark: *std.atomic.Value(u32)) void {
    data.* = 7;
    _ = mark.fetchMax(1, .release);
}

test "fetchMax publishes" {
    var data: u32 = 0;
    var mark: std.atomic.Value(u32) = .init(0);
    var publisher = try io.concurrent(publish, .{ &data, &mark });
    defer publisher.await(io);
    while (mark.load(.acquire) == 0) try io.sleep(.fromMilliseconds(1), .awake);
    try testing.expectEqual(7, data);
}

fn post(semaphore: *std.c.sem_t, data: *u32) void {
    data.* = 7;
    _ = std.c.sem_post(semaphore);
}

test "a semaphore of libc publishes" {
    var semaphore: std.c.sem_t = undefined;
    _ = std.c.sem_init(&semaphore, 0, 0);
    var data: u32 = 0;
    var poster = try io.concurrent(post, .{ &semaphore, &data });
    defer poster.await(io);
    _ = std.c.sem_wait(&semaphore);
    try testing.expectEqual(7, data);
}

fn reasonForCancel(reason: *u32) u32 {
    io.sleep(.fromSeconds(5), .awake) catch return reason.*;
    return 0;
}

test "a cancel publishes" {
    var reason: u32 = 0;
    var sleeper = try io.concurrent(reasonForCancel, .{&reason});
    reason = 3;
    try testing.expectEqual(3, sleeper.cancel(io));
}

fn countWhilePrinting(mutex: *Io.Mutex, count: *u32) void {
    _ = std.debug.lockStderr(&.{});
    mutex.lockUncancelable(io);
    std.debug.unlockStderr();
    defer mutex.unlock(io);
    count.* += 1;
}

test "a mutex is taken under the lock on stderr" {
    var mutex: Io.Mutex = .init;
    var count: u32 = 0;
    var other = try io.concurrent(countWhilePrinting, .{ &mutex, &count });
    countWhilePrinting(&mutex, &count);
    other.await(io);
    try testing.expectEqual(2, count);
}

test "tasks count in their threads' shards" {
    const Shards = struct {
        var counts: [2]u32 = @splat(0);
        var next: std.atomic.Value(u32) = .init(0);
        threadlocal var own: ?u32 = null;

        fn count() void {
            if (own == null) own = next.fetchAdd(1, .monotonic);
            counts[own.?] += 1;
        }
    };
    var futures = [_]Io.Future(void){ io.async(Shards.count, .{}), io.async(Shards.count, .{}) };
    for (&futures) |*future| future.await(io);
    try testing.expectEqual(2, Shards.counts[0] + Shards.counts[1]);
}

test "a signal handler sets an event" {
    const Alarm = struct {
        var event: Io.Event = .unset;

        fn handle(_: linux.SIG) callconv(.c) void {
            event.set(io);
        }
    };
    const mask = std.posix.sigemptyset();
    std.posix.sigaction(.ALRM, &.{ .handler = .{ .handler = Alarm.handle }, .mask = mask, .flags = 0 }, null);
    const in_20_ms = [4]isize{ 0, 0, 0, 20_000 };
    _ = linux.syscall3(.setitimer, 0, @intFromPtr(&in_20_ms), 0);
    try Alarm.event.wait(io);
}

fn churnInC(_: ?*anyopaque) callconv(.c) ?*anyopaque {
    for (0..1000) |_| churn(testing.allocator);
    return null;
}

test "a thread of C shares the testing allocator" {
    var thread: std.c.pthread_t = undefined;
    try testing.expectEqual(.SUCCESS, std.c.pthread_create(&thread, null, churnInC, null));
    _ = churnInC(null);
    try testing.expectEqual(.SUCCESS, std.c.pthread_join(thread, null));
}

fn increment(counter: *u32) void {
    counter.* += 1;
}

test "a sleep orders nothing" {
    var counter: u32 = 0;
    var group: Io.Group = .init;
    try group.concurrent(io, increment, .{&counter});
    try io.sleep(.fromMilliseconds(50), .awake);
    try group.concurrent(io, increment, .{&counter});
    try group.await(io);
}
