//! `Io.Timeout`: a wait ends soon after its timeout. That none ends early is in time.zig.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const kernel = @import("../fixtures/kernel.zig");
const tasks = @import("tasks.zig");
const Pipe = @import("Pipe.zig");

pub const cases = [_]Case{
    customary("sleep/no-kind-of-timeout-is-far-too-late", "Io.Timeout.sleep", notLate).with(.{sleep}),
    customary("timeout/futex-is-not-far-too-late", "Io.futexWaitTimeout", notLate).with(.{futexWait}),
    customary("timeout/batch-is-not-far-too-late", "Io.Batch.awaitConcurrent", notLate).with(.{timedRead}),
    contract("sleep/ends-under-a-stream-of-signals", "Io.Timeout.sleep", underSignals).with(.{sleep}).onlyOnPosix(),
    contract("timeout/futex-ends-under-a-stream-of-signals", "Io.futexWaitTimeout", underSignals).with(.{futexWait})
        .onlyOnPosix(),
    contract("timeout/batch-ends-under-a-stream-of-signals", "Io.Batch.awaitConcurrent", underSignals).with(.{timedRead})
        .onlyOnPosix(),
    contract("sleep/ends-under-a-stream-of-wakes", "Io.Timeout.sleep", underWakes).with(.{sleep}),
    contract("timeout/futex-ends-under-a-stream-of-wakes", "Io.futexWaitTimeout", underWakes).with(.{futexWait}),
    contract("timeout/batch-ends-under-a-stream-of-wakes", "Io.Batch.awaitConcurrent", underWakes).with(.{timedRead}),
    contract("timeout/event-ends-under-a-stream-of-wakes", "Io.Event.waitTimeout", underWakes).with(.{eventWait}),
    contract("timeout/condition-ends-under-a-stream-of-wakes", "Io.Condition.waitTimeout", underWakes).with(.{conditionWait}).whereDeclared(),
    customary("sleep/is-not-far-too-late-after-a-held-cancel", "Io.Timeout.sleep", afterHeldCancel).with(.{sleep}),
    customary("timeout/futex-is-not-far-too-late-after-a-held-cancel", "Io.futexWaitTimeout", afterHeldCancel).with(.{futexWait}),
    customary("timeout/batch-is-not-far-too-late-after-a-held-cancel", "Io.Batch.awaitConcurrent", afterHeldCancel).with(.{timedRead}),
};

const Wait = *const fn (*Context, Io.Timeout) anyerror!void;

fn sleep(t: *Context, timeout: Io.Timeout) anyerror!void {
    try timeout.sleep(t.io);
}

// What the waits wait on, where `wakeUntilCanceled` finds it. None of these is ever set or signaled.
var word: u32 = 0;
var event: Io.Event = .unset;
var condition: Io.Condition = .init;

fn futexWait(t: *Context, timeout: Io.Timeout) anyerror!void {
    try t.io.futexWaitTimeout(u32, &word, 0, timeout);
}

fn eventWait(t: *Context, timeout: Io.Timeout) anyerror!void {
    t.expectError(error.Timeout, event.waitTimeout(t.io, timeout));
}

fn conditionWait(t: *Context, timeout: Io.Timeout) anyerror!void {
    var mutex: Io.Mutex = .init;
    try mutex.lock(t.io);
    defer mutex.unlock(t.io);
    t.expectError(error.Timeout, condition.waitTimeout(t.io, &mutex, timeout));
}

fn timedRead(t: *Context, timeout: Io.Timeout) anyerror!void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    var byte: [1]u8 = undefined;
    t.expectError(error.Timeout, t.io.operateTimeout(pipe.reading(&byte), timeout));
}

/// Two good tries are enough, so that neither a busy machine nor one lucky tick of a coarse
/// timer decides.
fn notLate(t: *Context, wait: Wait) !void {
    for (std.enums.values(Context.TimeoutKind)) |kind| {
        const whole = t.stopwatch();
        var in_time: usize = 0;
        while (in_time < 2) {
            t.expect(whole.elapsed().toSeconds() < 4, "for 4s, timeouts of 15ms ({t}) took over 200ms", .{kind});
            const watch = t.stopwatch();
            try wait(t, t.timeout(kind, .fromMilliseconds(15)));
            in_time += @intFromBool(watch.elapsed().toMilliseconds() < 200);
        }
    }
}

/// A profiler sends such a stream. A wait that starts afresh after each signal never ends.
fn underSignals(t: *Context, wait: Wait) !void {
    var ended: tasks.Counter = .{};
    const signaler = try t.startThread(signalUntil, .{ t, &ended });
    defer signaler.join();
    defer ended.add();
    for ([_]Context.TimeoutKind{ .awake_duration, .real_deadline }) |kind|
        try wait(t, t.timeout(kind, .fromMilliseconds(150)));
}

fn signalUntil(t: *Context, ended: *tasks.Counter) void {
    const watch = t.stopwatch();
    while (!ended.reached(1)) {
        t.expect(watch.elapsed().toSeconds() < 5, "with a signal every 5ms, a timeout of 150ms did not end", .{});
        kernel.interruptThreads(t) catch |err| t.skip("the threads cannot be listed: {t}", .{err});
        t.plain.sleep(.fromMilliseconds(5), .awake) catch {};
    }
}

/// Wakes that change nothing, and other work for the runtime's loop, must not start a wait afresh.
fn underWakes(t: *Context, wait: Wait) !void {
    var waker = try t.io.concurrent(wakeUntilCanceled, .{t});
    defer waker.cancel(t.io) catch {};
    for ([_]Context.TimeoutKind{ .awake_duration, .real_duration }) |kind|
        try wait(t, t.timeout(kind, .fromMilliseconds(100)));
}

fn wakeUntilCanceled(t: *Context) Io.Cancelable!void {
    const watch = t.stopwatch();
    while (true) {
        t.expect(watch.elapsed().toSeconds() < 5, "with a stray wake every 5ms, a timeout of 100ms did not end", .{});
        t.io.futexWake(u32, &word, 1);
        t.io.futexWake(Io.Event, &event, 1);
        t.io.futexWake(u32, &condition.epoch.raw, 1);
        try t.io.sleep(.fromMilliseconds(5), .awake);
    }
}

/// A cancel wakes a protected task, which must then wait only for the rest of its time. One good
/// try is enough, so that a busy machine does not decide.
fn afterHeldCancel(t: *Context, wait: Wait) !void {
    const whole = t.stopwatch();
    while (whole.elapsed().toSeconds() < 4) {
        var waiting = try t.io.concurrent(struct {
            fn task(context: *Context, call: Wait) anyerror!Io.Duration {
                const previous = context.io.swapCancelProtection(.blocked);
                defer _ = context.io.swapCancelProtection(previous);
                const watch = context.stopwatch();
                try call(context, context.timeout(.awake_duration, .fromMilliseconds(250)));
                return watch.elapsed();
            }
        }.task, .{ t, wait });
        try t.io.sleep(.fromMilliseconds(200), .awake);
        if ((try waiting.cancel(t.io)).toMilliseconds() < 400) return;
    }
    t.fail("for 4s, a protected wait of 250ms that was canceled after 200ms took over 400ms", .{});
}
