//! Spreads one search over the cores that other tests leave free. For a round, each lane is a copy of the
//! keeper that searches with a seed of its own.

const std = @import("std");
const chaos = @import("chaos");
const Search = @import("search.zig").Search;
const Suspect = @import("findings.zig").Suspect;
const isolation = @import("../isolation.zig");
const keeper = @import("../keeper.zig");
const questions = @import("questions.zig");

pub const round_ms = 250;

/// Shared with the lane's process, and read once that has ended.
const Lane = struct {
    journal: chaos.Journal,
    tried: u64,
    other_failures: u64,
    /// Without its departures, which are in the journal.
    failed: ?chaos.Schedule,
    is_stale: bool,
};

pub fn count(search: *Search) !u8 {
    return questions.ask(u8, search.runs.process.arena, search.runs.process.plain, .lanes);
}

pub fn run(search: *Search, lane_count: u8) !?Suspect {
    var started: [std.math.maxInt(u8)]struct { pid: isolation.Pid, lane: *Lane } = undefined;
    const end_ms = search.elapsedMs() + round_ms;
    for (started[0..lane_count]) |*each| {
        const lane = try isolation.share(Lane);
        lane.failed = null;
        const seed = search.plan.generator.random().int(u64);
        each.* = .{ .lane = lane, .pid = try isolation.forkKeeper() orelse work(search, lane, seed, end_ms) };
    }
    var suspect: ?Suspect = null;
    var are_stale = true;
    for (started[0..lane_count]) |each| {
        const lane = each.lane;
        defer isolation.unshare(lane);
        while (try isolation.wait(each.pid, 10) == null) {}
        search.account.tried += lane.tried;
        search.account.other_failures += lane.other_failures;
        search.plan.planned += lane.tried;
        are_stale = are_stale and lane.is_stale;
        var schedule = lane.failed orelse continue;
        schedule.departures = try search.runs.process.arena.dupe(chaos.Schedule.Departure, lane.journal.taken());
        suspect = .{ .schedule = schedule, .attempt = null };
    }
    if (!are_stale) search.plan.last_new = search.plan.planned;
    search.checkPorts();
    return suspect;
}

fn work(search: *Search, lane: *Lane, seed: u64, end_ms: u64) noreturn {
    const last_new = search.plan.last_new;
    search.runs.journal = &lane.journal;
    search.plan.generator = .init(seed);
    const before = search.account;
    search.runs.room = keeper.Room.open(search.runs.process) catch std.process.exit(1);
    search.runs.room.progress = &lane.journal.facts.virtual_steps;
    const suspect = search.runUntil(end_ms) catch null;
    search.runs.room.close(search.runs.process.plain);
    lane.tried = search.account.tried - before.tried;
    lane.other_failures = search.account.other_failures - before.other_failures;
    lane.is_stale = search.plan.last_new == last_new;
    if (suspect) |found| lane.failed = found.schedule;
    std.process.exit(0);
}
