//! A runtime's presence on one thread. Each thread lists its residents, oldest first.
//!
//! A task always waits in its own runtime, whichever runtime's `io` it calls: the list tells which
//! that is. Runtimes that share a thread also take turns through it.

const std = @import("std");
const assert = std.debug.assert;
const Services = @import("Services.zig");
const Task = @import("Task.zig");
const Resident = @This();

services: *Services,
hooks: *const Hooks,
next: ?*Resident = null,

pub const Hooks = struct {
    /// Runs the tasks that are ready, without sleeping. Returns whether there may be more to do.
    turn: *const fn (*Resident) bool,
    role: union(enum) {
        /// It switches the whole thread from task to task, so it can only be the first resident.
        /// The function gives the task that the thread is in, if any.
        host: *const fn (*Resident) ?*Task,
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
    var link = &of_thread;
    while (link.*) |older| link = &older.next;
    link.* = resident;
}

pub noinline fn moveOut(resident: *Resident) void {
    var link = &of_thread;
    while (link.* != resident) link = &(link.* orelse @panic("call a runtime's deinit on the thread that called its init")).next;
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
    return if (oldest.hooks.role == .host) oldest.hooks.role.host(oldest) else null;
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
