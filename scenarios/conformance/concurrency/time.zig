//! Clocks, sleeping, and the timeouts of the calls that wait for other tasks.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const Datagrams = @import("../fixtures/Datagrams.zig");
const kernel = @import("../fixtures/kernel.zig");
const tasks = @import("tasks.zig");
const Counter = tasks.Counter;
const Pipe = @import("Pipe.zig");

pub const cases = [_]Case{
    contract("clock/real-is-unix-time", "Io.Clock.real", agrees).with(.{.real}),
    contract("clock/awake-is-the-monotonic-clock", "Io.Clock.awake", agrees).with(.{.awake}),
    contract("clock/boot-is-the-boot-clock", "Io.Clock.boot", agrees).with(.{.boot}),
    contract("clock/cpu-process-counts-every-thread", "Io.Clock.cpu_process", cpuClocks).with(.{.cpu_process}),
    contract("clock/cpu-thread-counts-one-thread", "Io.Clock.cpu_thread", cpuClocks).with(.{.cpu_thread}),
    contract("clock/advances-while-a-task-computes", "Io.Clock.now", advances),
    contract("clock/never-goes-back-between-tasks", "Io.Clock.awake", monotonic),
    customary("clock/resolution-is-the-systems", "Io.Clock.resolution", resolution),
    contract("sleep/of-no-time-returns", "Io.sleep", sleepsNoTime),
    contract("sleep/is-never-short", "Io.sleep", neverShort),
    contract("sleep/counts-from-the-call", "Io.sleep", countsFromCall),
    contract("timeout/futex-counts-from-the-call", "Io.futexWaitTimeout", timeoutCountsFromCall).with(.{futexWait}),
    contract("timeout/operate-counts-from-the-call", "Io.operateTimeout", timeoutCountsFromCall).with(.{readPipe}),
    contract("timeout/batch-counts-from-the-call", "Io.Batch.awaitConcurrent", timeoutCountsFromCall).with(.{awaitBatch}),
    contract("sleep/of-over-a-second", "Io.sleep", overASecond),
    customary("sleep/is-not-far-too-long", "Io.sleep", notTooLong),
    contract("sleep/without-a-timeout-lasts-until-canceled", "Io.Timeout.sleep", forever).sinceZig(17),
    contract("sleep/of-the-longest-duration-lasts-until-canceled", "Io.Duration.max", longest),
    contract("sleep/short-one-is-not-held-up-by-long-ones", "Io.sleep", shortAfterLong),
    contract("sleep/many-at-once", "Io.sleep", manyAtOnce),
    contract("sleep/equal-deadlines-all-fire", "Io.Clock.Timestamp.wait", equalDeadlines),
    contract("sleep/canceling-some-spares-the-rest", "Io.sleep", cancelSome),
    contract("sleep/canceled-timer-does-not-fire-later", "Io.sleep", staleTimer),
    contract("sleep/cancel-racing-its-end", "Io.sleep", racesEnd),
    contract("sleep/outlasts-signals", "Io.sleep", outlastsSignals).onlyOnPosix(),
    contract("sleep/is-not-ended-by-a-futex-wake", "Io.sleep", strayWake),
    // std does not say which clocks can be slept on, and Threaded cannot sleep on this one on Windows.
    customary("sleep/on-the-process-cpu-clock", "Io.Clock.Duration.sleep", onCpuClock).onlyOnPosix(),
    customary("sleep/under-a-millisecond-does-not-spin", "Io.sleep", doesNotSpin),
    customary("sleep/until-a-deadline-on-the-process-cpu-clock", "Io.Clock.Timestamp.wait", cpuDeadline).onlyOnPosix(),
} ++ timeouts("sleep/", "Io.Timeout.sleep", contract, sleep) ++
    timeouts("timeout/futex-", "Io.futexWaitTimeout", contract, futexWait) ++
    timeouts("timeout/operate-", "Io.operateTimeout", contract, receive) ++
    timeouts("timeout/batch-", "Io.Batch.awaitConcurrent", contract, awaitBatch) ++
    tasks.forEachTimeoutKind(contract("timeout/event-expires", "Io.Event.waitTimeout", expires).with(.{waitForEvent})) ++
    tasks.forEachTimeoutKind(contract("timeout/condition-expires", "Io.Condition.waitTimeout", expires).with(.{waitForCondition}).whereDeclared()) ++
    tasks.forEachTimeoutKind(contract("timeout/semaphore-expires", "Io.Semaphore.waitTimeout", expires).with(.{waitForPermit}).whereDeclared());

/// `wait` waits for nothing but its timeout, and returns normally when that expires.
fn timeouts(comptime name: []const u8, cites: []const u8, basis: anytype, wait: anytype) [8]Case {
    return tasks.forEachTimeoutKind(basis(name ++ "expires", cites, expires).with(.{wait})) ++ [_]Case{
        basis(name ++ "in-the-past-expires-at-once", cites, inThePast).with(.{wait}),
        basis(name ++ "far-in-the-future-does-not-wrap", cites, farAway).with(.{wait}),
    };
}

fn sleep(t: *Context, timeout: Io.Timeout) anyerror!void {
    try timeout.sleep(t.io);
}

fn futexWait(t: *Context, timeout: Io.Timeout) anyerror!void {
    const deadline = timeout.toTimestamp(t.plain).?;
    const word: u32 = 0;
    var wakes: tasks.Wakes = .init(t);
    while (true) : (wakes.noteSpurious()) {
        try t.io.futexWaitTimeout(u32, &word, 0, timeout);
        if (deadline.compare(.lte, .now(t.plain, deadline.clock))) return;
    }
}

fn expectTimeout(t: *Context, result: anytype) anyerror!void {
    if (result) |_| t.fail("the call succeeded with nothing to wait for", .{}) else |err| if (err != error.Timeout) return err;
}

fn receive(t: *Context, timeout: Io.Timeout) anyerror!void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    var messages: [1]Io.net.IncomingMessage = .{.init};
    var buffer: [8]u8 = undefined;
    try expectTimeout(t, t.io.operateTimeout(.{ .net_receive = .{
        .socket_handle = pair.receiver.handle,
        .message_buffer = &messages,
        .data_buffer = &buffer,
        .flags = .{},
    } }, timeout));
}

/// Unlike `receive`, it makes no other call to the runtime first.
fn readPipe(t: *Context, timeout: Io.Timeout) anyerror!void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    var byte: [1]u8 = undefined;
    try expectTimeout(t, t.io.operateTimeout(pipe.reading(&byte), timeout));
}

fn awaitBatch(t: *Context, timeout: Io.Timeout) anyerror!void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    var storage: [2]Io.Operation.Storage = undefined;
    var buffers: [2][4]u8 = undefined;
    var batch: Io.Batch = .init(&storage);
    defer batch.cancel(t.io);
    for (&buffers) |*buffer| _ = batch.add(pipe.reading(buffer));
    try expectTimeout(t, batch.awaitConcurrent(t.io, timeout));
}

/// Zig 0.16 reports a spurious wake as a timeout.
fn waitForEvent(t: *Context, timeout: Io.Timeout) anyerror!void {
    const deadline = timeout.toTimestamp(t.plain).?;
    var event: Io.Event = .unset;
    var wakes: tasks.Wakes = .init(t);
    while (true) : (wakes.noteSpurious()) {
        try expectTimeout(t, event.waitTimeout(t.io, timeout));
        if (deadline.compare(.lte, .now(t.plain, deadline.clock))) return;
    }
}

fn waitForCondition(t: *Context, timeout: Io.Timeout) anyerror!void {
    var mutex: Io.Mutex = .init;
    var condition: Io.Condition = .init;
    try mutex.lock(t.io);
    try expectTimeout(t, condition.waitTimeout(t.io, &mutex, timeout));
    t.expect(!mutex.tryLock(), "the wait timed out without taking the mutex again", .{});
}

fn waitForPermit(t: *Context, timeout: Io.Timeout) anyerror!void {
    var semaphore: Io.Semaphore = .{};
    try expectTimeout(t, semaphore.waitTimeout(t.io, timeout));
}

fn expires(t: *Context, comptime wait: anytype, kind: Context.TimeoutKind) !void {
    const once = struct {
        fn task(context: *Context, how: Context.TimeoutKind) !void {
            try expiresOnce(context, wait, how);
        }
    }.task;
    try once(t, kind);
    try tasks.together(t, 2, once, .{ t, kind });
}

fn expiresOnce(t: *Context, comptime wait: anytype, kind: Context.TimeoutKind) !void {
    const watch = t.stopwatch();
    try wait(t, t.timeout(kind, .fromMilliseconds(20)));
    // `Threaded` rounds a batch's timeout down to milliseconds, and its source calls that permitted.
    watch.expectAtLeast(.fromMilliseconds(if (wait == receive or wait == readPipe or wait == awaitBatch) 19 else 20));
}

fn inThePast(t: *Context, comptime wait: anytype) !void {
    for (std.enums.values(Context.TimeoutKind)) |kind| {
        for ([_]i96{ 0, -1, -std.time.ns_per_s }) |ns| try wait(t, t.timeout(kind, .fromNanoseconds(ns)));
    }
    for ([_]Io.Clock{ .awake, .boot, .real }) |clock| try wait(t, .{ .deadline = .{ .raw = .zero, .clock = clock } });
}

fn farAway(t: *Context, comptime wait: anytype) !void {
    // Just past what fits 32 bits of nanoseconds, microseconds, milliseconds and seconds, and 64 of nanoseconds.
    const spans = [_]i96{ 1 << 34, (1 << 32) * std.time.ns_per_us, (1 << 31) * std.time.ns_per_ms, (1 << 32) * std.time.ns_per_ms, (1 << 32) * std.time.ns_per_s, 1 << 63, 1 << 64 };
    var futures: [spans.len][2]Io.Future(anyerror!void) = undefined;
    for (&futures, spans) |*pair, ns| for (pair, [_]Context.TimeoutKind{ .awake_duration, .real_deadline }) |*future, kind| {
        future.* = try t.io.concurrent(wait, .{ t, t.timeout(kind, .fromNanoseconds(ns + 1000)) });
    };
    for (0..3) |_| t.settle();
    for (&futures, spans) |*pair, ns| for (pair) |*future| {
        future.cancel(t.io) catch |err| if (err == error.Canceled) continue else return err;
        t.fail("a timeout of {f} expired at once", .{Io.Duration.fromNanoseconds(ns)});
    };
}

/// The runtime's reading lies between two of the system's, give or take its resolution.
fn agrees(t: *Context, clock: Io.Clock) !void {
    const slack = (try clock.resolution(t.io)).nanoseconds;
    if (slack == 0) t.unsupported("the clock's resolution is zero", .{});
    for (0..100) |_| {
        const before = clock.now(t.plain).nanoseconds;
        const read = clock.now(t.io).nanoseconds;
        const after = clock.now(t.plain).nanoseconds;
        t.expect(before - slack <= read and read <= after + slack, "read {d} ns between the system's {d} and {d}", .{ read, before, after });
    }
}

fn burn(t: *Context, duration: Io.Duration) void {
    const start: Io.Timestamp = .now(t.plain, .cpu_thread);
    while (start.untilNow(t.plain, .cpu_thread).nanoseconds < duration.nanoseconds) {}
}

fn cpuClocks(t: *Context, clock: Io.Clock) !void {
    (try t.startThread(burn, .{ t, Io.Duration.fromMilliseconds(10) })).join();
    try agrees(t, clock);
}

fn advances(t: *Context) !void {
    for ([_]Io.Clock{ .awake, .boot, .real }) |clock| {
        const slack = try clock.resolution(t.io);
        const start = clock.now(t.io);
        // The processor time of Windows moves in ticks, so there it can show 3 ms that have not passed.
        if (conformance.os.is_windows) burn(t, .fromMilliseconds(1));
        burn(t, .fromMilliseconds(3));
        const passed = start.untilNow(t.io, clock);
        t.expect(passed.nanoseconds + slack.nanoseconds >= 2 * std.time.ns_per_ms, "{t} advanced by {f} in 3ms of work", .{ clock, passed });
    }
}

fn monotonic(t: *Context) !void {
    var latest: std.atomic.Value(isize) = .init(std.math.minInt(isize));
    try tasks.together(t, 4, struct {
        /// An atomic of 32 bits holds three minutes in these units.
        const unit_ns = if (@sizeOf(isize) == 4) 100 else 1;

        fn task(context: *Context, start: Io.Timestamp, shared: *std.atomic.Value(isize)) !void {
            for (0..2000) |i| {
                const seen = shared.load(.seq_cst);
                const now = std.math.lossyCast(isize, @divFloor(start.untilNow(context.io, .awake).nanoseconds, unit_ns));
                context.expect(now >= seen, "the clock went back by {d} ns", .{(@as(i96, seen) - now) * unit_ns});
                _ = shared.fetchMax(now, .seq_cst);
                if (i % 200 == 0) try tasks.nap(context.io);
            }
        }
    }.task, .{ t, Io.Clock.awake.now(t.io), &latest });
}

fn resolution(t: *Context) !void {
    for (std.enums.values(Io.Clock)) |clock| {
        // Windows does not tell it for the CPU clocks.
        const system = (clock.resolution(t.plain) catch continue).nanoseconds;
        const found = (try clock.resolution(t.io)).nanoseconds;
        t.expect(found >= system and found <= @max(system, std.time.ns_per_us), "{t} resolves {d} ns, and the system's {d}", .{ clock, found, system });
    }
}

fn sleepsNoTime(t: *Context) !void {
    for (0..100) |_| try t.io.sleep(.zero, .awake);
}

fn sleepFully(t: *Context, duration: Io.Duration) Io.Cancelable!void {
    const watch = t.stopwatch();
    try t.io.sleep(duration, .awake);
    watch.expectAtLeast(duration);
}

fn neverShort(t: *Context) !void {
    for ([_]i96{ 1, 999, 90_000, 499_999, 999_999, 1_000_001, 1_499_999, 2_999_999 }) |ns| {
        for (0..4) |_| try sleepFully(t, .fromNanoseconds(ns));
    }
}

/// A loop that adds the duration to the time of its last turn wakes the sleeper early.
fn countsFromCall(t: *Context) !void {
    for (0..2) |_| {
        try tasks.nap(t.io);
        try t.plain.sleep(.fromMilliseconds(15), .awake);
        try sleepFully(t, .fromMilliseconds(10));
    }
}

fn timeoutCountsFromCall(t: *Context, comptime wait: anytype) !void {
    try tasks.nap(t.io);
    try t.plain.sleep(.fromMilliseconds(25), .awake);
    try expiresOnce(t, wait, .awake_duration);
}

fn overASecond(t: *Context) !void {
    try sleepFully(t, .fromMilliseconds(1050));
}

/// The best of many tries, which a busy machine hardly moves.
fn notTooLong(t: *Context) !void {
    for ([_]i64{ 1, 40 }) |ms| for (0..30) |_| {
        const watch = t.stopwatch();
        try t.io.sleep(.fromMilliseconds(ms), .awake);
        if (watch.elapsed().toMilliseconds() < ms + 20) break;
    } else t.fail("each of 30 sleeps of {d}ms was over 20ms late", .{ms});
}

/// In Zig 0.16, `Threaded` takes `.none` for no time at all, on purpose.
fn forever(t: *Context) !void {
    try t.expectCanceledDuring(Io.Timeout.sleep, .{ .none, t.io });
}

fn longest(t: *Context) !void {
    try t.expectCanceledDuring(Io.sleep, .{ t.io, .max, .awake });
}

fn shortAfterLong(t: *Context) !void {
    var group: Io.Group = .init;
    for ([_]Io.Clock{ .awake, .boot, .real }) |clock| try group.concurrent(t.io, Io.sleep, .{ t.io, tasks.hour, clock });
    t.settle();
    for ([_]Io.Clock{ .real, .boot, .awake }) |clock| try tasks.together(t, 3, Io.sleep, .{ t.io, .fromMilliseconds(2), clock });
    group.cancel(t.io);
}

fn manyAtOnce(t: *Context) !void {
    var group: Io.Group = .init;
    for (0..300) |_| try group.concurrent(t.io, sleepFully, .{ t, .fromMicroseconds(t.random.uintLessThan(u16, 40_000)) });
    try group.await(t.io);
}

fn equalDeadlines(t: *Context) !void {
    try tasks.together(t, 64, Io.Timeout.sleep, .{ t.timeout(.awake_deadline, .fromMilliseconds(40)), t.io });
}

fn cancelSome(t: *Context) !void {
    var futures: [60]Io.Future(Io.Cancelable!void) = undefined;
    for (&futures) |*future| future.* = try t.io.concurrent(sleepFully, .{ t, .fromMilliseconds(20 + t.random.uintLessThan(u8, 40)) });
    t.settle();
    for (&futures) |*future| if (t.random.boolean()) {
        future.cancel(t.io) catch {};
        future.result = {};
    };
    for (&futures) |*future| try future.await(t.io);
}

fn staleTimer(t: *Context) !void {
    var sleeper = try t.startBlocked(struct {
        fn task(context: *Context) !void {
            context.io.sleep(.fromMilliseconds(30), .awake) catch return sleepFully(context, .fromMilliseconds(50));
        }
    }.task, .{t});
    try sleeper.cancel(t.io);
}

fn racesEnd(t: *Context) !void {
    var rounds = t.rounds(400);
    while (rounds.next()) |_| {
        const duration: Io.Duration = .fromMicroseconds(t.random.uintLessThan(u8, 120));
        (try t.raceCancel(sleepFully, .{ t, duration }, tasks.nothing, .{})) catch {};
    }
}

fn outlastsSignals(t: *Context) !void {
    var sleeper = try t.io.concurrent(sleepFully, .{ t, .fromMilliseconds(60) });
    for (0..3) |_| {
        t.settle();
        try kernel.interruptThreads(t);
    }
    try sleeper.await(t.io);
}

/// A wake that comes late for a wait that has timed out must not reach the task's next wait.
fn strayWake(t: *Context) !void {
    const word: u32 = 0;
    var sleeper = try t.io.concurrent(struct {
        fn task(context: *Context, address: *const u32) !void {
            try context.io.futexWaitTimeout(u32, address, 0, context.timeout(.awake_duration, .fromMilliseconds(1)));
            try sleepFully(context, .fromMilliseconds(40));
        }
    }.task, .{ t, &word });
    t.settle();
    t.io.futexWake(u32, &word, 1);
    try sleeper.await(t.io);
}

fn onCpuClock(t: *Context) !void {
    if ((try Io.Clock.cpu_process.resolution(t.io)).nanoseconds == 0) t.unsupported("the clock's resolution is zero", .{});
    var done: Counter = .{};
    const burner = try t.startThread(struct {
        fn main(context: *Context, slept: *Counter) void {
            context.plain.sleep(.fromMilliseconds(30), .awake) catch {};
            while (slept.get() == 0) burn(context, .fromMicroseconds(100));
        }
    }.main, .{ t, &done });
    const start: Io.Timestamp = .now(t.plain, .cpu_process);
    try t.io.sleep(.fromMilliseconds(10), .cpu_process);
    const used = start.untilNow(t.plain, .cpu_process);
    t.expect(used.toMilliseconds() >= 10, "woke when the process had used {f} of the 10ms", .{used});
    done.add();
    burner.join();
}

/// A sleep that spins uses its whole length; one that blocks uses a small part of it.
fn doesNotSpin(t: *Context) !void {
    for (0..10) |_| {
        const start: Io.Timestamp = .now(t.plain, .cpu_process);
        for (0..40) |_| try t.io.sleep(.fromMicroseconds(900), .awake);
        if (start.untilNow(t.plain, .cpu_process).toMicroseconds() < 40 * 900 / 3) return;
    }
    t.fail("sleeps of 900us kept a processor busy for over a third of their length", .{});
}

fn cpuDeadline(t: *Context) !void {
    var woke: tasks.Counter = .{};
    const burner = try t.startThread(burnUntil, .{ t, &woke });
    defer burner.join();
    defer woke.add();
    const deadline: Io.Clock.Timestamp = .fromNow(t.plain, .{ .raw = .fromMilliseconds(10), .clock = .cpu_process });
    try deadline.wait(t.io);
    const left = deadline.durationFromNow(t.plain).raw;
    t.expect(left.nanoseconds <= 0, "woke with {f} of processor time to go", .{left});
}

/// Rests first, so that wall time passes the deadline long before processor time does.
fn burnUntil(t: *Context, woke: *tasks.Counter) void {
    t.plain.sleep(.fromMilliseconds(30), .awake) catch {};
    while (!woke.reached(1)) std.atomic.spinLoopHint();
}
