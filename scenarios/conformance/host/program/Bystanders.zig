//! Tasks that wait for a timer, a socket, a futex or a cancel, and that must go on whatever else happens.
//! There are several of each, so that every thread of a runtime is likely to have some.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const offer = conformance.offer;
const Channel = @import("../../fixtures/Channel.zig");
const tasks = @import("../../concurrency/tasks.zig");
const Watchdog = @import("Watchdog.zig");
const Bystanders = @This();

t: *Context,
sets: [4]Set = undefined,
group: Io.Group = .init,

const Set = struct {
    channel: Channel,
    sleeper: Io.Future(Io.Cancelable!void),
    /// Once this is set, the ticker's next sleep is its last.
    is_last_tick: std.atomic.Value(bool) = .init(false),
    ticked: Io.Event = .unset,
    received: Io.Event = .unset,
    call: Io.Event = .unset,
    answer: Io.Event = .unset,
};

/// Returns when they have had time to begin their waits.
pub fn start(t: *Context) !*Bystanders {
    const all = try t.arena.create(Bystanders);
    all.* = .{ .t = t };
    for (&all.sets) |*set| {
        set.* = .{
            .channel = try .open(t, if (offer.has(.network)) .tcp else .pipe),
            .sleeper = try t.io.concurrent(tasks.sleepLong, .{t.io}),
        };
        inline for (.{ tick, receive, answer }) |task| try all.group.concurrent(t.io, task, .{ t, set });
    }
    t.settle();
    return all;
}

/// Ends each wait, and sees its task go on.
pub fn finish(all: *Bystanders, dog: *Watchdog) anyerror!void {
    const t = all.t;
    for (&all.sets) |*set| {
        dog.expect("a task's sleep ended");
        set.is_last_tick.store(true, .monotonic);
        try set.ticked.wait(t.io);
        dog.expect("a task got the data that it was waiting for");
        try set.channel.writer.writeAll(t, "hello");
        try set.received.wait(t.io);
        dog.expect("a task that was woken ran");
        set.call.set(t.io);
        try set.answer.wait(t.io);
        dog.expect("a cancel ended a sleep");
        t.expectError(error.Canceled, set.sleeper.cancel(t.io));
        set.channel.close(t);
    }
    dog.expect("a group's await returned");
    try all.group.await(t.io);
    dog.expect("a new task ran");
    try tasks.together(t, 2, tasks.nap, .{t.io});
}

fn tick(t: *Context, set: *Set) Io.Cancelable!void {
    while (true) {
        const is_last = set.is_last_tick.load(.monotonic);
        try t.io.sleep(.fromMilliseconds(2), .awake);
        if (is_last) return set.ticked.set(t.io);
    }
}

fn receive(t: *Context, set: *Set) void {
    set.channel.reader.expectNext(t, "hello") catch |err| t.endWith(err);
    set.received.set(t.io);
}

fn answer(t: *Context, set: *Set) Io.Cancelable!void {
    try set.call.wait(t.io);
    set.answer.set(t.io);
}
