//! A coroutine, whatever it returns. Read `status`, `name` and `storage`; the other fields are
//! this module's.

const std = @import("std");
const assert = std.debug.assert;
const fiber = @import("fiber");
const Task = @import("io").Task;
const Environment = @import("Environment.zig");
const Executor = @import("Executor.zig");
const stacks = @import("stacks.zig");
const Frame = @This();

context: fiber.Context = undefined,
resumer_context: fiber.Context = undefined,
/// Runs on the resumer's stack once this frame has left its own, and may name a frame to resume.
afterwards: ?*const fn (*Frame) ?*Frame = null,
status: Status = .suspended,

stack: stacks.Stack,
/// Set if `stack` is a pool's, and so guarded.
pooled: ?fiber.StackPool.Stack = null,
name: []const u8 = "",
/// The owner's, for values that belong to this coroutine.
storage: ?*anyopaque = null,
executor: ?*Executor = null,
/// In `executor.unfinished`.
node: std.DoublyLinkedList.Node = .{},
/// Owed a signal at this frame's end, or at its next value if it is a generator.
awaiter: ?*Frame = null,
block: *const anyopaque = undefined,
task: Task = .{},

pub const Status = enum {
    /// Spawned through `std.Io`, and not yet run.
    queued,
    /// Running, or the resumer of one that is.
    running,
    /// Goes on when it is resumed.
    suspended,
    /// Goes on by itself, when what it waits for has happened.
    waiting,
    done,
};

threadlocal var running: ?*Frame = null;

/// The coroutine that calls this, or null outside any.
pub fn current() ?*Frame {
    return running;
}

pub fn storageAs(frame: *const Frame, comptime T: type) *T {
    return @ptrCast(@alignCast(frame.storage.?));
}

/// Runs a suspended coroutine until it suspends, waits or ends.
pub inline fn enter(frame: *Frame) void {
    assert(frame.status == .suspended);
    frame.proceed();
}

/// Goes back to the last resumer. Not a cancelation point.
pub inline fn suspendCurrent() void {
    running.?.leave(.suspended);
}

/// Suspends, and then calls `function(arguments...)` on the resumer's stack. The coroutine is
/// suspended by then, so the function may resume it or pass it on.
pub fn suspendWith(comptime function: anytype, arguments: std.meta.ArgsTuple(@TypeOf(function))) void {
    const Block = struct {
        fn run(frame: *Frame) ?*Frame {
            const copy = @as(*const @TypeOf(arguments), @ptrCast(@alignCast(frame.block))).*;
            @call(.auto, function, copy);
            return null;
        }
    };
    const frame = running.?;
    assert(frame.afterwards == null);
    frame.block = @ptrCast(&arguments);
    frame.afterwards = Block.run;
    frame.leave(.suspended);
}

/// Makes the coroutine's next cancelation point return `error.Canceled`, and does not wait.
pub fn requestCancel(frame: *Frame) void {
    if (frame.task.post(.{ .cancel = true })) frame.schedule();
}

/// A cancelation point for the calling coroutine.
pub fn checkCancel() std.Io.Cancelable!void {
    return (running orelse return).task.checkCancel();
}

/// Whether the coroutine has run past the end of a stack that its caller gave it.
pub fn overflowed(frame: *const Frame) bool {
    if (frame.pooled != null) return false;
    return frame.context.stackPointer() < @intFromPtr(frame.stack.ptr) or !stacks.markIntact(frame.stack);
}

pub fn of(task: *Task) *Frame {
    return @fieldParentPtr("task", task);
}

pub inline fn proceed(frame: *Frame) void {
    frame.switchIn();
    if (frame.afterwards != null) frame.settle();
}

inline fn switchIn(frame: *Frame) void {
    assert(frame.status != .running and frame.status != .done);
    assert(!frame.isOutside());
    const resumer = running;
    running = frame;
    frame.status = .running;
    frame.resumer_context.switchTo(&frame.context);
    running = resumer;
    assert(frame.status != .running and frame.status != .queued);
    if (std.debug.runtime_safety) frame.checkOverflow();
}

pub inline fn leave(frame: *Frame, status: Status) void {
    if (std.debug.runtime_safety) assert(running == frame);
    assert(frame.status == .running);
    frame.status = status;
    frame.context.switchTo(&frame.resumer_context);
}

/// A loop, so that a long chain of coroutines that await each other takes no stack.
noinline fn settle(first: *Frame) void {
    var frame = first;
    while (frame.afterwards) |afterwards| {
        frame.afterwards = null;
        frame = afterwards(frame) orelse return;
        frame.switchIn();
    }
}

fn checkOverflow(frame: *const Frame) void {
    if (!frame.overflowed()) return;
    const message = "stack overflow: coroutine \"{s}\" outgrew its stack of {d} bytes";
    std.debug.panic(message, .{ frame.name, frame.stack.len });
}

/// For the running frame. `then` gets it off its stack and off its executor's list.
pub fn end(frame: *Frame, comptime then: fn (*Frame) ?*Frame) noreturn {
    assert(frame.afterwards == null);
    frame.afterwards = struct {
        fn run(ended: *Frame) ?*Frame {
            ended.checkOverflow();
            if (ended.executor) |executor| executor.unfinished.remove(&ended.node);
            return then(ended);
        }
    }.run;
    frame.leave(.done);
    unreachable;
}

/// As an `afterwards`, this passes control straight to the coroutine that awaits this one.
pub fn signalAwaiter(frame: *Frame) ?*Frame {
    assert(frame.status == .done or frame.status == .suspended);
    const awaiter = frame.awaiter orelse return null;
    frame.awaiter = null;
    if (!awaiter.task.post(.{ .signal = true })) return null;
    if (!awaiter.isOutside()) return awaiter;
    awaiter.schedule();
    return null;
}

pub fn signal(frame: *Frame) void {
    if (frame.task.post(.{ .signal = true })) frame.schedule();
}

fn schedule(frame: *Frame) void {
    if (frame.executor) |executor| executor.ready.push(&frame.task) else frame.proceed();
}

/// Whether this is an executor's stand-in for the code outside any coroutine.
pub fn isOutside(frame: *const Frame) bool {
    return frame.stack.len == 0;
}

/// The frame that waits on the caller's behalf, attached to `executor` if it had none.
pub fn waiter(executor: ?*Executor) *Frame {
    if (running) |frame| {
        if (frame.executor == null) if (executor) |given| given.attach(frame);
        return frame;
    }
    const driver = executor orelse Environment.get().executor orelse
        @panic("coro: waiting outside a coroutine, with no executor that could end the wait");
    return &driver.outside;
}

/// For the caller's own frame. A coroutine suspends; outside one, the executor runs meanwhile.
pub fn park(frame: *Frame, awaited: Task.Events) void {
    if (frame.task.park(awaited)) frame.leaveWaiting();
}

pub fn leaveWaiting(frame: *Frame) void {
    if (frame.isOutside()) frame.executor.?.runUntilOutsideWakes() else frame.leave(.waiting);
}

/// Returns false if a cancel came instead of the signal. The cancel is still pending.
pub fn awaitSignal(frame: *Frame, cancelable: bool) bool {
    frame.park(.{ .signal = true, .cancel = cancelable and frame.task.protection == .unblocked });
    return frame.task.unpark(.{ .signal = true }).signal;
}

/// Waits for `signalAwaiter`. A cancel of the caller goes on to this frame, and stays the
/// caller's unless this frame takes it.
pub fn join(frame: *Frame) void {
    assert(frame.awaiter == null);
    const awaiter = waiter(frame.executor);
    assert(awaiter != frame);
    frame.awaiter = awaiter;
    awaiter.task.joins = frame;
    defer awaiter.task.joins = null;
    if (awaiter.awaitSignal(true)) return;
    frame.requestCancel();
    _ = awaiter.awaitSignal(false);
    if (!frame.task.cancelPending()) awaiter.task.dropCancel();
}

/// Lets go of a coroutine that is done or suspended. A suspended one never runs again, and
/// neither do its `defer`s.
pub fn release(frame: *Frame) void {
    assert(frame.status == .done or frame.status == .suspended);
    assert(frame.awaiter == null and frame.task.closure == null);
    if (frame.status != .done) if (frame.executor) |executor| executor.unfinished.remove(&frame.node);
    if (frame.pooled) |stack| stack.slab.pool.release(stack);
}

pub var overflow_detector: fiber.overflow.Detector = .{
    .overflowedSize = overflowedSize,
    .remedy = "raise the size of coro's stack pool (`stacks.size` in Runtime.Options)",
};

fn overflowedSize(address: usize) ?usize {
    const stack = (running orelse return null).pooled orelse return null;
    return if (stack.guards(address)) stack.memory().len else null;
}
