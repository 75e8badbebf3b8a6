//! Which cores sleep, and whether one needs waking.
//!
//! Whoever queues a task calls a sleeper only if no core is searching. That is safe because a core
//! that stops searching, or falls asleep, looks at the shared queue once more afterwards. Both
//! sides write and then read, all sequentially consistent, so one of them sees the other.
//! `models/idle.pml` checks this.
//!
//! A task in a core's own queue needs no such care, and so costs no fence. That core is awake, and
//! a missed call only means that it runs the task itself.

const std = @import("std");
const assert = std.debug.assert;
const ThreadLock = @import("fiber").ThreadLock;
const Idlers = @This();

lock: ThreadLock = .{},
/// The next to be called is last. Vacant cores are first, so they get a thread only when needed.
sleepers: std.DoublyLinkedList = .{},
/// Changes under the lock.
sleeping_count: std.atomic.Value(u32) = .init(0),
searching_count: std.atomic.Value(u32) = .init(0),
searching_max: u32,

/// A core's entry. While it sits, it changes under the lock. Otherwise it is the holder's.
pub const Seat = struct {
    node: std.DoublyLinkedList.Node = .{},
    state: enum { working, searching, sitting } = .working,
};

pub inline fn isCallNeeded(idlers: *const Idlers) bool {
    return idlers.searching_count.load(.seq_cst) == 0 and idlers.sleeping_count.load(.seq_cst) != 0;
}

/// Picks a sleeper for new work, if one is needed. It now counts as searching, and the caller
/// must wake it.
pub fn call(idlers: *Idlers) ?*Seat {
    idlers.lock.acquire();
    defer idlers.lock.release();
    if (!idlers.isCallNeeded()) return null;
    const seat: *Seat = @fieldParentPtr("node", idlers.sleepers.last.?);
    _ = idlers.searching_count.fetchAdd(1, .seq_cst);
    idlers.vacate(seat);
    seat.state = .searching;
    return seat;
}

/// Returns false if enough others are searching.
pub fn startSearch(idlers: *Idlers, seat: *Seat) bool {
    assert(seat.state != .sitting);
    if (seat.state == .searching) return true;
    if (idlers.searching_count.load(.monotonic) >= idlers.searching_max) return false;
    _ = idlers.searching_count.fetchAdd(1, .seq_cst);
    seat.state = .searching;
    return true;
}

pub fn stopSearch(idlers: *Idlers, seat: *Seat) void {
    assert(seat.state != .sitting);
    if (seat.state != .searching) return;
    seat.state = .working;
    assert(idlers.searching_count.fetchSub(1, .seq_cst) != 0);
}

/// Only a hint, so monotonic.
pub fn hasOneSearcher(idlers: *const Idlers) bool {
    return idlers.searching_count.load(.monotonic) == 1;
}

/// Ends the core's search. Returns whether it was the last searcher.
pub fn sit(idlers: *Idlers, seat: *Seat, place: enum { first_to_call, last_to_call }) bool {
    idlers.lock.acquire();
    defer idlers.lock.release();
    assert(seat.state != .sitting);
    defer seat.state = .sitting;
    if (place == .first_to_call) idlers.sleepers.append(&seat.node) else idlers.sleepers.prepend(&seat.node);
    _ = idlers.sleeping_count.fetchAdd(1, .seq_cst);
    return seat.state == .searching and idlers.searching_count.fetchSub(1, .seq_cst) == 1;
}

/// If the core was called meanwhile, it is searching.
pub fn rise(idlers: *Idlers, seat: *Seat) void {
    idlers.lock.acquire();
    defer idlers.lock.release();
    if (seat.state != .sitting) return;
    idlers.vacate(seat);
    seat.state = .working;
}

fn vacate(idlers: *Idlers, seat: *Seat) void {
    assert(idlers.lock.isHeld() and seat.state == .sitting);
    idlers.sleepers.remove(&seat.node);
    assert(idlers.sleeping_count.fetchSub(1, .seq_cst) != 0);
}
