//! Virtual time. Steps cost a little of it, and it skips ahead when every task waits. Once something outside
//! the scheduler's control takes part, it runs at the system's pace.

const std = @import("std");
const Io = std.Io;
const system = @import("loop").clock;
const Clock = @This();

/// Since the start.
now_ns: u64 = 0,
/// The part of it in which tasks ran.
cpu_ns: u64 = 0,
/// The real clock at the start.
epoch_ns: u64,
/// The system's monotonic clock at the start.
started_ns: u64,
/// Set once time is real: how far it is ahead of the system's.
lead_ns: ?u64 = null,
/// What `awake` and `boot` show at the start. A fixed value keeps runs alike.
uptime_ns: u64 = 1000 * std.time.ns_per_s,

pub fn init(epoch_ns: ?u64, is_real: bool) Clock {
    var clock: Clock =
        .{ .epoch_ns = epoch_ns orelse @intCast(system.readNs(.REALTIME)), .started_ns = system.nowNs() };
    if (is_real) {
        clock.lead_ns = 0;
        clock.uptime_ns = clock.started_ns;
    }
    return clock;
}

pub fn isReal(clock: *const Clock) bool {
    return clock.lead_ns != null;
}

pub fn becomeReal(clock: *Clock) void {
    if (clock.lead_ns == null) clock.lead_ns = clock.now_ns -| (system.nowNs() - clock.started_ns);
    clock.spend(0);
}

pub fn spend(clock: *Clock, ns: u64) void {
    clock.cpu_ns += ns;
    clock.now_ns = if (clock.lead_ns) |lead| system.nowNs() - clock.started_ns +| lead else clock.now_ns +| ns;
}

pub fn jump(clock: *Clock, ns: u64) void {
    clock.now_ns +|= ns;
    if (clock.lead_ns) |*lead| lead.* +|= ns;
}

pub fn read(clock: *const Clock, which: Io.Clock, task_cpu_ns: u64) i96 {
    return switch (which) {
        .real => @as(i96, clock.epoch_ns) + clock.now_ns,
        .awake, .boot => @as(i96, clock.uptime_ns) + clock.now_ns,
        .cpu_process => if (clock.isReal()) system.readNs(.PROCESS_CPUTIME_ID) else clock.cpu_ns,
        .cpu_thread => if (clock.isReal()) system.readNs(.THREAD_CPUTIME_ID) else task_cpu_ns,
    };
}

/// A wait of more than a century is meant to last until something ends it.
const forever_ns = 100 * 365 * std.time.ns_per_day;

pub fn deadline(clock: *const Clock, timeout: Io.Timeout, task_cpu_ns: u64) ?u64 {
    const left_ns = switch (timeout) {
        .none => return null,
        .duration => |duration| duration.raw.nanoseconds,
        .deadline => |time| time.raw.nanoseconds -| clock.read(time.clock, task_cpu_ns),
    };
    return if (left_ns > forever_ns) null else clock.now_ns +| @as(u64, @intCast(@max(0, left_ns)));
}
