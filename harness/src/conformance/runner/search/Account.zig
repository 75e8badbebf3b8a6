//! What the search of one test's schedules found, as it travels from the keeper to `iobench test`. Each stack is
//! an index into `Attempt.search_stacks`.

const std = @import("std");
const stacks = @import("../stacks.zig");
const Account = @This();

tried: u64 = 1,
/// What took part without being under control, by the names of `chaos.Journal.Outside`.
outside: []const []const u8 = &.{},
/// Whether the test passes only if time is real.
needs_real_time: bool = false,
/// Why the search ended before its budget, if the test or the machine was the cause.
cut_short: ?enum { not_repeatable, ports } = null,
/// In a search for races or with faults, the schedules that failed in some other way.
other_failures: u64 = 0,
/// The lines at which the test can have a fault, such as "a cancel at pool.zig:12".
tried_sites: []const []const u8 = &.{},
untried_sites: []const []const u8 = &.{},

/// This and the rest describe a failure.
schedule: ?[]const u8 = null,
/// Whether it failed again in a replay, with nothing out of control.
replays: bool = false,
departures: usize = 0,
/// The first departures.
story: []const Scene = &.{},
last_task: u32 = 0,
unfinished: []const Unfinished = &.{},
unlisted: u32 = 0,
/// Empty, or the earlier and the later access.
race: []const Access = &.{},
/// The stacks that explain a finding of a search with faults.
exhibits: []const Exhibit = &.{},

pub const Exhibit = struct { title: []const u8, stack: usize };
const Position = struct { task: u32, has_started: bool, stack: usize };
const Scene = struct {
    kind: []const u8,
    value: u32,
    failure: ?[]const u8,
    at: Position,
    had_stopped: bool,
    next: ?Position,
};
const Unfinished = struct { at: Position, origin: usize, cause: ?[]const u8, awaited: ?u32, alike: u32 };
const Access = struct { task: u32, is_write: bool, is_atomic: bool, stack: usize };

const Stacks = struct {
    arena: std.mem.Allocator,
    all: std.ArrayList(stacks.Stack) = .empty,

    fn add(list: *Stacks, addresses: []const usize) !usize {
        var captured: stacks.Captured = .{};
        captured.set(addresses);
        try list.all.append(list.arena, try captured.stack(list.arena));
        return list.all.items.len - 1;
    }

    fn position(list: *Stacks, found: anytype) !Position {
        return .{ .task = found.task, .has_started = found.has_started, .stack = try list.add(&found.stack) };
    }
};

/// Takes the failure from a `chaos.Journal`, and returns the stacks.
pub fn describe(account: *Account, arena: std.mem.Allocator, journal: anytype, is_race: bool) ![]const stacks.Stack {
    var list: Stacks = .{ .arena = arena };
    const facts = &journal.facts;
    const taken = journal.taken();
    const story = try arena.alloc(Scene, @min(taken.len, journal.scenes.len));
    for (story, taken[0..story.len], journal.scenes[0..story.len]) |*scene, departure, *seen| scene.* = .{
        .kind = @tagName(departure.kind),
        .value = departure.value,
        .failure = if (seen.failure) |failure| @errorName(failure) else null,
        .at = try list.position(seen.at),
        .had_stopped = seen.had_stopped,
        .next = if (seen.next) |next| try list.position(next) else null,
    };
    const unfinished = try arena.alloc(Unfinished, facts.unfinished_count);
    for (unfinished, journal.unfinished[0..unfinished.len]) |*task, *seen| task.* = .{
        .at = try list.position(seen.position),
        .origin = try list.add(&seen.origin),
        .cause = if (seen.cause) |cause| @tagName(cause) else null,
        .awaited = seen.awaited,
        .alike = seen.alike,
    };
    const race = try arena.alloc(Access, if (is_race) 2 else 0);
    for (race, 0..) |*access, index| {
        const seen = if (index == 0) &journal.race.earlier else &journal.race.later;
        access.* = .{
            .task = seen.task,
            .is_write = seen.is_write,
            .is_atomic = seen.is_atomic,
            .stack = try list.add(&seen.stack),
        };
    }
    account.departures = taken.len;
    account.story = story;
    account.last_task = facts.running;
    account.unfinished = unfinished;
    account.unlisted = facts.unlisted;
    account.race = race;
    return list.all.items;
}
