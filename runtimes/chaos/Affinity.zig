//! Keeps the tasks' threads on one core. Only one of them runs at a time, and waking a thread on another core
//! takes many times as long.

const std = @import("std");
const linux = std.os.linux;
const Affinity = @This();

/// The cores that the process had before. Null if it was left alone.
cores: ?linux.cpu_set_t = null,
is_narrow: bool = false,

threadlocal var has_widened = false;

/// To the core that the caller is on. New threads inherit that.
pub fn narrow() Affinity {
    var core: usize = 0;
    var one = std.mem.zeroes(linux.cpu_set_t);
    if (linux.getcpu(&core, null) != 0 or core >= @bitSizeOf(usize) * one.len) return .{};
    const cores = std.posix.sched_getaffinity(0) catch return .{};
    one[core / @bitSizeOf(usize)] = @as(usize, 1) << @intCast(core % @bitSizeOf(usize));
    linux.sched_setaffinity(0, &one) catch return .{};
    has_widened = false;
    return .{ .cores = cores, .is_narrow = true };
}

/// For the calling thread now, and for each other one at its next `apply`.
pub fn widen(affinity: *Affinity) void {
    affinity.is_narrow = false;
    affinity.apply();
}

pub fn apply(affinity: *const Affinity) void {
    if (affinity.is_narrow or has_widened) return;
    has_widened = true;
    if (affinity.cores) |*cores| linux.sched_setaffinity(0, cores) catch {};
}
