//! Where a core's tasks wait for time and for sockets: its loop and its alarms.
//!
//! The loop is on epoll, which any thread can serve. A ring would tie each pending operation to the
//! thread that submitted it. Only the core's holder adds waits, but a task that wakes elsewhere
//! must be able to withdraw its own.

const std = @import("std");
const assert = std.debug.assert;
const ThreadLock = @import("fiber").ThreadLock;
const loops = @import("loop");
const Flight = @import("io").Flight;
const Station = @This();

loop: loops.Loop,
/// Held while alarms ring, so that `stopTimer` never returns in the middle of a callback.
alarms_lock: ThreadLock = .{},
alarms: loops.Timer.Heap = .{},
/// The holder's. No alarm is due before then.
quiet_until_ns: u64 = never,
// The holder stores `is_asleep` and reads `recalls`, and a recaller does the reverse. Both are
// sequentially consistent, so one of them sees the other.
/// A stack.
recalls: std.atomic.Value(?*Flight) = .init(null),
is_asleep: std.atomic.Value(bool) = .init(false),

const never = std.math.maxInt(u64);

pub fn init(gpa: std.mem.Allocator) loops.Loop.InitError!Station {
    return .{ .loop = try .init(gpa, .{ .backend = .epoll }) };
}

pub fn hasOperations(station: *const Station) bool {
    return station.loop.pending_count != 0;
}

pub inline fn mayHaveDueAlarm(station: *const Station) bool {
    return station.quiet_until_ns != never and loops.clock.nowNs() >= station.quiet_until_ns;
}

pub fn isEmpty(station: *Station) bool {
    return !station.hasOperations() and station.firstAlarmNs() == null;
}

/// From any thread. The runtime lasts, since the caller is its task.
pub fn recall(station: *Station, flight: *Flight) void {
    assert(flight.next == null); // A flight is recalled once.
    flight.next = station.recalls.load(.monotonic);
    while (station.recalls.cmpxchgWeak(flight.next, flight, .seq_cst, .monotonic)) |newer| flight.next = newer;
    if (station.is_asleep.swap(false, .seq_cst)) station.loop.wake();
}

pub fn startTimer(station: *Station, timer: *loops.Timer) void {
    station.alarms_lock.acquire();
    defer station.alarms_lock.release();
    station.alarms.insert(timer);
    station.quiet_until_ns = @min(station.quiet_until_ns, timer.deadline_ns);
}

/// From any thread, also if the timer has rung.
pub fn stopTimer(station: *Station, timer: *loops.Timer) void {
    station.alarms_lock.acquire();
    defer station.alarms_lock.release();
    if (station.alarms.contains(timer)) station.alarms.remove(timer);
}

/// `Loop.run`, for the holder.
pub fn run(station: *Station, limit_ns: ?u64) void {
    if (std.debug.runtime_safety) assert(!station.is_asleep.load(.seq_cst));
    var wait_ns = limit_ns;
    if (limit_ns != 0) {
        if (station.firstAlarmNs()) |first_ns| wait_ns = @min(first_ns -| loops.clock.nowNs(), limit_ns orelse never);
        station.is_asleep.store(true, .seq_cst);
    }
    var recalled = if (station.recalls.load(.seq_cst) == null) null else station.recalls.swap(null, .seq_cst);
    if (recalled != null) wait_ns = 0;
    while (recalled) |flight| {
        recalled = flight.next;
        flight.cancel(&station.loop);
        flight.release();
    }
    station.loop.run(wait_ns);
    if (limit_ns != 0) station.is_asleep.store(false, .seq_cst);
    station.alarms_lock.acquire();
    defer station.alarms_lock.release();
    if (station.alarms.first) |first| assert(first.deadline_ns >= station.quiet_until_ns);
    station.alarms.expire();
    station.quiet_until_ns = if (station.alarms.first) |first| first.deadline_ns else never;
}

fn firstAlarmNs(station: *Station) ?u64 {
    station.alarms_lock.acquire();
    defer station.alarms_lock.release();
    return (station.alarms.first orelse return null).deadline_ns;
}
