//! Answers each question of the scheduler, from a strategy or from a schedule that is being replayed, and
//! writes down each answer that is not the calm one.

const std = @import("std");
const Journal = @import("Journal.zig");
const Schedule = @import("Schedule.zig");
const Strategy = @import("Strategy.zig");
const Task = @import("Task.zig");
const Moment = @import("strategies/Moments.zig").Moment;
const Departure = Schedule.Departure;
const Choices = @This();

journal: *Journal,
strategy: ?Strategy,
/// In the order of `Departure.isBefore`.
script: []const Departure,
moment: Moment = .{ .number = 0, .place = 0, .visit = 0 },
/// By a hash of an address: the last step that touched it.
last_steps: [256]u32 = @splat(0),

pub fn admit(choices: *Choices, task: *Task) void {
    if (choices.strategy) |*strategy| strategy.admit(task);
}

/// The running task has come to a moment at which it could be stopped.
pub fn reach(choices: *Choices, task: *const Task) void {
    const profile = &choices.journal.facts.profile;
    const place: u16 = @intCast(task.place() % profile.places.len);
    choices.moment = .{ .number = profile.moments, .place = place, .visit = profile.places[place] };
    profile.moments +|= 1;
    profile.places[place] +|= 1;
}

/// The running task goes on with its step.
pub fn proceed(choices: *Choices, task: *const Task) void {
    const last = &choices.last_steps[task.address / 4 % choices.last_steps.len];
    const this = task.id() << 24 ^ task.steps;
    choices.fingerprint(@as(u64, last.*) << 32 | this);
    last.* = this;
}

fn fingerprint(choices: *Choices, feature: u64) void {
    // A sum, so that the order of steps that do not conflict makes no difference.
    choices.journal.facts.fingerprint +%= std.hash.int(feature);
}

/// In microseconds.
pub fn lateness(choices: *Choices, task: *const Task, next_timer_us: ?u64) ?u32 {
    const within = task.watched.accesses;
    const chosen = if (choices.exploring()) |strategy|
        strategy.lateness(task, choices.moment, next_timer_us)
    else
        choices.scripted(task, within, .late);
    choices.note(task, within, .late, chosen orelse return null, null);
    return chosen;
}

/// Who runs after `last`. `ready` has the other candidates, of which there is at least one.
pub fn next(choices: *Choices, last: *Task, state: enum { runs, gives_way, stopped }, ready: []const *Task) *Task {
    const calm = if (state == .runs) last else ready[0];
    const within = last.watched.accesses;
    const chosen = if (choices.exploring()) |strategy| strategy.pick(.{
        .running = if (state == .stopped) null else last,
        .gives_way = state == .gives_way,
        .ready = ready,
        .moment = choices.moment,
    }) else replayed: {
        const id = choices.scripted(last, within, .run) orelse return calm;
        if (state != .stopped and id == last.id()) break :replayed last;
        for (ready) |task| if (task.id() == id) break :replayed task;
        return calm;
    };
    if (chosen != calm) choices.note(last, within, .run, chosen.id(), chosen);
    return chosen;
}

/// Offers a liberty whose value can be from 1 to `most`. Null leaves it.
pub fn liberty(choices: *Choices, task: *Task, kind: Schedule.Kind, most: u64) ?u32 {
    if (most == 0 or task.pauses > 0) return null;
    const within = task.offers;
    task.offers += 1;
    const chances = choices.journal.facts.profile.chances.getPtr(kind);
    defer chances.* +|= 1;
    const limit = std.math.lossyCast(u32, most);
    const chosen = if (choices.exploring()) |strategy|
        strategy.liberty(kind, chances.*, limit)
    else
        choices.scripted(task, within, kind);
    const value = std.math.clamp(chosen orelse return null, 1, limit);
    choices.note(task, within, kind, value, null);
    const size: u64 = std.math.log2_int(u32, value);
    choices.fingerprint(~(@as(u64, task.id() << 24 ^ task.steps) << 16 | size << 8 | @intFromEnum(kind)));
    return value;
}

/// The next count of plain accesses in this step at which the replayed schedule stops the task.
pub fn nextStop(choices: *const Choices, task: *const Task) ?u32 {
    for (choices.scriptOf(task)) |each| {
        if (!each.kind.isLiberty() and each.within > task.watched.accesses) return each.within;
    }
    return null;
}

fn exploring(choices: *Choices) ?*Strategy {
    if (choices.journal.facts.departure_count == Schedule.departures_max) return null;
    return if (choices.strategy) |*strategy| strategy else null;
}

/// The departures of the task's present step.
fn scriptOf(choices: *const Choices, task: *const Task) []const Departure {
    if (choices.script.len == 0) return &.{};
    const first, const end = std.sort.equalRange(Departure, choices.script, task, struct {
        fn order(wanted: *const Task, each: Departure) std.math.Order {
            return std.math.order(wanted.id(), each.task).differ() orelse std.math.order(wanted.steps, each.step);
        }
    }.order);
    return choices.script[first..end];
}

fn scripted(choices: *const Choices, task: *const Task, within: u32, kind: Schedule.Kind) ?u32 {
    for (choices.scriptOf(task)) |each| if (each.within == within and each.kind == kind) return each.value;
    return null;
}

fn note(choices: *Choices, task: *const Task, within: u32, kind: Schedule.Kind, value: u32, chosen: ?*const Task) void {
    const journal = choices.journal;
    const index = journal.facts.departure_count;
    if (index == journal.departures.len) return;
    journal.departures[index] = .{ .task = task.id(), .step = task.steps, .within = within, .kind = kind, .value = value };
    if (index < journal.scenes.len) journal.scenes[index] = .{
        .at = task.position(),
        .had_stopped = kind == .run and (task.has_ended or task.wait != null),
        .next = if (chosen) |other| other.position() else null,
    };
    journal.facts.departure_count += 1;
}
