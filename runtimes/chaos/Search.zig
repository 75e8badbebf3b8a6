//! Plans the runs of one test, each from what the earlier ones showed.
//!
//! The first run is calm, and the second takes every liberty early. The rest take turns among the orders.

const std = @import("std");
const Journal = @import("Journal.zig");
const Strategy = @import("Strategy.zig");
const Trial = @import("Trial.zig");
const Search = @This();

goal: Goal,
generator: std.Random.DefaultPrng,
/// How many runs have been planned.
planned: u64 = 0,
profile: Journal.Profile = .{},
/// Far more steps than the calm run took.
hurry: ?u64 = null,
racy: [256]usize = undefined,
racy_count: usize = 0,
/// Fingerprints, by their own low bits. One that is pushed out only seems new again.
seen: [4096]u64 = @splat(0),
/// The run that last had a new fingerprint.
last_new: u64 = 0,

pub const Goal = enum { failures, races };

/// docs/searching-schedules.md has the measurements behind this.
const mix = [_]Strategy.Order.Name{ .delays, .pos, .delays, .random, .pos, .pct_by_place, .pos, .delays, .pct };
/// Looking for races slows a run down, so a search for failures does it in one of so many.
const runs_per_race_check = 8;
/// After so many runs with nothing new, and as many as came before them, there is little left to find.
const stale_runs = 300;

pub fn init(goal: Goal, seed: u64) Search {
    return .{ .goal = goal, .generator = .init(seed) };
}

/// The trial points into the search, and is valid until `learn`.
pub fn next(search: *Search) Trial {
    const number = search.planned;
    search.planned += 1;
    const random = search.generator.random();
    return .{
        .schedule = .{ .random = random.int(u32), .hurry = search.hurry },
        .races = if (search.goal == .races) .report else if (number % runs_per_race_check == 0) .learn else .ignore,
        .racy = search.racy[0..search.racy_count],
        .strategy = if (number == 0) null else .{
            .seed = random.int(u64),
            .order = mix[@intCast((number - 1) % mix.len)],
            .profile = &search.profile,
            .liberties = if (search.goal == .races) .none else if (number == 1) .eager else .some,
        },
    };
}

/// From a run that has passed.
pub fn learn(search: *Search, journal: *const Journal) void {
    const facts = &journal.facts;
    if (search.hurry == null) search.hurry = 20 * facts.steps + 500_000;
    const before = search.profile;
    search.profile = facts.profile;
    search.profile.tasks = @max(before.tasks, facts.profile.tasks);
    search.profile.uses_time = before.uses_time or facts.profile.uses_time;
    for (journal.racy[0..facts.racy_count]) |instruction| {
        const known = search.racy[0..search.racy_count];
        if (known.len == search.racy.len or std.mem.findScalar(usize, known, instruction) != null) continue;
        search.racy[search.racy_count] = instruction;
        search.racy_count += 1;
    }
    search.noteFingerprint(facts.fingerprint);
}

pub fn noteFingerprint(search: *Search, fingerprint: u64) void {
    const slot = &search.seen[@intCast(fingerprint % search.seen.len)];
    if (slot.* != fingerprint) search.last_new = search.planned;
    slot.* = fingerprint;
}

pub fn hasSeveralTasks(search: *const Search) bool {
    return search.profile.tasks > 1;
}

/// Whether another run could differ from the calm one.
pub fn hasChoices(search: *const Search) bool {
    if (search.hasSeveralTasks() or search.goal == .races) return search.hasSeveralTasks();
    return search.profile.uses_time or search.hasLiberties() or search.planned > 1;
}

pub fn hasLiberties(search: *const Search) bool {
    return !std.mem.allEqual(u32, &search.profile.chances.values, 0);
}

pub fn isStale(search: *const Search) bool {
    return search.planned > 2 * search.last_new + stale_runs;
}
