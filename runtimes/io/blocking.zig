//! Calls that the kernel can only block on.
//!
//! Most of them take a microsecond, and a trip to another thread takes fifty. So what a call may
//! wait for decides where it runs: see `Wait`. A call that is expected to be long still runs in
//! place if the scheduler can move its other work to another thread. Otherwise it goes to the `Pool`.
//!
//! A cancel interrupts a running call with a signal: any call on the pool, and in place those that
//! go through `Gate`. A call that finishes all the same returns its result, and the cancel stays pending.

const std = @import("std");
const assert = std.debug.assert;
const Io = std.Io;
const forward = @import("forward");
const clock = @import("loop").clock;
const errors = @import("errors.zig");
const Gate = @import("Gate.zig");
const Pool = @import("Pool.zig");
const Shelter = @import("diagnostics/sampling.zig").Shelter;
const signal = @import("caller.zig").signal;
const Task = @import("Task.zig");
const waiting = @import("waiting.zig");

pub const Wait = enum {
    /// For a disk, and only if the kernel's caches fail. It counts as `likely` if such calls have
    /// been slow of late.
    seldom,
    /// For a disk, or for long enough to matter. It runs in place if that holds nobody up.
    likely,
    /// For something that ends by itself. It runs on the pool, and may queue for a place there.
    long,
    /// For another party, such as a file server, perhaps for ever. It gets a thread outside the pool's
    /// bound, since it must not take the place of the call that would free it.
    party,
};

/// Bounds the threads that wait for another party.
const party_threads_max = 512;
/// How long the canceler of a call on the pool waits before it signals again: at first, and at most.
const resignal_ns = .{ .first = 100 * std.time.ns_per_us, .max = 100 * std.time.ns_per_ms };

fn ReturnOf(comptime Function: type) type {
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

/// Whether a long call in place would hold up no other task.
pub inline fn isAlone(caller: anytype) bool {
    return caller.task.isForeign() or
        caller.services().file_calls == .in_place and caller.scheduler.isAlone(caller.task);
}

/// Whether a call that blocks in place by surprise would hold up other tasks only briefly.
pub inline fn isRelieved(caller: anytype) bool {
    return caller.task.isForeign() or caller.services().file_calls == .in_place and caller.scheduler.relieves();
}

/// Whether the caller has to find out if its call waits for a file server. See `Mounts`.
pub inline fn mustForesee(caller: anytype) bool {
    return !isRelieved(caller) and !isAlone(caller) and caller.services().mounts.hasServers();
}

/// Returns true if the call is to run in place, after making way for other tasks if need be.
inline fn prepareInPlace(caller: anytype, wait: Wait) bool {
    if (caller.task.isForeign()) return true;
    const services = caller.services();
    if (services.file_calls == .pool or wait == .long or wait == .party) return false;
    if (caller.task.calls_server) return false;
    if (wait == .seldom and !services.disk.takeTrip()) return true;
    return caller.scheduler.isAlone(caller.task) or caller.scheduler.stepAside(caller.task);
}

/// `call` for the vtable entry `name` of the runtime's `Threaded`.
pub inline fn callEntry(caller: anytype, wait: Wait, comptime name: []const u8, given: anytype) forward.Result(name) {
    const threaded = caller.services().threaded.io();
    return call(caller, wait, @field(threaded.vtable, name), .{threaded.userdata} ++ given);
}

/// A cancelation point. `function` must be able to return `error.Canceled`, and does so if it is
/// interrupted in a call to the runtime's `Threaded` or to `Gate.call`.
pub inline fn call(caller: anytype, wait: Wait, function: anytype, arguments: anytype) ReturnOf(@TypeOf(function)) {
    try caller.checkpoint();
    return run(caller, wait, function, arguments);
}

/// One system call, which a cancel interrupts. Returns what the call did.
pub inline fn systemCall(caller: anytype, wait: Wait, comptime function: anytype, given: anytype) Io.Cancelable!usize {
    const Gated = struct {
        fn run(task: *const Task, arguments: @TypeOf(given)) Io.Cancelable!usize {
            return Gate.call(task, function, arguments);
        }
    };
    return run(caller, wait, Gated.run, .{ caller.task, given });
}

/// `call` without the cancelation point at its start.
inline fn run(caller: anytype, wait: Wait, function: anytype, arguments: anytype) ReturnOf(@TypeOf(function)) {
    if (prepareInPlace(caller, wait)) return acknowledged(caller, callHere(caller, wait, function, arguments));
    return acknowledged(caller, callElsewhere(caller, wait, function, arguments));
}

inline fn acknowledged(caller: anytype, result: anytype) @TypeOf(result) {
    _ = result catch |err| if (err == error.Canceled and caller.task.cancelPending()) caller.task.dropCancel();
    return result;
}

/// Only `seldom` calls tell about the disk, since the others are expected to be slow.
inline fn callHere(caller: anytype, wait: Wait, function: anytype, arguments: anytype) ReturnOf(@TypeOf(function)) {
    const shelter: ?Shelter = if (caller.services().inspector == null) null else .enter(caller.task);
    defer if (shelter) |*entered| entered.leave();
    const start_ns = if (wait == .seldom) clock.nowNs() else 0;
    defer if (wait == .seldom) caller.services().disk.note(start_ns);
    return @call(.auto, function, arguments);
}

noinline fn callElsewhere(
    caller: anytype,
    wait: Wait,
    function: anytype,
    arguments: anytype,
) ReturnOf(@TypeOf(function)) {
    // A trip uses up the turn, or a task that makes it under a lock would take the lock again
    // before any waiter had run.
    defer if (wait != .seldom) caller.task.charge(Task.budget_max);
    if (wait == .party or caller.task.calls_server) if (awaitParty(caller, function, arguments)) |result| return result;
    while (!takePermit(caller)) try waiting.futexWait(caller, &caller.services().blocking_permits.raw, 0, .none);
    defer returnPermit(caller);
    // With no thread to be had, stalling this one is better than an error the call cannot name.
    return onThread(caller, wait, function, arguments) orelse @call(.auto, function, arguments);
}

/// `call` with `.party`, but gives null where there is no thread for it. The caller can then poll.
pub fn awaitParty(caller: anytype, function: anytype, arguments: anytype) ?ReturnOf(@TypeOf(function)) {
    if (caller.task.isForeign()) return @call(.auto, function, arguments);
    if (!joinParties(caller)) return null;
    defer leaveParties(caller);
    return acknowledged(caller, onThread(caller, .party, function, arguments) orelse return null);
}

/// Releases a resource, which cannot be canceled, and must not queue behind calls that may be
/// waiting for just that.
pub fn release(caller: anytype, wait: Wait, comptime function: anytype, arguments: anytype) void {
    const Whole = struct {
        fn run(given: @TypeOf(arguments)) Io.Cancelable!void {
            _ = @call(.auto, function, given);
        }
    };
    if (prepareInPlace(caller, wait)) return callHere(caller, wait, Whole.run, .{arguments}) catch unreachable;
    const protection = caller.task.protection;
    caller.task.protection = .blocked;
    defer caller.task.protection = protection;
    const is_joined = joinParties(caller);
    defer if (is_joined) leaveParties(caller);
    if (!is_joined or onThread(caller, wait, Whole.run, .{arguments}) == null) _ = @call(.auto, function, arguments);
}

// These counts guard no data, so monotonic is enough.

pub fn joinParties(caller: anytype) bool {
    if (caller.services().party_count.fetchAdd(1, .monotonic) < party_threads_max) return true;
    leaveParties(caller);
    return false;
}

pub fn leaveParties(caller: anytype) void {
    assert(caller.services().party_count.fetchSub(1, .monotonic) != 0);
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

/// Null if no thread can be started.
fn onThread(caller: anytype, wait: Wait, function: anytype, arguments: anytype) ?ReturnOf(@TypeOf(function)) {
    const Call = struct {
        caller: @TypeOf(caller),
        wait: Wait,
        function: if (@typeInfo(@TypeOf(function)) == .pointer) @TypeOf(function) else *const @TypeOf(function),
        arguments: @TypeOf(arguments),
        result: ReturnOf(@TypeOf(function)) = error.Canceled,

        fn run(context: *anyopaque) void {
            const self: *@This() = @ptrCast(@alignCast(context));
            self.result = callHere(self.caller, self.wait, self.function, self.arguments);
        }
    };
    var pending: Call = .{ .caller = caller, .wait = wait, .function = function, .arguments = arguments };
    return if (offload(caller, Call.run, &pending)) pending.result else null;
}

fn offload(caller: anytype, function: *const fn (*anyopaque) void, context: *anyopaque) bool {
    const Errand = struct {
        fn run(waiter: @TypeOf(caller), given: @TypeOf(function), argument: *anyopaque) void {
            given(argument);
            signal(waiter.scheduler, waiter.task);
        }
    };
    assert(!caller.task.isForeign());
    const pool = &caller.services().pool;
    const job = pool.start(Errand.run, .{ caller, function, context }) orelse return false;
    // Each `finish` comes after the job's last act, so it blocks for an instant at most.
    defer finish(caller, job);
    if (caller.wait(.never) == .signaled) return true;
    assert(caller.task.cancelPending());
    // `Threaded` cancels by blocking until the job ends, which takes a thread of its own.
    const canceler = pool.start(Pool.Job.cancel, .{job});
    defer if (canceler) |started| finish(caller, started);
    var pause_ns: u64 = resignal_ns.first;
    while (true) : (pause_ns = @min(2 * pause_ns, resignal_ns.max)) {
        job.interrupt();
        if (caller.awaitSignalUntil(clock.nowNs() + pause_ns)) return true;
        if (canceler == null and pause_ns == resignal_ns.max) job.cancel();
    }
}

/// Until the first task, no thread is left running. The program may yet fork, or drop its privileges.
pub fn finish(caller: anytype, job: *Pool.Job) void {
    const services = caller.services();
    if (!services.hasTasks()) return services.pool.finish(job, .end);
    services.pool.finish(job, .keep);
    caller.scheduler.scheduleUpkeep(caller.task);
}
