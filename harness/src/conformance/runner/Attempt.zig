//! One run of one case: what the runner asks of a keeper, and what it gets back. Both travel as JSON.

const std = @import("std");
const conformance = @import("iobench").conformance;
const Trace = @import("Trace.zig");
const Stack = @import("stacks.zig").Stack;
const Account = @import("search/Account.zig");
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
trace: Trace.Evidence = .{},
/// Where the case failed or crashed. After a timeout, where each thread was.
stacks: []const Stack = &.{},
/// After a timeout, where each task that was inside a call to the `Io` had made that call.
tasks: []const Stack = &.{},
marks: conformance.Context.Marks = .{},
/// What the case needed and the `Io` leaves out. The outcome is then `skipped`.
not_offered: ?[]const u8 = null,
/// The entry that was standing in for `t.plain`, or that last failed in doing so.
set_up_call: []const u8 = "",
/// Whether the case makes tasks race, so that a fault may show only now and then.
races: bool = false,
/// Set if the attempt was a search of a test's schedules. The rest then describes its first run, or its failure.
search: ?Account = null,
search_stacks: []const Stack = &.{},
/// What a search with faults has found, each with its `cause`.
findings: []const Attempt = &.{},
cause: ?[]const u8 = null,

/// Whether `word` is in the evidence.
pub fn mentions(attempt: Attempt, word: []const u8) bool {
    if (attempt.not_offered != null) return false;
    for (attempt.trace.errors) |each| if (std.mem.find(u8, each.name, word) != null) return true;
    return std.mem.find(u8, attempt.message, word) != null or std.mem.find(u8, attempt.output, word) != null;
}

/// Of an attempt with no work: whether the adapter handed over an `Io`.
pub fn hasStarted(empty_run: Attempt) bool {
    return empty_run.outcome == .pass or @intFromEnum(empty_run.phase) >= @intFromEnum(Phase.stopping);
}

/// Of an attempt with no work: what can be asked of the runtime's shutdown after other work.
pub fn fairCheck(empty_run: Attempt) ?Resources {
    if (empty_run.outcome != .pass and empty_run.phase == .stopping) return null;
    var check: Resources = .all;
    inline for (comptime std.meta.fieldNames(Resources)) |name| @field(check, name) = !@field(empty_run.left, name);
    return check;
}

/// What to check after a case that asks for `shutdown`. `fair` comes from `fairCheck`.
pub fn checkAfter(shutdown: conformance.Case.Shutdown, fair: ?Resources) ?Resources {
    return switch (shutdown) {
        .like_empty_run => fair,
        .clean => .all,
        .heap_only => if (fair) |check| .{ .heap_bytes = check.heap_bytes } else null,
        .unchecked => if (fair == null) null else .{},
    };
}

pub const Outcome = enum { pass, fail, unsupported, skipped, crash, timeout, flaky };

pub const Phase = enum(u8) { preparing, starting, running, stopping, stopped };

pub const Resources = struct {
    descriptors: bool = false,
    threads: bool = false,
    heap_bytes: bool = false,

    pub const all: Resources = .{ .descriptors = true, .threads = true, .heap_bytes = true };
};

pub const Work = union(enum) {
    /// Starts and stops the runtime.
    nothing,
    /// Finds out whether the runtime's handles are the kernel's.
    handles,
    /// An index into the suite.
    case: usize,
};

pub const Goal = enum { failures, races, faults };

pub const Request = struct {
    work: Work,
    seed: u64,
    threads: u16,
    time_limit_ms: u64,
    /// What must not be left after shutdown. Null ends the process without shutting down.
    check: ?Resources,
    /// The features and entries that the `Io` does not offer.
    left_out: []const []const u8 = &.{},
    /// Whether a failure prints its stack trace, which takes far longer than most cases.
    verbose: bool = false,
    /// `std.Io.Threaded` takes the place of the adapter's runtime.
    is_on_threaded: bool = false,
    /// The process is set up as under `zig test`, and its children are its own business.
    is_library_test: bool = false,
    /// The hooks that have hung and never passed. They get only a moment.
    hanging_hooks: []const u32 = &.{},
    /// The hooks in which a search has found a failure already.
    settled_hooks: []const u32 = &.{},
    /// Whether even the test's own stack traces stay short.
    is_quiet: bool = false,
    /// With a `schedule`, that one alone is run.
    search: ?struct { goal: Goal, budget_ms: ?u32, schedule: ?[]const u8 } = null,
};
