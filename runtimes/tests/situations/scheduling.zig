//! Programs that keep a thread, or make very many tasks.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const Runtime = @import("Runtime.zig");
const nap = Runtime.nap;

const Flag = std.atomic.Value(bool);

pub fn callsThatNeverWaitGiveWay(kind: Runtime.Kind) !void {
    const Call = enum { now, random, wake, stat, protection, stderr, concurrent };
    const Busy = struct {
        fn run(io: Io, call: Call, stop: *Flag) !void {
            var word: u32 = 0;
            var group: Io.Group = .init;
            defer group.cancel(io);
            while (!stop.load(.acquire)) switch (call) {
                .now => _ = Io.Clock.awake.now(io),
                .random => io.random(std.mem.asBytes(&word)),
                .wake => io.futexWake(u32, &word, 1),
                .stat => _ = try Io.Dir.cwd().statFile(io, ".", .{}),
                .protection => _ = io.swapCancelProtection(.unblocked),
                .stderr => {
                    _ = try io.lockStderr(&.{}, .no_color);
                    io.unlockStderr();
                },
                .concurrent => try group.concurrent(io, nothing, .{}),
            };
        }

        fn nothing() void {}
    };
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    for (std.enums.values(Call)) |call| {
        var stop: Flag = .init(false);
        var busy = try rt.io.concurrent(Busy.run, .{ rt.io, call, &stop });
        try nap(rt.io, 2);
        stop.store(true, .release);
        try busy.await(rt.io);
    }
}

fn fibonacci(io: Io, n: usize) usize {
    if (n < 2) return n;
    var a = io.async(fibonacci, .{ io, n - 1 });
    var b = io.async(fibonacci, .{ io, n - 2 });
    return a.await(io) + b.await(io);
}

fn branch(io: Io, leaves: *std.atomic.Value(u32), width: u32, depth: u8) Io.Cancelable!void {
    if (depth == 0) return std.mem.doNotOptimizeAway(leaves.fetchAdd(1, .monotonic));
    var group: Io.Group = .init;
    for (0..width) |_| group.async(io, branch, .{ io, leaves, width, depth - 1 });
    try group.await(io);
}

fn countDown(io: Io, n: usize) usize {
    if (n == 0) return 0;
    var rest = io.async(countDown, .{ io, n - 1 });
    return rest.await(io) + 1;
}

pub fn recursionThroughAsyncTakesLittleMemory(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const before_kib = Runtime.usage().maxrss;
    try testing.expectEqual(46368, fibonacci(rt.io, 24));
    try testing.expectEqual(10_000, countDown(rt.io, 10_000));
    var leaves: std.atomic.Value(u32) = .init(0);
    try branch(rt.io, &leaves, 3, 10);
    try testing.expectEqual(59049, leaves.raw);
    try testing.expect(Runtime.usage().maxrss - before_kib < 32 * 1024);
}

/// Each of many new handlers races a timeout, as a server's do.
pub fn shallowAsyncCallsRunBesideTheirCallers(kind: Runtime.Kind) !void {
    const Server = struct {
        fn serve(io: Io) !void {
            var handlers: Io.Group = .init;
            for (0..1500) |_| handlers.async(io, handle, .{io});
            try handlers.await(io);
        }

        fn handle(io: Io) void {
            var timeout = io.async(Io.sleep, .{ io, .max, .awake });
            timeout.cancel(io) catch {};
        }
    };
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var server = rt.io.async(Server.serve, .{rt.io});
    try server.await(rt.io);
}

const Keeping = enum { computing, system_call };

/// Keeps its thread, with no call to `io`, until the flag is set.
fn keep(how: Keeping, stop: *Flag) void {
    while (!stop.load(.acquire)) if (how == .system_call) {
        _ = linux.nanosleep(&.{ .sec = 0, .nsec = std.time.ns_per_ms }, null);
    };
}

/// Each of these waits begins on the thread that `keep` then takes, since both threads have one.
pub fn othersGoOnBesideTasksThatKeepTheirThreads(kind: Runtime.Kind) !void {
    if (!kind.isParallel()) return;
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const io = rt.io;
    for (std.enums.values(Keeping)) |how| {
        const ends = try Runtime.socketPair();
        var server = try io.concurrent(Runtime.echo, .{ io, ends[0] });
        var idle = try io.concurrent(Runtime.receiveByte, .{ io, (try Runtime.socketPair())[0] });
        var sleeper = try io.concurrent(nap, .{ io, 50 });
        try Runtime.settle(io);
        var stop: Flag = .init(false);
        var keepers: Io.Group = .init;
        for (0..3) |_| try keepers.concurrent(io, keep, .{ how, &stop });
        try sleeper.await(io);
        for (0..3) |i| {
            try Runtime.sendByte(io, ends[1], @intCast(i));
            try testing.expectEqual(i, try Runtime.receiveByte(io, ends[1]));
        }
        try testing.expectError(error.ReadFailed, idle.cancel(io));
        server.cancel(io);
        stop.store(true, .release);
        try keepers.await(io);
    }
}

/// The caller of `init` cannot move, so its thread must not have taken the task that spins.
pub fn theCallerGoesOnBesideATaskThatSpins(kind: Runtime.Kind) !void {
    if (!kind.isParallel()) return;
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    for (0..3) |_| {
        for (0..200) |_| _ = fibonacci(rt.io, 2); // Short waits, for which the thread joins in.
        try nap(rt.io, 1);
        var stop: Flag = .init(false);
        var keeper = try rt.io.concurrent(keep, .{ .computing, &stop });
        try Runtime.inTask(rt.io, nap, .{ rt.io, 2 });
        stop.store(true, .release);
        keeper.await(rt.io);
    }
}

fn sleepOutsideIo(ms: isize) !void {
    var left: linux.timespec = .{ .sec = 0, .nsec = ms * std.time.ns_per_ms };
    while (linux.nanosleep(&left, &left) != 0) {}
}

pub fn anIdleRuntimeSleeps(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var idle = try rt.io.concurrent(Runtime.receiveByte, .{ rt.io, (try Runtime.socketPair())[0] });
    defer _ = idle.cancel(rt.io) catch {};
    try Runtime.settle(rt.io);
    try testing.expect(try Runtime.sleepsDuring(nap, .{rt.io}) < 12);
    try testing.expect(try Runtime.sleepsDuring(sleepOutsideIo, .{}) < 12);
}
