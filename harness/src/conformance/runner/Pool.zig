//! Runs the cases, several at a time, and each as often as it needs.

const std = @import("std");
const Io = std.Io;
const Attempt = @import("Attempt.zig");
const Build = @import("Build.zig");
const Complaint = @import("Complaint.zig");
const Expectations = @import("Expectations.zig");
const Findings = @import("injection/Findings.zig");
const Hooks = @import("Hooks.zig");
const Launcher = @import("Launcher.zig");
const Lines = @import("injection/Lines.zig");
const Options = @import("Options.zig");
const Report = @import("Report.zig");
const Result = @import("Result.zig");
const questions = @import("search/questions.zig");
const subject = @import("subject.zig");
const Pool = @This();

io: Io,
arena: std.mem.Allocator,
options: *const Options,
report: Report,
complaint: *Complaint,
launcher: *Launcher,
/// These three are guarded by `mutex`.
hooks: Hooks,
findings: *Findings,
lines: Lines,
/// The features and entries that the `Io` does not offer.
left_out: std.ArrayList([]const u8),
/// What ordinary cases are checked for after shutdown.
check: ?Attempt.Resources = .all,
/// Guards the fields below, the results and the report.
mutex: Io.Mutex = .init,
results: []Result = &.{},
started: usize = 0,
/// How many jobs are in a library's test.
busy: usize = 0,
stopping: bool = false,
failure: ?anyerror = null,

/// Without `--repeat`, a case may get so many attempts in all, to tell a race from a change.
const most_attempts = 5;
/// Any case can hide a race of the runtime's. One that is this quick is cheap to try again.
const quick_ns = 500 * std.time.ns_per_ms;

/// Starts and stops the runtime with no work, to learn whether the adapter works at all and what
/// can be asked of its shutdown. Then runs every case in `results`.
pub fn run(pool: *Pool, results: []Result) !void {
    const empty_run = try pool.launcher.attempt(pool.request(.nothing, pool.options.seed, .all), .{});
    if (!empty_run.hasStarted()) {
        try pool.report.noStart(empty_run);
        return pool.complaint.raise("the runtime did not start: {s}\n{s}", .{ empty_run.message, empty_run.output });
    }
    const notes = try pool.calibrate(empty_run);
    try pool.report.start(results.len, empty_run, notes, pool.left_out.items);
    if (pool.options.dry_run) return;

    pool.results = results;
    try pool.inJobs(results.len * pool.options.repeat, work, pool);
    // After --fail-fast, some cases have had only part of their repeats.
    for (results) |result|
        if (result.attempts > 0 and result.attempts < pool.options.repeat and !result.is_settled)
            try pool.report.finished(result);
    for (pool.hooks.results) |result| if (result.attempts > 0) try pool.report.finished(result);
}

/// Calls `function(context, job)` in each job, of which there are at most `most`.
pub fn inJobs(pool: *Pool, most: usize, comptime function: anytype, context: anytype) !void {
    const Job = struct {
        fn run(p: *Pool, c: @TypeOf(context), job: usize) void {
            function(c, job) catch |err| {
                p.mutex.lockUncancelable(p.io);
                defer p.mutex.unlock(p.io);
                p.failure = err;
            };
        }
    };
    const jobs = pool.options.jobs orelse @min(24, 3 * (std.Thread.getCpuCount() catch 1));
    var others: Io.Group = .init;
    for (1..@max(1, @min(jobs, most))) |job| others.concurrent(pool.io, Job.run, .{ pool, context, job }) catch break;
    Job.run(pool, context, 0);
    try others.await(pool.io);
    if (pool.failure) |err| return err;
}

/// Adapts the cases to what the runtime does with no work, and returns notes on that.
fn calibrate(pool: *Pool, empty_run: Attempt) ![]const []const u8 {
    var notes: std.ArrayList([]const u8) = .empty;
    if (Build.this.isOn("wine")) try notes.append(pool.arena, "Wine is not Windows. A failure here may be Wine's.");
    if (empty_run.outcome != .pass) {
        pool.check = empty_run.fairCheck();
        const note = "Even with no work: {s}. Only the cases about shutting down check this.";
        try notes.append(pool.arena, try std.fmt.allocPrint(pool.arena, note, .{empty_run.message}));
    }
    const left_out = try std.mem.join(pool.arena, ", ", pool.left_out.items);
    if (left_out.len > 0 and !subject.searches)
        try notes.append(pool.arena, try std.fmt.allocPrint(pool.arena, "This Io leaves out {s}.", .{left_out}));
    for (pool.left_out.items) |name| if (std.mem.eql(u8, name, "real_handles")) return notes.items;
    const probe = try pool.launcher.attempt(pool.request(.handles, pool.options.seed, null), .{});
    const missing = probe.not_offered orelse "";
    if (std.mem.eql(u8, missing, "real_handles")) {
        try pool.left_out.append(pool.arena, missing);
        const note = "This Io's handles are not the kernel's descriptors, so cases that need those are not offered.";
        try notes.append(pool.arena, note);
    }
    return notes.items;
}

fn work(pool: *Pool, job: usize) !void {
    const results, const repeat = .{ pool.results, pool.options.repeat };
    // The repeats of a library's test could meet at a port or a path, so one job does them in turn.
    const share = if (pool.report.is_for_library) repeat else 1;
    while (pool.take(results.len * repeat, share)) |first| for (first..first + share) |number| {
        if (number > first and pool.isOver()) return;
        const seed = pool.options.seed +% if (pool.options.same_seed) 0 else number % repeat;
        try pool.runCase(&results[number / repeat], seed, job);
        if (subject.searches and results[number / repeat].is_settled) break;
    };
}

/// Returns the number of the first of `count` attempts.
fn take(pool: *Pool, total: usize, count: usize) ?usize {
    pool.mutex.lockUncancelable(pool.io);
    defer pool.mutex.unlock(pool.io);
    if (pool.stopping or pool.failure != null or pool.started == total) return null;
    defer pool.started += count;
    return pool.started;
}

fn isOver(pool: *Pool) bool {
    pool.mutex.lockUncancelable(pool.io);
    defer pool.mutex.unlock(pool.io);
    return pool.stopping or pool.failure != null;
}

fn runCase(pool: *Pool, result: *Result, first_seed: u64, job: usize) !void {
    var seed = first_seed;
    while (true) : (seed +%= 1) {
        const whole = try pool.attemptCase(result, seed, job);
        pool.mutex.lockUncancelable(pool.io);
        defer pool.mutex.unlock(pool.io);
        const attempted = try pool.hooks.takeShare(pool.arena, result.*, whole, seed);
        result.add(attempted, seed);
        for (try pool.findings.add(pool.arena, result.*, whole, seed)) |finding| {
            if (pool.options.fail_fast and !finding.isExpected()) pool.stopping = true;
            try pool.report.finished(finding);
        }
        if (pool.options.repeat == 1) {
            result.met_expectation = result.attempts > 1 and pool.options.write_expect == null and
                Expectations.permits(result.expectation, .initOne(attempted.outcome));
            if (pool.wantsAnother(result.*)) continue;
        }
        if (pool.options.fail_fast and !(result.isExpected() and pool.hooks.areExpected())) pool.stopping = true;
        if (result.attempts >= pool.options.repeat or result.is_settled) try pool.report.finished(result.*);
        return;
    }
}

fn wantsAnother(pool: *Pool, result: Result) bool {
    if (result.attempts == most_attempts or result.outcome() == .skipped or result.is_settled) return false;
    // What is written down must hold next time, so look for races. A hang takes too long for that.
    if (pool.options.write_expect != null) {
        const is_suspect = result.failed() or result.telling.races or !result.isExpected();
        if (result.telling.search != null) return is_suspect;
        return (is_suspect or result.telling.duration_ns < quick_ns) and result.counts.get(.timeout) < 2;
    }
    // A known fault that shows differently, or not at all, may be a race. A new one counts at once.
    const entry = result.expectation orelse return false;
    return !result.isExpected() and (entry.case != null or entry.racy);
}

pub fn attemptCase(pool: *Pool, result: *const Result, seed: u64, job: usize) !Attempt {
    if (result.case.absence) |reason| return .{ .outcome = .skipped, .message = reason };
    var asked = pool.request(.{ .case = result.index }, seed, Attempt.checkAfter(result.case.shutdown, pool.check));
    if (!pool.report.is_for_library) return pool.launcher.attempt(asked, .{});
    var turn: Turn = .{ .pool = pool, .job = job, .case = result.case.name };
    var support: Launcher.Support = .{};
    asked.is_library_test = true;
    // A package's own test runner need never shut the runtime down.
    if (result.case.shutdown == .unchecked) asked.check = null;
    if (subject.searches) {
        const options = pool.options;
        const goal: Attempt.Goal = if (options.faults) .faults else if (options.races) .races else .failures;
        asked.search = .{ .goal = goal, .budget_ms = options.budget_ms, .schedule = options.schedule };
        support.answerer = .{ .context = &turn, .answer = Turn.answer };
    }
    {
        pool.mutex.lockUncancelable(pool.io);
        defer pool.mutex.unlock(pool.io);
        asked.hanging_hooks = try pool.hooks.hanging(pool.arena);
        asked.settled_hooks = try pool.hooks.settled(pool.arena);
        support.variables = try pool.report.turn(job, result.case.name);
        pool.busy += 1;
    }
    defer {
        pool.mutex.lockUncancelable(pool.io);
        pool.busy -= 1;
        pool.mutex.unlock(pool.io);
    }
    return pool.launcher.attempt(asked, support);
}

pub fn attemptOnThreaded(pool: *Pool, result: *const Result) !Attempt {
    const check = Attempt.checkAfter(result.case.shutdown, .all);
    var asked = pool.request(.{ .case = result.index }, result.telling_seed, check);
    asked.is_on_threaded, asked.left_out, asked.verbose = .{ true, &.{}, false };
    return pool.launcher.attempt(asked, .{});
}

/// One job's attempt of a library's test.
const Turn = struct {
    pool: *Pool,
    job: usize,
    case: []const u8,

    fn answer(context: *anyopaque, question: questions.Question, json: *std.json.Stringify) anyerror!void {
        const turn: *Turn = @ptrCast(@alignCast(context));
        const pool = turn.pool;
        pool.mutex.lockUncancelable(pool.io);
        defer pool.mutex.unlock(pool.io);
        const has_waiting_tests = pool.started < pool.results.len * pool.options.repeat;
        switch (question) {
            .restore => {
                _ = try pool.report.turn(turn.job, turn.case);
                try json.write(true);
            },
            .lanes => try json.write(if (has_waiting_tests) 1 else @max(1, (pool.options.jobs orelse 1) / pool.busy)),
            .lines => |stack| try json.write(try pool.lines.describe(stack)),
            .progress => try json.write(pool.findings.progress()),
        }
    }
};

fn request(pool: *Pool, what: Attempt.Work, seed: u64, check: ?Attempt.Resources) Attempt.Request {
    return .{
        .work = what,
        .seed = seed,
        .threads = pool.options.threads,
        .time_limit_ms = @as(u64, pool.options.time_limit) * std.time.ms_per_s * Build.this.slowness(),
        .check = check,
        .left_out = pool.left_out.items,
        .verbose = pool.options.verbose,
    };
}
