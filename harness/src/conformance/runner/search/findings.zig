//! From a run that failed to a finding: it is confirmed, shrunk, and run once more to be shown.

const std = @import("std");
const chaos = @import("chaos");
const Attempt = @import("../Attempt.zig");
const Runs = @import("Runs.zig");
const Search = @import("search.zig").Search;
const Departure = chaos.Schedule.Departure;

/// How long a failure is shrunk.
const shrinking_ms = 5000;
/// How long the search then goes on for a schedule that shrinks further.
const second_look_ms = 300;
/// With something out of control, a failure gets so many chances to come back.
pub const replays_max = 4;

pub const Suspect = struct {
    schedule: chaos.Schedule,
    /// Null if it failed in a lane. Otherwise it is the last run, and the journal is its own.
    attempt: ?Attempt,
};

/// Returns null if the failure is the search's own doing.
pub fn examine(search: *Search, suspect: Suspect) !?Attempt {
    const runs = search.runs;
    const original = suspect.attempt orelse again: {
        const result = try runs.run(search.replayOf(suspect.schedule), .{});
        if (Runs.hasFailed(result)) break :again result;
        // Two runs at once have got in each other's way.
        search.may_use_lanes = false;
        return null;
    };
    const before = search.account;
    const is_controlled = runs.journal.facts.outside.count() == 0;
    const may_be_leftovers = !runs.always_restores and (is_controlled or runs.has_changed_files);
    const first_told = try tell(search, original, suspect.schedule, false);
    const first_account = search.account;
    search.account = before;

    var judge: Judge = .{ .search = search, .schedule = suspect.schedule, .signature = Runs.signature(first_told) };
    const is_hang = Runs.ranOutOfTime(first_told);
    judge.manner.time_limit_ms = 1000 + 4 * search.calm_ms + if (is_hang) 0 else 2 * Runs.milliseconds(first_told);
    if (try judge.failsAnyway()) {
        search.account.cut_short = .not_repeatable;
        return null;
    }
    try runs.restoreFiles();
    const comes_back = for (0..if (is_controlled) 1 else replays_max) |_| {
        if (try judge.fails(suspect.schedule.departures) != null) break true;
    } else false;
    if (!comes_back and may_be_leftovers) {
        runs.always_restores = true;
        search.may_use_lanes = false;
        return null;
    }
    if (search.isBesideTheGoal(first_told)) {
        search.account.other_failures += 1;
        return null;
    }
    if (comes_back) if (try judge.shrinkAndShow(is_controlled, is_hang)) |shown| {
        const planned = search.replayOf(judge.schedule);
        var told = try tell(search, shown, try runs.taken(planned), !judge.has_missed);
        if (is_hang) told.message = first_told.message;
        return told;
    };
    search.account = first_account;
    return first_told;
}

/// Tells whether a schedule shows one failure.
const Judge = struct {
    search: *Search,
    schedule: chaos.Schedule,
    signature: u64,
    manner: Runs.Manner = .{},
    end_ms: u64 = 0,
    /// Whether the shrunk schedule has ever passed.
    has_missed: bool = false,
    last: Attempt = .{ .outcome = .pass },

    fn run(judge: *Judge, trial: chaos.Trial) !bool {
        const runs = judge.search.runs;
        if (runs.has_changed_files and !runs.always_restores) try runs.restoreFiles();
        judge.last = try runs.run(trial, judge.manner);
        return Runs.signature(judge.last) == judge.signature;
    }

    /// Whether the calm schedule, which passed, now fails too: the test has left something that cannot be restored.
    fn failsAnyway(judge: *Judge) !bool {
        try judge.search.runs.restoreFiles();
        return try judge.run(judge.search.calm) and try judge.run(judge.search.calm);
    }

    pub fn fails(judge: *Judge, departures: []const Departure) !?[]const Departure {
        var schedule = judge.schedule;
        schedule.departures = departures;
        return if (try judge.run(judge.search.replayOf(schedule))) judge.search.runs.journal.taken() else null;
    }

    pub fn isOver(judge: *const Judge) bool {
        return judge.search.elapsedMs() >= judge.end_ms;
    }

    fn shrink(judge: *Judge) !void {
        const arena = judge.search.runs.process.arena;
        const departures = try arena.dupe(Departure, judge.schedule.departures);
        judge.schedule.departures = try chaos.shrink(departures, try arena.alloc(Departure, departures.len), judge);
    }

    /// Removing departures cannot turn one interleaving into a simpler one, but another find may be simpler.
    fn lookAgain(judge: *Judge) !void {
        const search = judge.search;
        judge.end_ms = @min(judge.end_ms, search.elapsedMs() + second_look_ms * judge.schedule.departures.len);
        while (judge.schedule.departures.len > 1 and !judge.isOver()) {
            const trial = search.plan.next();
            if (!try judge.run(trial)) continue;
            var other = judge.*;
            other.schedule = try search.runs.taken(trial);
            try other.shrink();
            if (other.schedule.departures.len < judge.schedule.departures.len) judge.schedule = other.schedule;
        }
    }

    /// Returns the last run, or null if the shrunk schedule does not fail.
    fn shrinkAndShow(judge: *Judge, is_controlled: bool, is_hang: bool) anyerror!?Attempt {
        const runs = judge.search.runs;
        const before = judge.*;
        judge.end_ms = judge.search.elapsedMs() + shrinking_ms;
        try judge.shrink();
        if (is_controlled) try judge.lookAgain();
        judge.manner.is_shown = true;
        // Printing a stack trace takes seconds.
        if (!is_hang) judge.manner.time_limit_ms = null;
        for (0..replays_max) |_| {
            try runs.restoreFiles();
            if (try judge.fails(judge.schedule.departures) != null) return judge.last;
            judge.has_missed = true;
        }
        if (runs.always_restores or !is_controlled) return null;
        // What the failing runs left behind has misled the shrinking.
        runs.always_restores = true;
        judge.* = before;
        return judge.shrinkAndShow(is_controlled, is_hang);
    }
};

/// Fills in the search's account from the last run, which is `failed`, and returns a lasting copy of that.
pub fn tell(search: *Search, failed: Attempt, schedule: chaos.Schedule, has_repeated: bool) !Attempt {
    const arena = search.runs.process.arena;
    const journal = search.runs.journal;
    var result = try copy(arena, failed);
    result.search_stacks = try search.account.describe(arena, journal, Runs.says(failed, Runs.race_message));
    search.account.schedule = try std.fmt.allocPrint(arena, "{f}", .{schedule});
    search.account.replays = has_repeated and journal.facts.outside.count() == 0 and !schedule.is_real_time;
    search.outside.setUnion(journal.facts.outside);
    return result;
}

pub fn copy(arena: std.mem.Allocator, attempt: Attempt) !Attempt {
    const json = try std.json.Stringify.valueAlloc(arena, attempt, .{});
    return std.json.parseFromSliceLeaky(Attempt, arena, json, .{});
}
