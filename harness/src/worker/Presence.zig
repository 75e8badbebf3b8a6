//! Tells for how long other programs kept this process off its core during a slice.

const std = @import("std");
const posix = std.posix;
const Presence = @This();

cpu_ns: u64,
sleeps: isize,

pub fn take() Presence {
    // Finer than `getrusage`, which rounds to microseconds.
    var time: posix.timespec = undefined;
    const result = posix.system.clock_gettime(.PROCESS_CPUTIME_ID, &time);
    std.debug.assert(posix.errno(result) == .SUCCESS);
    return .{
        .cpu_ns = @intCast(time.sec * std.time.ns_per_s + time.nsec),
        .sleeps = posix.getrusage(posix.rusage.SELF).nvcsw,
    };
}

/// The part of `wall_ns`, which has passed since `before`, in which the process could have run and
/// did not. Null if a thread went to sleep, because the wait may then be the runtime's own doing.
pub fn preemptedSince(before: Presence, wall_ns: u64) ?u64 {
    const now = take();
    return if (now.sleeps == before.sleeps) wall_ns -| (now.cpu_ns - before.cpu_ns) else null;
}
