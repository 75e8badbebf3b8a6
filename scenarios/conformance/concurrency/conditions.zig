//! `Condition` and `Event`.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const tasks = @import("tasks.zig");
const waiting = @import("../fixtures/waiting.zig");
const Counter = tasks.Counter;

pub const cases = [_]Case{
    contract("condition/signal-frees-one-waiter-at-a-time", "Io.Condition.signal", serve).with(.{ 5, 1 }),
    contract("condition/broadcast-frees-every-waiter", "Io.Condition.broadcast", serve).with(.{ 40, 40 }),
    contract("condition/signal-passes-over-a-canceled-waiter", "Io.Condition.signal", passesOverCanceled),
    contract("condition/cancel-that-meets-a-signal-arrives", "Io.Condition.wait", cancelMeetsSignal)
        .findingFaultOfStd(),
    contract("condition/cancel-racing-a-signal-arrives", "Io.Condition.wait", cancelRacesSignal).sinceZig(17),
    contract("condition/uncancelable-wait-keeps-the-request", "Io.Condition.waitUncancelable", uncancelableCondition),
    contract("event/set-frees-every-waiter", "Io.Event.set", setFreesAll),
    contract("event/publishes-earlier-writes", "Io.Event.set", publishes),
    contract("event/reset-makes-it-wait-again", "Io.Event.reset", reset),
    contract("event/set-before-the-timeout", "Io.Event.waitTimeout", setInTime),
    contract("event/timed-wait-is-canceled", "Io.Event.waitTimeout", timedWaitCanceled),
    contract("event/uncancelable-wait-keeps-the-request", "Io.Event.waitUncancelable", uncancelableEvent),
    contract("event/stray-wake-does-not-end-a-wait", "Io.Event.wait", strayWake).with(.{false}),
    customary("event/stray-wake-does-not-end-a-timed-wait", "Io.Event.waitTimeout", strayWake).with(.{true})
        .findingFaultOfStd(),
} ++
    waiting.cases("event/wait", "Io.Event.wait", contract, Event, .{}) ++
    waiting.onCondition(waiting.cases("condition/wait", "Io.Condition.wait", contract, Condition, .{}));

/// Hands out tickets.
const Desk = struct {
    mutex: Io.Mutex = .init,
    condition: Io.Condition = .init,
    tickets: usize = 0,
    served: Counter = .{},

    fn take(desk: *Desk, io: Io) Io.Cancelable!void {
        try desk.mutex.lock(io);
        defer desk.mutex.unlock(io);
        while (desk.tickets == 0) try desk.condition.wait(io, &desk.mutex);
        desk.tickets -= 1;
        desk.served.add();
    }

    fn give(desk: *Desk, io: Io, count: usize) void {
        desk.mutex.lockUncancelable(io);
        desk.tickets += count;
        desk.mutex.unlock(io);
        if (count == 1) desk.condition.signal(io) else desk.condition.broadcast(io);
    }
};

fn serve(t: *Context, waiters: usize, at_a_time: usize) !void {
    var desk: Desk = .{};
    var group: Io.Group = .init;
    for (0..waiters) |_| try group.concurrent(t.io, Desk.take, .{ &desk, t.io });
    t.settle();
    for (1..waiters / at_a_time + 1) |turn| {
        desk.give(t.io, at_a_time);
        desk.served.await(t, "the signaled waiters woke", turn * at_a_time);
    }
    try group.await(t.io);
}

fn passesOverCanceled(t: *Context) !void {
    var desk: Desk = .{};
    var first = try t.startBlocked(Desk.take, .{ &desk, t.io });
    var second = try t.startBlocked(Desk.take, .{ &desk, t.io });
    t.expectError(error.Canceled, first.cancel(t.io));
    desk.give(t.io, 1);
    desk.served.await(t, "the remaining waiter woke", 1);
    try second.await(t.io);
}

/// The race below, made certain: the signal comes just as the waiter enters its futex.
fn cancelMeetsSignal(t: *Context) !void {
    const meeting = struct {
        var desk: Desk = .{};
        var inner: Io = undefined;

        fn signalThenWait(userdata: ?*anyopaque, ptr: *const u32, value: u32, timeout: Io.Timeout) Io.Cancelable!void {
            desk.give(inner, 1);
            return inner.vtable.futexWait(userdata, ptr, value, timeout);
        }

        fn task() Io.Cancelable!void {
            var vtable = inner.vtable.*;
            vtable.futexWait = signalThenWait;
            try desk.take(.{ .userdata = inner.userdata, .vtable = &vtable });
            try inner.checkCancel();
        }
    };
    meeting.inner = t.io;
    (try t.withCancelPending(meeting.task, .{})) catch return;
    t.fail("the wait took the signal and dropped the cancel request", .{});
}

/// On Zig 0.16 its outcome is a matter of chance, whatever the runtime.
fn cancelRacesSignal(t: *Context) !void {
    var rounds = t.rounds(300);
    while (rounds.next()) |_| {
        var desk: Desk = .{};
        const result = try t.raceCancel(Desk.take, .{ &desk, t.io }, Desk.give, .{ &desk, t.io, 1 });
        t.expectEqual("tickets left", @as(usize, if (result) |_| 0 else |_| 1), desk.tickets);
    }
}

fn uncancelableCondition(t: *Context) !void {
    var desk: Desk = .{};
    var giver = try t.io.concurrent(struct {
        fn task(context: *Context, shared: *Desk) void {
            for (0..2) |_| context.settle();
            shared.give(context.io, 1);
        }
    }.task, .{ t, &desk });
    try t.expectCanceledBefore(struct {
        fn task(io: Io, shared: *Desk) !void {
            shared.mutex.lockUncancelable(io);
            defer shared.mutex.unlock(io);
            while (shared.tickets == 0) shared.condition.waitUncancelable(io, &shared.mutex);
            try io.checkCancel();
        }
    }.task, .{ t.io, &desk });
    giver.await(t.io);
}

fn setFreesAll(t: *Context) !void {
    var event: Io.Event = .unset;
    var group: Io.Group = .init;
    for (0..20) |_| {
        try group.concurrent(t.io, Io.Event.wait, .{ &event, t.io });
        try group.concurrent(t.io, Io.Event.waitUncancelable, .{ &event, t.io });
    }
    t.settle();
    event.set(t.io);
    try group.await(t.io);
}

fn publishes(t: *Context) !void {
    var rounds = t.rounds(500);
    while (rounds.next()) |round| {
        var event: Io.Event = .unset;
        var data: [32]usize = @splat(0);
        var writer = try t.io.concurrent(struct {
            fn task(io: Io, ready: *Io.Event, out: []usize, value: usize) void {
                @memset(out, value);
                ready.set(io);
            }
        }.task, .{ t.io, &event, &data, round + 1 });
        try event.wait(t.io);
        t.expect(std.mem.allEqual(usize, &data, round + 1), "the wait ended before the writes were visible", .{});
        writer.await(t.io);
    }
}

fn reset(t: *Context) !void {
    var event: Io.Event = .unset;
    for (0..2) |_| {
        var setter = try t.io.concurrent(tasks.setAfterSettling, .{ t, &event });
        try event.wait(t.io);
        setter.await(t.io);
        event.reset();
    }
    try t.expectCanceledDuring(Io.Event.wait, .{ &event, t.io });
}

/// Zig 0.16 reports a spurious wake as a timeout, so a caller has to wait again.
fn waitTimed(t: *Context, event: *Io.Event, kind: Context.TimeoutKind) Io.Event.WaitTimeoutError!void {
    var wakes: tasks.Wakes = .init(t);
    while (true) : (wakes.noteSpurious()) {
        return event.waitTimeout(t.io, t.timeout(kind, tasks.hour)) catch |err|
            if (err == error.Timeout) continue else err;
    }
}

fn setInTime(t: *Context) !void {
    var event: Io.Event = .unset;
    var setter = try t.io.concurrent(tasks.setAfterSettling, .{ t, &event });
    try waitTimed(t, &event, .awake_duration);
    setter.await(t.io);
}

fn timedWaitCanceled(t: *Context) !void {
    var event: Io.Event = .unset;
    try t.expectCanceledDuring(waitTimed, .{ t, &event, .boot_deadline });
}

fn uncancelableEvent(t: *Context) !void {
    var event: Io.Event = .unset;
    var setter = try t.io.concurrent(tasks.setAfterSettling, .{ t, &event });
    try t.expectCancelKept(Io.Event.waitUncancelable, .{ &event, t.io });
    setter.await(t.io);
}

fn strayWake(t: *Context, timed: bool) !void {
    var event: Io.Event = .unset;
    var waiter = try t.startBlocked(struct {
        fn task(context: *Context, shared: *Io.Event, with_timeout: bool) !void {
            if (!with_timeout) return shared.wait(context.io);
            shared.waitTimeout(context.io, context.timeout(.awake_duration, tasks.hour)) catch |err|
                context.fail("a wake without a set ended the wait an hour early, with error.{t}", .{err});
        }
    }.task, .{ t, &event, timed });
    for (0..10) |_| {
        t.io.futexWake(Io.Event, &event, 1);
        t.settle();
    }
    event.set(t.io);
    try waiter.await(t.io);
}

const Event = struct {
    event: Io.Event = .unset,

    pub fn init(_: *Context) !Event {
        return .{};
    }
    pub fn call(e: *Event, t: *Context) !void {
        try e.event.wait(t.io);
    }
    pub fn release(e: *Event, t: *Context) !void {
        e.event.set(t.io);
    }
    pub fn finish(_: *Event, _: *Context) !void {}
};

const Condition = struct {
    mutex: Io.Mutex = .init,
    condition: Io.Condition = .init,
    ready: bool = false,

    pub fn init(_: *Context) !Condition {
        return .{};
    }
    pub fn call(c: *Condition, t: *Context) !void {
        try c.mutex.lock(t.io);
        defer c.mutex.unlock(t.io);
        defer t.expect(!c.mutex.tryLock(), "wait returned without the mutex", .{});
        while (!c.ready) try c.condition.wait(t.io, &c.mutex);
    }
    pub fn release(c: *Condition, t: *Context) !void {
        try c.mutex.lock(t.io);
        defer c.mutex.unlock(t.io);
        c.ready = true;
        c.condition.signal(t.io);
    }
    pub fn finish(_: *Condition, _: *Context) !void {}
};
