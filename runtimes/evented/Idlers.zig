//! Which workers sleep, and whether one needs waking.
//!
//! Whoever queues a task calls a sleeper only if no worker is searching. That is safe because a
//! worker that stops searching, or falls asleep, looks at all queues once more afterwards. Both
//! sides write and then read, all sequentially consistent, so one of them sees the other.
//! `models/idle.pml` checks this.

const std = @import("std");
const ThreadLock = @import("fiber").ThreadLock;
const Idlers = @This();

lock: ThreadLock = .{},
sleepers: std.DoublyLinkedList = .{},
/// Changes under the lock.
sleeping_count: std.atomic.Value(u32) = .init(0),
searching_count: std.atomic.Value(u32) = .init(0),

/// A worker's entry. It changes under the lock.
pub const Seat = struct {
    node: std.DoublyLinkedList.Node = .{},
    taken: bool = false,
};

/// Picks a sleeper for new work, if one is needed. It now counts as searching, and the caller
/// must wake its loop.
pub fn call(idlers: *Idlers) ?*Seat {
    if (idlers.searching_count.load(.seq_cst) != 0 or idlers.sleeping_count.load(.seq_cst) == 0) return null;
    idlers.lock.acquire();
    defer idlers.lock.release();
    if (idlers.searching_count.load(.seq_cst) != 0) return null;
    const seat: *Seat = @fieldParentPtr("node", idlers.sleepers.last orelse return null);
    idlers.startSearch();
    idlers.vacate(seat);
    return seat;
}

/// Only a hint, so monotonic.
pub fn any(idlers: *const Idlers) bool {
    return idlers.searching_count.load(.monotonic) != 0 or idlers.sleeping_count.load(.monotonic) != 0;
}

pub fn startSearch(idlers: *Idlers) void {
    _ = idlers.searching_count.fetchAdd(1, .seq_cst);
}

pub fn stopSearch(idlers: *Idlers) void {
    std.debug.assert(idlers.searching_count.fetchSub(1, .seq_cst) != 0);
}

pub fn sit(idlers: *Idlers, seat: *Seat) void {
    idlers.lock.acquire();
    defer idlers.lock.release();
    std.debug.assert(!seat.taken);
    seat.taken = true;
    idlers.sleepers.append(&seat.node);
    _ = idlers.sleeping_count.fetchAdd(1, .seq_cst);
}

/// Returns true if the worker was called, and so counts as searching.
pub fn rise(idlers: *Idlers, seat: *Seat) bool {
    idlers.lock.acquire();
    defer idlers.lock.release();
    if (!seat.taken) return true;
    idlers.vacate(seat);
    return false;
}

fn vacate(idlers: *Idlers, seat: *Seat) void {
    seat.taken = false;
    idlers.sleepers.remove(&seat.node);
    _ = idlers.sleeping_count.fetchSub(1, .seq_cst);
}
