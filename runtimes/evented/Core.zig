//! The right to run tasks, with all that tasks wait in: the queues, the timers and the sockets.
//! A core belongs to no thread. One `Worker` at a time *holds* it, and it passes whole to the next.
//!
//! The holder is *inside* the core while it uses it, which is never for long unless it sleeps there,
//! and *outside* while a task's own code or a blocking call runs. Its `Lease` says which.
//!
//! - Only a worker that is inside may use the fields below `station`, or `give` the core away.
//! - While the holder is outside, the monitor may `take` the core for another worker.
//! - The old holder finds out when it next enters. Its task goes on without a core, until it waits or yields.
//!
//! So nothing that other tasks wait for depends on a thread that one task keeps.
//! `models/handoff.pml` checks this.

const std = @import("std");
const assert = std.debug.assert;
const loops = @import("loop");
const shared = @import("io");
const Task = shared.Task;
const Idlers = @import("Idlers.zig");
const Monitor = @import("Monitor.zig");
const RunQueue = @import("RunQueue.zig");
const Scheduler = @import("Scheduler.zig");
const Station = @import("Station.zig");
const Worker = @import("Worker.zig");
const Core = @This();

/// Other cores steal from these two.
queue: RunQueue = .{},
/// Tasks that a timer, a socket or a cancel woke. They go first, so that under a backlog timers are
/// punctual, and a conversation goes on while its memory is still in the CPU's cache.
prompt: RunQueue = .{},
seat: Idlers.Seat align(std.atomic.cache_line) = .{},
/// The monitor's.
watch: Monitor.Watch = .{},
/// Tasks that another core has sent here. See `idle.gathers`.
arrivals: shared.Inbox = .{},
station: Station align(std.atomic.cache_line),

/// Null until the core is first needed. Sequentially consistent, as half of the handshake in `Monitor`.
holder: std.atomic.Value(?*Worker) = .init(null),
/// Set by the monitor, and cleared with each look at the station. Only a hint, so monotonic.
is_overdue: std.atomic.Value(bool) = .init(false),
scheduler: *Scheduler,
/// A task that has left the queues, and waits for a thread that may run it.
chosen: ?*Task = null,
upkeep: shared.Upkeep(loops.Loop),
runs_until_poll: u8 = runs_per_poll,
prompt_streak: u8 = 0,
/// How often in a row it has woken for one task while the first core slept.
lonely_streak: u8 = 0,

/// A busy core still looks at its sockets this often, and at the clock if it has timers.
const runs_per_poll = 61;
const runs_per_clock_look = 16;
/// After this many prompt tasks in a row, another task gets a turn.
const prompt_streak_max = 15;

pub const Urgency = enum { ordinary, prompt };

pub fn init(core: *Core, scheduler: *Scheduler) loops.Loop.InitError!void {
    core.* = .{
        .scheduler = scheduler,
        .station = try .init(scheduler.services.gpa),
        .upkeep = .init(&scheduler.stacks, &scheduler.services.pool, &core.station.loop),
    };
}

pub fn deinit(core: *Core) void {
    assert(core.chosen == null and core.queuedCount() == 0); // Every task has been awaited.
    assert(core.arrivals.isEmpty());
    assert(core.station.alarms.first == null and core.station.recalls.raw == null);
    core.upkeep.deinit();
    core.station.loop.deinit();
}

pub inline fn assertInside(core: *const Core, worker: *const Worker) void {
    if (std.debug.runtime_safety) assert(core.holderNow() == worker and worker.lease.phase.raw != .task);
}

/// For the worker that is inside, or for whoever called a vacant core. `to` is claimed, and so inside.
pub fn give(core: *Core, to: *Worker) void {
    assert(to.lease.phase.raw != .task);
    core.holder.store(to, .seq_cst);
}

/// For the monitor. Fails unless `from` holds the core and is outside.
pub fn take(core: *Core, from: *Worker, to: *Worker) bool {
    if (!from.lease.close(from.lease.giveNotice() and core.holderNow() == from)) return false;
    core.give(to);
    return true;
}

/// From any thread. Null while the core is vacant.
pub fn holderNow(core: *const Core) ?*Worker {
    return core.holder.load(.seq_cst);
}

/// From any thread.
pub inline fn queuedCount(core: *const Core) usize {
    return core.queue.len() + core.prompt.len();
}

pub inline fn push(core: *Core, task: *Task, urgency: Urgency) void {
    (if (urgency == .prompt) &core.prompt else &core.queue).push(task);
}

pub inline fn next(core: *Core) ?*Task {
    core.runs_until_poll -|= 1;
    if (core.chosen) |task| {
        core.chosen = null;
        return task;
    }
    const has_thieves = core.scheduler.cores.len > 1;
    if (core.prompt.len() != 0) {
        core.prompt_streak = (core.prompt_streak + 1) % (prompt_streak_max + 1);
        if (core.prompt_streak != 0) if (core.prompt.pop(has_thieves)) |task| return task;
    }
    return core.queue.pop(has_thieves) orelse core.prompt.pop(has_thieves);
}

pub inline fn isPollDue(core: *const Core) bool {
    return core.runs_until_poll == 0 or core.is_overdue.load(.monotonic) or
        core.runs_until_poll % runs_per_clock_look == 0 and core.station.mayHaveDueAlarm();
}

/// Queues the tasks that the station and other threads have woken. Sleeps for at most `limit_ns`
/// if there are none.
pub fn run(core: *Core, limit_ns: ?u64) void {
    core.station.run(limit_ns);
    core.runs_until_poll = runs_per_poll;
    core.is_overdue.store(false, .monotonic);
    core.admitShared();
    var arrivals = core.arrivals.take();
    while (arrivals.pop()) |task| core.prompt.push(task);
}

/// From any thread.
pub fn send(core: *Core, task: *Task) void {
    assert(core.holderNow() != null);
    _ = core.arrivals.push(task);
    core.station.loop.wake();
}

pub fn admitShared(core: *Core) void {
    var tasks = core.scheduler.queue.takeShare(core.scheduler.cores.len);
    // One that an event has woken was probably waiting for a disk or for another thread.
    while (tasks.pop()) |task| core.push(task, if (task.delivered == Task.Events{}) .ordinary else .prompt);
}

/// Whether no task waits here, to run or for an event.
pub fn isEmpty(core: *Core) bool {
    return core.chosen == null and core.queuedCount() == 0 and core.station.isEmpty();
}
