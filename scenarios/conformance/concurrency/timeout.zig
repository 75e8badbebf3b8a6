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
    contract("sleep/ends-under-a-stream-of-signals", "Io.Timeout.sleep", underSignals).with(.{sleep}),
    contract("timeout/futex-ends-under-a-stream-of-signals", "Io.futexWaitTimeout", underSignals).with(.{futexWait}),
    contract("timeout/batch-ends-under-a-stream-of-signals", "Io.Batch.awaitConcurrent", underSignals).with(.{timedRead}),
};

const Wait = *const fn (*Context, Io.Timeout) anyerror!void;

fn sleep(t: *Context, timeout: Io.Timeout) anyerror!void {
    try timeout.sleep(t.io);
}

fn futexWait(t: *Context, timeout: Io.Timeout) anyerror!void {
    try t.io.futexWaitTimeout(u32, &0, 0, timeout);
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
