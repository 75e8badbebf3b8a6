//! Calls that the kernel can only block on, run on the threads of an `Io.Threaded`.
//!
//! A bounded number run at once; the rest wait, cancelably, for a permit. A cancel interrupts a
//! running call with a signal, as `Threaded` does for its own tasks. A call that finishes all the
//! same returns its result, and the cancel stays pending.

const std = @import("std");
const Io = std.Io;
const errors = @import("errors.zig");
const signal = @import("caller.zig").signal;
const signals = @import("signals.zig");
const waiting = @import("waiting.zig");

pub fn ReturnOf(comptime Function: type) type {
    return switch (@typeInfo(Function)) {
        .pointer => |pointer| ReturnOf(pointer.child),
        else => @typeInfo(Function).@"fn".return_type.?,
    };
}

pub fn isCancelable(comptime Result: type) bool {
    @setEvalBranchQuota(100_000);
    return switch (@typeInfo(Result)) {
        .error_union => |info| errors.contains(info.error_set, error.Canceled),
        .error_set => errors.contains(Result, error.Canceled),
        else => false,
    };
}

/// Calls the vtable entry `name` of the runtime's `Threaded` on the pool.
pub fn callEntry(caller: anytype, comptime name: []const u8, arguments: anytype) ReturnOf(@FieldType(Io.VTable, name)) {
    const threaded = caller.services().threaded.io();
    return call(caller, @field(threaded.vtable, name), .{threaded.userdata} ++ arguments);
}

/// `function` must be able to return `error.Canceled`, and does so if it is interrupted in a
/// call to the runtime's `Threaded`.
pub fn call(caller: anytype, function: anytype, arguments: anytype) ReturnOf(@TypeOf(function)) {
    const Result = ReturnOf(@TypeOf(function));
    const Call = struct {
        function: if (@typeInfo(@TypeOf(function)) == .pointer) @TypeOf(function) else *const @TypeOf(function),
        arguments: @TypeOf(arguments),
        result: Result = error.Canceled,

        fn run(context: *anyopaque) void {
            const self: *@This() = @ptrCast(@alignCast(context));
            self.result = @call(.auto, self.function, self.arguments);
        }
    };
    var pending: Call = .{ .function = function, .arguments = arguments };
    try offload(caller, Call.run, &pending);
    const failure = if (@typeInfo(Result) == .error_set) pending.result else if (pending.result) |value| {
        return value;
    } else |err| err;
    if (failure == error.Canceled and caller.task.cancelPending()) caller.task.dropCancel();
    return failure;
}

/// For releasing a resource, which must not queue behind calls that may be waiting for just that.
pub fn runSoon(caller: anytype, run: *const fn (*anyopaque) void, context: *anyopaque) void {
    if (caller.task.isForeign() or !takePermit(caller)) return run(context);
    const protection = waiting.swapCancelProtection(caller, .blocked);
    defer caller.task.protection = protection;
    runPermitted(caller, run, context);
}

fn offload(caller: anytype, run: *const fn (*anyopaque) void, context: *anyopaque) Io.Cancelable!void {
    if (caller.task.isForeign()) return run(context);
    try caller.task.checkCancel();
    while (!takePermit(caller)) try waiting.futexWait(caller, &caller.services().blocking_permits.raw, 0, .none);
    runPermitted(caller, run, context);
}

/// The permits count calls and guard no data, so monotonic is enough.
fn takePermit(caller: anytype) bool {
    const permits = &caller.services().blocking_permits;
    var left = permits.load(.monotonic);
    while (left != 0) left = permits.cmpxchgWeak(left, left - 1, .monotonic, .monotonic) orelse return true;
    return false;
}

fn runPermitted(caller: anytype, run: *const fn (*anyopaque) void, context: *anyopaque) void {
    const Job = struct {
        fn work(waiter: @TypeOf(caller), function: @TypeOf(run), argument: *anyopaque) void {
            function(argument);
            signal(waiter.scheduler, waiter.task);
        }

        fn interrupt(threaded: Io, job: *Io.Future(void)) void {
            job.cancel(threaded);
        }
    };
    const services = caller.services();
    defer {
        _ = services.blocking_permits.fetchAdd(1, .monotonic);
        waiting.futexWake(caller, &services.blocking_permits.raw, 1);
    }
    const threaded = services.threaded.io();
    // With no thread to be had, stalling this one is better than an error the call cannot name.
    var job = threaded.concurrent(Job.work, .{ caller, run, context }) catch return run(context);
    // Each `await` below comes after the job's last act, so it blocks for an instant at most.
    defer job.await(threaded);
    if (caller.wait(.never) == .signaled) return;
    signals.renew();
    // `Threaded` cancels by blocking until the job ends, which takes a thread of its own.
    var interrupter = threaded.concurrent(Job.interrupt, .{ threaded, &job }) catch inline_: {
        job.cancel(threaded);
        break :inline_ Io.Future(void){ .any_future = null, .result = {} };
    };
    caller.awaitSignal();
    interrupter.await(threaded);
}
