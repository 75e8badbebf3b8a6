//! Runs, in order, the coroutines whose wait is over and the jobs given to `runSoon`.
//! It belongs to one thread.

const std = @import("std");
const Fifo = @import("loop").Fifo;
const Task = @import("io").Task;
const Frame = @import("Frame.zig");
const Executor = @This();

jobs: Fifo(Job) = .{},
ready: Fifo(Task) = .{},
unfinished: std.DoublyLinkedList = .{},
/// Stands for the code outside any coroutine, which waits by running this executor.
outside: Frame,
driver: ?*const Driver = null,

/// The caller's, and in place until it has run. Reach your own data with `@fieldParentPtr`.
pub const Job = struct {
    /// Must not wait, since it is no coroutine. It may start and resume them.
    run: *const fn (*Job) void,
    next: ?*Job = null,
};

/// What a `Runtime` adds.
pub const Driver = struct {
    /// Looks for events. If `idle`, sleeps until there is one.
    poll: *const fn (*Executor, idle: bool) void,
    /// Gives a `queued` frame its context.
    launch: *const fn (*Executor, *Frame) void,
};

/// In place, since the executor must not move.
pub fn init(executor: *Executor) void {
    executor.* = .{ .outside = .{ .stack = &.{}, .status = .running, .executor = executor } };
}

pub fn runSoon(executor: *Executor, job: *Job) void {
    executor.jobs.push(job);
}

/// Runs what was queued before this call. Returns whether more has been queued since.
pub fn tick(executor: *Executor) bool {
    var jobs = executor.jobs.take();
    var ready = executor.ready.take();
    while (jobs.pop()) |job| job.run(job);
    while (ready.pop()) |task| {
        const frame: *Frame = .of(task);
        std.debug.assert(frame.status == .waiting or frame.status == .queued);
        if (frame.isOutside()) {
            frame.status = .running;
            continue;
        }
        if (frame.status == .queued) executor.driver.?.launch(executor, frame);
        frame.proceed();
    }
    return !executor.isIdle();
}

pub fn isIdle(executor: *const Executor) bool {
    return executor.jobs.isEmpty() and executor.ready.isEmpty();
}

pub fn unfinishedCount(executor: *const Executor) usize {
    return executor.unfinished.len();
}

/// A line for each coroutine that has neither ended nor been abandoned, oldest first.
pub fn reportUnfinished(executor: *const Executor, writer: *std.Io.Writer) std.Io.Writer.Error!void {
    var next = executor.unfinished.first;
    while (next) |node| : (next = node.next) {
        const frame: *const Frame = @fieldParentPtr("node", node);
        try writer.print("{s}: {t}\n", .{ if (frame.name.len == 0) "(unnamed)" else frame.name, frame.status });
    }
}

pub fn attach(executor: *Executor, frame: *Frame) void {
    std.debug.assert(frame.executor == null);
    frame.executor = executor;
    executor.unfinished.append(&frame.node);
}

pub fn runUntilOutsideWakes(executor: *Executor) void {
    if (executor.outside.status != .running) @panic("coro: a job tried to wait; start a coroutine for that");
    executor.outside.status = .waiting;
    while (executor.outside.status == .waiting) {
        if (executor.driver) |driver| {
            driver.poll(executor, executor.isIdle());
        } else if (executor.isIdle()) @panic("coro: deadlock: everything waits, and the executor has no loop");
        _ = executor.tick();
    }
}
