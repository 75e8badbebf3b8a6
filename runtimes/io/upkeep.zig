//! Gives back what a burst of work has left unused for a second: the memory of stacks, and the
//! threads of the blocking pool. It also is one loop's supply of stacks.

const std = @import("std");
const fiber = @import("fiber");
const loops = @import("loop");
const Pool = @import("Pool.zig");
const Stack = fiber.StackPool.Stack;

const pause_ns = 500 * std.time.ns_per_ms;

pub fn Upkeep(comptime Loop: type) type {
    return struct {
        /// Release stacks through `release`, not here.
        stacks: fiber.StackCache,
        pool: *Pool,
        loop: *Loop,
        timer: loops.Timer = undefined,
        is_due: bool = false,

        const Self = @This();

        pub fn init(stacks: *fiber.StackPool, pool: *Pool, loop: *Loop) Self {
            return .{ .stacks = .{ .pool = stacks }, .pool = pool, .loop = loop };
        }

        /// The loop must not run again, since it may hold the timer.
        pub fn deinit(upkeep: *Self) void {
            upkeep.stacks.flush();
        }

        pub fn release(upkeep: *Self, stack: Stack) void {
            upkeep.stacks.release(stack);
            upkeep.schedule();
        }

        pub fn schedule(upkeep: *Self) void {
            if (!upkeep.is_due) upkeep.trimAfter(pause_ns);
        }

        fn trimAfter(upkeep: *Self, delay_ns: u64) void {
            upkeep.is_due = true;
            upkeep.timer = .{ .deadline_ns = loops.clock.nowNs() + delay_ns, .callback = trim };
            upkeep.loop.startTimer(&upkeep.timer);
        }

        fn trim(timer: *loops.Timer) void {
            const upkeep: *Self = @fieldParentPtr("timer", timer);
            std.debug.assert(upkeep.is_due);
            upkeep.stacks.flush();
            const of_stacks, const of_threads = .{ upkeep.stacks.pool.trim(), upkeep.pool.trim() };
            if (of_stacks == .interrupted) return upkeep.trimAfter(100 * std.time.ns_per_us);
            if (of_stacks == .spared_some or of_threads == .spared_some) return upkeep.trimAfter(pause_ns);
            upkeep.is_due = false;
        }
    };
}
