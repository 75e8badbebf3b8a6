//! A runtime's presence on one thread. Each thread lists its residents, oldest first.
//!
//! A task always waits in its own runtime, whichever runtime's `io` it calls: the list tells which
//! that is. Runtimes that share a thread also take turns through it.

const std = @import("std");
const linux = std.os.linux;
const assert = std.debug.assert;
const Inbox = @import("Inbox.zig");
const sampling = @import("diagnostics/sampling.zig");
const Services = @import("Services.zig");
const Task = @import("Task.zig");
const Resident = @This();

services: *Services,
hooks: *const Hooks,
/// Tells whether the thread sleeps for want of tasks.
inbox: *const Inbox,
next: ?*Resident = null,
thread: linux.pid_t = undefined,
/// Changes whenever a task gives the thread up. It guards no data, so monotonic.
turn_count: std.atomic.Value(u32) = .init(0),
/// Whoever takes this out of here owns the request. The swaps release and acquire it.
sample_request: std.atomic.Value(?*sampling.Request) = .init(null),
/// The task that is in a `sampling.Shelter`. Only a hint, so monotonic.
sheltered: std.atomic.Value(?*Task) = .init(null),

pub const Hooks = struct {
    /// Runs the tasks that are ready, without sleeping. Returns whether there may be more to do.
    turn: *const fn (*Resident) bool,
    /// The task that the thread is in, if any. Also called in a signal handler.
    running: *const fn (*Resident) ?*Task,
    role: union(enum) {
        /// It switches the whole thread from task to task, so it can only be the first resident.
        host,
        /// Its coroutines run on top of whatever resumes them. The function tells whether the
        /// caller is one of them. `named` is true if the call came through this runtime's `io`.
        lodger: *const fn (*Resident, named: bool) bool,
    },
};

/// How long one of several residents may sleep in its loop, where the others' events cannot wake it.
const shared_sleep_ns = std.time.ns_per_ms;

threadlocal var of_thread: ?*Resident = null;

/// Not inlined: the compiler takes a thread-local's address for constant within a function, and a
/// task that parks may go on in another thread.
pub noinline fn first() ?*Resident {
    return of_thread;
}

pub noinline fn moveIn(resident: *Resident) void {
    assert(of_thread == null or resident.hooks.role == .lodger);
    assert(resident.next == null);
    resident.thread = linux.gettid();
    var link = &of_thread;
    while (link.*) |older| link = &older.next;
    link.* = resident;
    if (resident.services.inspector) |inspector| inspector.watch(resident);
}

/// For the resident's own thread.
pub inline fn countTurn(resident: *Resident) void {
    resident.turn_count.store(resident.turn_count.raw +% 1, .monotonic);
}

pub noinline fn moveOut(resident: *Resident) void {
    var link = &of_thread;
    while (link.* != resident)
        link = &(link.* orelse @panic("call a runtime's deinit on the thread that called its init")).next;
    link.* = resident.next;
}

/// For a thread that has crashed. It becomes a foreign one, and so switches to no other task.
pub noinline fn evictAll() void {
    of_thread = null;
}

/// The resident in which the caller waits, for a call through the `io` of `named`. Null on a
/// foreign thread.
pub inline fn serving(named: ?*const Services) ?*Resident {
    const oldest = first() orelse return null;
    return if (oldest.next == null) oldest else choose(oldest, named);
}

noinline fn choose(oldest: *Resident, named: ?*const Services) *Resident {
    var chosen = oldest;
    var next: ?*Resident = oldest;
    while (next) |resident| : (next = resident.next) {
        assert(resident == oldest or resident.hooks.role == .lodger);
        if (resident.hooks.role != .lodger) continue;
        const is_named = resident.services == named;
        if (resident.hooks.role.lodger(resident, is_named)) return resident;
        // With no host the caller is the thread itself, which can wait in any of them.
        if (is_named and oldest.hooks.role != .host) chosen = resident;
    }
    return chosen;
}

/// The task of the thread's host that the caller is, or runs on top of.
pub fn hostTask() ?*Task {
    const oldest = first() orelse return null;
    return if (oldest.hooks.role == .host) oldest.hooks.running(oldest) else null;
}

/// Gives each other resident a turn. Returns how long this one may then sleep; null is no limit.
pub fn shareThread(resident: *Resident) ?u64 {
    var limit_ns: ?u64 = null;
    var next = first();
    while (next) |other| : (next = other.next) {
        if (other == resident) continue;
        limit_ns = if (other.hooks.turn(other)) 0 else limit_ns orelse shared_sleep_ns;
    }
    return limit_ns;
}
