//! Futexes, on which std builds every other way for tasks to wait for each other.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const tasks = @import("tasks.zig");
const Pipe = @import("Pipe.zig");
const waiting = @import("../fixtures/waiting.zig");
const Counter = tasks.Counter;

pub const cases = [_]Case{
    contract("futex/changed-value-returns-at-once", "Io.futexWait", changedValue),
    contract("futex/wake-without-waiters-is-harmless", "Io.futexWake", wakeWithoutWaiters),
    contract("futex/wake-all", "Io.futexWake", wakeCrowd).with(.{ tasks.crowd, std.math.maxInt(u32) }),
    contract("futex/wake-counts-of-every-size", "Io.futexWake", everyCount),
    contract("futex/wakes-one-by-one", "Io.futexWake", oneByOne),
    customary("futex/wake-keeps-to-its-limit", "Io.futexWake", keepsToLimit),
    contract("futex/wake-finds-its-address-among-many", "Io.futexWake", amongMany),
    contract("futex/wake-is-not-spent-on-a-timed-out-waiter", "Io.futexWake", notSpent).with(.{.timed_out}),
    contract("futex/wake-is-not-spent-on-a-canceled-waiter", "Io.futexWake", notSpent).with(.{.canceled}),
    contract("futex/wake-racing-a-wait-is-not-lost", "Io.futexWait", pingPong).with(.{.cancelable}),
    contract("futex/wake-racing-an-uncancelable-wait-is-not-lost", "Io.futexWaitUncancelable", pingPong)
        .with(.{.uncancelable}),
    contract("futex/wake-racing-a-timeout-is-not-lost", "Io.futexWaitTimeout", pingPong).with(.{.timed}),
    contract("futex/wake-racing-a-cancel-is-not-lost", "Io.futexWake", wakeRacesCancel),
    contract("futex/wake-works-with-a-cancel-pending", "Io.futexWake", wakeWithCancelPending),
    contract("futex/uncancelable-wait-keeps-the-request", "Io.futexWaitUncancelable", uncancelable),
    contract("futex/timeout-of-a-woken-wait-does-not-fire-later", "Io.futexWaitTimeout", staleTimeout),
    customary("futex/waits-are-not-all-spurious", "Io.futexWait", notAllSpurious),
    contract("futex/tens-of-thousands-of-waits", "Io.futexWait", tasks.repeated).with(.{waitAndWake}),
    customary("futex/waits-on-values-of-every-size", "Io.futexWait", everyValue),
} ++
    waiting.cases("futex/wait", "Io.futexWait", contract, Futex, .{false}) ++
    waiting.cases("futex/timed-wait", "Io.futexWaitTimeout", contract, Futex, .{true}) ++
    waiting.crowd("futex/timed-wait", "Io.futexWaitTimeout", contract, Futex, .{true});

const Word = std.atomic.Value(u32);

fn waitWhileZero(io: Io, word: *Word) Io.Cancelable!void {
    while (word.load(.seq_cst) == 0) try io.futexWait(u32, &word.raw, 0);
}

fn waitThenCount(io: Io, word: *Word, done: *Counter) Io.Cancelable!void {
    try waitWhileZero(io, word);
    done.add();
}

fn raise(io: Io, word: *Word, count: u32) void {
    word.store(1, .seq_cst);
    io.futexWake(u32, &word.raw, count);
}

fn after(us: i64) Io.Timeout {
    return .{ .duration = .{ .raw = .fromMicroseconds(us), .clock = .awake } };
}

fn changedValue(t: *Context) !void {
    // Each differs from zero in one byte only.
    for ([_]u32{ 1, 1 << 8, 1 << 16, 1 << 31 }) |value| {
        try t.io.futexWait(u32, &value, 0);
        try t.io.futexWaitTimeout(u32, &value, 0, t.timeout(.awake_duration, tasks.hour));
        t.io.futexWaitUncancelable(u32, &value, 0);
    }
}

fn wakeWithoutWaiters(t: *Context) !void {
    var word: Word = .init(0);
    for ([_]u32{ 1, 2, std.math.maxInt(u32) }) |count| t.io.futexWake(u32, &word.raw, count);
    t.expectEqual("the value", 0, word.raw);
    try t.expectCanceledDuring(waitWhileZero, .{ t.io, &word });
}

fn wakeCrowd(t: *Context, waiters: usize, count: u32) !void {
    var word: Word = .init(0);
    var done: Counter = .{};
    var group: Io.Group = .init;
    for (0..waiters) |_| try group.concurrent(t.io, waitThenCount, .{ t.io, &word, &done });
    t.settle();
    raise(t.io, &word, count);
    done.await(t, "every waiter was woken", waiters);
    try group.await(t.io);
}

fn everyCount(t: *Context) !void {
    try wakeCrowd(t, 2, 2);
    for ([_]u32{ 5, 6, 256, 1 << 16, std.math.maxInt(i32), 1 << 31 }) |count| try wakeCrowd(t, 5, count);
}

fn oneByOne(t: *Context) !void {
    var word: Word = .init(0);
    var done: Counter = .{};
    var group: Io.Group = .init;
    for (0..6) |_| try group.concurrent(t.io, waitThenCount, .{ t.io, &word, &done });
    t.settle();
    for (1..7) |count| {
        raise(t.io, &word, 1);
        done.await(t, "one more waiter was woken", count);
    }
    try group.await(t.io);
}

/// A spurious wake looks the same as one too many. So the runtime must wake too many every time,
/// and nobody while it is left alone.
fn keepsToLimit(t: *Context) !void {
    for ([_]u32{ 1, 2 }) |limit| for (0..4) |_| {
        if (try wokenOfEight(t, limit) <= limit or try wokenOfEight(t, 0) > 0) break;
    } else t.fail("a wake with a limit of {d} woke more, 4 times out of 4", .{limit});
}

fn wokenOfEight(t: *Context, limit: u32) !u32 {
    var word: Word = .init(0);
    var woken: Counter = .{};
    var group: Io.Group = .init;
    defer group.cancel(t.io);
    for (0..8) |_| try group.concurrent(t.io, struct {
        fn task(io: Io, shared: *Word, counter: *Counter) Io.Cancelable!void {
            try io.futexWait(u32, &shared.raw, 0);
            counter.add();
        }
    }.task, .{ t.io, &word, &woken });
    t.settle();
    const spurious = woken.get();
    t.io.futexWake(u32, &word.raw, limit);
    t.settle();
    return woken.get() - spurious;
}

fn amongMany(t: *Context) !void {
    // Neighbours, and addresses far enough apart to share a bucket of a simple hash table.
    const words = try t.arena.alloc(Word, 64 * 4096);
    var futures: [128]Io.Future(Io.Cancelable!void) = undefined;
    var chosen: [futures.len]*Word = undefined;
    for (&futures, &chosen, 0..) |*future, *word, i| {
        word.* = &words[if (i < 64) i + 1 else (i - 64) * 4096];
        word.*.* = .init(0);
        future.* = try t.io.concurrent(waitWhileZero, .{ t.io, word.* });
    }
    t.settle();
    for (0..futures.len) |i| {
        const index = (futures.len - i) * 37 % futures.len;
        raise(t.io, chosen[index], 1);
        try futures[index].await(t.io);
    }
}

fn notSpent(t: *Context, how: enum { timed_out, canceled }) !void {
    var word: Word = .init(0);
    var done: Counter = .{};
    var group: Io.Group = .init;
    // Departed waiters before, between and after the two that stay.
    for (0..3) |i| {
        switch (how) {
            .timed_out => try t.io.futexWaitTimeout(u32, &word.raw, 0, after(5000)),
            .canceled => try t.expectCanceledDuring(waitWhileZero, .{ t.io, &word }),
        }
        if (i < 2) try group.concurrent(t.io, waitThenCount, .{ t.io, &word, &done });
    }
    for (1..3) |count| {
        raise(t.io, &word, 1);
        done.await(t, "a waiter that remained was woken", count);
    }
    try group.await(t.io);
}

const Waiting = enum { cancelable, uncancelable, timed };

fn pingPong(t: *Context, how: Waiting) !void {
    var turn: Word = .init(0);
    var partner = try t.io.concurrent(struct {
        fn task(io: Io, word: *Word, way: Waiting) Io.Cancelable!void {
            while (try waitWhile(io, word, 0, way) == 1) pass(io, word, 0);
        }
    }.task, .{ t.io, &turn, how });
    var rounds = t.rounds(5000);
    while (rounds.next()) |_| {
        pass(t.io, &turn, 1);
        _ = try waitWhile(t.io, &turn, 1, if (how == .timed) .cancelable else how);
        if (how == .timed) t.jitter();
    }
    pass(t.io, &turn, 2);
    try partner.await(t.io);
}

fn pass(io: Io, word: *Word, value: u32) void {
    word.store(value, .seq_cst);
    io.futexWake(u32, &word.raw, 1);
}

fn waitWhile(io: Io, word: *Word, value: u32, how: Waiting) Io.Cancelable!u32 {
    while (word.load(.seq_cst) == value) switch (how) {
        .cancelable => try io.futexWait(u32, &word.raw, value),
        .uncancelable => io.futexWaitUncancelable(u32, &word.raw, value),
        .timed => try io.futexWaitTimeout(u32, &word.raw, value, after(30)),
    };
    return word.load(.seq_cst);
}

/// A waiter that reports `Canceled` has not taken the wake, so the other waiter must get it.
fn wakeRacesCancel(t: *Context) !void {
    var rounds = t.rounds(300);
    while (rounds.next()) |_| {
        var word: Word = .init(0);
        var done: Counter = .{};
        var first = try t.io.concurrent(waitWhileZero, .{ t.io, &word });
        t.jitter();
        var second = try t.io.concurrent(waitThenCount, .{ t.io, &word, &done });
        try tasks.nap(t.io);
        var waker: ?Io.Future(void) = if (t.random.boolean()) try t.io.concurrent(raise, .{ t.io, &word, 1 }) else null;
        if (waker == null) raise(t.io, &word, 1) else t.jitter();
        if (first.cancel(t.io)) |_| raise(t.io, &word, 1) else |_| {}
        if (waker) |*future| future.await(t.io);
        done.await(t, "the wake that a canceled waiter did not use reached the other waiter", 1);
        try second.await(t.io);
    }
}

fn wakeWithCancelPending(t: *Context) !void {
    var word: Word = .init(0);
    var waiter = try t.startBlocked(waitWhileZero, .{ t.io, &word });
    try t.withCancelPending(raise, .{ t.io, &word, 1 });
    try waiter.await(t.io);
}

fn uncancelable(t: *Context) !void {
    var word: Word = .init(0);
    var releaser = try t.io.concurrent(struct {
        fn task(context: *Context, shared: *Word) void {
            for (0..4) |_| context.settle();
            raise(context.io, shared, 1);
        }
    }.task, .{ t, &word });
    try t.expectCanceledDuring(struct {
        fn task(context: *Context, shared: *Word) !void {
            var wakes: tasks.Wakes = .init(context);
            while (shared.load(.seq_cst) == 0) : (wakes.noteSpurious())
                context.io.futexWaitUncancelable(u32, &shared.raw, 0);
            try tasks.sleepLong(context.io);
        }
    }.task, .{ t, &word });
    releaser.await(t.io);
}

fn staleTimeout(t: *Context) !void {
    var word: Word = .init(0);
    var waiter = try t.startBlocked(struct {
        fn task(context: *Context, shared: *Word) !void {
            try context.io.futexWaitTimeout(u32, &shared.raw, 0, after(30_000));
            const watch = context.stopwatch();
            try context.io.sleep(.fromMilliseconds(50), .awake);
            watch.expectAtLeast(.fromMilliseconds(50));
        }
    }.task, .{ t, &word });
    raise(t.io, &word, 1);
    try waiter.await(t.io);
}

fn notAllSpurious(t: *Context) !void {
    try t.expectCanceledDuring(struct {
        fn task(context: *Context) Io.Cancelable!void {
            const word: u32 = 0;
            var wakes: tasks.Wakes = .init(context);
            while (true) : (wakes.noteSpurious()) try context.io.futexWait(u32, &word, 0);
        }
    }.task, .{t});
}

fn waitAndWake(pipe: Pipe, round: u32) anyerror!void {
    try pipe.t.io.futexWait(u32, &round, round + 1);
    pipe.t.io.futexWake(u32, &round, 1);
}

fn everyValue(t: *Context) !void {
    for ([_]u32{ 1 << 8, 1 << 16, 1 << 31, std.math.maxInt(u32) }) |value| {
        var wakes: Counter = .{};
        var waiter = try t.startBlocked(countWakes, .{ t, &value, &wakes });
        t.expectError(error.Canceled, waiter.cancel(t.io));
    }
}

/// Spurious wakes are permitted, but a wait that never waits makes its caller spin.
fn countWakes(t: *Context, word: *const u32, wakes: *Counter) Io.Cancelable!void {
    while (!wakes.reached(2000)) : (wakes.add()) try t.io.futexWait(u32, word, word.*);
    t.fail("a wait on the unchanged value {d} keeps returning at once", .{word.*});
}

const Futex = struct {
    word: Word = .init(0),
    timed: bool,

    pub fn init(_: *Context, timed: bool) !Futex {
        return .{ .timed = timed };
    }
    pub fn call(f: *Futex, t: *Context) !void {
        const timeout: Io.Timeout = if (f.timed) t.timeout(.real_deadline, tasks.hour) else .none;
        while (f.word.load(.seq_cst) == 0) try t.io.futexWaitTimeout(u32, &f.word.raw, 0, timeout);
    }
    pub fn release(f: *Futex, t: *Context) !void {
        raise(t.io, &f.word, 1);
    }
    pub fn finish(_: *Futex, _: *Context) !void {}
};
