//! How tasks start: `async` at once or not, and any task late, so also out of order.

const std = @import("std");
const Io = std.Io;
const Alignment = std.mem.Alignment;
const Chaos = @import("Chaos.zig");
const Dice = @import("Dice.zig");

const Start = *const fn (context: *const anyopaque, result: *anyopaque) void;
const GroupStart = *const fn (context: *const anyopaque) void;

/// A runtime may keep a task's arguments and result in a fixed space.
const most_bytes = 4096;
/// A late task holds a thread, so a burst of starts must not all be late.
const most_late_tasks = 8;

pub fn async(chaos: *Chaos, result: []u8, result_alignment: Alignment, context: []const u8, alignment: Alignment, start: Start) ?*Io.AnyFuture {
    if (chaos.dice().random().boolean()) if (concurrent(chaos, result.len, result_alignment, context, alignment, start)) |future| return future else |_| {};
    start(context.ptr, result.ptr);
    return null;
}

pub fn groupAsync(chaos: *Chaos, group: *Io.Group, context: []const u8, alignment: Alignment, start: GroupStart) void {
    if (chaos.dice().random().boolean()) if (groupConcurrent(chaos, group, context, alignment, start)) return else |_| {};
    start(context.ptr);
}

pub fn concurrent(chaos: *Chaos, result_len: usize, result_alignment: Alignment, context: []const u8, alignment: Alignment, start: Start) Io.ConcurrentError!*Io.AnyFuture {
    if (result_len > most_bytes) return error.ConcurrencyUnavailable;
    var room: Launch.Room = undefined;
    const launch = try Launch.pack(&room, chaos, .{ .future = start }, context, alignment);
    return chaos.inner.vtable.concurrent(chaos.inner.userdata, result_len, result_alignment, launch, alignment.max(.of(Launch)), Launch.run);
}

pub fn groupConcurrent(chaos: *Chaos, group: *Io.Group, context: []const u8, alignment: Alignment, start: GroupStart) Io.ConcurrentError!void {
    var room: Launch.Room = undefined;
    const launch = try Launch.pack(&room, chaos, .{ .member = start }, context, alignment);
    return chaos.inner.vtable.groupConcurrent(chaos.inner.userdata, group, launch, alignment.max(.of(Launch)), Launch.runMember);
}

/// The inner runtime's context for a task: this, and at `context_offset` the caller's context.
const Launch = struct {
    chaos: *Chaos,
    start: Function,
    dice: Dice,
    delay_us: u32,
    context_offset: usize,

    const Function = union(enum) { future: Start, member: GroupStart };
    const Room = [2 * most_bytes]u8;

    /// The inner runtime copies these bytes to a place that has the right alignment.
    fn pack(room: *Room, chaos: *Chaos, start: Function, context: []const u8, alignment: Alignment) Io.ConcurrentError![]const u8 {
        const offset = alignment.forward(@sizeOf(Launch));
        if (context.len > most_bytes or offset > most_bytes) return error.ConcurrencyUnavailable;
        const dice = chaos.dice();
        const delay_us = if (dice.takes(.late_start)) dice.random().intRangeAtMost(u32, 5_000, 15_000) else 0;
        std.mem.bytesAsValue(Launch, room).* = .{ .chaos = chaos, .start = start, .dice = dice.forChild(), .delay_us = delay_us, .context_offset = offset };
        @memcpy(room[offset..][0..context.len], context);
        return room[0 .. offset + context.len];
    }

    fn runMember(bytes: *const anyopaque) void {
        run(bytes, undefined);
    }

    fn run(bytes: *const anyopaque, result: *anyopaque) void {
        const launch: *const Launch = @ptrCast(@alignCast(bytes));
        Chaos.task_dice = launch.dice;
        if (launch.delay_us > 0) launch.delay();
        const context = @as([*]const u8, @ptrCast(bytes)) + launch.context_offset;
        switch (launch.start) {
            .future => |start| start(context, result),
            .member => |start| start(context),
        }
    }

    fn delay(launch: *const Launch) void {
        const chaos = launch.chaos;
        defer _ = chaos.late_tasks.fetchSub(1, .monotonic);
        if (chaos.late_tasks.fetchAdd(1, .monotonic) >= most_late_tasks) return;
        // A cancel request must stay for the task's own first cancelation point.
        const old = chaos.inner.swapCancelProtection(.blocked);
        defer _ = chaos.inner.swapCancelProtection(old);
        chaos.inner.sleep(.fromMicroseconds(launch.delay_us), .awake) catch unreachable;
    }
};
