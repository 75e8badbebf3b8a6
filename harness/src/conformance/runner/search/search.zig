//! A keeper's search of one test's schedules. docs/searching-schedules.md is the manual.
//!
//! The runs of a search follow each other in one folder, and the files are restored only where that matters.
//! So before a failure counts, it must come back with restored files, and the calm schedule must still pass.

const std = @import("std");
const Io = std.Io;
const chaos = @import("chaos");
const suite = &@import("cases").suite;
const Account = @import("Account.zig");
const Attempt = @import("../Attempt.zig");
const Runs = @import("Runs.zig");
const Sweep = @import("../injection/Sweep.zig");
const findings = @import("findings.zig");
const isolation = @import("../isolation.zig");
const lanes = @import("lanes.zig");
const questions = @import("questions.zig");
const subject = @import("../subject.zig");

/// Without `--budget`.
const default_ms = .{ .failures = 2000, .races = 400 };
/// A test with one task gets at most so many runs, and so much time after its second.
const one_task = .{ .runs = 32, .ms = 100 };
/// A search ends when the machine has so many ports that closed connections still hold.
const lingering_max = 12_000;

pub fn run(process: subject.Process, request: Attempt.Request) !Attempt {
    try questions.takeStdin(process.plain);
    const wanted = request.search.?;
    var runs: Runs = .{
        .process = process,
        .request = request,
        .journal = try isolation.share(chaos.Journal),
        .evidence = if (wanted.goal == .faults) try isolation.share(chaos.Evidence) else null,
        .room = try .open(process),
    };
    runs.room.progress = &runs.journal.facts.virtual_steps;
    defer runs.room.close(process.plain);
    const goal: chaos.Search.Goal = if (wanted.goal == .races) .races else .failures;
    // Tests that run at the same time must not draw the same random names.
    const name = suite.cases[request.work.case].name;
    const seed = std.hash.Wyhash.hash(if (goal == .races) ~request.seed else request.seed, name);
    var search: Search = .{ .runs = &runs, .plan = .init(goal, seed), .started = .now(process.plain, .awake) };
    // A replay with faults is judged against the calm run too.
    const is_replay = wanted.schedule != null and wanted.goal != .faults;
    var result = try if (is_replay) search.replay(wanted.schedule.?) else search.explore();
    result.search = search.account;
    result.search.?.outside = try Search.namesOf(process.arena, search.outside.unionWith(runs.journal.facts.outside));
    result.duration_ns = @intCast(search.started.untilNow(process.plain, .awake).nanoseconds);
    return result;
}

pub const Search = struct {
    runs: *Runs,
    plan: chaos.Search,
    started: Io.Timestamp,
    account: Account = .{},
    outside: std.EnumSet(chaos.Journal.Outside) = .{},
    /// The first run, which has passed.
    calm: chaos.Trial = .{},
    calm_ms: u64 = 0,
    may_use_lanes: bool = true,

    pub fn namesOf(arena: std.mem.Allocator, outside: std.EnumSet(chaos.Journal.Outside)) ![]const []const u8 {
        var names: std.ArrayList([]const u8) = .empty;
        var each = outside.iterator();
        while (each.next()) |cause| try names.append(arena, @tagName(cause));
        return names.items;
    }

    fn replay(search: *Search, text: []const u8) !Attempt {
        const trial = search.replayOf(try .parse(search.runs.process.arena, text));
        const result = try search.runs.run(trial, .{ .is_shown = true });
        return if (Runs.hasFailed(result)) findings.tell(search, result, trial.schedule, true) else result;
    }

    pub fn replayOf(search: *const Search, schedule: chaos.Schedule) chaos.Trial {
        var trial: chaos.Trial =
            .{ .schedule = schedule, .races = if (search.plan.goal == .races) .report else .ignore };
        // With fewer departures, a run may come to need these.
        trial.schedule.random = schedule.random orelse search.calm.schedule.random;
        trial.schedule.hurry = schedule.hurry orelse search.plan.hurry;
        return trial;
    }

    fn explore(search: *Search) !Attempt {
        const runs = search.runs;
        search.calm = search.plan.next();
        var first = try runs.run(search.calm, .{ .is_shown = true });
        if (Runs.hasFailed(first)) {
            const schedule = try runs.taken(search.calm);
            const told = try findings.tell(search, first, schedule, true);
            first = try search.retryInRealTime(told) orelse {
                search.account.replays = search.account.replays and try search.failsAgain(schedule, told);
                return told;
            };
            search.account = .{ .needs_real_time = true };
        }
        first = try findings.copy(runs.process.arena, first);
        if (first.outcome == .skipped) return first;
        search.calm_ms = Runs.milliseconds(first);
        search.learn();
        runs.always_restores = runs.journal.facts.changed_files and runs.journal.facts.is_exclusive;
        if (runs.evidence != null) {
            first.findings = try Sweep.run(search, first);
            return first;
        }

        while (search.goesOn()) {
            const count = if (search.may_use_lanes and search.plan.planned > 8) try lanes.count(search) else 1;
            const suspect =
                try if (count > 1) lanes.run(search, count) else search.runUntil(search.elapsedMs() + lanes.round_ms);
            if (try findings.examine(search, suspect orelse continue)) |failure| return failure;
        }
        return first;
    }

    fn failsAgain(search: *Search, schedule: chaos.Schedule, failed: Attempt) !bool {
        if (Runs.ranOutOfTime(failed)) return true;
        try search.runs.restoreFiles();
        search.runs.is_real_time = false;
        return Runs.signature(try search.runs.run(search.replayOf(schedule), .{})) == Runs.signature(failed);
    }

    /// A test may measure time in some way that virtual time does not follow. Returns the run if it passes.
    fn retryInRealTime(search: *Search, failed: Attempt) !?Attempt {
        const runs = search.runs;
        const facts = runs.journal.facts;
        const is_certain = Runs.ranOutOfTime(failed) or
            Runs.says(failed, Runs.deadlock_message) or Runs.says(failed, Runs.race_message);
        if (is_certain or !(facts.profile.uses_time or failed.outcome == .timeout)) return null;
        const needed_ms = if (failed.outcome == .timeout) 0 else 2 * facts.elapsed_ns / std.time.ns_per_ms;
        try runs.restoreFiles();
        runs.is_real_time = true;
        const result =
            try runs.run(search.calm, .{ .time_limit_ms = 2000 + needed_ms + 2 * Runs.milliseconds(failed) });
        if (!Runs.hasFailed(result)) return result;
        runs.journal.facts = facts;
        return null;
    }

    /// Returns the first run that fails, if one does.
    pub fn runUntil(search: *Search, end_ms: u64) !?findings.Suspect {
        Runs.affinity = .narrow();
        defer Runs.affinity.widen();
        while (search.goesOn() and search.elapsedMs() < end_ms) {
            const trial = search.plan.next();
            const result = try search.runs.run(trial, .{});
            search.account.tried += 1;
            if (!Runs.hasFailed(result)) {
                search.learn();
                if (search.account.tried % 256 == 0) search.checkPorts();
            } else if (search.isBesideTheGoal(result) and search.account.other_failures > 0) {
                search.account.other_failures += 1;
            } else return .{ .schedule = try search.runs.taken(trial), .attempt = result };
        }
        return null;
    }

    pub fn isBesideTheGoal(search: *const Search, failed: Attempt) bool {
        return search.plan.goal == .races and !Runs.says(failed, Runs.race_message);
    }

    pub fn learn(search: *Search) void {
        const facts = &search.runs.journal.facts;
        search.plan.learn(search.runs.journal);
        search.outside.setUnion(facts.outside);
        if (facts.is_exclusive or facts.outside.count() > 0) search.may_use_lanes = false;
    }

    pub fn checkPorts(search: *Search) void {
        var buffer: [512]u8 = undefined;
        if (!search.runs.journal.facts.used_network) return;
        const counts = Io.Dir.cwd().readFile(search.runs.process.plain, "/proc/net/sockstat", &buffer) catch return;
        const rest = (std.mem.cut(u8, counts, " tw ") orelse return)[1];
        const lingering = std.fmt.parseInt(u32, std.mem.sliceTo(rest, ' '), 10) catch return;
        if (lingering > lingering_max) search.account.cut_short = .ports;
    }

    fn goesOn(search: *const Search) bool {
        const plan = &search.plan;
        if (search.account.cut_short != null or !plan.hasChoices()) return false;
        // However slow a test is, it meets the liberties once.
        if (plan.planned < 2 and plan.goal == .failures and plan.hasLiberties()) return true;
        if (search.runs.request.search.?.budget_ms) |ms|
            return search.elapsedMs() < ms and (plan.hasSeveralTasks() or !plan.isStale());
        if (!plan.hasSeveralTasks())
            return plan.planned < one_task.runs and search.elapsedMs() < one_task.ms + search.calm_ms;
        // A run that would end after the budget is not begun.
        const budget_ms: u64 = if (plan.goal == .races) default_ms.races else default_ms.failures;
        return search.elapsedMs() + search.calm_ms / 2 < budget_ms and !plan.isStale();
    }

    pub fn elapsedMs(search: *const Search) u64 {
        return @intCast(search.started.untilNow(search.runs.process.plain, .awake).toMilliseconds());
    }
};
