//! Tests for test_search.py. Those whose names begin with "sound" must pass under every schedule.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const io = testing.io;

extern fn with_lock(function: *const fn (*anyopaque) callconv(.c) void, argument: *anyopaque) void;
extern fn call_later(function: *const fn (*anyopaque) callconv(.c) void, argument: *anyopaque) void;

comptime {
    _ = @import("corners.zig");
    _ = @import("faulty.zig");
}

fn twice(on: Io, comptime function: anytype, arguments: anytype) !void {
    var other = try on.concurrent(function, arguments);
    defer other.await(on);
    @call(.auto, function, arguments);
}

fn loadThenStore(counter: *std.atomic.Value(u32)) void {
    if (testing.environ.getPosix("NOISY") != null) std.debug.print("counting\n", .{});
    counter.store(counter.load(.seq_cst) + 1, .seq_cst);
}

fn increment(counter: *u32) void {
    counter.* += 1;
}

test "lost update" {
    var counter: std.atomic.Value(u32) = .init(0);
    try twice(io, loadThenStore, .{&counter});
    try testing.expectEqual(2, counter.raw);
}

test "lost update on its own Threaded" {
    var threaded: Io.Threaded = .init(testing.allocator, .{});
    defer threaded.deinit();
    var counter: std.atomic.Value(u32) = .init(0);
    try twice(threaded.io(), loadThenStore, .{&counter});
    try testing.expectEqual(2, counter.raw);
}

test "lost update on a thread" {
    var counter: std.atomic.Value(u32) = .init(0);
    const thread = try std.Thread.spawn(.{}, loadThenStore, .{&counter});
    loadThenStore(&counter);
    thread.join();
    try testing.expectEqual(2, counter.raw);
}

test "lost update without atomics" {
    var counter: u32 = 0;
    try twice(io, increment, .{&counter});
    try testing.expectEqual(2, counter);
}

test "race that does no harm" {
    var counter: u32 = 0;
    try twice(io, increment, .{&counter});
}

fn lockBoth(first: *Io.Mutex, second: *Io.Mutex) void {
    first.lockUncancelable(io);
    defer first.unlock(io);
    second.lockUncancelable(io);
    second.unlock(io);
}

test "locks in two orders" {
    var locks: [2]Io.Mutex = @splat(.init);
    var other = try io.concurrent(lockBoth, .{ &locks[0], &locks[1] });
    defer other.await(io);
    lockBoth(&locks[1], &locks[0]);
}

test "polls for ever" {
    var flag: std.atomic.Value(bool) = .init(false);
    while (!flag.load(.acquire)) try io.sleep(.fromMilliseconds(1), .awake);
}

fn connectedPair() ![2]Io.net.Stream {
    var server = try (Io.net.IpAddress{ .ip4 = .loopback(0) }).listen(io, .{});
    defer server.deinit(io);
    return .{ try server.socket.address.connect(io, .{ .mode = .stream }), try server.accept(io) };
}

test "waits for bytes that never come" {
    const pair = try connectedPair();
    var reader = pair[0].reader(io, &.{});
    var byte: [1]u8 = undefined;
    try reader.interface.readSliceAll(&byte);
}

test "reads a message at once" {
    const pair = try connectedPair();
    defer for (pair) |stream| stream.close(io);
    var writer = pair[0].writer(io, &.{});
    try writer.interface.writeAll("hello");
    var buffer: [100]u8 = undefined;
    try testing.expectEqual(5, try std.posix.read(pair[1].socket.handle, &buffer));
}

test "fails beside a child" {
    var child = try std.process.spawn(io, .{ .argv = &.{"true"} });
    _ = try child.wait(io);
    return error.Planted;
}

test "sound with one task" {
    try io.checkCancel();
}

test "sound sleep of a week" {
    const before: Io.Timestamp = .now(io, .awake);
    try io.sleep(.fromSeconds(std.time.s_per_week), .awake);
    try testing.expectEqual(std.time.s_per_week, before.untilNow(io, .awake).toSeconds());
}

fn raiseLater(flag: *std.atomic.Value(bool)) void {
    io.sleep(.fromMilliseconds(5), .awake) catch {};
    flag.store(true, .release);
}

test "sound spin" {
    var flag: std.atomic.Value(bool) = .init(false);
    var raiser = try io.concurrent(raiseLater, .{&flag});
    defer raiser.await(io);
    while (!flag.load(.acquire)) std.atomic.spinLoopHint();
}

threadlocal var own_number: u32 = 0;

fn keepNumber(next: *std.atomic.Value(u32)) void {
    const number = next.fetchAdd(1, .monotonic);
    own_number = number;
    const memory = testing.allocator.create(u32) catch return;
    defer testing.allocator.destroy(memory);
    memory.* = next.load(.monotonic);
    if (own_number != number) @panic("another task's thread-local");
}

test "sound thread-locals and reused memory" {
    var next: std.atomic.Value(u32) = .init(0);
    for (0..3) |_| try twice(io, keepNumber, .{&next});
}

fn incrementInC(counter: *u32) void {
    with_lock(struct {
        fn locked(erased: *anyopaque) callconv(.c) void {
            io.checkCancel() catch {};
            increment(@ptrCast(@alignCast(erased)));
        }
    }.locked, counter);
}

test "sound under a lock of C" {
    var counter: u32 = 0;
    try twice(io, incrementInC, .{&counter});
    try testing.expectEqual(2, counter);
}

test "sound with a thread of C" {
    const Set = struct {
        var event: Io.Event = .unset;

        fn set(_: *anyopaque) callconv(.c) void {
            event.set(io);
        }
    };
    call_later(Set.set, &Set.event);
    try Set.event.wait(io);
}

fn signalThrough(fd: linux.fd_t, message: *u32) void {
    message.* = 7;
    _ = linux.write(fd, std.mem.asBytes(&@as(u64, 1)), 8);
}

test "sound with an event loop of its own" {
    const bell: linux.fd_t = @intCast(linux.eventfd(0, 0));
    const epoll: linux.fd_t = @intCast(linux.epoll_create1(0));
    var events: [1]linux.epoll_event = .{.{ .events = linux.EPOLL.IN, .data = .{ .fd = bell } }};
    _ = linux.epoll_ctl(epoll, linux.EPOLL.CTL_ADD, bell, &events[0]);
    try testing.expectEqual(0, linux.epoll_wait(epoll, &events, 1, std.time.ms_per_hour));
    var message: u32 = 0;
    const thread = try std.Thread.spawn(.{}, signalThrough, .{ bell, &message });
    defer thread.join();
    try testing.expectEqual(1, linux.epoll_wait(epoll, &events, 1, -1));
    try testing.expectEqual(7, message);
}

fn sendMuch(stream: Io.net.Stream) !void {
    defer stream.close(io);
    var writer = stream.writer(io, &.{});
    var block: [1][]const u8 = .{&@as([1 << 16]u8, @splat('x'))};
    try writer.interface.writeSplatAll(&block, 200);
}

test "sound with more bytes than a socket holds" {
    const pair = try connectedPair();
    defer pair[1].close(io);
    var sender = try io.concurrent(sendMuch, .{pair[0]});
    var buffer: [1 << 16]u8 = undefined;
    var reader = pair[1].reader(io, &buffer);
    try testing.expectEqual(200 << 16, try reader.interface.discardRemaining());
    try sender.await(io);
}

test "sound though it leaves a file" {
    (try Io.Dir.cwd().createFile(io, "left", .{ .exclusive = true })).close(io);
    var next: std.atomic.Value(u32) = .init(0);
    try twice(io, keepNumber, .{&next});
}

test "sound though it leaves a file unseen" {
    try testing.expectEqual(.SUCCESS, linux.errno(linux.mkdirat(linux.AT.FDCWD, "unseen", 0o700)));
    var next: std.atomic.Value(u32) = .init(0);
    try twice(io, keepNumber, .{&next});
}

test "sound though it leaves a file elsewhere" {
    const path = testing.environ.getPosix("ELSEWHERE") orelse return error.SkipZigTest;
    var name: [256]u8 = undefined;
    const runtime = testing.environ.getPosix("IOBENCH_RUNTIME").?;
    const file = try std.fmt.bufPrint(&name, "{s}/{s}", .{ path, runtime });
    (try Io.Dir.createFileAbsolute(io, file, .{ .exclusive = true })).close(io);
    var next: std.atomic.Value(u32) = .init(0);
    try twice(io, keepNumber, .{&next});
}

test "sound by the system's clock" {
    var times: [2]linux.timespec = undefined;
    _ = linux.clock_gettime(.MONOTONIC, &times[0]);
    try io.sleep(.fromMilliseconds(30), .awake);
    _ = linux.clock_gettime(.MONOTONIC, &times[1]);
    try testing.expect((times[1].sec - times[0].sec) * std.time.ns_per_s + times[1].nsec - times[0].nsec >= 30_000_000);
}

fn waitAtCondition(mutex: *Io.Mutex, condition: *Io.Condition, items: *u32) Io.Cancelable!void {
    try mutex.lock(io);
    defer mutex.unlock(io);
    while (true) {
        while (items.* == 0) try condition.wait(io, mutex);
        items.* -= 1;
    }
}

test "std: a consumer at a condition can be canceled" {
    var mutex: Io.Mutex = .init;
    var condition: Io.Condition = .init;
    var items: u32 = 0;
    var consumer = try io.concurrent(waitAtCondition, .{ &mutex, &condition, &items });
    try mutex.lock(io);
    items += 1;
    mutex.unlock(io);
    condition.signal(io);
    try testing.expectError(error.Canceled, consumer.cancel(io));
}

const Shared = struct {
    lock: Io.RwLock = .init,
    readers: std.atomic.Value(u32) = .init(0),

    fn read(shared: *Shared) void {
        shared.lock.lockSharedUncancelable(io);
        defer shared.lock.unlockShared(io);
        _ = shared.readers.fetchAdd(1, .seq_cst);
        io.sleep(.fromMilliseconds(1), .awake) catch {};
        _ = shared.readers.fetchSub(1, .seq_cst);
    }

    fn write(shared: *Shared) !void {
        try shared.lock.lock(io);
        defer shared.lock.unlock(io);
        if (shared.readers.load(.seq_cst) != 0) return error.ReaderBesideWriter;
    }
};

test "std: a canceled writer leaves a lock that excludes" {
    var shared: Shared = .{};
    for (0..2) |_| {
        var reader = try io.concurrent(Shared.read, .{&shared});
        defer reader.await(io);
        var writer = try io.concurrent(Shared.write, .{&shared});
        try io.sleep(.fromMilliseconds(1), .awake);
        writer.cancel(io) catch |err| if (err != error.Canceled) return err;
    }
}
