//! Groups: tasks that are awaited together, and freed one by one as they end.
//!
//! `Group.token` is the newest member, and `Group.state` holds a `State`. Both change only under
//! `lockOf`.

const std = @import("std");
const assert = std.debug.assert;
const Io = std.Io;
const Alignment = std.mem.Alignment;
const ThreadLock = @import("fiber").ThreadLock;
const Fifo = @import("loop").Fifo;
const callers = @import("caller.zig");
const Closure = @import("Closure.zig");
const nesting = @import("nesting.zig");
const Task = @import("Task.zig");

const Start = @FieldType(Closure.Member, "start");

/// A group's lock lives outside it, because a group may be freed the moment it is empty. These
/// are the process's, so that a group can have members in several runtimes.
var locks: [64]struct { lock: ThreadLock align(std.atomic.cache_line) = .{} } = @splat(.{});

fn lockOf(group: *const Io.Group) *ThreadLock {
    return &locks[std.hash.int(@intFromPtr(group)) % locks.len].lock;
}

/// There can be several, since `Select.cancel` is thread-safe.
const Awaiter = struct { task: *Task, next: ?*Awaiter };

const State = struct {
    awaiters: ?*Awaiter,
    /// Members that join from now on start out canceled.
    canceled: bool,

    fn load(group: *const Io.Group) State {
        return .{ .awaiters = @ptrFromInt(group.state & ~@as(usize, 1)), .canceled = group.state & 1 != 0 };
    }

    fn store(state: State, group: *Io.Group) void {
        if (std.debug.runtime_safety) assert(lockOf(group).isHeld());
        group.state = @intFromPtr(state.awaiters) | @intFromBool(state.canceled);
    }
};

/// Runs the function at once in the cases where `spawn.async` does.
pub fn groupAsync(caller: anytype, group: *Io.Group, arguments: []const u8, alignment: Alignment, start: Start) void {
    const depth = nesting.depthOfNext(caller) orelse return start(arguments.ptr);
    const shape: Closure.Shape = .{ .arguments = arguments, .arguments_alignment = alignment };
    spawn(caller, depth, group, start, shape) catch start(arguments.ptr);
}

pub fn groupConcurrent(
    caller: anytype,
    group: *Io.Group,
    arguments: []const u8,
    alignment: Alignment,
    start: Start,
) Io.ConcurrentError!void {
    nesting.giveWayIfCrowded(caller);
    return spawn(caller, 0, group, start, .{ .arguments = arguments, .arguments_alignment = alignment });
}

fn spawn(caller: anytype, async_depth: u8, group: *Io.Group, start: Start, shape: Closure.Shape) !void {
    const closure: *Closure = try .create(caller, .{ .member = .{ .start = start, .group = group } }, shape);
    closure.task.async_depth = async_depth;
    const lock = lockOf(group);
    lock.acquire();
    closure.role.member.next = newest(group);
    if (newest(group)) |older| assert(older.role.member.previous == null);
    if (newest(group)) |older| older.role.member.previous = closure;
    group.token.store(closure, .release);
    if (State.load(group).canceled) closure.task.recancel();
    lock.release();
    caller.scheduler.ready(closure.task);
}

pub fn groupAwait(caller: anytype, group: *Io.Group, _: *anyopaque) Io.Cancelable!void {
    var awaiter: Awaiter = undefined;
    if (!enlist(caller, group, &awaiter)) return;
    caller.task.joins = group;
    defer caller.task.joins = null;
    if (caller.wait(.never) == .signaled) return;
    cancelMembers(caller, group);
    caller.awaitSignal();
    return caller.task.acknowledgeCancel();
}

pub fn groupCancel(caller: anytype, group: *Io.Group, _: *anyopaque) void {
    var awaiter: Awaiter = undefined;
    if (!enlist(caller, group, &awaiter)) return;
    caller.task.joins = group;
    defer caller.task.joins = null;
    cancelMembers(caller, group);
    caller.awaitSignal();
}

/// Returns true if the group has members, the last of which now owes the caller a signal.
fn enlist(caller: anytype, group: *Io.Group, awaiter: *Awaiter) bool {
    const lock = lockOf(group);
    lock.acquire();
    defer lock.release();
    if (newest(group) == null) return false;
    const state: State = .load(group);
    awaiter.* = .{ .task = caller.task, .next = state.awaiters };
    State.store(.{ .awaiters = awaiter, .canceled = state.canceled }, group);
    return true;
}

/// The members are woken outside the lock, which each of them needs in order to end.
fn cancelMembers(caller: anytype, group: *Io.Group) void {
    var claimed = postCancels(group);
    while (claimed.pop()) |task| callers.wake(caller.scheduler, task);
}

fn postCancels(group: *Io.Group) Fifo(Task) {
    var claimed: Fifo(Task) = .{};
    const lock = lockOf(group);
    lock.acquire();
    defer lock.release();
    const state: State = .load(group);
    // With no awaiters the members have all left since the caller enlisted.
    if (state.canceled or state.awaiters == null) return claimed;
    State.store(.{ .awaiters = state.awaiters, .canceled = true }, group);
    var next = newest(group);
    while (next) |closure| : (next = closure.role.member.next) {
        assert(closure.role.member.group == group);
        if (callers.postCancel(closure.task)) claimed.push(closure.task);
    }
    return claimed;
}

/// Takes an ended member out of its group, and frees it.
pub fn leave(scheduler: anytype, closure: *Closure) void {
    const member = &closure.role.member;
    const group = member.group;
    var awaiters: ?*Awaiter = null;
    const lock = lockOf(group);
    lock.acquire();
    assert((member.previous == null) == (newest(group) == closure));
    if (member.next) |older| older.role.member.previous = member.previous;
    if (member.previous) |newer| newer.role.member.next = member.next else {
        if (member.next == null) {
            awaiters = State.load(group).awaiters;
            group.state = 0;
        }
        // The last access: std reads the token without our lock, and on null may free the group.
        // Release passes on the work of every member, since each left under this lock.
        group.token.store(member.next, .release);
    }
    lock.release();
    closure.destroy(scheduler);
    while (awaiters) |awaiter| {
        awaiters = awaiter.next;
        callers.signal(scheduler, awaiter.task);
    }
}

fn newest(group: *const Io.Group) ?*Closure {
    if (std.debug.runtime_safety) assert(lockOf(group).isHeld());
    return @ptrCast(@alignCast(group.token.load(.monotonic)));
}
