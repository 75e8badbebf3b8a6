//! Concurrent calls that start and end tasks, or change the conditions in which they run.

const std = @import("std");
const Children = @import("Children.zig");
const Task = @import("Task.zig");
const kernel = @import("kernel.zig");
const watchdog = @import("watchdog.zig");

const Start = struct { plan: Task.Plan = .{}, argument: Children.Size = .small };

pub fn spawn(task: *Task, a: Start) !void {
    try start(task, .futures, a);
}

pub fn spawnInGroup(task: *Task, a: Start) !void {
    try start(task, .members, a);
}

pub fn spawnInSelect(task: *Task, a: Start) !void {
    try start(task, .selected, a);
}

/// `concurrent` may decline a task whose arguments are large or strictly aligned.
fn start(task: *Task, comptime into: Children.Into, a: Start) !void {
    task.children.start(task, into, a.plan, a.argument) catch |err|
        return if (err == error.ConcurrencyUnavailable and a.argument != .small) error.Skipped else err;
}

// A join awaits or cancels, as the plan of its task says. The end of a script joins what is left.

pub fn join(task: *Task, a: struct { oldest: bool = false }) !void {
    var link = &task.children.futures;
    if (link.* == null) return error.Skipped;
    while (a.oldest and link.*.?.sibling != null) link = &link.*.?.sibling;
    Children.joinFuture(task, link, false);
}

pub fn joinGroup(task: *Task, _: struct {}) !void {
    if (task.children.members == null) return error.Skipped;
    try task.children.joinGroup(task, false);
}

pub fn joinSelect(task: *Task, _: struct {}) !void {
    if (task.children.selected == null) return error.Skipped;
    try task.children.joinSelect(task, false);
}

pub fn checkCancel(task: *Task, _: struct {}) !void {
    try task.cancelationPoint(task.io.checkCancel());
}

/// Keeps the thread busy.
pub fn compute(_: *Task, a: struct { us: u16 = 20 }) !void {
    const started = kernel.now(.awake);
    while (kernel.now(.awake) - started < @as(i96, @min(a.us, 300)) * std.time.ns_per_us) {}
}

/// Lets the runtime make `count` more allocations, and no more until `restoreMemory`.
pub fn limitMemory(task: *Task, a: struct { count: u8 = 0 }) !void {
    task.scene.is_short.store(true, .seq_cst);
    watchdog.allowance.store(a.count, .seq_cst);
}

pub fn restoreMemory(_: *Task, _: struct {}) !void {
    watchdog.allowance.store(std.math.maxInt(usize), .seq_cst);
}
