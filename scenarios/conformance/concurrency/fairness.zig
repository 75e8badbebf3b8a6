//! Tasks that never have to wait must not keep timers, I/O, new tasks or cancel requests out.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const Datagrams = @import("../fixtures/Datagrams.zig");
const tasks = @import("tasks.zig");
const Counter = tasks.Counter;
const Pipe = @import("Pipe.zig");

pub const cases = [_]Case{
    customary("fairness/reading-an-endless-file", "Io.File.readStreaming", beside).with(.{readZeroes}).onlyOnPosix(),
    customary("fairness/pipe-that-is-always-ready", "Io.File.readStreaming", beside).with(.{echoOn(.pipe)}),
    customary("fairness/tcp-stream-that-is-always-ready", "Io.net.Stream.Reader", beside).with(.{echoOn(.tcp)}),
    customary("fairness/datagrams-that-are-always-ready", "Io.net.Socket.receive", beside).with(.{echoDatagrams}),
    customary("fairness/batch-that-is-always-ready", "Io.Batch.awaitConcurrent", beside).with(.{readyBatch}),
    customary("fairness/sleeping-for-no-time", "Io.sleep", beside).with(.{sleepZero}),
    customary("fairness/two-tasks-waking-each-other", "Io.Queue", beside).with(.{pingPong}),
    customary("fairness/starting-and-awaiting-tasks", "Io.concurrent", beside).with(.{spawnAndAwait}),
    customary("fairness/busy-tasks-all-progress", "Io.concurrent", allProgress),
};

/// Lets hogs give up, so that starvation is a failure with a message and not a hang.
const Load = struct {
    t: *Context,
    watch: Context.Stopwatch,
    begun: Counter = .{},

    fn goOn(load: *Load) void {
        load.t.expect(load.watch.elapsed().toSeconds() < 6, "busy tasks kept the others from running for 6s", .{});
    }
};

const Hog = *const fn (*Load) anyerror!void;

fn runHog(load: *Load, hog: Hog) void {
    load.begun.add();
    load.t.expectError(error.Canceled, hog(load));
}

/// With a hog for each thread, the case's own task still gets a timer, a new task and a byte.
fn beside(t: *Context, hog: Hog) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    var byte: [1]u8 = undefined;
    var reader = try t.startBlocked(Pipe.read, .{ pipe, &byte });
    var load: Load = .{ .t = t, .watch = t.stopwatch() };
    var hogs: Io.Group = .init;
    for (0..t.threads) |_| try hogs.concurrent(t.io, runHog, .{ &load, hog });
    load.begun.await(t, "every busy task began", t.threads);
    try t.io.sleep(.fromMilliseconds(2), .awake);
    try tasks.together(t, 2, tasks.nothing, .{});
    try pipe.put("x");
    _ = try reader.await(t.io);
    hogs.cancel(t.io);
}

fn readZeroes(load: *Load) anyerror!void {
    const file = try Io.Dir.openFileAbsolute(load.t.io, "/dev/zero", .{});
    defer file.close(load.t.io);
    var buffer: [64]u8 = undefined;
    while (true) : (load.goOn()) _ = try file.readStreaming(load.t.io, &.{&buffer});
}

fn echoOn(comptime kind: Channel.Kind) Hog {
    return struct {
        fn hog(load: *Load) anyerror!void {
            const t = load.t;
            const channel: Channel = open: {
                const old = t.io.swapCancelProtection(.blocked);
                defer _ = t.io.swapCancelProtection(old);
                break :open try .open(t, kind);
            };
            defer channel.close(t);
            var byte: [1]u8 = undefined;
            while (true) : (load.goOn()) {
                try channel.writer.writeAll(t, "x");
                _ = try channel.reader.read(t, &byte);
            }
        }
    }.hog;
}

fn echoDatagrams(load: *Load) anyerror!void {
    const old = load.t.io.swapCancelProtection(.blocked);
    const pair: Datagrams = try .open(load.t, .ip4);
    defer pair.close();
    _ = load.t.io.swapCancelProtection(old);
    while (true) : (load.goOn()) try pair.expectNoMore();
}

fn readyBatch(load: *Load) anyerror!void {
    const pipe: Pipe = .open(load.t);
    defer pipe.close();
    var byte: [1]u8 = undefined;
    const operations = [_]Io.Operation{ pipe.writing("x"), pipe.reading(&byte) };
    var storage: [1]Io.Operation.Storage = undefined;
    var batch: Io.Batch = .init(&storage);
    defer batch.cancel(load.t.io);
    while (true) : (load.goOn()) for (operations) |operation| {
        _ = batch.add(operation);
        try batch.awaitConcurrent(load.t.io, .none);
        _ = batch.next();
    };
}

fn sleepZero(load: *Load) anyerror!void {
    while (true) : (load.goOn()) try load.t.io.sleep(.zero, .awake);
}

fn pingPong(load: *Load) anyerror!void {
    const io = load.t.io;
    var queue: Io.Queue(u8) = .init(&.{});
    var partner = try io.concurrent(struct {
        fn task(own: Io, shared: *Io.Queue(u8)) void {
            while (true) _ = shared.getOneUncancelable(own) catch return;
        }
    }.task, .{ io, &queue });
    defer partner.await(io);
    defer queue.close(io);
    while (true) : (load.goOn()) {
        try queue.putOneUncancelable(io, 0);
        try io.checkCancel();
    }
}

fn spawnAndAwait(load: *Load) anyerror!void {
    while (true) : (load.goOn()) {
        var future = try load.t.io.concurrent(tasks.nothing, .{});
        future.await(load.t.io);
        try load.t.io.checkCancel();
    }
}

fn allProgress(t: *Context) !void {
    var load: Load = .{ .t = t, .watch = t.stopwatch() };
    const count = 2 * @as(usize, t.threads) + 1;
    try tasks.together(t, count, struct {
        fn task(shared: *Load, all: usize) !void {
            var turns: usize = 0;
            while (!shared.begun.reached(all)) : (shared.goOn()) {
                try shared.t.io.sleep(.zero, .awake);
                turns += 1;
                if (turns == 100) shared.begun.add();
            }
        }
    }.task, .{ &load, count });
}
