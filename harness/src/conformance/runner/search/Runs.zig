//! Runs single schedules of one test, each in a process of its own, for a keeper that searches.

const std = @import("std");
const chaos = @import("chaos");
const Attempt = @import("../Attempt.zig");
const keeper = @import("../keeper.zig");
const subject = @import("../subject.zig");
const questions = @import("questions.zig");
const Runs = @This();

process: subject.Process,
request: Attempt.Request,
room: keeper.Room,
/// Shared with each run's process.
journal: *chaos.Journal,
/// The same, in a search with faults.
evidence: ?*chaos.Evidence,
/// Holds the last run's `Attempt`.
scratch: std.heap.ArenaAllocator = .init(std.heap.page_allocator),
is_real_time: bool = false,
/// Whether a run since the files were last restored is known to have changed some.
has_changed_files: bool = false,
/// Whether every run gets restored files, which is slow.
always_restores: bool = false,

pub const race_message = "data race";
pub const deadlock_message = "deadlock: every task is waiting";
pub const endless_message = "no end in sight: the tasks still poll or spin at the time limit, in virtual time";

pub const Manner = struct {
    time_limit_ms: ?u64 = null,
    /// Whether the test may print stack traces, which takes far longer than most runs.
    is_shown: bool = false,
};

/// The result is valid until the next run.
pub fn run(runs: *Runs, planned: chaos.Trial, manner: Manner) !Attempt {
    if (runs.always_restores) try runs.restoreFiles();
    var trial = planned;
    trial.schedule.is_real_time = trial.schedule.is_real_time or runs.is_real_time;
    trial.journal = runs.journal;
    trial.evidence = runs.evidence;
    if (runs.evidence) |evidence| evidence.reset();
    trial.time_limit_ns = runs.request.time_limit_ms * std.time.ns_per_ms;
    trial.keeps_to_one_core = true;
    trial.end = end;
    runs.journal.facts = .{};
    subject.trial = &trial;
    var request = runs.request;
    request.time_limit_ms = @min(request.time_limit_ms, manner.time_limit_ms orelse request.time_limit_ms);
    request.is_quiet = !manner.is_shown;
    // The runner gives the same stacks far sooner than an instrumented process prints them.
    request.verbose = false;
    _ = runs.scratch.reset(.retain_capacity);
    var process = runs.process;
    process.arena = runs.scratch.allocator();
    defer runs.has_changed_files = runs.has_changed_files or runs.journal.facts.changed_files;
    var result = try keeper.attemptIn(runs.room, process, request, runCase);
    // A hook's known failure must not end the search of every test, unless it keeps the calm run from the test.
    if (result.marks.hook) |hook| if (std.mem.findScalar(u32, request.settled_hooks, hook) != null) {
        if (hook > request.work.case or !manner.is_shown)
            result = .{
                .outcome = .pass,
                .marks = .{ .used_io = result.marks.used_io },
                .duration_ns = result.duration_ns,
            };
    };
    return result;
}

/// The keeper's, which shares a core with its runs while it makes many, as their tasks do.
pub var affinity: chaos.Affinity = .{};

fn runCase(process: subject.Process, request: Attempt.Request, record: ?*subject.Record) noreturn {
    affinity.widen();
    subject.runCase(process, request, record);
}

/// Gives the next run the files that the first one found.
pub fn restoreFiles(runs: *Runs) !void {
    _ = try questions.ask(bool, runs.process.arena, runs.process.plain, .restore);
    runs.has_changed_files = false;
}

/// The schedule that the last run took, which `trial` had planned.
pub fn taken(runs: *const Runs, trial: chaos.Trial) !chaos.Schedule {
    const facts = &runs.journal.facts;
    return .{
        .departures = try runs.process.arena.dupe(chaos.Schedule.Departure, runs.journal.taken()),
        .random = if (facts.used_random) trial.schedule.random else null,
        .epoch = if (facts.outside.contains(.file_times) or runs.is_real_time) null else facts.epoch,
        .hurry = if (facts.steps > trial.schedule.hurry orelse 0) trial.schedule.hurry else null,
        .is_real_time = trial.schedule.is_real_time or runs.is_real_time,
    };
}

fn end(verdict: chaos.Trial.Verdict) noreturn {
    switch (verdict) {
        .race => subject.endWith(.fail, race_message),
        .deadlock => subject.endWith(.timeout, deadlock_message),
        .endless => subject.endWith(.timeout, endless_message),
    }
}

pub fn hasFailed(attempt: Attempt) bool {
    return attempt.outcome != .pass and attempt.outcome != .skipped;
}

pub fn says(attempt: Attempt, message: []const u8) bool {
    return std.mem.eql(u8, attempt.message, message);
}

pub fn milliseconds(attempt: Attempt) u64 {
    return attempt.duration_ns / std.time.ns_per_ms;
}

/// Whether it was killed at the time limit, which is too slow to repeat.
pub fn ranOutOfTime(attempt: Attempt) bool {
    return attempt.outcome == .timeout and !says(attempt, deadlock_message) and !says(attempt, endless_message);
}

/// Equal for failures that look like the same one. A number in a message, such as an address, may differ.
pub fn signature(attempt: Attempt) u64 {
    const words = attempt.message[0 .. std.mem.findAny(u8, attempt.message, "0123456789") orelse attempt.message.len];
    const hook: u64 = attempt.marks.hook orelse std.math.maxInt(u32);
    return std.hash.Wyhash.hash(hook << 8 | @intFromEnum(attempt.outcome), words);
}
