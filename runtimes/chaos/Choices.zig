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
/// Until the first fault, the script is followed in place of the strategy.
awaits_fault: bool,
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
    const chosen = if (choices.exploring()) |strategy|
        strategy.lateness(task, choices.moment, next_timer_us)
    else
        choices.scripted(task, .late);
    choices.note(task, .late, chosen orelse return null, null);
    return chosen;
}

/// Who runs in place of the task that has just become late.
pub fn noteSuccessor(choices: *Choices, successor: *const Task) void {
    (choices.lastScene() orelse return).next = successor.position();
}

pub fn lastScene(choices: *Choices) ?*Journal.Scene {
    const index = choices.journal.facts.departure_count - 1;
    return if (index < choices.journal.scenes.len) &choices.journal.scenes[index] else null;
}

/// Who runs after `last`. `ready` has the other candidates, of which there is at least one.
pub fn next(choices: *Choices, last: *Task, state: enum { runs, gives_way, stopped }, ready: []const *Task) *Task {
    const calm = if (state == .runs) last else ready[0];
    const chosen = if (choices.exploring()) |strategy| strategy.pick(.{
        .running = if (state == .stopped) null else last,
        .gives_way = state == .gives_way,
        .ready = ready,
        .calm = calm,
        .moment = choices.moment,
    }) else replayed: {
        const id = choices.scripted(last, .run) orelse return calm;
        if (state != .stopped and id == last.id()) break :replayed last;
        for (ready) |task| if (task.id() == id) break :replayed task;
        return calm;
    };
    if (chosen != calm) choices.note(last, .run, chosen.id(), chosen);
    return chosen;
}

/// Offers a liberty whose value can be from 1 to `most`. Null leaves it.
pub fn liberty(choices: *Choices, task: *Task, kind: Schedule.Kind, most: u64) ?u32 {
    if (most == 0 or task.pauses > 0) return null;
    task.chances.getPtr(kind).* +%= 1;
    const chances = choices.journal.facts.profile.chances.getPtr(kind);
    defer chances.* +|= 1;
    const limit = std.math.lossyCast(u32, most);
    const chosen = if (choices.exploring()) |strategy|
        strategy.liberty(kind, chances.*, limit)
    else
        choices.scripted(task, kind);
    return choices.take(task, kind, std.math.clamp(chosen orelse return null, 1, limit));
}

/// The same for a fault. `aimed` is its value if the run is meant to have it here.
pub fn fault(choices: *Choices, task: *Task, kind: Schedule.Kind, most: u32, aimed: ?u32) ?u32 {
    task.chances.getPtr(kind).* +%= 1;
    const chosen = aimed orelse choices.scripted(task, kind) orelse return null;
    return choices.take(task, kind, std.math.clamp(chosen, 1, most));
}

/// At the first fault. A strategy that has waited for it needs a profile of only what follows.
pub fn beginStrategy(choices: *Choices) void {
    if (!choices.awaits_fault) return;
    choices.awaits_fault = false;
    choices.journal.facts.profile.moments = 0;
    choices.journal.facts.profile.places = @splat(0);
}

fn take(choices: *Choices, task: *const Task, kind: Schedule.Kind, value: u32) u32 {
    choices.note(task, kind, value, null);
    const size: u64 = std.math.log2_int(u32, value);
    choices.fingerprint(~(@as(u64, task.id() << 24 ^ task.steps) << 16 | size << 8 | @intFromEnum(kind)));
    return value;
}

/// The next count of plain accesses in this step at which the replayed schedule stops the task.
pub fn nextStop(choices: *const Choices, task: *const Task) ?u32 {
    for (choices.scriptAt(task.id(), task.steps)) |each|
        if (each.accesses > task.watched.accesses) return each.accesses;
    return null;
}

fn exploring(choices: *Choices) ?*Strategy {
    if (choices.awaits_fault or choices.journal.facts.departure_count == Schedule.departures_max) return null;
    return if (choices.strategy) |*strategy| strategy else null;
}

fn scriptAt(choices: *const Choices, task: u32, count: u32) []const Departure {
    if (choices.script.len == 0) return &.{};
    const first, const end = std.sort.equalRange(Departure, choices.script, [2]u32{ task, count }, struct {
        fn order(wanted: [2]u32, each: Departure) std.math.Order {
            return std.mem.order(u32, &wanted, &.{ each.task, each.count });
        }
    }.order);
    return choices.script[first..end];
}

/// A departure at the place where the task is now.
fn here(task: *const Task, kind: Schedule.Kind, value: u32) Departure {
    return .{
        .task = task.id(),
        .count = if (kind.isStep()) task.steps else task.chances.get(kind),
        .accesses = if (kind.isStep()) task.watched.accesses else 0,
        .kind = kind,
        .value = value,
    };
}

fn scripted(choices: *const Choices, task: *const Task, kind: Schedule.Kind) ?u32 {
    if (choices.script.len == 0) return null;
    const place = here(task, kind, 0);
    for (choices.scriptAt(place.task, place.count)) |each|
        if (each.accesses == place.accesses and each.kind == kind) return each.value;
    return null;
}

fn note(choices: *Choices, task: *const Task, kind: Schedule.Kind, value: u32, chosen: ?*const Task) void {
    const journal = choices.journal;
    const index = journal.facts.departure_count;
    if (index == journal.departures.len) return;
    journal.departures[index] = here(task, kind, value);
    if (index < journal.scenes.len) journal.scenes[index] = .{
        .at = task.position(),
        .had_stopped = kind == .run and (task.has_ended or task.wait != null),
        .next = if (chosen) |other| other.position() else null,
    };
    journal.facts.departure_count += 1;
}
