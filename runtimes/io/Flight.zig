//! Operations that a task has handed to a loop. The task waits for the first result, and then
//! until the loop and the kernel have let go of them all.
//!
//! The task may wake on any thread, so it never cancels on the loop itself: it *recalls* the
//! flight, and whoever next holds that loop cancels. `models/flight.pml` checks this protocol.

const std = @import("std");
const assert = std.debug.assert;
const Completion = @import("loop").Completion;
const Deadline = @import("Deadline.zig");
const Outcome = @import("caller.zig").Outcome;
const Task = @import("Task.zig");
const Flight = @This();

task: *Task,
legs: []Leg,
/// Every change acquires and releases, which passes each result on to the task.
state: std.atomic.Value(State),
/// For the station that it is recalled from.
next: ?*Flight = null,

pub const Leg = struct { completion: Completion, flight: *Flight = undefined };

const State = packed struct(u32) {
    /// Whoever clears this owes the task a signal.
    awaits: enum(u2) { nothing, first, last },
    /// One for each leg whose callback has not run, and one for a recall under way.
    holds: u30,

    /// Whether the next release does.
    fn endsWait(state: State) bool {
        return state.awaits == .first or state.awaits == .last and state.holds == 1;
    }
};

/// After `.canceled` the cancel is still pending.
pub fn run(caller: anytype, comptime on: enum { readiness, disk }, legs: []Leg, deadline: Deadline) Outcome {
    if (std.debug.runtime_safety) assert(!caller.task.isForeign());
    assert(legs.len != 0);
    const state: State = .{ .awaits = .first, .holds = @intCast(legs.len) };
    var flight: Flight = .{ .task = caller.task, .legs = legs, .state = .init(state) };
    caller.task.async_depth = 0;
    for (legs) |*leg| {
        leg.flight = &flight;
        leg.completion.callback = finish;
    }
    const station =
        if (on == .disk) caller.scheduler.submitToDisk(legs) else caller.scheduler.submit(caller.task, legs);
    const outcome = caller.wait(deadline);
    if (outcome != .signaled and flight.change(.give_up).awaits == .nothing) caller.awaitSignal();
    if (flight.state.load(.acquire).holds != 0) {
        assert(flight.change(.recall).awaits == .nothing); // No signal is owed twice.
        station.recall(&flight);
        caller.awaitSignal();
    }
    assert(flight.state.raw.holds == 0); // The kernel has let go of the buffers.
    assert(flight.state.raw.awaits == .nothing);
    return outcome;
}

/// The first half of a recall, for the holder of the loop. It takes no lock and wakes nobody.
pub fn cancel(flight: *Flight, loop: anytype) void {
    assert(flight.state.load(.monotonic).awaits == .last);
    for (flight.legs) |*leg| loop.cancel(&leg.completion);
}

/// The second half of a recall. The flight may be gone when this returns.
pub fn release(flight: *Flight) void {
    const task = flight.task;
    const before = flight.change(.release);
    if (!before.endsWait() or !task.post(.{ .signal = true })) return;
    task.owner.?.ready(task.owner.?, task);
}

fn finish(completion: *Completion) void {
    @as(*Leg, @fieldParentPtr("completion", completion)).flight.release();
}

/// Returns the state before.
fn change(flight: *Flight, comptime step: enum { give_up, recall, release }) State {
    var before = flight.state.load(.monotonic);
    while (true) before = flight.state.cmpxchgWeak(before, switch (step) {
        .give_up => .{ .awaits = .nothing, .holds = before.holds },
        .recall => .{ .awaits = .last, .holds = before.holds + 1 },
        .release => .{ .awaits = if (before.endsWait()) .nothing else before.awaits, .holds = before.holds - 1 },
    }, .acq_rel, .monotonic) orelse return before;
}
