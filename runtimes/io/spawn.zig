//! Futures: tasks that are awaited one by one.

const std = @import("std");
const assert = std.debug.assert;
const Io = std.Io;
const Alignment = std.mem.Alignment;
const callers = @import("caller.zig");
const Closure = @import("Closure.zig");
const groups = @import("groups.zig");
const nesting = @import("nesting.zig");
const Task = @import("Task.zig");
const Future = Closure.Future;

const Start = @FieldType(Future, "start");

/// Also runs the function at once where there is no memory for a task.
pub fn async(
    caller: anytype,
    result: []u8,
    result_alignment: Alignment,
    arguments: []const u8,
    arguments_alignment: Alignment,
    start: Start,
) ?*Io.AnyFuture {
    if (nesting.depthOfNext(caller)) |depth| {
        if (spawn(caller, depth, start, .{
            .arguments = arguments,
            .arguments_alignment = arguments_alignment,
            .result_size = result.len,
            .result_alignment = result_alignment,
        })) |future| return future else |_| {}
    }
    start(arguments.ptr, result.ptr);
    return null;
}

pub fn concurrent(
    caller: anytype,
    result_size: usize,
    result_alignment: Alignment,
    arguments: []const u8,
    arguments_alignment: Alignment,
    start: Start,
) Io.ConcurrentError!*Io.AnyFuture {
    nesting.giveWayIfCrowded(caller);
    return spawn(caller, 0, start, .{
        .arguments = arguments,
        .arguments_alignment = arguments_alignment,
        .result_size = result_size,
        .result_alignment = result_alignment,
    });
}

inline fn spawn(caller: anytype, async_depth: u8, start: Start, shape: Closure.Shape) Io.ConcurrentError!*Io.AnyFuture {
    const closure: *Closure = try .create(caller, .{ .future = .{ .start = start } }, shape);
    closure.task.async_depth = async_depth;
    caller.scheduler.ready(closure.task);
    return @ptrCast(closure);
}

/// A cancel of the awaiter goes on to the task. If the task ends without taking it, it stays
/// the awaiter's.
pub fn await(caller: anytype, any: *Io.AnyFuture, result: []u8, _: Alignment) void {
    const closure: *Closure = @ptrCast(@alignCast(any));
    caller.task.joins = closure;
    if (enlist(caller.task, closure) and caller.wait(.never) == .canceled) {
        callers.requestCancel(caller.scheduler, closure.task);
        caller.awaitSignal();
        if (!closure.task.cancelPending()) caller.task.dropCancel();
    }
    collect(caller, closure, result);
}

pub fn cancel(caller: anytype, any: *Io.AnyFuture, result: []u8, _: Alignment) void {
    const closure: *Closure = @ptrCast(@alignCast(any));
    caller.task.joins = closure;
    if (enlist(caller.task, closure)) {
        callers.requestCancel(caller.scheduler, closure.task);
        caller.awaitSignal();
    }
    collect(caller, closure, result);
}

/// Returns true if the task has not ended, and now owes `awaiter` a signal.
fn enlist(awaiter: *Task, closure: *Closure) bool {
    assert(awaiter != closure.task);
    // Acquire, where the task has ended, is what makes the result visible.
    const slot = &closure.role.future.awaiter;
    if (slot.load(.acquire) == Future.ended) return false;
    return slot.cmpxchgStrong(Future.running, @intFromPtr(awaiter), .acq_rel, .acquire) == null;
}

fn collect(caller: anytype, closure: *Closure, result: []u8) void {
    assert(closure.role.future.awaiter.raw == Future.ended); // Nothing else uses the closure.
    caller.task.joins = null;
    @memcpy(result, closure.role.future.result);
    closure.destroy(caller.scheduler);
}

/// Reports that a spawned task has ended. The task, and the scheduler's record around it, may
/// be freed before this returns.
pub fn retire(scheduler: anytype, task: *Task) void {
    const closure = task.closure.?;
    assert(task.joins == null and task.delivered == Task.Events{});
    if (std.debug.runtime_safety) assert(!task.isParked());
    if (closure.role == .member) return groups.leave(scheduler, closure);
    const awaiter = closure.role.future.awaiter.swap(Future.ended, .acq_rel);
    assert(awaiter != Future.ended);
    if (awaiter != Future.running) callers.signal(scheduler, @ptrFromInt(awaiter));
}
