//! A core's runnable tasks, first in first out. Only its holder adds; any core may steal from
//! the oldest, which are in a ring. The rest wait in a list that is the holder's alone.

const std = @import("std");
const assert = std.debug.assert;
const Fifo = @import("loop").Fifo;
const Task = @import("io").Task;
const RunQueue = @This();

/// Takers read slots and then move `head` by compare-and-swap, so a stale read is thrown away.
/// The swap releases and `push` acquires, so a slot is read before it is overwritten.
head: std.atomic.Value(u32) align(std.atomic.cache_line) = .init(0),
/// Stored with release and loaded with acquire, which hands the task to its taker.
tail: std.atomic.Value(u32) = .init(0),
overflow: Fifo(Task) = .{},
/// Others read it only as a hint, so monotonic.
overflow_len: std.atomic.Value(usize) = .init(0),
/// The thieves'. It guards no data, so monotonic.
mark: std.atomic.Value(Mark) align(std.atomic.cache_line) = .init(.{}),
slots: [capacity]std.atomic.Value(*Task) align(std.atomic.cache_line) = undefined,

pub const capacity = 2048;

/// Where the tail was at some time.
const Mark = packed struct(u64) { tail: u32 = 0, at_us: u32 = 0 };

pub inline fn len(queue: *const RunQueue) usize {
    return queue.stealableLen() + queue.overflow_len.load(.monotonic);
}

pub inline fn stealableLen(queue: *const RunQueue) u32 {
    const head = queue.head.load(.acquire);
    return queue.tail.load(.acquire) -% head;
}

pub inline fn push(queue: *RunQueue, task: *Task) void {
    if (queue.overflow.isEmpty() and queue.stealableLen() < capacity) queue.append(task) else queue.spill(task);
}

inline fn append(queue: *RunQueue, task: *Task) void {
    if (std.debug.runtime_safety) assert(queue.stealableLen() < capacity);
    const tail = queue.tail.load(.monotonic);
    queue.slots[tail % capacity].store(task, .monotonic);
    queue.tail.store(tail +% 1, .release);
}

noinline fn spill(queue: *RunQueue, task: *Task) void {
    queue.overflow.push(task);
    queue.overflow_len.store(queue.overflow_len.raw + 1, .monotonic);
    queue.refill();
}

noinline fn refill(queue: *RunQueue) void {
    const count = @min(capacity - queue.stealableLen(), queue.overflow_len.raw);
    for (0..count) |_| queue.append(queue.overflow.pop().?);
    queue.overflow_len.store(queue.overflow_len.raw - count, .monotonic);
    assert(queue.overflow.isEmpty() == (queue.overflow_len.raw == 0));
}

/// For the holder.
pub inline fn pop(queue: *RunQueue, has_thieves: bool) ?*Task {
    while (true) {
        if (!queue.overflow.isEmpty()) queue.refill();
        const head = queue.head.load(.acquire);
        assert(queue.tail.raw -% head <= capacity);
        if (head == queue.tail.raw) {
            if (queue.overflow.isEmpty()) return null else continue;
        }
        const task = queue.slots[head % capacity].load(.monotonic);
        if (!has_thieves) {
            queue.head.store(head +% 1, .monotonic);
        } else if (queue.head.cmpxchgWeak(head, head +% 1, .acq_rel, .monotonic) != null) continue;
        return task;
    }
}

pub const Look = enum {
    /// Nothing waits, and nothing was queued since the last look.
    idle,
    busy,
    /// A task has been waiting since a look that was at least `patience_us` ago.
    stale,
};

/// For a thief, which learns how long tasks wait here by marking the queue and coming back.
pub fn look(queue: *RunQueue, now_us: u32, patience_us: u32) Look {
    const head = queue.head.load(.acquire);
    const tail = queue.tail.load(.acquire);
    const mark = queue.mark.load(.monotonic);
    const marked_len = mark.tail -% head;
    if (marked_len != 0 and marked_len <= tail -% head)
        return if (now_us -% mark.at_us >= patience_us) .stale else .busy;
    if (mark.tail == tail) return .idle;
    queue.mark.store(.{ .tail = tail, .at_us = now_us }, .monotonic);
    return .busy;
}

/// Moves the older half of the ring, rounded up, to the caller's own queue, which must be empty.
pub fn stealHalf(victim: *RunQueue, own: *RunQueue) bool {
    const own_tail = own.tail.load(.monotonic);
    assert(own.len() == 0);
    while (true) {
        const head = victim.head.load(.acquire);
        const available = victim.tail.load(.acquire) -% head;
        if (available == 0) return false;
        if (available > capacity) continue; // The head moved on between the two loads.
        const count = available - available / 2;
        for (0..count) |i| {
            const task = victim.slots[(head + i) % capacity].load(.monotonic);
            own.slots[(own_tail + i) % capacity].store(task, .monotonic);
        }
        if (victim.head.cmpxchgWeak(head, head +% count, .acq_rel, .monotonic) != null) continue;
        own.tail.store(own_tail +% count, .release);
        return true;
    }
}

test "with thieves at work, each task is taken exactly once" {
    const Trial = struct {
        queue: RunQueue = .{ .head = .init(0xffff_ff00), .tail = .init(0xffff_ff00) },
        tasks: [20_000]Task = @splat(.{}),
        pushed_all: std.atomic.Value(bool) = .init(false),

        fn count(task: *Task) void {
            _ = task.state.fetchAdd(1, .monotonic);
        }

        fn steal(trial: *@This()) void {
            var own: RunQueue = .{};
            while (!trial.pushed_all.load(.acquire)) {
                if (trial.queue.stealHalf(&own)) while (own.pop(false)) |task| count(task);
            }
        }
    };
    const trial = try std.testing.allocator.create(Trial);
    defer std.testing.allocator.destroy(trial);
    trial.* = .{};
    var thieves: [2]std.Thread = undefined;
    for (&thieves) |*thief| thief.* = try .spawn(.{}, Trial.steal, .{trial});
    for (&trial.tasks, 0..) |*task, i| {
        trial.queue.push(task);
        if (i % 3 == 0) if (trial.queue.pop(true)) |oldest| Trial.count(oldest);
    }
    while (trial.queue.pop(true)) |task| Trial.count(task);
    trial.pushed_all.store(true, .release);
    for (thieves) |thief| thief.join();
    for (&trial.tasks) |*task| try std.testing.expectEqual(1, task.state.raw);
}

test "a queue is stale only while a task from an old look is still there" {
    var queue: RunQueue = .{};
    var tasks: [2]Task = @splat(.{});
    try std.testing.expectEqual(.idle, queue.look(0, 50));
    queue.push(&tasks[0]);
    try std.testing.expectEqual(.busy, queue.look(100, 50));
    try std.testing.expectEqual(.busy, queue.look(149, 50));
    try std.testing.expectEqual(.stale, queue.look(150, 50));
    queue.push(&tasks[1]);
    try std.testing.expectEqual(&tasks[0], queue.pop(true));
    try std.testing.expectEqual(.busy, queue.look(300, 50));
    try std.testing.expectEqual(&tasks[1], queue.pop(true));
    try std.testing.expectEqual(.idle, queue.look(400, 50));
}
