//! The loop's time: nanoseconds on `CLOCK_MONOTONIC`.

const std = @import("std");
const linux = std.os.linux;

pub fn nowNs() u64 {
    return @intCast(readNs(.MONOTONIC));
}

pub fn readNs(id: linux.clockid_t) i64 {
    var time: linux.timespec = undefined;
    _ = linux.clock_gettime(id, &time);
    return time.sec * std.time.ns_per_s + time.nsec;
}

/// The CPU time of one of this process's threads, or 0 if it has ended.
pub fn threadCpuNs(thread: linux.pid_t) u64 {
    const scheduled_time_of_thread = 6;
    const clock_id: isize = @as(isize, ~thread) * 8 + scheduled_time_of_thread;
    var time: linux.timespec = .{ .sec = 0, .nsec = 0 };
    _ = linux.syscall2(.clock_gettime, @bitCast(clock_id), @intFromPtr(&time));
    return @intCast(time.sec * std.time.ns_per_s + time.nsec);
}

pub fn timespec(duration_ns: u64) linux.timespec {
    return .{
        .sec = @intCast(duration_ns / std.time.ns_per_s),
        .nsec = @intCast(duration_ns % std.time.ns_per_s),
    };
}
