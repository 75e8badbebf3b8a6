//! The tasks that one task has started, and has not yet awaited or canceled.

const std = @import("std");
const Io = std.Io;
const Task = @import("Task.zig");
const broken = @import("watchdog.zig").broken;
const zig_version = @import("zig_version.zig");
const Children = @This();

/// Each list has its newest task first.
futures: ?*Task = null,
members: ?*Task = null,
selected: ?*Task = null,
selected_count: u8 = 0,
/// Used again after each join.
group: Io.Group = .init,
select: Io.Select(Selected) = undefined,
select_buffer: [16]Selected = undefined,

const Selected = union(enum) { task: *Task };

/// What goes to a task as its argument, and comes back as its result.
pub const Size = enum { small, large, aligned };
pub const Into = enum { futures, members, selected };

pub fn Parcel(comptime size: Size) type {
    return struct {
        task: *Task,
        bytes: [if (size == .large) 1500 else 3]u8 align(if (size == .aligned) 64 else 1),

        fn of(task: *Task) @This() {
            return .{ .task = task, .bytes = @splat(@truncate(@intFromPtr(task) / @sizeOf(Task))) };
        }

        fn isFor(parcel: *const @This(), task: *Task) bool {
            return parcel.task == task and std.mem.eql(u8, &parcel.bytes, &of(task).bytes);
        }

        fn inGroup(task: *Task, parcel: @This()) Io.Cancelable!void {
            defer if (!parcel.isFor(task)) broken("wrong-argument", "a task's argument is not the one that was passed", .{});
            return task.run();
        }

        fn inFuture(task: *Task, parcel: @This()) @This() {
            inGroup(task, parcel) catch {}; // The task has accounted for it.
            return parcel;
        }

        fn inSelect(task: *Task, parcel: @This()) *Task {
            return inFuture(task, parcel).task;
        }
    };
}

pub const Future = union(Size) { small: Io.Future(Parcel(.small)), large: Io.Future(Parcel(.large)), aligned: Io.Future(Parcel(.aligned)) };

pub fn start(children: *Children, task: *Task, comptime into: Into, plan: Task.Plan, size: Size) !void {
    if (into == .selected and children.selected_count == children.select_buffer.len) return error.Skipped;
    const io = task.io;
    const list = &@field(children, @tagName(into));
    const child = try task.scene.newTask();
    child.* = .{ .io = io, .scene = task.scene, .parent = task, .plan = plan, .sibling = list.* };
    // Scripts only go up, so the tree is finite.
    child.plan.script = @max(plan.script, task.plan.script + 1);
    if (into != .futures) if (list.*) |other| {
        child.plan.fate = other.plan.fate;
    };
    child.may_absorb = plan.way == .async or (into == .futures and plan.fate == .await);
    if (into == .selected and list.* == null) children.select = .init(io, &children.select_buffer);
    switch (size) {
        inline else => |tag| {
            const P = Parcel(tag);
            const arguments = .{ child, P.of(child) };
            const is_async = plan.way == .async;
            switch (into) {
                .futures => child.future = @unionInit(Future, @tagName(tag), if (is_async) io.async(P.inFuture, arguments) else try io.concurrent(P.inFuture, arguments)),
                .members => if (is_async) children.group.async(io, P.inGroup, arguments) else try children.group.concurrent(io, P.inGroup, arguments),
                .selected => if (is_async) children.select.async(.task, P.inSelect, arguments) else try children.select.concurrent(.task, P.inSelect, arguments),
            }
        },
    }
    list.* = child;
    if (into == .selected) children.selected_count += 1;
}

/// Ends each child as its fate says, or cancels them all.
pub fn joinAll(children: *Children, task: *Task, cancels_all: bool) Io.Cancelable!void {
    while (children.futures != null) joinFuture(task, &children.futures, cancels_all);
    const of_group = children.joinGroup(task, cancels_all);
    try children.joinSelect(task, cancels_all or of_group == error.Canceled);
    return of_group;
}

/// Takes the task at `link` out of its list.
pub fn joinFuture(task: *Task, link: *?*Task, must_cancel: bool) void {
    const child = link.*.?;
    link.* = child.sibling;
    const cancels = must_cancel or child.plan.fate == .cancel;
    child.is_requested.store(cancels, .seq_cst);
    switch (child.future) {
        inline else => |*future| {
            const result = if (cancels) future.cancel(task.io) else future.await(task.io);
            expectFinished(child);
            if (!result.isFor(child)) broken("wrong-result", "a future's result is not the one that its task returned", .{});
        },
    }
}

pub fn joinGroup(children: *Children, task: *Task, must_cancel: bool) Io.Cancelable!void {
    const first = children.members orelse return;
    children.members = null;
    const cancels = must_cancel or first.plan.fate == .cancel;
    if (cancels) request(first);
    const result = if (cancels) children.group.cancel(task.io) else children.group.await(task.io);
    var next: ?*Task = first;
    while (next) |member| : (next = member.sibling) {
        expectFinished(member);
        if (!cancels and member.plan.way == .concurrent and member.cancels > 0 and result != error.Canceled)
            broken("cancel-lost", "Group.await passed a cancel request to a member, and did not return error.Canceled", .{});
    }
    return result;
}

pub fn joinSelect(children: *Children, task: *Task, must_cancel: bool) Io.Cancelable!void {
    const first = children.selected orelse return;
    children.selected = null;
    defer {
        request(first);
        while (children.select.cancel()) |result| children.count(result.task);
        if (children.selected_count > 0) broken("lost-result", "a Select gave no result for {d} of its tasks", .{children.selected_count});
    }
    if (must_cancel or first.plan.fate == .cancel) return;
    // A task that `async` has put off need not run before the cancel.
    var next: ?*Task = first;
    while (next) |member| : (next = member.sibling) if (member.plan.way == .concurrent) {
        children.count((try children.select.await()).task);
        if (zig_version.condition_drops_cancels and task.requests() > 0) task.excuse();
    };
}

fn count(children: *Children, finished: *Task) void {
    expectFinished(finished);
    if (children.selected_count == 0) broken("doubled-result", "a Select gave more results than it had tasks", .{});
    children.selected_count -= 1;
}

fn request(first: *Task) void {
    var next: ?*Task = first;
    while (next) |member| : (next = member.sibling) member.is_requested.store(true, .seq_cst);
}

fn expectFinished(child: *Task) void {
    if (child.has_finished.load(.seq_cst)) return;
    broken("task-not-finished", "an await or a cancel returned although its task {s}", .{if (child.has_started.load(.seq_cst)) "was still running" else "had not run"});
}
