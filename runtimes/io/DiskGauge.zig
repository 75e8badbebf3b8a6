//! Notices that file calls are slow, as on a network file system, and has the next ones treated
//! as long. Then many can wait at once, and they hold up no task.
//!
//! A slow call pays for a number of trips that cost a small part of the time that it took. So a
//! disk that stays slow keeps the calls long, and one slow call does little harm.

const std = @import("std");
const linux = std.os.linux;
const clock = @import("loop").clock;
const DiskGauge = @This();

/// Only a hint, so monotonic.
trips_left: std.atomic.Value(u32) = .init(0),

/// About five times what a trip costs.
const ns_per_trip = 250 * std.time.ns_per_us;
const trips_max = 256;

/// The thread's context switches at its last slow call.
threadlocal var switches_seen: struct { voluntary: isize = 0, forced: isize = 0 } = .{};

/// Whether the next call is to count as long.
pub fn takeTrip(gauge: *DiskGauge) bool {
    var left = gauge.trips_left.load(.monotonic);
    while (left != 0) left = gauge.trips_left.cmpxchgWeak(left, left - 1, .monotonic, .monotonic) orelse return true;
    return false;
}

/// For a call that has just ended on this thread.
pub inline fn note(gauge: *DiskGauge, start_ns: u64) void {
    const took_ns = clock.nowNs() - start_ns;
    if (took_ns >= ns_per_trip) gauge.noteSlow(took_ns);
}

/// On a busy machine a call is also slow if its thread was descheduled, which no trip would help.
noinline fn noteSlow(gauge: *DiskGauge, took_ns: u64) void {
    var usage: linux.rusage = undefined;
    if (linux.getrusage(linux.rusage.THREAD, &usage) != 0) return;
    defer switches_seen = .{ .voluntary = usage.nvcsw, .forced = usage.nivcsw };
    if (usage.nvcsw == switches_seen.voluntary or usage.nivcsw != switches_seen.forced) return;
    gauge.trips_left.store(@min(gauge.trips_left.load(.monotonic) + took_ns / ns_per_trip, trips_max), .monotonic);
}
