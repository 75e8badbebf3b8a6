//! Plans the runs of one test with faults. It tries each line of code before it tries any twice.
//!
//! A *place* is a kind of fault together with a whole call stack, and a *site* is what the caller takes for one line
//! of code. A place first gets its fault in the schedule that reached it. After that, its other errors and visits
//! take turns with searches of the schedules round the fault.

const std = @import("std");
const Evidence = @import("Evidence.zig");
const Journal = @import("../Journal.zig");
const Schedule = @import("../Schedule.zig");
const Search = @import("../Search.zig");
const Trial = @import("../Trial.zig");
const Aim = @import("Watch.zig").Aim;
const Plan = @This();

arena: std.mem.Allocator,
search: *Search,
places: std.AutoArrayHashMapUnmanaged(u64, Place) = .empty,
/// The place of the latest run. Null if that had no fault.
current: ?usize = null,
runs: u64 = 0,

pub const Site = struct {
    /// The runs that have aimed at it, in this test.
    tries: u32 = 0,
    /// Whether a run has had its fault.
    is_hit: bool = false,
    /// A site with a higher one gets its first try later.
    rank: u8 = 0,
};

const Place = struct {
    site: *Site,
    kind: Schedule.Kind,
    most: u32,
    visits: u32,
    /// Of the run that first reached it.
    departures: []const Schedule.Departure,
    tries: u32 = 0,
    /// The tries without a search.
    plain_tries: u32 = 0,
    /// Whether the program comes back to it after a failure.
    is_retried: bool = false,
    /// Of the run from the fault on.
    profile: ?*const Journal.Profile = null,

    /// The aim of the next try without a search, if there is one left.
    fn nextAim(place: Place, key: u64) ?Aim {
        var n = place.plain_tries;
        if (n < place.most) return .{ .place = key, .value = n + 1 };
        n -= place.most;
        if (place.is_retried and n == 0) return .{ .place = key, .times = lasting_times };
        n -= @intFromBool(place.is_retried);
        const later_visits = place.visits - 1;
        if (n >= @min(later_visits, visits_max) * place.most) return null;
        const value, const turn = .{ n / @min(later_visits, visits_max) + 1, n % @min(later_visits, visits_max) };
        // The last and the first few, and then some that are spread over the rest.
        const is_spread = turn > visits_max / 2 and later_visits > visits_max;
        const visit = if (turn == 0) later_visits else if (is_spread) std.hash.int(n) % later_visits else turn;
        return .{ .place = key, .visit = visit, .value = value };
    }
};

/// A failure that lasts comes so often, which is more than most programs retry.
const lasting_times = 16;
const visits_max = 64;
/// One run in so many has no fault, and looks for places that only other schedules reach.
const runs_per_look = 8;
/// With one task, the schedules differ only in their short transfers.
const one_task_looks = 4;

pub fn has(plan: *const Plan, chance: Evidence.Chance) bool {
    return plan.places.contains(chance.place);
}

/// For a chance of a run without a fault, which took `departures`.
pub fn add(plan: *Plan, chance: Evidence.Chance, site: *Site, departures: []const Schedule.Departure) !void {
    const place: Place =
        .{ .site = site, .kind = chance.kind, .most = chance.most, .visits = chance.visits, .departures = departures };
    try plan.places.put(plan.arena, chance.place, place);
    plan.search.last_new = plan.search.planned;
}

/// Null once there is nothing left to try. The trial is valid until `learn`.
pub fn next(plan: *Plan) ?Trial {
    const search = plan.search;
    const has_schedules = search.hasSeveralTasks() and !search.isStale();
    plan.runs += 1;
    plan.current = plan.mostNeglected(has_schedules);
    const index = plan.current orelse {
        const looks_again = search.hasLiberties() and search.planned <= one_task_looks;
        return if (has_schedules or looks_again) search.next() else null;
    };
    const place, const key = .{ &plan.places.values()[index], plan.places.keys()[index] };
    if (has_schedules and place.site.tries > 0 and plan.runs % runs_per_look == 0) {
        plan.current = null;
        return search.next();
    }
    place.tries += 1;
    place.site.tries += 1;
    const random = search.generator.random();
    if (!has_schedules or place.tries % 2 == 1) if (place.nextAim(key)) |aim| {
        place.plain_tries += 1;
        const schedule: Schedule =
            .{ .departures = place.departures, .random = random.int(u32), .hurry = search.hurry };
        return .{ .schedule = schedule, .aim = aim };
    };
    var trial = search.next();
    trial.races = .ignore;
    trial.schedule.departures = place.departures;
    // Half of the searches spend all their choices on what follows the fault.
    const is_first = place.profile != null and random.boolean();
    trial.aim = .{
        .place = key,
        .visit = if (random.boolean()) 0 else random.uintLessThan(u32, place.visits),
        .value = random.intRangeAtMost(u32, 1, place.most),
        .times = if (place.is_retried and random.uintLessThan(u8, 4) == 0) lasting_times else 1,
        .is_first = is_first,
    };
    if (is_first) trial.strategy.?.profile = place.profile.?;
    if (random.uintLessThan(u8, 4) != 0) trial.strategy.?.liberties = .none;
    return trial;
}

fn mostNeglected(plan: *const Plan, has_schedules: bool) ?usize {
    var best: ?usize = null;
    var least: u64 = std.math.maxInt(u64);
    for (plan.places.values(), 0..) |*place, index| {
        const site = place.site;
        const cost: u64 = if (site.tries == 0) site.rank else @as(u64, place.tries + 1) << 32 | site.tries;
        if (cost >= least or !has_schedules and place.nextAim(0) == null) continue;
        best, least = .{ index, cost };
    }
    return best;
}

/// From the latest run, if that had an aim.
pub fn learn(plan: *Plan, trial: Trial, journal: *const Journal, evidence: *Evidence) !void {
    const index = plan.current orelse return;
    const place = &plan.places.values()[index];
    plan.search.noteFingerprint(journal.facts.fingerprint);
    if (evidence.injected == null) return;
    place.site.is_hit = true;
    if (trial.strategy != null or place.profile != null) return;
    const profile = try plan.arena.create(Journal.Profile);
    profile.* = journal.facts.profile;
    place.profile = profile;
    for (evidence.chances.slice()) |chance| if (chance.place == trial.aim.?.place) {
        const can_last = place.kind == .fail or place.kind == .hangup or place.kind == .expire;
        place.is_retried = can_last and chance.visits > 1;
    };
}

test "every site is tried before any is tried twice, and a loop's visits all get their turn" {
    var arena: std.heap.ArenaAllocator = .init(std.testing.allocator);
    defer arena.deinit();
    var generator: std.Random.DefaultPrng = .init(3);
    const random = generator.random();
    for (0..20) |seed| {
        var search: Search = .init(.failures, seed);
        _ = search.next();
        var plan: Plan = .{ .arena = arena.allocator(), .search = &search };
        var sites: [6]Site = @splat(.{});
        var expected: usize = 0;
        for (0..24) |number| {
            var chance = std.mem.zeroes(Evidence.Chance);
            chance.place, chance.kind = .{ number, .fail };
            chance.most, chance.visits = .{ random.intRangeAtMost(u32, 1, 3), random.intRangeAtMost(u32, 1, 20) };
            expected += chance.most * chance.visits;
            try plan.add(chance, &sites[number / 4], &.{});
        }
        var aims: std.AutoHashMapUnmanaged(Aim, void) = .empty;
        while (plan.next()) |trial| {
            try std.testing.expect(try aims.fetchPut(arena.allocator(), trial.aim.?, {}) == null);
            if (aims.count() == sites.len) for (sites) |site| try std.testing.expectEqual(1, site.tries);
        }
        try std.testing.expectEqual(expected, aims.count());
    }
}
