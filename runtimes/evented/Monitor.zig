//! A thread that takes a core from a worker that one task *keeps*, in a computation or in a system
//! call, and gives it to a spare. It also interrupts calls in place whose task has been canceled.
//!
//! It sleeps while all cores do. It stores `asleep` and then looks at them; a worker wakes a core
//! and then reads `asleep`. All of that is sequentially consistent, so one of them sees the other.
//! `models/handoff.pml` checks this.

const std = @import("std");
const linux = std.os.linux;
const clock = @import("loop").clock;
const fiber = @import("fiber");
const shared = @import("io");
const Core = @import("Core.zig");
const Crew = @import("Crew.zig");
const cpus = @import("cpus.zig");
const Scheduler = @import("Scheduler.zig");
const Worker = @import("Worker.zig");
const Monitor = @This();

/// A futex word.
state: std.atomic.Value(State) = .init(.ticking),
/// Whether a task may be in a call that has been canceled. Part of the same handshake, and of `Gate`'s.
has_cancels: std.atomic.Value(bool) = .init(false),
thread: ?fiber.Thread = null,

const State = enum(u32) { ticking, asleep, stopping };

/// What the monitor saw of a core when it first found the present turn there.
pub const Watch = struct {
    holder: ?*Worker = null,
    turn_count: u32 = 0,
    cpu_ns: u64 = 0,
    /// At the latest look.
    last_cpu_ns: u64 = 0,

    fn isKept(watch: *Watch, thread: linux.pid_t) bool {
        const cpu_ns = clock.threadCpuNs(thread);
        const has_run = cpu_ns -| watch.last_cpu_ns >= close_tick_ns / 4;
        watch.last_cpu_ns = cpu_ns;
        // Asking takes a descriptor for an instant, whose number a running task may be counting on.
        return cpu_ns -| watch.cpu_ns >= compute_limit_ns or !has_run and cpus.isBlocked(thread);
    }
};

const tick_ns = 2 * std.time.ns_per_ms;
/// While a turn lasts.
const close_tick_ns = 500 * std.time.ns_per_us;
/// After a hand-off, since the next task in the queue often blocks too. It doubles from there.
const quick_tick_ns = 25 * std.time.ns_per_us;
/// A thread that has not blocked loses its core after this much CPU time. Time on the clock would
/// also count while others have the CPU, and each hand-off would then cause more of them.
const compute_limit_ns = 1500 * std.time.ns_per_us;

pub fn start(monitor: *Monitor) error{SystemResources}!void {
    const shield: shared.signals.Shield = .raise();
    defer shield.lower();
    monitor.thread = try .init();
    errdefer monitor.thread = null;
    errdefer monitor.thread.?.deinit();
    try monitor.thread.?.start(run, monitor);
}

pub fn stop(monitor: *Monitor) void {
    const thread = &(monitor.thread orelse return);
    monitor.state.store(.stopping, .seq_cst);
    monitor.wakeThread();
    thread.join();
    thread.deinit();
}

/// From any thread.
pub inline fn alert(monitor: *Monitor) void {
    if (monitor.state.load(.seq_cst) != .asleep) return;
    if (monitor.state.cmpxchgStrong(.asleep, .ticking, .seq_cst, .seq_cst) == null) monitor.wakeThread();
}

/// From any thread, after it has posted a cancel.
pub fn noteCancel(monitor: *Monitor) void {
    if (!monitor.has_cancels.load(.seq_cst)) monitor.has_cancels.store(true, .seq_cst);
    monitor.alert();
}

noinline fn wakeThread(monitor: *Monitor) void {
    _ = linux.futex_3arg(&monitor.state, .{ .cmd = .WAKE, .private = true }, 1);
}

fn pause(monitor: *Monitor, expected: State, limit_ns: ?u64) void {
    const limit = if (limit_ns) |ns| &clock.timespec(ns) else null;
    _ = linux.futex_4arg(&monitor.state, .{ .cmd = .WAIT, .private = true }, @intFromEnum(expected), limit);
}

fn run(argument: *anyopaque) void {
    const monitor: *Monitor = @ptrCast(@alignCast(argument));
    shared.signals.markOwnThread();
    const scheduler: *Scheduler = @alignCast(@fieldParentPtr("monitor", monitor));
    var pause_ns: u64 = tick_ns;
    while (monitor.state.load(.seq_cst) != .stopping) {
        if (monitor.has_cancels.swap(false, .seq_cst) and scheduler.crew.interruptCanceled())
            monitor.has_cancels.store(true, .seq_cst);
        var has_worked = false;
        pause_ns = @min(2 * pause_ns, tick_ns);
        for (scheduler.usedCores()) |*core| switch (inspect(core)) {
            .idle => {},
            .working => has_worked = true,
            .lasting => pause_ns = @min(pause_ns, close_tick_ns),
            .relieved => pause_ns = quick_tick_ns,
        };
        // A core that has just worked will probably do so again, and waking this thread costs more than a tick.
        const stays_up = has_worked or monitor.isNeeded(scheduler);
        if (stays_up or monitor.state.cmpxchgStrong(.ticking, .asleep, .seq_cst, .seq_cst) != null) {
            monitor.pause(.ticking, pause_ns);
        } else if (monitor.isNeeded(scheduler)) {
            monitor.alert();
        } else while (monitor.state.load(.seq_cst) == .asleep) monitor.pause(.asleep, null);
    }
}

fn isNeeded(monitor: *Monitor, scheduler: *Scheduler) bool {
    for (scheduler.usedCores()) |*core|
        if (core.holderNow() != null and !core.station.is_asleep.load(.seq_cst)) return true;
    return monitor.has_cancels.load(.seq_cst);
}

/// Its reads are only hints: taking a core by mistake costs time, and does no other harm.
fn inspect(core: *Core) enum { idle, working, lasting, relieved } {
    const holder = core.holderNow() orelse return .idle;
    const turn_count = holder.resident.turn_count.load(.monotonic);
    const thread = holder.resident.thread;
    if (holder != core.watch.holder or turn_count != core.watch.turn_count) {
        const cpu_ns = clock.threadCpuNs(thread);
        core.watch = .{ .holder = holder, .turn_count = turn_count, .cpu_ns = cpu_ns, .last_cpu_ns = cpu_ns };
        core.is_overdue.store(true, .monotonic);
        return .working;
    }
    if (holder.inbox.isAsleep()) return .idle;
    if (holder.lease.phase.load(.monotonic) != .task or !core.watch.isKept(thread)) return .lasting;
    const spare = core.scheduler.crew.hire() orelse return .working;
    const is_taken = holder.resident.turn_count.load(.monotonic) == turn_count and core.take(holder, spare);
    if (is_taken) core.is_overdue.store(true, .monotonic);
    Crew.serve(spare, if (is_taken) core else null);
    return .relieved;
}
