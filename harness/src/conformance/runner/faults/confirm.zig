//! Repeats the case that stands for a fault. If it does not fail every time, another of the fault's
//! cases may, and takes its place.

const std = @import("std");
const Pool = @import("../Pool.zig");
const Result = @import("../Result.zig");
const Fault = @import("Fault.zig");

const most_candidates = 6;

/// Sets `repeats` in each fault, and may change which of its cases is first.
pub fn all(pool: *Pool, faults: []Fault) !void {
    var work: Work = .{ .pool = pool, .faults = faults };
    try pool.inJobs(faults.len, Work.run, &work);
}

const Work = struct {
    pool: *Pool,
    faults: []Fault,
    /// Only hands out indexes, so monotonic.
    next: std.atomic.Value(usize) = .init(0),

    fn run(work: *Work, job: usize) !void {
        while (true) {
            const index = work.next.fetchAdd(1, .monotonic);
            if (index >= work.faults.len) return;
            try one(work.pool, &work.faults[index], job);
        }
    }
};

fn one(pool: *Pool, fault: *Fault, job: usize) !void {
    const candidates = fault.candidates();
    var best: usize = 0;
    for (candidates[0..@min(candidates.len, most_candidates)], 0..) |result, index| {
        const repeats = try repeat(pool, result, job);
        if (index == 0 or repeats.failed * fault.repeats.runs > fault.repeats.failed * repeats.runs)
            best, fault.repeats = .{ index, repeats };
        if (repeats.failed == repeats.runs) break;
    }
    std.mem.swap(*Result, &candidates[0], &candidates[best]);
}

/// The attempt that found the failure is the first run. A slow case gets fewer.
fn repeat(pool: *Pool, result: *const Result, job: usize) !Fault.Repeats {
    const took_ms = result.telling.duration_ns / std.time.ns_per_ms;
    var repeats: Fault.Repeats = .{ .failed = 1, .runs = if (took_ms < 200) 8 else if (took_ms < 1000) 4 else 2 };
    for (1..repeats.runs) |_| {
        const outcome = (try pool.attemptCase(result, result.telling_seed, job)).outcome;
        repeats.failed += @intFromBool(outcome != .pass and outcome != .skipped);
    }
    return repeats;
}
