//! Tasks that compute or make blocking calls of their own, as they do inside any C library.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const customary = conformance.customary;
const offer = conformance.offer;
const linux = conformance.posix.linux;
const Channel = @import("../../fixtures/Channel.zig");
const tasks = @import("../../concurrency/tasks.zig");
const Bystanders = @import("Bystanders.zig");
const Keepers = @import("Keepers.zig");
const Watchdog = @import("Watchdog.zig");
const chores = @import("chores.zig");

const Way = Keepers.Way;
const concurrent = "Io.concurrent";

pub const cases = Case.allOnlyOnLinux(uninterrupted(.poll) ++ uninterrupted(.read) ++ uninterrupted(.nanosleep) ++
    uninterrupted(.futex) ++ beside(.computing) ++ beside(.poll) ++ beside(.read) ++ beside(.nanosleep) ++
    beside(.futex) ++ beside(.join) ++ [_]Case{
    customary("blocking/others-go-on-beside-hundreds", concurrent, othersGoOn).with(.{ .poll, .hundreds }),
    customary("blocking/others-go-on-beside-many-again-and-again", concurrent, othersGoOnRepeatedly),
    customary("blocking/cancel-does-not-interrupt-a-call", "Io.Future.cancel", cancelDoesNotInterrupt),
    customary("blocking/thread-state-is-stable-while-computing", concurrent, stateIsStable).with(.{true}),
    customary("blocking/thread-state-is-stable-while-blocked", concurrent, stateIsStable).with(.{false}),
});

fn uninterrupted(comptime way: Way) [2]Case {
    const name = "blocking/" ++ @tagName(way);
    return .{
        customary(name ++ "-of-a-task-is-not-interrupted", concurrent, isNotInterrupted).with(.{ way, true }),
        customary(name ++ "-of-the-caller-is-not-interrupted", concurrent, isNotInterrupted).with(.{ way, false }),
    };
}

fn beside(comptime way: Way) [4]Case {
    const name = "blocking/others-go-on-beside-";
    return .{
        customary("blocking/new-task-runs-while-its-starter-is-in-" ++ @tagName(way), concurrent, handsOver)
            .with(.{ way, .starts }),
        customary("blocking/woken-task-runs-while-its-waker-is-in-" ++ @tagName(way), "Io.futexWake", handsOver)
            .with(.{ way, .wakes }),
        customary(name ++ "one-in-" ++ @tagName(way), concurrent, othersGoOn).with(.{ way, .one }),
        customary(name ++ "many-in-" ++ @tagName(way), concurrent, othersGoOn).with(.{ way, .many }),
    };
}

/// Tasks that read, and a thread that keeps giving them data, so that a runtime has events for a thread
/// that is kept.
const Traffic = struct {
    t: *Context,
    channels: [8]Channel = undefined,
    readers: Io.Group = .init,

    fn start(traffic: *Traffic) !void {
        const t = traffic.t;
        for (&traffic.channels) |*channel| {
            channel.* = try .open(t, if (offer.has(.network)) .tcp else .pipe);
            try traffic.readers.concurrent(t.io, drain, .{ t, channel.reader });
        }
        t.settle();
    }

    fn drain(t: *Context, end: Channel.End) void {
        var buffer: [64]u8 = undefined;
        while (true) _ = end.read(t, &buffer) catch |err| return if (err != error.EndOfStream) t.endWith(err);
    }

    /// For some tens of milliseconds after the keepers have begun.
    fn feedThenRelease(traffic: *Traffic, keepers: *Keepers) void {
        while (!keepers.begun.reached(1)) chores.holdThread(1);
        for (0..20) |_| {
            for (traffic.channels) |channel| _ = linux.write(channel.writer.handle(), "x", 1);
            chores.holdThread(2);
        }
        keepers.release();
    }

    fn finish(traffic: *Traffic) !void {
        for (traffic.channels) |channel| channel.writer.close(traffic.t);
        try traffic.readers.await(traffic.t.io);
        for (traffic.channels) |channel| channel.reader.close(traffic.t);
    }
};

fn expectUninterrupted(t: *Context, keepers: *const Keepers) void {
    t.expect(
        keepers.interruptions.get() == 0,
        "the program's own {t} failed with EINTR, although the program sent no signal",
        .{keepers.way},
    );
}

fn isNotInterrupted(t: *Context, way: Way, in_tasks: bool) !void {
    var keepers: Keepers = .init(t, way);
    var traffic: Traffic = .{ .t = t };
    try traffic.start();
    const feeder = try t.startThread(Traffic.feedThenRelease, .{ &traffic, &keepers });
    if (in_tasks) try keepers.start(t.threads) else keepers.keep();
    try keepers.finish();
    feeder.join();
    try traffic.finish();
    expectUninterrupted(t, &keepers);
}

/// The request waits for the task's next call to the `Io`.
fn cancelDoesNotInterrupt(t: *Context) !void {
    var keepers: Keepers = .init(t, .poll);
    const releaser = try t.startThread(struct {
        fn main(held: *Keepers) void {
            while (!held.begun.reached(1)) chores.holdThread(1);
            chores.holdThread(50);
            held.release();
        }
    }.main, .{&keepers});
    var task = try t.startBlocked(Keepers.keep, .{&keepers});
    task.cancel(t.io);
    releaser.join();
    try keepers.finish();
    expectUninterrupted(t, &keepers);
}

const Number = enum { one, many, hundreds };

fn othersGoOn(t: *Context, comptime way: Way, comptime number: Number) !void {
    offer.require(.parallelism);
    const count: usize = switch (number) {
        .one => 1,
        // Those that compute would slow the machine down.
        .many => if (way == .computing) t.threads + 1 else 2 * @as(usize, t.threads) + 16,
        .hundreds => 200,
    };
    var keepers: Keepers = .init(t, way);
    const who = if (number == .one) "a task that " else "more tasks than threads, each of which ";
    const dog = try Watchdog.start(t, "beside " ++ who ++ comptime way.phrase());
    defer dog.stop();
    const earlier = try Bystanders.start(t);
    while (keepers.begun.get() < count) {
        dog.expect("each of those tasks began");
        const goal = @min(count, keepers.begun.get() + 100);
        try keepers.start(goal - keepers.begun.get());
        while (!keepers.begun.reached(goal)) try t.io.sleep(.fromMilliseconds(1), .awake);
    }
    try earlier.finish(dog);
    dog.expect("new tasks began to wait");
    try (try Bystanders.start(t)).finish(dog);
    keepers.release();
    dog.expect("those tasks ended");
    try keepers.finish();
}

const Handover = enum { starts, wakes };

/// A runtime may keep a task that has just become ready for the thread that made it so.
fn handsOver(t: *Context, comptime way: Way, handover: Handover) !void {
    offer.require(.parallelism);
    const dog = try Watchdog.start(t, "beside a task that " ++ comptime way.phrase());
    defer dog.stop();
    for (0..3) |_| {
        dog.expect(if (handover == .starts) "the task that it had started ran" else "the task that it had woken ran");
        try tasks.together(t, 1, keepUntilOtherRuns, .{ t, way, handover });
    }
}

fn keepUntilOtherRuns(t: *Context, way: Way, handover: Handover) !void {
    var keepers: Keepers = .init(t, way);
    var call: Io.Event = if (handover == .starts) .is_set else .unset;
    var other = try t.io.concurrent(releaseOnCall, .{ &keepers, &call });
    if (handover == .wakes) {
        t.settle();
        call.set(t.io);
    }
    keepers.keep();
    other.await(t.io);
    try keepers.finish();
}

fn releaseOnCall(keepers: *Keepers, call: *Io.Event) void {
    call.waitUncancelable(keepers.t.io);
    keepers.release();
}

/// A runtime that replaces kept threads must be able to do so more than once.
fn othersGoOnRepeatedly(t: *Context) !void {
    for (0..4) |_| try othersGoOn(t, .read, .many);
}

threadlocal var owner: usize = 0;

/// The runtime may move a task at a call to the `Io`, but between two calls the thread is the task's alone.
fn stateIsStable(t: *Context, computes: bool) !void {
    offer.require(.real_time);
    try tasks.together(t, @as(usize, t.threads) + 2, struct {
        fn task(context: *Context, is_computing: bool) !void {
            for (0..2) |_| {
                try tasks.nap(context.io);
                keepState(context, is_computing);
            }
        }
    }.task, .{ t, computes });
}

const has_errno = @import("builtin").link_libc;

noinline fn keepState(t: *Context, computes: bool) void {
    const mark = @frameAddress();
    const code: c_int = @intCast(1000 + mark / 4096 % 100_000);
    const thread = linux.gettid();
    const start_ms = nowMs();
    ownerHere().* = mark;
    if (has_errno) std.c._errno().* = code;
    while (nowMs() - start_ms < 12) {
        if (!computes) _ = linux.poll(undefined, 0, 12);
        t.expect(linux.gettid() == thread, "a task moved to another thread between two calls to the Io", .{});
        t.expect(ownerHere().* == mark, "a thread-local variable changed between two calls to the Io", .{});
        if (has_errno) t.expect(std.c._errno().* == code, "errno changed between two calls to the Io", .{});
    }
}

noinline fn ownerHere() *volatile usize {
    return &owner;
}

/// Not through libc, which may set `errno`.
fn nowMs() i64 {
    var now: linux.timespec = undefined;
    _ = linux.clock_gettime(.MONOTONIC, &now);
    return now.sec * std.time.ms_per_s + @divTrunc(now.nsec, std.time.ns_per_ms);
}
