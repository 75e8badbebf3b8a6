//! A thread with an io_uring, for the transfers that have to wait for a disk.
//!
//! A ring ties each operation to the thread that submitted it. This thread runs no task, so
//! nothing can keep it. It starts with the first such transfer.

const std = @import("std");
const assert = std.debug.assert;
const ThreadLock = @import("fiber").ThreadLock;
const loops = @import("loop");
const shared = @import("io");
const Flight = shared.Flight;
const Disk = @This();

gpa: std.mem.Allocator,
/// Guards the fields down to `thread`. The loop is the thread's, but for its `wake`.
lock: ThreadLock = .{},
arrivals: loops.Fifo(loops.Completion) = .{},
recalls: loops.Fifo(Flight) = .{},
/// Read without the lock only as a hint, so monotonic.
state: std.atomic.Value(State),
thread: ?std.Thread = null,
loop: loops.Loop = undefined,
/// Transfers whose task has not been woken. Only a hint, so monotonic.
busy_count: std.atomic.Value(usize) = .init(0),

const State = enum(u8) { unstarted, awake, asleep, stopping, refused };

pub fn init(gpa: std.mem.Allocator, is_wanted: bool) Disk {
    return .{ .gpa = gpa, .state = .init(if (is_wanted) .unstarted else .refused) };
}

pub fn deinit(disk: *Disk) void {
    const thread = disk.thread orelse return;
    disk.lock.acquire();
    disk.rouse();
    disk.state.store(.stopping, .monotonic);
    disk.lock.release();
    thread.join();
    assert(disk.busy_count.raw == 0);
}

/// False once the system has refused the ring or its thread.
pub fn isAvailable(disk: *const Disk) bool {
    return disk.state.load(.monotonic) != .refused;
}

/// Without a ring, the transfers fail with `OPNOTSUPP`.
pub fn submit(disk: *Disk, legs: []Flight.Leg) void {
    disk.lock.acquire();
    assert(disk.state.raw != .stopping);
    for (legs) |*leg| {
        assert(leg.completion.operation == .read_at or leg.completion.operation == .write_at);
        leg.completion.generation = loops.descriptors.generation(leg.completion.fd);
        disk.arrivals.push(&leg.completion);
    }
    _ = disk.busy_count.fetchAdd(legs.len, .monotonic);
    if (disk.state.raw == .unstarted) disk.start() else disk.rouse();
    const is_refused = disk.state.raw == .refused;
    disk.lock.release();
    if (is_refused) disk.refuseAll();
}

pub fn recall(disk: *Disk, flight: *Flight) void {
    disk.lock.acquire();
    assert(disk.state.raw != .unstarted);
    disk.recalls.push(flight);
    disk.rouse();
    const is_refused = disk.state.raw == .refused;
    disk.lock.release();
    if (is_refused) disk.refuseAll();
}

fn start(disk: *Disk) void {
    assert(disk.lock.isHeld() and disk.thread == null);
    const shield: shared.signals.Shield = .raise();
    defer shield.lower();
    disk.thread = std.Thread.spawn(.{}, run, .{disk}) catch null;
    disk.state.store(if (disk.thread == null) .refused else .awake, .monotonic);
}

fn rouse(disk: *Disk) void {
    assert(disk.lock.isHeld());
    if (disk.state.raw != .asleep) return;
    disk.state.store(.awake, .monotonic);
    disk.loop.wake();
}

fn refuseAll(disk: *Disk) void {
    disk.lock.acquire();
    disk.state.store(.refused, .monotonic);
    var arrivals, var recalls = .{ disk.arrivals.take(), disk.recalls.take() };
    disk.lock.release();
    while (arrivals.pop()) |completion| {
        _ = disk.busy_count.fetchSub(1, .monotonic);
        completion.fail(.OPNOTSUPP);
        completion.callback(completion);
    }
    while (recalls.pop()) |flight| flight.release();
}

fn run(disk: *Disk) void {
    shared.signals.markOwnThread();
    disk.loop = loops.Loop.init(disk.gpa, .{ .backend = .io_uring }) catch return disk.refuseAll();
    defer disk.loop.deinit();
    disk.loop.tolerateLateInterrupt(); // This thread ends with it.
    while (true) {
        disk.lock.acquire();
        // Together, so that no flight is recalled before the loop has it.
        var arrivals, var recalls = .{ disk.arrivals.take(), disk.recalls.take() };
        const is_stopping = disk.state.raw == .stopping;
        if (!is_stopping) disk.state.store(.asleep, .monotonic);
        disk.lock.release();
        if (is_stopping) return assert(arrivals.isEmpty() and recalls.isEmpty());
        while (arrivals.pop()) |completion| {
            if (completion.wasClosed()) completion.fd = -1;
            disk.loop.submit(completion);
        }
        while (recalls.pop()) |flight| {
            flight.cancel(&disk.loop);
            flight.release();
        }
        const pending_count = disk.loop.pending_count;
        disk.loop.run(null);
        _ = disk.busy_count.fetchSub(pending_count - disk.loop.pending_count, .monotonic);
    }
}
