//! A thread that relieves workers whose task keeps the thread, in a computation or a system call.
//!
//! On each tick it marks every worker that is awake as overdue. A worker looks at its station when
//! it finds that mark between two tasks, and clears it. So a mark that lasts a tick means that one
//! task *keeps* the worker. The monitor then serves that station, passes the queued tasks on, and
//! puts a spare worker on duty.
//!
//! It sleeps while nothing waits behind a running task. It stores `asleep` and then looks; a worker
//! publishes what waits and then reads `asleep`. All of that is sequentially consistent, so one of
//! them sees the other. `models/relief.pml` checks this.

const std = @import("std");
const linux = std.os.linux;
const clock = @import("loop").clock;
const Scheduler = @import("Scheduler.zig");
const Worker = @import("Worker.zig");
const Monitor = @This();

/// A futex word.
state: std.atomic.Value(State) = .init(.ticking),
thread: ?std.Thread = null,
/// For how many ticks tasks have waited with every worker on duty kept.
starved_ticks: u32 = 0,

const State = enum(u32) { ticking, asleep, stopping };

const tick_ns = 3 * std.time.ns_per_ms;
/// Long enough for a thread that is running to take a signal.
const signal_ns = 200 * std.time.ns_per_us;
/// A new thread is dear, and a worker that the kernel has merely descheduled also looks kept.
const ticks_before_hiring = 20;

pub fn start(monitor: *Monitor) error{SystemResources}!void {
    monitor.thread = std.Thread.spawn(.{}, run, .{monitor}) catch return error.SystemResources;
}

pub fn stop(monitor: *Monitor) void {
    const thread = monitor.thread orelse return;
    monitor.state.store(.stopping, .seq_cst);
    monitor.wakeThread();
    thread.join();
}

pub inline fn isAsleep(monitor: *const Monitor) bool {
    return monitor.state.load(.seq_cst) == .asleep;
}

/// From any thread.
pub noinline fn alert(monitor: *Monitor) void {
    if (monitor.state.cmpxchgStrong(.asleep, .ticking, .seq_cst, .seq_cst) == null) monitor.wakeThread();
}

fn wakeThread(monitor: *Monitor) void {
    _ = linux.futex_3arg(&monitor.state, .{ .cmd = .WAKE, .private = true }, 1);
}

/// Waits while the state is `expected`, and for the whole of `limit_ns` in spite of signals.
fn pause(monitor: *Monitor, expected: State, limit_ns: ?u64) void {
    const end_ns = clock.nowNs() + (limit_ns orelse 0);
    while (monitor.state.load(.seq_cst) == expected) {
        const left = if (limit_ns == null) null else &clock.timespec(end_ns -| clock.nowNs());
        const returned = linux.futex_4arg(&monitor.state, .{ .cmd = .WAIT, .private = true }, @intFromEnum(expected), left);
        if (linux.errno(returned) == .TIMEDOUT) return;
    }
}

fn run(monitor: *Monitor) void {
    const scheduler: *Scheduler = @alignCast(@fieldParentPtr("monitor", monitor));
    while (monitor.state.load(.seq_cst) != .stopping) {
        monitor.tick(scheduler);
        monitor.pause(.ticking, tick_ns);
        if (isNeeded(scheduler) or monitor.state.cmpxchgStrong(.ticking, .asleep, .seq_cst, .seq_cst) != null) continue;
        if (isNeeded(scheduler)) monitor.alert() else monitor.pause(.asleep, null);
    }
}

fn isNeeded(scheduler: *Scheduler) bool {
    for (scheduler.workers()) |worker| if (!worker.inbox.isAsleep() and !worker.station.isEmpty()) return true;
    return scheduler.hasLooseWork();
}

fn tick(monitor: *Monitor, scheduler: *Scheduler) void {
    var interrupted = false;
    for (scheduler.workers()) |worker| {
        // Monotonic: the mark carries no data, and relieving a worker by mistake does no harm.
        worker.is_kept = !worker.inbox.isAsleep() and worker.overdue.swap(true, .monotonic);
        if (!worker.is_kept) continue;
        worker.passTasksOn();
        if (worker.station.relieve() == .needs_own_thread) interrupted = worker.resident.interrupt(.{ .exchange = true }) or interrupted;
    }
    if (interrupted) {
        monitor.pause(.ticking, signal_ns);
        for (scheduler.workers()) |worker| _ = worker.is_kept and worker.station.relieve() == .served;
    }
    monitor.staff(scheduler);
}

/// Spares come on duty only for tasks that wait, and go off duty as soon as they are not needed.
fn staff(monitor: *Monitor, scheduler: *Scheduler) void {
    const roster = &scheduler.roster;
    var kept_count: usize = 0;
    var free_count: usize = 0;
    for (scheduler.workers()) |worker| {
        if (free_count == roster.threads) break;
        if (worker.index == 0 and !roster.isOnDuty(0)) continue;
        if (worker.is_kept) kept_count += 1 else free_count += 1;
    }
    const has_work = scheduler.hasLooseWork();
    const before = roster.kept_count.load(.monotonic);
    if (has_work or kept_count < before) roster.kept_count.store(kept_count, .monotonic);
    if (has_work and kept_count > before) scheduler.wakeSpares();

    monitor.starved_ticks = if (has_work and free_count == 0) monitor.starved_ticks + 1 else 0;
    if (monitor.starved_ticks < ticks_before_hiring) return;
    monitor.starved_ticks = 0;
    // On epoll, since a ring may be refused, and would need a signal to be relieved.
    scheduler.hire(.epoll) catch {};
}
