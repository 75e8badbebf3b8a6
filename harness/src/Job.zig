//! What an adapter is given: the means to start its runtime, and the work to run on it.
//! The benchmark worker and the conformance runner both pass this type, so one adapter
//! serves both.
//!
//! ```zig
//! pub fn run(job: iobench.Job) !void {
//!     var threaded: std.Io.Threaded = .init(job.gpa, .{ .environ = job.environ });
//!     defer threaded.deinit();
//!     try job.run(threaded.io());
//! }
//! ```

const std = @import("std");
const Job = @This();

/// Thread-safe, and the same for every runtime.
gpa: std.mem.Allocator,
/// The process's environment, for the runtime to search `PATH` with and to pass to children.
environ: std.process.Environ,
/// How many threads should run tasks, the caller's included. At least 1.
threads: u16,
/// For a runtime that makes random choices. It follows from `--seed` and the name of the case.
seed: u64 = 0,
/// Whether the work is measured by the host's clocks, so that time must not be simulated.
is_timed: bool = false,
/// Only for `chaos`: what this run of a search is to do.
trial: ?*const anyopaque = null,
/// The harness's side. Adapters use `run` and `describe` instead.
work: Work,

pub const Work = struct {
    context: *anyopaque,
    run: *const fn (context: *anyopaque, io: std.Io) anyerror!void,
    describe: *const fn (context: *anyopaque, description: Description) void,
};

/// What a runtime really got, which may differ from what the job asked for.
pub const Description = struct {
    /// Such as "io_uring" or "epoll". The harness copies it.
    backend: ?[]const u8 = null,
    /// Threads that run tasks, the caller's included. Null where there is no fixed number.
    threads: ?u16 = null,
    /// The address space that a task's stack may grow to.
    stack_bytes: ?u64 = null,
    /// Whatever else a reader needs in order to judge the figures, as a short phrase.
    settings: ?[]const u8 = null,
};

/// Runs the work on `io` and returns when it is done. Call it once, from a thread or task
/// that may use `io`.
pub fn run(job: Job, io: std.Io) anyerror!void {
    return job.work.run(job.work.context, io);
}

/// Records the runtime's settings in the results. Optional; call it before `run`.
pub fn describe(job: Job, description: Description) void {
    job.work.describe(job.work.context, description);
}
