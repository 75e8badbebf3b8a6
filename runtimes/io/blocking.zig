//! Calls that the kernel can only block on.
//!
//! Most of them take a microsecond, and a trip to another thread takes fifty. So what a call may
//! wait for decides where it runs: see `Wait`. The other threads are those of an `Io.Threaded`.
//! There a cancel interrupts a running call with a signal, as `Threaded` does for its own tasks.
//! A call that finishes all the same returns its result, and the cancel stays pending.

const std = @import("std");
const Io = std.Io;
const forward = @import("forward");
const clock = @import("loop").clock;
const DiskGauge = @import("DiskGauge.zig");
const errors = @import("errors.zig");
const signal = @import("caller.zig").signal;
const signals = @import("signals.zig");
const Task = @import("Task.zig");
const waiting = @import("waiting.zig");

pub const Wait = enum {
    /// For a disk, and only if the kernel's caches fail. It runs in place, unless such calls have
    /// been slow of late.
    seldom,
    /// For a disk, or for long enough to matter. It runs in place if that holds nobody up.
    likely,
    /// For something that ends by itself. It runs on the pool, and may queue for a place there.
    long,
    /// For another party, perhaps for ever. It gets a thread outside the pool's bound, since it
    /// must not take the place of the call that would free it.
    party,
};

/// Bounds the threads that wait for another party.
const party_threads_max = 512;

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

pub fn runsInPlace(caller: anytype, wait: Wait) bool {
    if (caller.task.isForeign()) return true;
    const services = caller.services();
    return services.file_calls == .in_place and switch (wait) {
        .seldom => !services.disk.takeTrip(),
        .likely => services.pooled_count.load(.monotonic) == 0 and caller.scheduler.isAlone(),
        .long, .party => false,
    };
}

/// `call` for the vtable entry `name` of the runtime's `Threaded`.
pub inline fn callEntry(caller: anytype, wait: Wait, comptime name: []const u8, arguments: anytype) forward.Result(name) {
    const threaded = caller.services().threaded.io();
    return call(caller, wait, @field(threaded.vtable, name), .{threaded.userdata} ++ arguments);
}

/// A cancelation point. `function` must be able to return `error.Canceled`, and does so if it is
/// interrupted in a call to the runtime's `Threaded`.
pub inline fn call(caller: anytype, wait: Wait, function: anytype, arguments: anytype) ReturnOf(@TypeOf(function)) {
    try caller.checkpoint();
    // A long call uses up the turn, or a task that makes it under a lock would take the lock again
    // before any waiter had run.
    defer if (wait != .seldom) caller.task.charge(Task.budget_max);
    return if (runsInPlace(caller, wait)) callHere(gaugeFor(caller, wait), function, arguments) else callElsewhere(caller, wait, function, arguments);
}

/// Other calls are expected to be slow, and tell nothing about the disk.
pub inline fn gaugeFor(caller: anytype, wait: Wait) ?*DiskGauge {
    return if (wait == .seldom) &caller.services().disk else null;
}

inline fn callHere(gauge: ?*DiskGauge, function: anytype, arguments: anytype) ReturnOf(@TypeOf(function)) {
    const start_ns = clock.nowNs();
    defer if (gauge) |given| given.note(start_ns);
    return @call(.auto, function, arguments);
}

noinline fn callElsewhere(caller: anytype, wait: Wait, function: anytype, arguments: anytype) ReturnOf(@TypeOf(function)) {
    if (wait == .party) if (awaitParty(caller, function, arguments)) |result| return result;
    while (!takePermit(caller)) try waiting.futexWait(caller, &caller.services().blocking_permits.raw, 0, .none);
    defer returnPermit(caller);
    // With no thread to be had, stalling this one is better than an error the call cannot name.
    return onThread(caller, gaugeFor(caller, wait), function, arguments) orelse @call(.auto, function, arguments);
}

/// `call` with `.party`, but gives null where there is no thread for it. The caller can then poll.
pub fn awaitParty(caller: anytype, function: anytype, arguments: anytype) ?ReturnOf(@TypeOf(function)) {
    if (caller.task.isForeign()) return @call(.auto, function, arguments);
    if (!joinParties(caller)) return null;
    defer leaveParties(caller);
    return onThread(caller, null, function, arguments);
}

// These counts guard no data, so monotonic is enough.

pub fn joinParties(caller: anytype) bool {
    if (caller.services().party_count.fetchAdd(1, .monotonic) < party_threads_max) return true;
    leaveParties(caller);
    return false;
}

pub fn leaveParties(caller: anytype) void {
    _ = caller.services().party_count.fetchSub(1, .monotonic);
}

fn takePermit(caller: anytype) bool {
    const permits = &caller.services().blocking_permits;
    var left = permits.load(.monotonic);
    while (left != 0) left = permits.cmpxchgWeak(left, left - 1, .monotonic, .monotonic) orelse return true;
    return false;
}

fn returnPermit(caller: anytype) void {
    const permits = &caller.services().blocking_permits;
    _ = permits.fetchAdd(1, .monotonic);
    _ = waiting.wake(caller, &permits.raw, 1);
}

/// For releasing a resource, which must not queue behind calls that may be waiting for just that.
pub fn runSoon(caller: anytype, run: *const fn (*anyopaque) void, context: *anyopaque) void {
    if (caller.task.isForeign() or !takePermit(caller)) return run(context);
    defer returnPermit(caller);
    const protection = waiting.swapCancelProtection(caller, .blocked);
    defer caller.task.protection = protection;
    if (!offload(caller, run, context)) run(context);
}

/// Null if no thread can be started.
fn onThread(caller: anytype, gauge: ?*DiskGauge, function: anytype, arguments: anytype) ?ReturnOf(@TypeOf(function)) {
    const Result = ReturnOf(@TypeOf(function));
    const Call = struct {
        function: if (@typeInfo(@TypeOf(function)) == .pointer) @TypeOf(function) else *const @TypeOf(function),
        arguments: @TypeOf(arguments),
        gauge: ?*DiskGauge,
        result: Result = error.Canceled,

        fn run(context: *anyopaque) void {
            const self: *@This() = @ptrCast(@alignCast(context));
            self.result = callHere(self.gauge, self.function, self.arguments);
        }
    };
    var pending: Call = .{ .function = function, .arguments = arguments, .gauge = gauge };
    if (!offload(caller, Call.run, &pending)) return null;
    const canceled = if (pending.result) |_| false else |err| err == error.Canceled;
    if (canceled and caller.task.cancelPending()) caller.task.dropCancel();
    return pending.result;
}

fn offload(caller: anytype, run: *const fn (*anyopaque) void, context: *anyopaque) bool {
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
    const threaded = services.threaded.io();
    var job = threaded.concurrent(Job.work, .{ caller, run, context }) catch return false;
    _ = services.pooled_count.fetchAdd(1, .monotonic);
    defer _ = services.pooled_count.fetchSub(1, .monotonic);
    // Each `await` below comes after the job's last act, so it blocks for an instant at most.
    defer job.await(threaded);
    if (caller.wait(.never) == .signaled) return true;
    signals.renew();
    // `Threaded` cancels by blocking until the job ends, which takes a thread of its own.
    var interrupter = threaded.concurrent(Job.interrupt, .{ threaded, &job }) catch inline_: {
        job.cancel(threaded);
        break :inline_ Io.Future(void){ .any_future = null, .result = {} };
    };
    caller.awaitSignal();
    interrupter.await(threaded);
    return true;
}
