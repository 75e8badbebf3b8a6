//! Where a worker's tasks wait for time and for the kernel: its loop and its alarms.
//!
//! Only the worker adds to them, but a task that wakes on another thread must be able to withdraw
//! from them, and the monitor to serve them while a task keeps the worker. So each has a lock,
//! which mostly the worker alone takes.

const std = @import("std");
const ThreadLock = @import("fiber").ThreadLock;
const loops = @import("loop");
const shared = @import("io");
const Flight = shared.Flight;
const Station = @This();

/// Held also while the worker sleeps. The loop's own timers are the worker's, and need no lock.
loop_lock: ThreadLock = .{},
loop: loops.Loop,
/// Held while alarms ring, so that `stopTimer` never returns in the middle of a callback.
alarms_lock: ThreadLock = .{},
alarms: loops.Timer.Heap = .{},
/// Goes up in sequential consistency, as half of the handshake in `Monitor`.
waiter_count: std.atomic.Value(u32) = .init(0),
/// A stack. Pushing releases and taking acquires, which hands each flight over.
recalls: std.atomic.Value(?*Flight) = .init(null),
/// Recalls whose operations have been canceled. Under `loop_lock`.
recalled: loops.Fifo(Flight) = .{},
/// A relief may have swallowed a wake that was meant for the worker. Under `loop_lock`.
was_relieved: bool = false,

/// Each wait here is between these two calls. The second may be on any thread.
pub fn enter(station: *Station) void {
    _ = station.waiter_count.fetchAdd(1, .seq_cst);
}

pub fn leave(station: *Station) void {
    _ = station.waiter_count.fetchSub(1, .monotonic);
}

pub fn isEmpty(station: *const Station) bool {
    return station.waiter_count.load(.seq_cst) == 0;
}

pub fn transfersFiles(station: *const Station) bool {
    return station.loop.transfersFiles();
}

pub fn submit(station: *Station, completion: *loops.Completion) void {
    station.loop_lock.acquire();
    defer station.loop_lock.release();
    station.loop.submit(completion);
}

/// From any thread.
pub fn recall(station: *Station, flight: *Flight) void {
    var older = station.recalls.load(.monotonic);
    while (true) {
        flight.next = older;
        older = station.recalls.cmpxchgWeak(older, flight, .release, .monotonic) orelse break;
    }
    // Whoever pushed the oldest rings for all. The runtime lasts, since the caller is its task.
    if (older == null) station.loop.wake();
}

pub fn startTimer(station: *Station, timer: *loops.Timer) void {
    station.alarms_lock.acquire();
    defer station.alarms_lock.release();
    station.alarms.insert(timer);
}

/// From any thread, also if the timer has rung.
pub fn stopTimer(station: *Station, timer: *loops.Timer) void {
    station.alarms_lock.acquire();
    defer station.alarms_lock.release();
    if (station.alarms.contains(timer)) station.alarms.remove(timer);
}

pub fn hasBatch(station: *Station) bool {
    station.loop_lock.acquire();
    defer station.loop_lock.release();
    return station.loop.hasBatch();
}

/// `Loop.run`, for the worker.
pub fn run(station: *Station, limit_ns: ?u64) void {
    var wait_ns = limit_ns;
    if (limit_ns != 0) if (station.firstAlarmNs()) |first_ns| {
        wait_ns = @min(first_ns -| loops.clock.nowNs(), limit_ns orelse std.math.maxInt(u64));
    };
    station.loop_lock.acquire();
    station.cancelRecalls();
    station.loop.run(if (station.recalled.isEmpty() and !station.was_relieved) wait_ns else 0);
    station.was_relieved = false;
    station.releaseRecalls();
    station.loop_lock.release();
    station.ringAlarms();
}

/// `run` for another thread, without waiting. Only the thread that made a ring may enter it: the
/// monitor then has that thread call `exchangeInHandler`, and comes back for the results.
pub fn relieve(station: *Station) enum { served, needs_own_thread } {
    station.ringAlarms();
    if (!station.loop_lock.tryAcquire()) return .served;
    defer station.loop_lock.release();
    if (station.loop.backend() == .epoll) station.exchange();
    station.loop.runCallbacks();
    station.releaseRecalls();
    const is_due = station.loop.needsExchange() or station.recalls.load(.monotonic) != null;
    return if (is_due and station.loop.backend() == .io_uring) .needs_own_thread else .served;
}

/// In a signal handler on the worker's thread, which may hold any lock. So it runs no callback.
pub fn exchangeInHandler(station: *Station) void {
    if (!station.loop_lock.tryAcquire()) return;
    defer station.loop_lock.release();
    station.exchange();
}

fn exchange(station: *Station) void {
    station.was_relieved = true;
    station.cancelRecalls();
    station.loop.exchange(0);
}

fn firstAlarmNs(station: *Station) ?u64 {
    station.alarms_lock.acquire();
    defer station.alarms_lock.release();
    return (station.alarms.first orelse return null).deadline_ns;
}

fn ringAlarms(station: *Station) void {
    station.alarms_lock.acquire();
    defer station.alarms_lock.release();
    station.alarms.expire();
}

fn cancelRecalls(station: *Station) void {
    if (station.recalls.load(.monotonic) == null) return;
    var next = station.recalls.swap(null, .acquire);
    while (next) |flight| {
        next = flight.next;
        flight.cancel(&station.loop);
        station.recalled.push(flight);
    }
}

fn releaseRecalls(station: *Station) void {
    while (station.recalled.pop()) |flight| flight.release();
}
