//! A thread that fails the case if a step takes seconds, for cases in which every task may be stuck.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const tasks = @import("../../concurrency/tasks.zig");
const Watchdog = @This();

t: *Context,
/// Ends the message, as in "beside a task that computes".
circumstance: []const u8,
/// Release and acquire publish the text.
step: std.atomic.Value([*:0]const u8) = .init("the case began"),
step_count: tasks.Counter = .{},
stopped: Io.Event = .unset,
thread: std.Thread = undefined,

const look_ms = 100;
/// Counted in looks, so that a machine that stalls altogether does not use it up.
const patience_looks = 40;

pub fn start(t: *Context, circumstance: []const u8) !*Watchdog {
    const dog = try t.arena.create(Watchdog);
    dog.* = .{ .t = t, .circumstance = circumstance };
    dog.thread = try t.startThread(watch, .{dog});
    return dog;
}

/// Says what is to happen next, as in "a sleep ended".
pub fn expect(dog: *Watchdog, step: [:0]const u8) void {
    dog.step.store(step, .release);
    dog.step_count.add();
}

pub fn stop(dog: *Watchdog) void {
    dog.stopped.set(dog.t.plain);
    dog.thread.join();
}

fn watch(dog: *Watchdog) void {
    var seen: u32 = 0;
    var looks: u32 = 0;
    while (!dog.stopped.isSet()) : (looks += 1) {
        const count = dog.step_count.get();
        if (count != seen) looks = 0;
        seen = count;
        if (looks == patience_looks)
            dog.t.fail("timed out before {s}, {s}", .{ dog.step.load(.acquire), dog.circumstance });
        dog.stopped.waitTimeout(dog.t.plain, dog.t.timeout(.awake_duration, .fromMilliseconds(look_ms))) catch {};
    }
}
