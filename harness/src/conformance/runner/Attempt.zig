//! One run of one case: what the runner asks of a keeper, and what it gets back. Both travel as JSON.

const std = @import("std");
const Attempt = @This();

outcome: Outcome,
message: []const u8 = "",
/// The start of what the process wrote to stdout and stderr.
output: []const u8 = "",
duration_ns: u64 = 0,
/// How far the process got.
phase: Phase = .starting,
backend: ?[]const u8 = null,
threads: ?u16 = null,
/// What was left after the runtime had shut down, whether or not that was checked.
left: Resources = .{},
/// The vtable entries that were called, if they were counted.
reached: []const []const u8 = &.{},

/// Whether `word` is in the evidence.
pub fn mentions(attempt: Attempt, word: []const u8) bool {
    return std.mem.find(u8, attempt.message, word) != null or std.mem.find(u8, attempt.output, word) != null;
}

pub const Outcome = enum { pass, fail, unsupported, skipped, crash, timeout, flaky };

pub const Phase = enum(u8) { preparing, starting, running, stopping, stopped };

pub const Resources = struct {
    descriptors: bool = false,
    threads: bool = false,
    heap_bytes: bool = false,

    pub const all: Resources = .{ .descriptors = true, .threads = true, .heap_bytes = true };
};

pub const Request = struct {
    /// An index into the suite. Null starts and stops the runtime with no work in between.
    case: ?usize,
    seed: u64,
    threads: u16,
    time_limit_ms: u64,
    /// What must not be left after shutdown. Null ends the process without shutting down.
    check: ?Resources,
    count_calls: bool = false,
    /// Whether a failure prints its stack trace, which takes far longer than most cases.
    trace: bool = false,
};
