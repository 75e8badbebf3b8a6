//! What parks and is woken: a coroutine, or a foreign thread that calls `std.Io`.
//!
//! One word holds the events that were posted and the events that the task is parked for.
//! Posting is one atomic step that also decides whether the poster must queue the task. So a
//! task is queued exactly once for each park, and a poster that need not queue it never touches
//! it again. `models/park.pml` checks this protocol.

const std = @import("std");
const linux = std.os.linux;
const assert = std.debug.assert;
const clock = @import("loop").clock;
const Closure = @import("Closure.zig");
const Services = @import("Services.zig");
const Task = @This();

state: std.atomic.Value(u32) = .init(0),
/// Reasons to stay on the present thread, such as a `coro` runtime that it made there. Only the
/// task changes it.
pins: u8 = 0,
/// The event that ended the last park, from its claimer. Saves `unpark` an atomic step.
delivered: Events = .{},
/// Calls left before the task must let others run.
budget: u8 = budget_max,
/// How many calls of `async` in a row led to this task, with no wait for time or I/O among them.
async_depth: u8 = 0,
/// Whether its last operation on a socket was a receive.
is_draining: bool = false,
/// Whether its present call is known to wait for a file server.
calls_server: bool = false,
protection: std.Io.CancelProtection = .unblocked,
/// Whether it has ever acknowledged a cancel.
was_canceled: bool = false,
/// The `Closure`, the `Io.Group` or the coroutine whose end it is waiting for, and without which it cannot go on.
joins: ?*const anyopaque = null,
/// For whichever run queue the task is in.
next: ?*Task = null,
/// The runtime that queues it. Null for a foreign thread, and for a coroutine that has not called `std.Io`.
owner: ?*Services = null,
/// Null unless `std.Io` spawned the task.
closure: ?*Closure = null,

pub const budget_max = 32;

pub const Events = packed struct(u3) {
    /// What the task waited for has happened. Whoever removes a waiter from a wait list owes it
    /// one signal, and the waiter does not leave before taking it.
    signal: bool = false,
    expiry: bool = false,
    /// Stays posted until a cancelation point returns `error.Canceled`.
    cancel: bool = false,

    fn bits(events: Events) u32 {
        return @as(u3, @bitCast(events));
    }
};

const awaited_shift = 4;
const events_mask = 0b111;
const cancel_bit = Events.bits(.{ .cancel = true });
const foreign_bit = 1 << 8;

threadlocal var of_thread: Task = .{ .state = .init(foreign_bit) };

/// Stands for the calling thread where that is not a scheduler's. Not inlined, so that no
/// caller keeps a thread-local's address across a park.
pub noinline fn foreign() *Task {
    return &of_thread;
}

pub fn isForeign(task: *const Task) bool {
    return task.state.load(.monotonic) & foreign_bit != 0;
}

/// Counts work as this many calls. The task gives way at its next call, not here.
pub fn charge(task: *Task, call_count: u32) void {
    task.budget = @intCast(@max(task.budget -| call_count, 1));
}

/// Only a hint, for the task dump.
pub fn isParked(task: *const Task) bool {
    return (task.state.load(.monotonic) >> awaited_shift) & events_mask != 0;
}

/// For whoever queues the task: no poster may be able to claim it too.
pub fn assertOwned(task: *const Task) void {
    // A load that nothing reads is still made, which an optimised build should not pay for.
    if (!std.debug.runtime_safety) return;
    const state = task.state.load(.monotonic);
    const awaited = (state >> awaited_shift) & events_mask;
    assert(awaited == 0 or awaited & state != 0);
    assert(state & foreign_bit == 0);
}

/// Returns true if the caller has claimed the task and must queue it. Otherwise the task may be
/// gone already.
pub inline fn post(task: *Task, event: Events) bool {
    assert(@popCount(event.bits()) == 1);
    var before = task.state.load(.monotonic);
    while (true) {
        const awaited = (before >> awaited_shift) & events_mask;
        assert(!event.expiry or before & event.bits() == 0); // A task has one timer at a time.
        const ends_park = awaited & event.bits() != 0 and awaited & before == 0;
        const claims = ends_park and before & foreign_bit == 0;
        const after = if (claims) before & events_mask | event.bits() & cancel_bit else before | event.bits();
        // Release publishes the event's data. Acquire lets a claimer see the task as it parked.
        // `Gate` needs the rest of sequential consistency.
        before = task.state.cmpxchgWeak(before, after, .seq_cst, .monotonic) orelse {
            if (claims) task.delivered = event else if (ends_park) wakeThread(&task.state);
            return claims;
        };
    }
}

/// Uses only the address: were the thread gone, this would be a spurious wake at worst.
fn wakeThread(state: *const std.atomic.Value(u32)) void {
    _ = linux.futex_3arg(state, .{ .cmd = .WAKE, .private = true }, 1);
}

/// Returns true if the task is now parked, which lets another thread claim and run it: call this
/// once nothing uses its stack. Returns false if one of the events is already there.
pub fn park(task: *Task, awaited: Events) bool {
    assert(awaited.signal and task.delivered == Events{});
    const before = task.state.fetchOr(awaited.bits() << awaited_shift, .acq_rel);
    assert((before >> awaited_shift) & events_mask == 0); // The last park has ended.
    return before & awaited.bits() == 0;
}

/// Ends a park. Returns the posted events, and clears those among `taken`.
pub fn unpark(task: *Task, taken: Events) Events {
    const cleared = events_mask << awaited_shift | taken.bits();
    var state = task.state.load(.acquire);
    if (state & cleared != 0) state = task.state.fetchAnd(~cleared, .acquire);
    defer task.delivered = .{};
    return @bitCast(@as(u3, @truncate(state | task.delivered.bits())));
}

/// `park` for a foreign thread. May return with no event.
pub fn blockThread(task: *Task, awaited: Events, until_ns: ?u64) void {
    assert(task == &of_thread);
    if (!task.park(awaited)) return;
    const seen = task.state.load(.monotonic);
    if (seen & awaited.bits() != 0) return;
    const limit = if (until_ns) |ns| &clock.timespec(ns -| clock.nowNs()) else null;
    _ = linux.futex_4arg(&task.state, .{ .cmd = .WAIT, .private = true }, seen, limit);
}

/// Whether a cancel is posted and not yet acknowledged, whatever the protection.
pub fn cancelPending(task: *const Task) bool {
    return task.state.load(.monotonic) & cancel_bit != 0;
}

/// Whether a cancelation point would fail now. Sequentially consistent, as `Gate` needs.
pub inline fn isCanceled(task: *const Task) bool {
    return task.state.load(.seq_cst) & cancel_bit != 0 and task.protection == .unblocked;
}

pub fn checkCancel(task: *Task) std.Io.Cancelable!void {
    if (task.isCanceled()) return task.acknowledgeCancel();
}

pub fn acknowledgeCancel(task: *Task) std.Io.Cancelable {
    assert(task.protection == .unblocked);
    task.dropCancel();
    return error.Canceled;
}

/// For a pending cancel that is reported some other way than by `error.Canceled` from here.
pub fn dropCancel(task: *Task) void {
    assert(task.unpark(.{ .cancel = true }).cancel);
    task.was_canceled = true;
}

/// For the task itself, which is running and so cannot be claimed.
pub fn recancel(task: *Task) void {
    assert(!task.post(.{ .cancel = true }));
}

test "only the first awaited event claims a parked task" {
    var task: Task = .{};
    try std.testing.expect(task.park(.{ .signal = true, .expiry = true }));
    try std.testing.expect(!task.post(.{ .cancel = true }));
    try std.testing.expect(task.post(.{ .expiry = true }));
    try std.testing.expect(!task.post(.{ .signal = true }));
    const all: Events = .{ .signal = true, .expiry = true, .cancel = true };
    try std.testing.expectEqual(all, task.unpark(.{ .signal = true, .expiry = true }));
    try std.testing.expectError(error.Canceled, task.checkCancel());
    try task.checkCancel();
}

test "an event that comes first prevents the park, and nobody claims the task" {
    var task: Task = .{};
    try std.testing.expect(!task.post(.{ .signal = true }));
    try std.testing.expect(!task.park(.{ .signal = true, .cancel = true }));
    try std.testing.expect(!task.post(.{ .cancel = true }));
}
