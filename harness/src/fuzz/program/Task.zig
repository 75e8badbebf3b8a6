//! One task of a concurrent program. It takes the steps of its script, and keeps the account of its
//! cancel requests: none comes unasked, twice or under protection, and none is lost.
//!
//! Flags that another task reads are sequentially consistent, and are set before the call that
//! they announce.

const std = @import("std");
const Io = std.Io;
const Children = @import("Children.zig");
const Scene = @import("Scene.zig");
const program = @import("program.zig");
const watchdog = @import("watchdog.zig");
const broken = watchdog.broken;
const Task = @This();

io: Io,
scene: *Scene,
parent: ?*Task = null,
plan: Plan = .{},
/// Whether a request that is meant for the parent may be used up here.
may_absorb: bool = false,
children: Children = .{},
/// For the parent's lists.
sibling: ?*Task = null,
future: Children.Future = undefined,

has_started: std.atomic.Value(bool) = .init(false),
has_finished: std.atomic.Value(bool) = .init(false),
is_requested: std.atomic.Value(bool) = .init(false),
/// Its request may have been used up where the contract allows that.
is_excused: std.atomic.Value(bool) = .init(false),
cancels: u8 = 0,
rearmed: enum { never, pending, delivered } = .never,
protection: Io.CancelProtection = .unblocked,

pub const Plan = struct {
    script: u8 = 0,
    /// With `async`, it may run inside its parent.
    way: enum { concurrent, async } = .concurrent,
    /// How its parent will end it.
    fate: Fate = .await,
    on_cancel: enum { stop, go_on, recancel, recancel_protected } = .stop,
    /// Whether it ends without waiting for the cancel that is its fate, so that the two race.
    hurries: bool = false,
    ends_protected: bool = false,
};

pub const Fate = enum { await, cancel };

pub fn run(task: *Task) Io.Cancelable!void {
    if (task.has_started.swap(true, .seq_cst)) broken("task-ran-twice", "a task's function was called twice", .{});
    defer task.has_finished.store(true, .seq_cst);
    if (task.plan.way == .async) task.protection = task.peekProtection();
    steps: for (task.scene.steps, task.scene.progress) |step, *progress| {
        if (step.script == task.plan.script) for (0..step.times) |_| {
            if (!task.scene.spend()) break :steps;
            progress.begin();
            const result = task.take(step);
            progress.end(result);
            if (result == error.Canceled and task.plan.on_cancel == .stop) break :steps;
        };
    }
    task.account(task.children.joinAll(task, task.cancels > 0 and task.plan.on_cancel == .stop));
    if (task.rearmed == .pending) task.account(task.cancelationPoint(task.io.checkCancel()));
    if (task.canWaitForCancel() and !task.plan.hurries) task.account(task.waitForCancel());
    if (task.plan.ends_protected and task.plan.way == .concurrent) _ = task.io.swapCancelProtection(.blocked);
    watchdog.beat();
    if (task.cancels > 0) return error.Canceled;
}

fn take(task: *Task, step: program.Step) anyerror!void {
    const before = task.protect(if (step.how == .protected) .blocked else task.protection);
    defer _ = task.protect(before);
    const result = program.perform(task, step.call);
    task.account(result);
    return result;
}

/// Returns the protection that the task had.
pub fn protect(task: *Task, new: Io.CancelProtection) Io.CancelProtection {
    const old = task.io.swapCancelProtection(new);
    if (old != task.protection and task.isCancelable()) broken("wrong-protection", "swapCancelProtection returned .{t} in a task that is {t}", .{ old, task.protection });
    task.protection = new;
    return old;
}

/// The thread that starts a runtime need not be a task, and then has no protection to swap.
fn isCancelable(task: *const Task) bool {
    const parent = task.parent orelse return false;
    return task.plan.way == .concurrent or parent.isCancelable();
}

fn peekProtection(task: *Task) Io.CancelProtection {
    const found = task.io.swapCancelProtection(.blocked);
    _ = task.io.swapCancelProtection(found);
    return found;
}

fn account(task: *Task, result: anyerror!void) void {
    result catch |err| if (err != error.Canceled) return task.scene.tolerate(err);
    if (result != error.Canceled) return;
    if (task.protection == .blocked) broken("canceled-under-protection", "a call returned error.Canceled under cancel protection", .{});
    if (task.requests() == 0) broken("canceled-without-request", "a call returned error.Canceled in a task that nobody canceled", .{});
    if (task.rearmed == .pending) task.rearmed = .delivered else task.cancels += 1;
    if (task.cancels > task.requests()) broken("canceled-twice", "one cancel request gave error.Canceled twice", .{});
    if (task.may_absorb) task.parent.?.excuse();
    if (task.plan.on_cancel == .stop or task.plan.on_cancel == .go_on or task.rearmed != .never) return;
    task.rearmed = .pending;
    const before = task.protect(if (task.plan.on_cancel == .recancel_protected) .blocked else task.protection);
    defer _ = task.protect(before);
    task.io.recancel();
}

/// Its own, and those of its ancestors, which an `await` passes on.
pub fn requests(task: *const Task) u8 {
    return @intFromBool(task.is_requested.load(.seq_cst)) + if (task.parent) |parent| parent.requests() else 0;
}

pub fn excuse(task: *Task) void {
    task.is_excused.store(true, .seq_cst);
    if (task.may_absorb) task.parent.?.excuse();
}

/// Passes on the result of a call that is sure to notice a pending request.
pub fn cancelationPoint(task: *Task, result: Io.Cancelable!void) Io.Cancelable!void {
    try result;
    if (task.rearmed == .pending and task.protection == .unblocked and !task.is_excused.load(.seq_cst))
        broken("cancel-lost", "a cancelation point after recancel did not return error.Canceled", .{});
}

/// Whether a cancel is sure to end a wait that nothing else ends.
pub fn canWaitForCancel(task: *const Task) bool {
    return task.plan.way == .concurrent and task.plan.fate == .cancel and task.cancels == 0 and
        task.protection == .unblocked and !task.is_excused.load(.seq_cst);
}

fn waitForCancel(task: *Task) Io.Cancelable!void {
    try task.io.sleep(.fromSeconds(3600), .awake);
    broken("woke-early", "a sleep of an hour returned without error.Canceled", .{});
}

/// Awaits a task that helps this one, and that no cancel may reach.
pub fn awaitHelper(task: *Task, helper: *Io.Future(anyerror!void)) void {
    const before = task.protect(.blocked);
    defer _ = task.protect(before);
    helper.await(task.io) catch |err| task.scene.tolerate(err);
}
