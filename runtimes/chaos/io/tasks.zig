//! Starting, awaiting and canceling tasks, alone and in groups.
//!
//! A group's `token` is set while it has members. Its `state` is twice their number, plus one once canceled.

const std = @import("std");
const Io = std.Io;
const Alignment = std.mem.Alignment;
const Call = @import("Call.zig");
const Runtime = @import("../Runtime.zig");
const Scheduler = @import("../Scheduler.zig");
const Task = @import("../Task.zig");
const Workers = @import("../Workers.zig");

const Start = *const fn (context: *const anyopaque, result: *anyopaque) void;
const MemberStart = *const fn (context: *const anyopaque) void;

/// A runtime may keep a task's arguments and result in a fixed space.
const bytes_max = 4096;
/// With so many tasks, `async` calls its function at once.
const async_tasks_max = 256;

/// A task's memory is this, then its arguments, then its result.
const Closure = struct {
    task: Task,
    function: Function,
    owner: ?*Io.Threaded,
    context: []u8,
    result: []u8,
    alignment: Alignment,

    const Function = union(enum) { future: Start, member: struct { start: MemberStart, group: *Io.Group } };

    fn of(task: *Task) ?*Closure {
        return if (task.role == .io) @alignCast(@fieldParentPtr("task", task)) else null;
    }

    fn destroy(closure: *Closure) void {
        const memory: [*]u8 = @ptrCast(closure);
        const len = @intFromPtr(closure.result.ptr) + closure.result.len - @intFromPtr(memory);
        Runtime.instance.gpa.rawFree(memory[0..len], closure.alignment, @returnAddress());
    }

    fn run(task: *Task, worker: *Workers.Worker) void {
        const s = &Runtime.instance.scheduler;
        const closure = of(task).?;
        s.begin(task, @frameAddress(), worker.stack_size);
        switch (closure.function) {
            .future => |start| start(closure.context.ptr, closure.result.ptr),
            .member => |member| member.start(closure.context.ptr),
        }
        if (Runtime.caller() == null) return;
        s.enter(task, 0);
        if (s.watch) |watch| watch.noteEnd(task, if (closure.function == .future) closure.result.ptr else null);
        if (closure.function == .member) leaveGroup(s, task, closure.function.member.group);
        const next = s.finish(task);
        s.workers.release(worker);
        if (closure.function == .member) closure.destroy();
        s.pass(next);
    }
};

const Shape =
    struct { context: []const u8, alignment: Alignment, result_len: usize = 0, result_alignment: Alignment = .@"1" };

fn spawn(call: Call, function: Closure.Function, shape: Shape) Io.ConcurrentError!*Closure {
    const s = call.s;
    if (!fits(call, shape) or s.task_count >= Scheduler.tasks_max) return error.ConcurrencyUnavailable;
    const context_at = shape.alignment.forward(@sizeOf(Closure));
    const result_at = shape.result_alignment.forward(context_at + shape.context.len);
    const alignment = shape.alignment.max(shape.result_alignment).max(.of(Closure));
    const len = result_at + shape.result_len;
    const memory =
        call.runtime.gpa.rawAlloc(len, alignment, @returnAddress()) orelse return error.ConcurrencyUnavailable;
    if (s.hooks) |hooks| hooks.forget(@intFromPtr(memory), len);
    const closure: *Closure = @ptrCast(@alignCast(memory));
    closure.* = .{
        .task = .{ .watched = .{ .id = 0 }, .role = .io },
        .function = function,
        .owner = call.own,
        .context = memory[context_at..][0..shape.context.len],
        .result = memory[result_at..len],
        .alignment = alignment,
    };
    @memcpy(closure.context, shape.context);
    // Two tasks may share what belongs to their thread, and ordering them for that would hide real races.
    if (s.trial.races == .report) s.workers.endIdle();
    s.workers.assign(&closure.task, Closure.run, (call.own orelse &call.runtime.threaded).stack_size) catch {
        closure.destroy();
        return error.ConcurrencyUnavailable;
    };
    s.add(call.task, &closure.task, if (function == .member) @intFromPtr(function.member.group) else 0);
    return closure;
}

/// A program's own `Threaded` keeps its limit, and needs its allocator.
fn fits(call: Call, shape: Shape) bool {
    const own =
        call.own orelse return @max(shape.context.len, shape.result_len, shape.alignment.toByteUnits()) <= bytes_max;
    // Another task may hold the allocator's lock.
    return call.outside(canAllocate, .{own.allocator}) and isBelow(call.s, own, own.concurrent_limit);
}

fn canAllocate(gpa: std.mem.Allocator) bool {
    gpa.destroy(gpa.create(u64) catch return false);
    return true;
}

fn isBelow(s: *Scheduler, owner: *Io.Threaded, limit: Io.Limit) bool {
    return countOf(s, owner) < (limit.toInt() orelse return true);
}

/// A null `owner` is the runtime itself.
fn countOf(s: *Scheduler, owner: ?*Io.Threaded) usize {
    var count: usize = 0;
    var tasks = s.everyTask();
    while (tasks.next()) |task| count += @intFromBool((Closure.of(task) orelse continue).owner == owner);
    return count;
}

pub fn awaitAll(s: *Scheduler, task: *Task, owner: ?*Io.Threaded) void {
    while (countOf(s, owner) > 0) _ = s.block(task, .{ .cause = .shutdown });
    if (s.hooks) |hooks| hooks.acquire_all(&task.watched);
}

fn runsAtOnce(call: Call) bool {
    if (call.own) |own| return !isBelow(call.s, own, own.async_limit);
    return call.s.task_count >= async_tasks_max or call.liberty(.eager, 1) != null;
}

pub fn async(
    call: Call,
    result: []u8,
    result_alignment: Alignment,
    context: []const u8,
    alignment: Alignment,
    start: Start,
) ?*Io.AnyFuture {
    if (!runsAtOnce(call)) {
        const started = concurrent(call, result.len, result_alignment, context, alignment, start);
        if (started) |future| return future else |_| {}
    }
    const announced = call.task.faults.takeAnnounced();
    call.outside(start, .{ context.ptr, result.ptr });
    if (call.s.watch) |watch| watch.noteEagerEnd(call.task, announced, result.ptr);
    return null;
}

pub fn concurrent(
    call: Call,
    result_len: usize,
    result_alignment: Alignment,
    context: []const u8,
    alignment: Alignment,
    start: Start,
) Io.ConcurrentError!*Io.AnyFuture {
    const shape: Shape =
        .{ .context = context, .alignment = alignment, .result_len = result_len, .result_alignment = result_alignment };
    return @ptrCast(try spawn(call, .{ .future = start }, shape));
}

pub fn taskOf(future: *Io.AnyFuture) *Task {
    return &@as(*Closure, @ptrCast(@alignCast(future))).task;
}

/// A cancel of the waiting task is passed on. If the other task does not take it, it stays with this one.
pub fn await(call: Call, future: *Io.AnyFuture, result: []u8, _: Alignment) void {
    const closure: *Closure = @ptrCast(@alignCast(future));
    const other = &closure.task;
    if (!other.has_ended and call.s.block(call.task, .{
        .cause = .task,
        .key = @intFromPtr(other),
        .is_cancelable = true,
    }) == .cancel) {
        call.s.requestCancel(other);
        join(call.s, call.task, other);
        if (other.cancel == .acknowledged) call.task.cancel = .acknowledged;
    }
    collect(call, closure, result);
}

pub fn cancel(call: Call, future: *Io.AnyFuture, result: []u8, _: Alignment) void {
    const closure: *Closure = @ptrCast(@alignCast(future));
    if (call.s.watch) |watch| watch.noteCancelable(closure.task.faults.origin);
    call.s.requestCancel(&closure.task);
    collect(call, closure, result);
}

pub fn join(s: *Scheduler, task: *Task, other: *Task) void {
    if (!other.has_ended) _ = s.block(task, .{ .cause = .task, .key = @intFromPtr(other) });
    s.acquire(task, other.key());
    if (s.watch) |watch| _ = watch.ledger.release(watch, task, .task, other.id());
}

fn collect(call: Call, closure: *Closure, result: []u8) void {
    join(call.s, call.task, &closure.task);
    @memcpy(result, closure.result);
    closure.destroy();
}

pub fn groupAsync(call: Call, group: *Io.Group, context: []const u8, alignment: Alignment, start: MemberStart) void {
    if (!runsAtOnce(call)) if (groupConcurrent(call, group, context, alignment, start)) return else |_| {};
    const announced = call.task.faults.takeAnnounced();
    call.outside(start, .{context.ptr});
    if (call.s.watch) |watch| watch.noteEagerEnd(call.task, announced, null);
}

pub fn groupConcurrent(
    call: Call,
    group: *Io.Group,
    context: []const u8,
    alignment: Alignment,
    start: MemberStart,
) Io.ConcurrentError!void {
    const function: Closure.Function = .{ .member = .{ .start = start, .group = group } };
    const closure = try spawn(call, function, .{ .context = context, .alignment = alignment });
    if (group.state % 2 == 1) closure.task.cancel = .requested;
    group.state += 2;
    // std reads it without the turn.
    group.token.store(group, .release);
}

fn leaveGroup(s: *Scheduler, task: *Task, group: *Io.Group) void {
    s.release(task, @intFromPtr(&group.token));
    group.state -= 2;
    if (group.state > 1) return;
    group.state = 0;
    group.token.store(null, .release);
    s.wakeAll(.group, @intFromPtr(group));
}

pub fn groupAwait(call: Call, group: *Io.Group, token: *anyopaque) Io.Cancelable!void {
    defer call.s.acquire(call.task, @intFromPtr(&group.token));
    errdefer groupCancel(call, group, token);
    while (group.state != 0) _ = try call.wait(.{ .cause = .group, .key = @intFromPtr(group) });
}

pub fn groupCancel(call: Call, group: *Io.Group, _: *anyopaque) void {
    while (group.state != 0) {
        group.state |= 1;
        var tasks = call.s.everyTask();
        while (tasks.next()) |task| {
            const function = (Closure.of(task) orelse continue).function;
            if (function == .member and function.member.group == group) call.s.requestCancel(task);
        }
        _ = call.s.block(call.task, .{ .cause = .group, .key = @intFromPtr(group) });
    }
    call.s.acquire(call.task, @intFromPtr(&group.token));
}

pub fn checkCancel(call: Call) Io.Cancelable!void {
    call.task.watched.was_idle = true;
    return call.task.checkCancel();
}

pub fn recancel(call: Call) void {
    if (call.task.cancel != .acknowledged) @panic("recancel without a cancel that was acknowledged");
    call.task.cancel = .requested;
}

pub fn swapCancelProtection(call: Call, new: Io.CancelProtection) Io.CancelProtection {
    defer call.task.protection = new;
    return call.task.protection;
}
