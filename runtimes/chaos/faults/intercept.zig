//! For a copy of std and a test runner to call: what a run with faults must know, and no call to the `Io` shows.
//! In any other run, these do nothing.

const std = @import("std");
const Evidence = @import("Evidence.zig");
const Runtime = @import("../Runtime.zig");
const Task = @import("../Task.zig");
const Watch = @import("Watch.zig");

const s = &Runtime.instance.scheduler;

inline fn watched() ?*Task {
    const task = Runtime.caller() orelse return null;
    return if (s.watch == null) null else task;
}

inline fn enter() ?*Task {
    const task = watched() orelse return null;
    s.enter(task, @frameAddress());
    return task;
}

/// Faults are injected from now on, and what the program takes from now on must be given back.
pub fn beginTest() void {
    const task = enter() orelse return;
    defer s.leave(task);
    s.watch.?.evidence.stage = .in_test;
}

pub fn endTest(has_failed: bool) void {
    const task = enter() orelse return;
    defer s.leave(task);
    s.watch.?.conclude();
    s.watch.?.evidence.stage = if (has_failed) .failed else .passed;
    task.cancel = .none;
}

pub fn hold(resource: Evidence.Resource, lock: *const anyopaque) void {
    const task = enter() orelse return;
    defer s.leave(task);
    s.watch.?.ledger.hold(s.watch.?, task, resource, @intFromPtr(lock));
}

pub fn release(resource: Evidence.Resource, lock: *const anyopaque) void {
    const task = enter() orelse return;
    defer s.leave(task);
    _ = s.watch.?.ledger.release(s.watch.?, task, resource, @intFromPtr(lock));
}

pub fn tryLockShared(lock: *std.Io.RwLock, io: std.Io) bool {
    const is_taken = lock.uncontrolled_tryLockShared(io);
    if (is_taken) hold(.shared_lock, lock);
    return is_taken;
}

fn isTesting(a: std.mem.Allocator) bool {
    return a.ptr == std.testing.allocator.ptr and a.vtable == std.testing.allocator.vtable;
}

pub fn allocated(a: std.mem.Allocator, memory: []const u8) void {
    const task = enter() orelse return;
    defer s.leave(task);
    const watch = s.watch.?;
    watch.freed.remove(s.link, memory);
    if (isTesting(a)) watch.ledger.hold(watch, task, .memory, @intFromPtr(memory.ptr));
}

pub fn freeing(a: std.mem.Allocator, memory: []const u8) void {
    const task = (if (isTesting(a)) enter() else null) orelse return;
    defer s.leave(task);
    const watch = s.watch.?;
    const entry = watch.ledger.release(watch, task, .memory, @intFromPtr(memory.ptr)) orelse return;
    // A block of a page or more is unmapped, so its use crashes, and anything may be mapped there next.
    if (watch.fault != null and memory.len < std.heap.pageSize() and s.facts.outside.count() == 0)
        watch.freed.add(s.link, memory, entry.made.at, watch.spotOf(task));
}

/// The caller is about to spawn a task whose function has the type `F`.
pub fn announce(comptime F: type) void {
    const Result = @typeInfo(F).@"fn".return_type orelse return;
    const described = struct {
        const function: Watch.Function = switch (@typeInfo(Result)) {
            .error_union => |both| .{ .can_report_cancel = hasCanceled(both.error_set), .has_failed = hasFailed },
            else => .{ .can_report_cancel = false },
        };

        fn hasFailed(result: *const anyopaque) bool {
            return std.meta.isError(@as(*const Result, @ptrCast(@alignCast(result))).*);
        }
    };
    (watched() orelse return).faults.announced = &described.function;
}

fn hasCanceled(comptime Set: type) bool {
    @setEvalBranchQuota(100_000);
    return Set == anyerror or @import("io").system.errors.contains(Set, error.Canceled);
}

/// At the start of a future's `await`. `pending` is its `any_future`.
pub fn awaiting(future: *const anyopaque, pending: ?*std.Io.AnyFuture) void {
    const task = enter() orelse return;
    defer s.leave(task);
    const other = @import("../io/tasks.zig").taskOf(pending orelse return);
    s.watch.?.put(&s.watch.?.handles, @intFromPtr(future), other.faults.origin);
}

/// At the start of the `cancel` of a future or a group, which tells the `Io` nothing if the task has ended.
pub fn canceling(handle: *const anyopaque) void {
    const task = enter() orelse return;
    defer s.leave(task);
    s.watch.?.noteCancelable(s.watch.?.handles.get(@intFromPtr(handle)) orelse return);
}

pub fn wasCanceled() bool {
    return (watched() orelse return false).cancel == .acknowledged;
}

/// Zig 0.16's `Condition.wait` loses a cancel that comes together with a signal, which is not the caller's fault.
pub fn restoreCancel(was_canceled: bool) void {
    const task = enter() orelse return;
    defer s.leave(task);
    if (was_canceled or task.cancel != .acknowledged) return;
    task.cancel = .requested;
    task.faults.canceled = null;
}
