//! The code that started the runtime. On Threaded it has a thread to itself: no task waits for it, and it
//! waits behind no task. Many short waits tempt a runtime to run tasks on that thread.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const customary = conformance.customary;
const offer = conformance.offer;
const linux = conformance.posix.linux;
const Channel = @import("../../fixtures/Channel.zig");
const Pipe = @import("../../concurrency/Pipe.zig");
const tasks = @import("../../concurrency/tasks.zig");
const Bystanders = @import("Bystanders.zig");
const Keepers = @import("Keepers.zig");
const Watchdog = @import("Watchdog.zig");
const chores = @import("chores.zig");

const Way = Keepers.Way;
const concurrent = "Io.concurrent";

pub const cases = Case.allOnlyOnLinux(busy(.computing) ++ busy(.poll) ++ busy(.join) ++ returning(.none) ++
    returning(.awaits) ++ returning(.@"queue-waits") ++ returning(.reads) ++ [_]Case{
    customary("caller/busy-from-the-start-lets-tasks-go-on", concurrent, busyFromStart),
    customary("caller/stays-on-the-main-thread", concurrent, staysOnThread),
});

fn busy(comptime way: Way) [2]Case {
    const name = "caller/busy-in-" ++ @tagName(way) ++ "-lets-tasks-go-on";
    return .{
        customary(name, concurrent, tasksGoOn).with(.{ way, .none }),
        customary(name ++ "-after-short-waits", concurrent, tasksGoOn).with(.{ way, .awaits }),
    };
}

fn returning(comptime waits: Waits) [1]Case {
    const suffix = if (waits == .none) "" else "-after-short-" ++ @tagName(waits);
    return .{customary("caller/returns-beside-a-kept-thread" ++ suffix, concurrent, returns).with(.{waits})};
}

const Waits = enum { none, awaits, @"queue-waits", reads };

/// A slow machine makes fewer of them, and so makes the case less searching and not late.
fn waitOften(t: *Context, waits: Waits, count: usize) !void {
    if (waits == .none) return;
    var queue: Io.Queue(u8) = .init(&.{});
    const pipe: Pipe = .open(t);
    defer pipe.close();
    var partner = try t.io.concurrent(answer, .{ pipe, &queue, waits });
    const watch = t.stopwatch();
    for (0..count) |_| {
        if (watch.elapsed().toMilliseconds() > 60) break;
        if (waits == .awaits) {
            var task = try t.io.concurrent(tasks.nothing, .{});
            task.await(t.io);
        } else try queue.putOne(t.io, 0);
        if (waits == .reads) try Channel.End.expectNext(.{ .file = pipe.reader }, t, "x");
    }
    queue.close(t.io);
    try partner.await(t.io);
}

fn answer(pipe: Pipe, queue: *Io.Queue(u8), waits: Waits) !void {
    while (true) {
        _ = queue.getOne(pipe.t.io) catch return;
        if (waits == .reads) try pipe.writer.writeStreamingAll(pipe.t.io, "x");
    }
}

fn finishAndRelease(bystanders: ?*Bystanders, dog: *Watchdog, keepers: *Keepers) void {
    const t = dog.t;
    if (bystanders) |earlier| earlier.finish(dog) catch |err| t.endWith(err);
    dog.expect("timers, files, futexes, cancels and sockets worked");
    chores.allButChildren(t) catch |err| t.endWith(err);
    keepers.release();
}

fn keepCaller(t: *Context, comptime way: Way, bystanders: ?*Bystanders) !void {
    var keepers: Keepers = .init(t, way);
    const dog = try Watchdog.start(t, "while the caller of init " ++ comptime way.phrase());
    defer dog.stop();
    dog.expect("a new task ran");
    var task = try t.io.concurrent(finishAndRelease, .{ bystanders, dog, &keepers });
    keepers.keep();
    task.await(t.io);
    try keepers.finish();
}

fn tasksGoOn(t: *Context, comptime way: Way, waits: Waits) !void {
    offer.require(.parallelism);
    try waitOften(t, waits, 2000);
    try keepCaller(t, way, try .start(t));
}

/// The caller has never waited, so a runtime that starts its threads or its loop at the first wait has none.
fn busyFromStart(t: *Context) !void {
    offer.require(.parallelism);
    try keepCaller(t, .futex, null);
}

const Wake = enum { thread, timer, data };

fn returns(t: *Context, waits: Waits) !void {
    offer.require(.parallelism);
    const dog = try Watchdog.start(t, "while one task kept its thread");
    defer dog.stop();
    for (0..4) |_| for (std.enums.values(Wake)) |wake| {
        dog.expect("the caller's short waits ended");
        try waitOften(t, waits, 500);
        try waitBesideKeeper(t, dog, wake);
    };
}

fn waitBesideKeeper(t: *Context, dog: *Watchdog, wake: Wake) !void {
    var keepers: Keepers = .init(t, .poll);
    const pipe: Pipe = .open(t);
    defer pipe.close();
    var event: Io.Event = .unset;
    const waker = try t.startThread(wakeSoon, .{ &keepers, pipe, &event });
    dog.expect(switch (wake) {
        .thread => "the caller of init returned from a wait that another thread had ended",
        .timer => "the caller of init returned from a sleep",
        .data => "the caller of init returned from a read whose data had come",
    });
    try keepers.start(1);
    switch (wake) {
        .thread => try event.wait(t.io),
        .timer => try t.io.sleep(.fromMilliseconds(5), .awake),
        .data => try Channel.End.expectNext(.{ .file = pipe.reader }, t, "x"),
    }
    keepers.release();
    try keepers.finish();
    waker.join();
}

fn wakeSoon(keepers: *const Keepers, pipe: Pipe, event: *Io.Event) void {
    while (!keepers.begun.reached(1)) chores.holdThread(1);
    chores.holdThread(3);
    event.set(pipe.t.io);
    pipe.put("x") catch |err| pipe.t.endWith(err);
}

/// Its thread-locals, its signal mask and libraries that need the main thread all rely on this.
fn staysOnThread(t: *Context) !void {
    chores.requireMainThread(t);
    for (std.enums.values(Waits)) |waits| {
        try waitOften(t, waits, 300);
        try chores.inEveryTask(t, tasks.nothing, .{});
        t.expect(linux.gettid() == linux.getpid(), "after a wait, the caller of init is on another thread", .{});
    }
}
