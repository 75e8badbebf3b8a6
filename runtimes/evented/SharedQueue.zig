//! Runnable tasks that are no core's yet: those that a thread without a core has woken or started.

const std = @import("std");
const ThreadLock = @import("fiber").ThreadLock;
const Fifo = @import("loop").Fifo;
const Task = @import("io").Task;
const SharedQueue = @This();

lock: ThreadLock = .{},
tasks: Fifo(Task) = .{},
/// Changes under the lock. Sequentially consistent, as half of the handshake in `Idlers`.
count: std.atomic.Value(usize) = .init(0),

/// Bounds the time under the lock.
const share_max = 256;

pub fn isEmpty(queue: *const SharedQueue) bool {
    return queue.count.load(.seq_cst) == 0;
}

pub fn push(queue: *SharedQueue, task: *Task) void {
    queue.lock.acquire();
    defer queue.lock.release();
    queue.tasks.push(task);
    _ = queue.count.fetchAdd(1, .seq_cst);
}

/// What one core should take: all of a few, since it may be the only one awake.
pub fn takeShare(queue: *SharedQueue, core_count: usize) Fifo(Task) {
    var share: Fifo(Task) = .{};
    if (queue.isEmpty()) return share;
    queue.lock.acquire();
    defer queue.lock.release();
    const waiting = queue.count.load(.monotonic);
    const count = @min(waiting, waiting / core_count + 16, share_max);
    for (0..count) |_| share.push(queue.tasks.pop().?);
    std.debug.assert(queue.tasks.isEmpty() == (count == waiting));
    _ = queue.count.fetchSub(count, .seq_cst);
    return share;
}
