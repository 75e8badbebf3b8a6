//! Which workers are on duty. One that is off duty still serves its station, and runs the tasks
//! that are pinned to it, but passes all others on.
//!
//! The first `threads` workers are on duty, and one spare for each that cannot be counted on:
//! one that a task keeps, and the first while it is reserved.
//!
//! The caller of `init` cannot leave the first thread, so a task that kept that thread would hold
//! the caller up, and nothing could help. The thread is therefore *reserved* for the caller, except
//! while the caller's waits are short and many. Then a trip to another thread for each would cost
//! far more than the wait.

const std = @import("std");
const clock = @import("loop").clock;
const Roster = @This();

threads: usize,
// Each has one writer, which then wakes the workers that come on duty. That system call orders
// the store before their next look, and a late look to the contrary does no harm. So monotonic.
reserved: std.atomic.Value(bool) = .init(false),
kept_count: std.atomic.Value(usize) = .init(0),

pub fn dutyEnd(roster: *const Roster) usize {
    return roster.threads + @intFromBool(roster.reserved.load(.monotonic)) + roster.kept_count.load(.monotonic);
}

pub fn isOnDuty(roster: *const Roster, index: usize) bool {
    return if (index == 0) !roster.reserved.load(.monotonic) else index < roster.dutyEnd();
}

/// The first worker's record of how the caller waits.
pub const Pace = struct {
    /// Goes up with each wait.
    waits: u32 = 0,
    waits_seen: u32 = 0,
    seen_at_ns: u64 = 0,
    short_count: u32 = 0,

    const short_ns = std.time.ns_per_ms;
    const short_count_min = 32;

    /// A sleep shows that the caller is in no hurry, and that it cares when it wakes.
    pub fn reset(pace: *Pace) void {
        pace.* = .{};
    }

    /// Whether the thread should be reserved from now on. Called between two runs, and after each sleep.
    pub fn review(pace: *Pace) bool {
        const now_ns = clock.nowNs();
        if (pace.waits != pace.waits_seen) {
            pace.short_count +|= pace.waits -% pace.waits_seen;
            pace.waits_seen = pace.waits;
            pace.seen_at_ns = now_ns;
        } else if (now_ns - pace.seen_at_ns > short_ns) pace.short_count = 0;
        return pace.short_count < short_count_min;
    }
};
