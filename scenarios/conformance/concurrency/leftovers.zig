//! What tasks leave in the process, and how a runtime copes when memory or descriptors run out.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const kernel = @import("../fixtures/kernel.zig");
const tasks = @import("tasks.zig");
const Counter = tasks.Counter;
const Pipe = @import("Pipe.zig");

pub const cases = tasks.forEachStart(&.{
    customary("leftovers/awaited-tasks", "Io.Future.await", afterEach).with(.{awaited}),
    customary("leftovers/tasks-canceled-after-their-end", "Io.Future.cancel", afterEach).with(.{canceledLate}),
    contract("leftovers/awaited-groups", "Io.Group.await", afterEach).with(.{groupAwaited}),
}) ++ [_]Case{
    customary("leftovers/canceled-sleepers", "Io.Future.cancel", noLeak).with(.{canceledSleeper}),
    contract("leftovers/canceled-groups", "Io.Group.cancel", noLeak).with(.{groupCanceled}),
    customary("leftovers/tasks-with-large-arguments", "Io.concurrent", noLeak).with(.{largeArguments}),
    customary("leftovers/bursts-of-tasks", "Io.Group.concurrent", noLeak).with(.{burst}),
    customary("leftovers/sleeps-on-every-clock", "Io.sleep", noLeak).with(.{sleeps}),
    customary("leftovers/futexes-at-new-addresses", "Io.futexWaitTimeout", noLeak).with(.{newFutex}),
    customary("leftovers/randomness", "Io.randomSecure", noLeak).with(.{randomness}),
    customary("leftovers/none-after-an-idle-runtime", "Io", idle).demandingCleanShutdown(),
    customary("leftovers/none-after-a-busy-runtime", "Io", busy).demandingCleanShutdown(),
    customary("leftovers/runtimes-descriptors-close-on-exec", "Io", closeOnExec).onlyOnPosix(),
    customary("leftovers/idle-runtime-uses-no-processor", "Io", restsWhenIdle),
    contract("memory/async-runs-without-memory", "Io.async", starved).with(.{asyncWithout}),
    contract("memory/concurrent-runs-or-refuses", "Io.ConcurrentError", starved).with(.{concurrentWithout}),
    contract("memory/group-runs-exactly-what-it-accepted", "Io.Group.concurrent", starved).with(.{groupWithout}),
    contract("memory/sleeping-and-waking-need-none", "Io.sleep", starved).with(.{waitsWithout}),
    contract("memory/batch-completes-or-refuses", "Io.Batch.awaitAsync", starved).with(.{batchWithout}),
    contract("memory/tasks-and-timers-without-free-descriptors", "Io.async", withoutDescriptors).onlyOnPosix(),
};

fn afterEach(t: *Context, comptime once: anytype, how: tasks.Start) !void {
    try t.expectNoLeak(once, .{ t, how });
}

fn noLeak(t: *Context, comptime once: anytype) !void {
    try t.expectNoLeak(once, .{t});
}

fn awaited(t: *Context, how: tasks.Start) !void {
    var future = try tasks.start(t, how, tasks.nap, .{t.io});
    try future.await(t.io);
}

fn canceledLate(t: *Context, how: tasks.Start) !void {
    var future = try tasks.start(t, how, tasks.nothing, .{});
    try tasks.nap(t.io);
    future.cancel(t.io);
}

fn groupAwaited(t: *Context, how: tasks.Start) !void {
    var group: Io.Group = .init;
    for (0..2) |_| try tasks.startIn(t, &group, how, tasks.nap, .{t.io});
    try group.await(t.io);
}

fn canceledSleeper(t: *Context) !void {
    var future = try t.io.concurrent(tasks.sleepLong, .{t.io});
    try tasks.nap(t.io);
    t.expectError(error.Canceled, future.cancel(t.io));
}

fn groupCanceled(t: *Context) !void {
    var group: Io.Group = .init;
    var never: Io.Event = .unset;
    try group.concurrent(t.io, Io.Event.wait, .{ &never, t.io });
    try tasks.nap(t.io);
    try group.concurrent(t.io, tasks.sleepLong, .{t.io});
    group.cancel(t.io);
}

fn largeArguments(t: *Context) !void {
    var future = t.io.concurrent(struct {
        fn task(bytes: [6000]u8) [6000]u8 {
            return bytes;
        }
    }.task, .{@splat(1)}) catch return; // See `tasks.mayBeRefused`.
    t.expectEqual("the last byte", 1, future.await(t.io)[5999]);
}

fn burst(t: *Context) !void {
    try tasks.together(t, 12, tasks.nap, .{t.io});
}

fn sleeps(t: *Context) !void {
    try t.timeout(t.random.enumValue(Context.TimeoutKind), .fromMicroseconds(50)).sleep(t.io);
}

fn newFutex(t: *Context) !void {
    const word = try t.arena.create(u32);
    word.* = 0;
    try t.io.futexWaitTimeout(u32, word, 0, t.timeout(.awake_duration, .fromMicroseconds(50)));
    t.io.futexWake(u32, word, 1);
}

fn randomness(t: *Context) !void {
    var bytes: [32]u8 = undefined;
    t.io.random(&bytes);
    try tasks.drawSecurely(t.io, &bytes);
}

/// The check comes after the case, when the runtime has shut down.
fn idle(_: *Context) !void {}

fn busy(t: *Context) !void {
    inline for (.{ burst, canceledSleeper, groupCanceled, largeArguments, sleeps, newFutex, randomness }) |work| try work(t);
}

fn closeOnExec(t: *Context) !void {
    try busy(t);
    for (3..256) |number| {
        const handle: std.posix.fd_t = @intCast(number);
        if (kernel.isOpen(handle)) kernel.expectCloseOnExec(t, "a descriptor of the runtime's own", handle);
    }
}

fn restsWhenIdle(t: *Context) !void {
    try busy(t);
    for (0..20) |_| {
        const before: Io.Timestamp = .now(t.plain, .cpu_process);
        try t.io.sleep(.fromMilliseconds(50), .awake);
        if (before.untilNow(t.plain, .cpu_process).toMilliseconds() < 5) return;
    }
    t.fail("the process used over a tenth of a processor while its only task slept", .{});
}

/// Refuses the first allocation, then the second, and so on. Afterwards all must work again.
fn starved(t: *Context, comptime work: anytype) !void {
    for (0..6) |allowance| {
        t.heap.failAfter(allowance);
        try work(t);
        t.heap.recover();
    }
    try busy(t);
}

fn asyncWithout(t: *Context) !void {
    var futures: [3]Io.Future(usize) = undefined;
    for (&futures, 0..) |*future, i| future.* = t.io.async(tasks.double, .{i + 1});
    for (&futures, 0..) |*future, i| t.expectEqual("the result", 2 * (i + 1), future.await(t.io));
}

fn concurrentWithout(t: *Context) !void {
    var go: Io.Event = .unset;
    var futures: [3]?Io.Future(Io.Cancelable!void) = undefined;
    for (&futures) |*future| future.* = t.io.concurrent(Io.Event.wait, .{ &go, t.io }) catch null;
    go.set(t.io);
    for (&futures) |*future| if (future.*) |*started| try started.await(t.io);
}

fn groupWithout(t: *Context) !void {
    var group: Io.Group = .init;
    var ran: Counter = .{};
    var accepted: usize = 0;
    for (0..3) |_| {
        group.async(t.io, Counter.add, .{&ran});
        accepted += if (group.concurrent(t.io, Counter.add, .{&ran})) |_| 2 else |_| 1;
    }
    try group.await(t.io);
    t.expectEqual("members that ran", accepted, ran.get());
}

fn waitsWithout(t: *Context) !void {
    const watch = t.stopwatch();
    try t.io.sleep(.fromMilliseconds(2), .awake);
    watch.expectAtLeast(.fromMilliseconds(2));
    try newFutex(t);
}

fn batchWithout(t: *Context) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    var storage: [70]Io.Operation.Storage = undefined;
    var batch: Io.Batch = .init(&storage);
    defer batch.cancel(t.io);
    for (storage) |_| _ = batch.add(pipe.writing("x"));
    batch.awaitConcurrent(t.io, .none) catch |err| t.expectError(error.ConcurrencyUnavailable, err);
    var written: usize = 0;
    for (storage) |_| {
        if (batch.completed.head == .none) try batch.awaitAsync(t.io);
        written += try (batch.next() orelse t.fail("await returned with nothing completed", .{})).result.file_write_streaming;
    }
    t.expectEqual("bytes in the pipe", written, try pipe.drain());
}

fn withoutDescriptors(t: *Context) !void {
    const old = kernel.setLimit(t, .NOFILE, 3);
    defer _ = kernel.setLimit(t, .NOFILE, old);
    inline for (.{ asyncWithout, concurrentWithout, groupWithout, waitsWithout }) |work| try work(t);
}
