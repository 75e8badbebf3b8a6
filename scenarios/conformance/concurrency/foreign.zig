//! Threads that the runtime did not start, such as a C library's, using its `Io`.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const tasks = @import("tasks.zig");
const Counter = tasks.Counter;
const Pipe = @import("Pipe.zig");

pub const cases = [_]Case{
    customary("foreign/wakes-an-idle-runtime", "Io.futexWake", wakesIdle),
    customary("foreign/wakes-many-tasks", "Io.Event.set", wakesMany),
    customary("foreign/is-woken-by-a-task", "Io.Event.wait", wokenByTask),
    contract("foreign/queue-in-both-directions", "Io.Queue", queueBothWays),
    customary("foreign/shares-a-mutex-with-tasks", "Io.Mutex", sharesMutex),
    customary("foreign/posts-a-semaphore", "Io.Semaphore.post", postsSemaphore),
    customary("foreign/sleeps", "Io.sleep", onThread).with(.{sleeps}),
    customary("foreign/futex-wait-times-out", "Io.futexWaitTimeout", onThread).with(.{timesOut}),
    customary("foreign/is-never-canceled", "Io.checkCancel", onThread).with(.{neverCanceled}),
    contract("foreign/gets-randomness", "Io.random", onThread).with(.{getsRandomness}),
    contract("foreign/starts-and-awaits-tasks", "Io.VTable.concurrent", onThread).with(.{startsTasks}),
    contract("foreign/cancels-a-task", "Io.VTable.cancel", onThread).with(.{cancelsTask}),
    contract("foreign/runs-a-group", "Io.VTable.groupConcurrent", onThread).with(.{runsGroup}),
    customary("foreign/reads-and-writes", "Io.operate", onThread).with(.{readsAndWrites}),
};

/// A thread that is waited for through the `Io`, since a runtime may need its own thread to go on.
const Foreign = struct {
    thread: std.Thread,
    done: Counter = .{},

    fn start(t: *Context, function: anytype, args: std.meta.ArgsTuple(@TypeOf(function))) !*Foreign {
        const foreign = try t.arena.create(Foreign);
        foreign.done = .{};
        foreign.thread = try t.startThread(struct {
            fn main(context: *Context, done: *Counter, arguments: @TypeOf(args)) void {
                @as(anyerror!void, @call(.auto, function, arguments)) catch |err| context.endWith(err);
                done.add();
            }
        }.main, .{ t, &foreign.done, args });
        return foreign;
    }

    fn finish(foreign: *Foreign, t: *Context) void {
        foreign.done.await(t, "the foreign thread finished", 1);
        foreign.thread.join();
    }
};

fn onThread(t: *Context, comptime body: anytype) !void {
    (try Foreign.start(t, body, .{t})).finish(t);
}

fn setLater(t: *Context, event: *Io.Event) !void {
    try t.plain.sleep(.fromMilliseconds(20), .awake);
    event.set(t.io);
}

/// With no timer pending, nothing but the wake itself can rouse the runtime.
fn wakesIdle(t: *Context) !void {
    for (0..3) |_| {
        var event: Io.Event = .unset;
        const foreign = try Foreign.start(t, setLater, .{ t, &event });
        try event.wait(t.io);
        foreign.finish(t);
    }
}

fn wakesMany(t: *Context) !void {
    var event: Io.Event = .unset;
    const foreign = try Foreign.start(t, setLater, .{ t, &event });
    try tasks.together(t, 40, Io.Event.wait, .{ &event, t.io });
    foreign.finish(t);
}

fn wokenByTask(t: *Context) !void {
    var event: Io.Event = .unset;
    const cancelable = try Foreign.start(t, Io.Event.wait, .{ &event, t.io });
    const uncancelable = try Foreign.start(t, Io.Event.waitUncancelable, .{ &event, t.io });
    try tasks.together(t, 1, tasks.setAfterSettling, .{ t, &event });
    cancelable.finish(t);
    uncancelable.finish(t);
}

fn queueBothWays(t: *Context) !void {
    var queues: [2]Io.Queue(usize) = @splat(.init(&.{}));
    const foreign = try Foreign.start(t, struct {
        fn main(io: Io, pair: *[2]Io.Queue(usize)) !void {
            while (true) try pair[1].putOne(io, 1 + (pair[0].getOne(io) catch return));
        }
    }.main, .{ t.io, &queues });
    var rounds = t.rounds(2000);
    while (rounds.next()) |i| {
        try queues[0].putOne(t.io, i);
        t.expectEqual("the answer", i + 1, try queues[1].getOne(t.io));
    }
    queues[0].close(t.io);
    foreign.finish(t);
}

fn increment(io: Io, mutex: *Io.Mutex, total: *volatile usize) !void {
    for (0..300) |i| {
        try mutex.lock(io);
        defer mutex.unlock(io);
        const before = total.*;
        if (i % 50 == 0) try tasks.nap(io);
        total.* = before + 1;
    }
}

fn sharesMutex(t: *Context) !void {
    var mutex: Io.Mutex = .init;
    var total: usize = 0;
    var threads: [2]*Foreign = undefined;
    for (&threads) |*foreign| foreign.* = try .start(t, increment, .{ t.io, &mutex, &total });
    try tasks.together(t, 2, increment, .{ t.io, &mutex, &total });
    for (threads) |foreign| foreign.finish(t);
    t.expectEqual("increments", 1200, total);
}

fn postsSemaphore(t: *Context) !void {
    var semaphore: Io.Semaphore = .{};
    var threads: [4]*Foreign = undefined;
    for (&threads) |*foreign| foreign.* = try .start(t, struct {
        fn main(io: Io, shared: *Io.Semaphore) void {
            for (0..200) |_| shared.post(io);
        }
    }.main, .{ t.io, &semaphore });
    for (0..800) |_| try semaphore.wait(t.io);
    for (threads) |foreign| foreign.finish(t);
}

fn sleeps(t: *Context) !void {
    const watch = t.stopwatch();
    try t.io.sleep(.fromMilliseconds(10), .awake);
    watch.expectAtLeast(.fromMilliseconds(10));
}

fn timesOut(t: *Context) !void {
    var never: Io.Event = .unset;
    t.expectError(error.Timeout, never.waitTimeout(t.io, t.timeout(.real_deadline, .fromMilliseconds(10))));
}

fn neverCanceled(t: *Context) !void {
    const old = t.io.swapCancelProtection(.blocked);
    _ = t.io.swapCancelProtection(old);
    try t.io.checkCancel();
}

fn getsRandomness(t: *Context) !void {
    var values: [2]u128 = @splat(0);
    t.io.random(std.mem.asBytes(&values[0]));
    try t.io.randomSecure(std.mem.asBytes(&values[1]));
    t.expect(values[0] != 0 and values[1] != 0, "the buffers were not filled", .{});
}

fn startsTasks(t: *Context) !void {
    for ([_]tasks.Start{ .async, .concurrent }) |how| for (0..20) |i| {
        var future = try tasks.start(t, how, tasks.double, .{i});
        t.expectEqual("the result", 2 * i, future.await(t.io));
    };
}

fn cancelsTask(t: *Context) !void {
    try t.expectCanceledDuring(tasks.sleepLong, .{t.io});
}

fn runsGroup(t: *Context) !void {
    var done: Counter = .{};
    var group: Io.Group = .init;
    for ([_]tasks.Start{ .async, .concurrent }) |how| try tasks.startIn(t, &group, how, tasks.napThenCount, .{ t.io, &done });
    try group.await(t.io);
    try group.concurrent(t.io, tasks.countCancel, .{ t.io, &done });
    group.cancel(t.io);
    t.expectEqual("members that had finished", 3, done.get());
}

fn readsAndWrites(t: *Context) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    try pipe.writer.writeStreamingAll(t.io, "data");
    try Channel.End.expectNext(.{ .file = pipe.reader }, t, "data");
}
