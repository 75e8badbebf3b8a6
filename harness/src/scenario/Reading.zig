//! The clocks at one moment, read from the system and never from the runtime under test.

const std = @import("std");
const posix = std.posix;
const Reading = @This();

wall_ns: u64,
/// CPU time of the whole process.
user_cpu_ns: u64,
system_cpu_ns: u64,

pub fn take() Reading {
    // First, because summing the CPU time of thousands of threads takes a while.
    const wall_ns = now();
    const usage = posix.getrusage(posix.rusage.SELF);
    return .{
        .wall_ns = wall_ns,
        .user_cpu_ns = nanoseconds(usage.utime),
        .system_cpu_ns = nanoseconds(usage.stime),
    };
}

/// Nanoseconds on the monotonic clock.
pub fn now() u64 {
    var time: posix.timespec = undefined;
    const result = posix.system.clock_gettime(.MONOTONIC, &time);
    std.debug.assert(posix.errno(result) == .SUCCESS);
    return @intCast(time.sec * std.time.ns_per_s + time.nsec);
}

pub fn nanoseconds(time: posix.timeval) u64 {
    return @intCast(time.sec * std.time.ns_per_s + time.usec * std.time.ns_per_us);
}
