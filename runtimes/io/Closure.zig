//! What a spawned task runs, and who waits for it. One allocation holds the scheduler's record
//! of the task, this, the arguments and the result.

const std = @import("std");
const assert = std.debug.assert;
const Io = std.Io;
const Alignment = std.mem.Alignment;
const BlockCache = @import("BlockCache.zig");
const Task = @import("Task.zig");
const Closure = @This();

task: *Task,
memory: []u8,
alignment: Alignment,
/// The only cache that may keep `memory`. In another, blocks would pile up unused.
home: ?*BlockCache,
arguments: [*]u8,
role: union(enum) { future: Future, member: Member },

pub const Future = struct {
    start: *const fn (arguments: *const anyopaque, result: *anyopaque) void,
    result: [*]u8 = undefined,
    /// `running`, `ended`, or the address of the task to signal at the end.
    awaiter: std.atomic.Value(usize) = .init(running),

    pub const running = 0;
    pub const ended = 1;
};

pub const Member = struct {
    start: *const fn (arguments: *const anyopaque) void,
    group: *Io.Group,
    next: ?*Closure = null,
    previous: ?*Closure = null,
};

pub const Shape = struct {
    arguments: []const u8,
    arguments_alignment: Alignment,
    result_size: usize = 0,
    result_alignment: Alignment = .@"1",
};

fn HeadOf(comptime Fiber: type) type {
    return struct { fiber: Fiber, closure: Closure };
}

/// Its blocks have room for a few words of arguments and result.
pub fn blockCache(comptime Fiber: type) BlockCache {
    return .{ .size = std.mem.alignForward(usize, @sizeOf(HeadOf(Fiber)) + 48, 64) };
}

/// The task has a stack reserved, and starts when it is passed to the scheduler's `ready`.
pub inline fn create(caller: anytype, role: @FieldType(Closure, "role"), shape: Shape) Io.ConcurrentError!*Closure {
    const Head = HeadOf(@TypeOf(caller).Fiber);
    const arguments_at = shape.arguments_alignment.forward(@sizeOf(Head));
    const result_at = shape.result_alignment.forward(arguments_at + shape.arguments.len);
    var size = result_at + shape.result_size;
    const alignment = BlockCache.alignment.max(.of(Head)).max(shape.arguments_alignment).max(shape.result_alignment);

    var home = caller.scheduler.blocks();
    if (home != null and size <= home.?.size and alignment == BlockCache.alignment) size = home.?.size else home = null;
    const spare = if (home) |cache| cache.take() else null;
    const gpa = caller.services().gpa;
    const memory = spare orelse gpa.rawAlloc(size, alignment, @returnAddress()) orelse
        return error.ConcurrencyUnavailable;
    errdefer gpa.rawFree(memory[0..size], alignment, @returnAddress());
    const head: *Head = @ptrCast(@alignCast(memory));
    const task = caller.scheduler.prepare(&head.fiber) catch return error.ConcurrencyUnavailable;
    if (std.debug.runtime_safety) assert(caller.services().hasTasks());
    assert(task.state.raw == 0 and task.closure == null);
    task.closure = &head.closure;
    task.owner = caller.services();
    head.closure = .{
        .task = task,
        .memory = memory[0..size],
        .alignment = alignment,
        .home = home,
        .arguments = memory + arguments_at,
        .role = role,
    };
    if (role == .future) head.closure.role.future.result = memory + result_at;
    @memcpy(head.closure.arguments, shape.arguments);
    return &head.closure;
}

pub fn destroy(closure: *Closure, scheduler: anytype) void {
    assert(closure.task.closure == closure);
    assert(closure.home == null or closure.memory.len == closure.home.?.size);
    if (closure.home) |cache| if (cache == scheduler.blocks() and cache.keep(closure.memory.ptr)) return;
    closure.task.owner.?.gpa.rawFree(closure.memory, closure.alignment, @returnAddress());
}

/// Whether `awaiter` cannot go on before this task has ended. For the awaiter's own thread.
pub fn isJoinedBy(closure: *const Closure, awaiter: *const Task) bool {
    return awaiter.joins == @as(*const anyopaque, if (closure.role == .member) closure.role.member.group else closure);
}

pub inline fn run(closure: *Closure) void {
    switch (closure.role) {
        .future => |*future| future.start(closure.arguments, future.result),
        .member => |*member| member.start(closure.arguments),
    }
}
