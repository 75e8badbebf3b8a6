//! One thread's free stacks, in front of the shared pool so that most spawns take no lock.
//!
//! A spawn only reserves a stack, so that the task is sure to run. When it starts, the task
//! trades that for the stack released last, which is resident and in the CPU's cache. Short tasks
//! thus run one after another on the same few stacks, and most reserved ones are never touched.

const std = @import("std");
const assert = std.debug.assert;
const StackPool = @import("StackPool.zig");
const Stack = StackPool.Stack;
const StackCache = @This();

pool: *StackPool,
unused: StackPool.Run = .{},
warm: [32]Stack = undefined,
warm_len: usize = 0,

/// Pass the result to `start` or `unreserve`, on this cache or another.
pub fn reserve(cache: *StackCache) error{OutOfMemory}!Stack {
    if (cache.unused.mask == 0) cache.unused = try cache.pool.acquireRun();
    const stack = cache.unused.pop().?;
    errdefer cache.unreserve(stack);
    // `start` has no way to say that the mappings have run out.
    if (stack.needsMappings()) try stack.protect();
    return stack;
}

pub fn unreserve(cache: *StackCache, stack: Stack) void {
    assert(stack.slab.pool == cache.pool);
    if (cache.unused.mask != 0 and cache.unused.slab == stack.slab) {
        assert(cache.unused.mask & stack.bit() == 0); // A stack has one holder.
        cache.unused.mask |= stack.bit();
    } else {
        cache.pool.releaseUnused(cache.unused);
        cache.unused = .{ .slab = stack.slab, .mask = stack.bit() };
    }
}

/// The stack to run on.
pub fn start(cache: *StackCache, reserved: Stack) Stack {
    if (cache.warm_len == 0) {
        // A marker fails only if the kernel has no page for a page table. The first write to the
        // stack needs one too, and there the kernel has no choice but to find it or to kill.
        reserved.protect() catch {};
        return reserved;
    }
    cache.unreserve(reserved);
    cache.warm_len -= 1;
    return cache.warm[cache.warm_len];
}

/// When the cache is full it is an older stack that goes to the pool, not this one.
pub fn release(cache: *StackCache, stack: Stack) void {
    assert(stack.slab.pool == cache.pool);
    if (cache.warm_len == cache.warm.len) {
        cache.warm_len -= 1;
        cache.pool.release(cache.warm[cache.warm_len]);
    }
    cache.warm[cache.warm_len] = stack;
    cache.warm_len += 1;
}

pub fn flush(cache: *StackCache) void {
    for (cache.warm[0..cache.warm_len]) |stack| cache.pool.release(stack);
    cache.pool.releaseUnused(cache.unused);
    cache.* = .{ .pool = cache.pool };
}

test "tasks that run one after another share a stack" {
    var pool: StackPool = .init(std.testing.allocator, .{});
    defer pool.deinit();
    var cache: StackCache = .{ .pool = &pool };
    defer cache.flush();
    var reserved: [200]Stack = undefined;
    for (&reserved) |*stack| stack.* = try cache.reserve();
    for (reserved) |stack| {
        const used = cache.start(stack);
        cache.release(used);
        try std.testing.expectEqual(reserved[0], used);
    }
}
