//! Runs attempts, several at a time, each through a keeper.

const std = @import("std");
const Io = std.Io;
const Attempt = @import("Attempt.zig");
const Complaint = @import("Complaint.zig");
const Launcher = @import("Launcher.zig");
const Options = @import("Options.zig");
const Report = @import("Report.zig");
const Result = @import("Result.zig");
const Pool = @This();

io: Io,
arena: std.mem.Allocator,
options: *const Options,
report: Report,
complaint: *Complaint,
launcher: *Launcher,
/// What ordinary cases are checked for after shutdown.
check: ?Attempt.Resources = .all,
/// Guards the fields below, the results and the report.
mutex: Io.Mutex = .init,
started: usize = 0,
stopping: bool = false,
failure: ?anyerror = null,

/// Starts and stops the runtime with no work, to learn whether the adapter works at all and what
/// can be asked of its shutdown. Then runs every case in `results`.
pub fn run(pool: *Pool, results: []Result) !void {
    const empty_run = try pool.attempt(null, pool.options.seed, .all);
    if (empty_run.outcome != .pass and @intFromEnum(empty_run.phase) < @intFromEnum(Attempt.Phase.stopping)) {
        try pool.report.noStart(empty_run);
        return pool.complaint.raise("the runtime did not start: {s}\n{s}", .{ empty_run.message, empty_run.output });
    }
    try pool.report.start(results.len, empty_run, try pool.calibrate(empty_run));
    if (pool.options.dry_run) return;

    const jobs = pool.options.jobs orelse @min(24, 3 * (std.Thread.getCpuCount() catch 1));
    var workers: Io.Group = .init;
    for (1..@min(jobs, results.len * pool.options.repeat)) |_| workers.concurrent(pool.io, work, .{ pool, results }) catch break;
    pool.work(results);
    try workers.await(pool.io);
    if (pool.failure) |err| return err;
    // After --fail-fast, some cases have had only part of their repeats.
    for (results) |result| if (result.attempts > 0 and result.attempts < pool.options.repeat) try pool.report.finished(result);
}

/// Returns notes on what the run with no work showed to be wrong.
fn calibrate(pool: *Pool, empty_run: Attempt) ![]const []const u8 {
    if (empty_run.outcome == .pass) return &.{};
    switch (empty_run.phase) {
        .preparing, .starting, .running => unreachable,
        .stopping => pool.check = null,
        .stopped => inline for (comptime std.meta.fieldNames(Attempt.Resources)) |name| {
            @field(pool.check.?, name) = !@field(empty_run.left, name);
        },
    }
    const note = try std.fmt.allocPrint(pool.arena, "Even with no work: {s}. Only the cases about shutting down check this.", .{empty_run.message});
    return pool.arena.dupe([]const u8, &.{note});
}

fn work(pool: *Pool, results: []Result) void {
    while (pool.take(results.len * pool.options.repeat)) |number| {
        const result = &results[number / pool.options.repeat];
        const seed = pool.options.seed +% number % pool.options.repeat;
        const attempted = pool.attemptCase(result, seed);
        pool.mutex.lockUncancelable(pool.io);
        defer pool.mutex.unlock(pool.io);
        pool.file(result, attempted, seed) catch |err| {
            pool.failure = err;
        };
    }
}

fn take(pool: *Pool, total: usize) ?usize {
    pool.mutex.lockUncancelable(pool.io);
    defer pool.mutex.unlock(pool.io);
    if (pool.stopping or pool.failure != null or pool.started == total) return null;
    defer pool.started += 1;
    return pool.started;
}

fn file(pool: *Pool, result: *Result, attempted: anyerror!Attempt, seed: u64) !void {
    result.add(try attempted, seed);
    if (pool.options.fail_fast and !result.isExpected()) pool.stopping = true;
    if (result.attempts == pool.options.repeat) try pool.report.finished(result.*);
}

fn attemptCase(pool: *Pool, result: *const Result, seed: u64) !Attempt {
    if (result.case.run == null) return .{ .outcome = .skipped, .message = "not part of this Zig version" };
    return pool.attempt(result.index, seed, switch (result.case.shutdown) {
        .like_empty_run => pool.check,
        .clean => .all,
        .unchecked => if (pool.check == null) null else .{},
    });
}

fn attempt(pool: *Pool, case: ?usize, seed: u64, check: ?Attempt.Resources) !Attempt {
    return pool.launcher.attempt(.{
        .case = case,
        .seed = seed,
        .threads = pool.options.threads,
        .time_limit_ms = @as(u64, pool.options.time_limit) * std.time.ms_per_s,
        .check = check,
        .count_calls = pool.options.coverage,
        .trace = pool.options.verbose,
    });
}
