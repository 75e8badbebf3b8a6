//! Programs that keep a thread, or make very many tasks.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const Runtime = @import("Runtime.zig");
const nap = Runtime.nap;

const Flag = std.atomic.Value(bool);

pub fn callsThatNeverWaitGiveWay(kind: Runtime.Kind) !void {
    const Call = enum { now, random, wake, stat };
    const Busy = struct {
        fn run(io: Io, call: Call, stop: *Flag) !void {
            var word: u32 = 0;
            while (!stop.load(.acquire)) switch (call) {
                .now => _ = Io.Clock.awake.now(io),
                .random => io.random(std.mem.asBytes(&word)),
                .wake => io.futexWake(u32, &word, 1),
                .stat => _ = try Io.Dir.cwd().statFile(io, ".", .{}),
            };
        }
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

pub fn recursionThroughAsyncTakesLittleMemory(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const before_kib = Runtime.usage().maxrss;
    try testing.expectEqual(46368, fibonacci(rt.io, 24));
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
