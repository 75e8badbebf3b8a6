//! What the `Io` under test leaves out on purpose. A case that turns out to need such a thing ends
//! there, as not offered. No case has to declare its needs: the calls that it makes show them.

const std = @import("std");

pub const Feature = enum {
    /// The `dir*` and `file*` entries.
    files,
    /// The `net*` entries.
    network,
    /// Starting, awaiting and killing children, and replacing the process.
    processes,
    /// `concurrent`, `Group.concurrent`, `Batch.awaitConcurrent`, and calls from other threads.
    concurrency,
    /// More than one thread runs tasks. A runtime that describes one thread leaves this out.
    parallelism,
    /// Handles are the kernel's descriptors, and paths are the host's.
    real_handles,
    /// The clocks are the host's.
    real_time,
};

// A process runs one case. The runner sets these before it starts the runtime.
pub var left_out: std.EnumSet(Feature) = .{};
pub var on_missing: *const fn (name: []const u8) noreturn = undefined;

pub fn has(feature: Feature) bool {
    return !left_out.contains(feature);
}

/// Ends the case unless the `Io` offers `feature`.
pub fn require(feature: Feature) void {
    if (!has(feature)) on_missing(@tagName(feature));
}
