//! A run's account of itself. It holds no pointers and is kept up to date, so in memory that a parent
//! process shares, it outlives a run that crashes.

const std = @import("std");
const interface = @import("sanitizer/interface.zig");
const Schedule = @import("Schedule.zig");
const Task = @import("Task.zig");
const Journal = @This();

pub const Stack = interface.Stack;
pub const Race = interface.Race;

/// All that a new run resets. The lists below are valid as far as its counts say.
facts: Facts,
departures: [Schedule.departures_max]Schedule.Departure,
/// One for each of the first departures.
scenes: [scenes_max]Scene,
/// After a verdict or a timeout, the first of the tasks that had not ended.
unfinished: [64]Unfinished,
/// The first race, if `facts.racy_count` is not zero.
race: Race,
/// Instructions that took part in races.
racy: [64]usize,

pub const scenes_max = 24;

pub const Facts = struct {
    profile: Profile = .{},
    departure_count: u32 = 0,
    unfinished_count: u32 = 0,
    /// The tasks that `unfinished` has no room for.
    unlisted: u32 = 0,
    racy_count: u32 = 0,
    /// The task that ran last.
    running: u32 = 0,
    /// Runs with the same order of conflicting steps and the same liberties have the same.
    fingerprint: u64 = 0,
    steps: u64 = 0,
    /// Those before time became real.
    virtual_steps: u64 = 0,
    elapsed_ns: u64 = 0,
    /// Whether the clock has moved on to a deadline without waiting for it.
    has_skipped_time: bool = false,
    /// Set if the run has read the real clock.
    epoch: ?u64 = null,
    used_random: bool = false,
    changed_files: bool = false,
    /// Whether it took a port or a name that a second run at the same time would want too.
    is_exclusive: bool = false,
    used_network: bool = false,
    /// What took part in the run without being under control.
    outside: std.EnumSet(Outside) = .{},
};

/// What a strategy must know of a test to spread its choices over it.
pub const Profile = struct {
    tasks: u32 = 1,
    /// The moments at which a task could have been stopped.
    moments: u32 = 0,
    /// The same, by a hash of the call stack.
    places: [places_len]u16 = @splat(0),
    /// How often each liberty was on offer.
    chances: std.EnumArray(Schedule.Kind, u32) = .initFill(0),
    uses_time: bool = false,

    pub const places_len = 1024;
};

pub const Outside = enum {
    /// A thread that the scheduler did not start.
    thread,
    child_process,
    /// The test has a handler for one.
    signal,
    /// A socket's peer, a device or a file server.
    peer,
    /// A system call or a long computation that the scheduler could not see into.
    call,
    /// The test has both the real clock and the times of files.
    file_times,
    /// It reads a clock with a system call, and waits with one.
    system_clock,
};

pub const Scene = struct {
    at: Position,
    /// Whether it could not have gone on, because it was waiting or had ended.
    had_stopped: bool,
    /// The task that ran in its place.
    next: ?Position,
    /// What a call that was made to fail returned.
    failure: ?anyerror = null,
};

pub const Position = struct {
    task: u32,
    has_started: bool,
    /// If it has not started, where it was spawned.
    stack: Stack,
};

pub const Unfinished = struct {
    position: Position,
    /// Where it was spawned. Empty for the first task.
    origin: Stack,
    /// Null if it could run.
    cause: ?Task.Wait.Cause,
    /// The task whose end it awaits.
    awaited: ?u32,
    /// How many more tasks wait in the same way at the same place.
    alike: u32 = 0,
};

pub fn taken(journal: *const Journal) []const Schedule.Departure {
    return journal.departures[0..@min(journal.facts.departure_count, journal.departures.len)];
}

pub fn noteUnfinished(journal: *Journal, task: *const Task) void {
    const cause = if (task.wait) |wait| wait.cause else null;
    var entry: Unfinished = .{
        .position = task.position(),
        .origin = task.origin,
        .cause = cause,
        .awaited = if (cause == .task) @as(*Task, @ptrFromInt(task.wait.?.key)).id() else null,
    };
    // The frames of a task that runs, or is away, have changed since its last step.
    if (!task.is_inside) entry.position.stack = @splat(0);
    const facts = &journal.facts;
    for (journal.unfinished[0..facts.unfinished_count]) |*known| {
        if (known.cause != cause or !std.mem.eql(usize, &known.position.stack, &entry.position.stack)) continue;
        known.alike += 1;
        return;
    }
    if (facts.unfinished_count < journal.unfinished.len) {
        journal.unfinished[facts.unfinished_count] = entry;
        facts.unfinished_count += 1;
    } else facts.unlisted += 1;
}

pub fn noteRace(journal: *Journal, race: *const Race) void {
    const count = &journal.facts.racy_count;
    if (count.* == 0) journal.race = race.*;
    for ([_]usize{ race.earlier.stack[0], race.later.stack[0] }) |instruction| {
        if (count.* == journal.racy.len) return;
        if (std.mem.findScalar(usize, journal.racy[0..count.*], instruction) != null) continue;
        journal.racy[count.*] = instruction;
        count.* += 1;
    }
}
