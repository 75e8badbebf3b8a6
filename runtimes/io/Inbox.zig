//! Tasks that other threads hand to one thread, and that thread's promise to wake for them.

const std = @import("std");
const Fifo = @import("loop").Fifo;
const Task = @import("Task.zig");
const Inbox = @This();

// All of it is sequentially consistent. The sender stores a task and reads `asleep`; the owner
// stores `asleep` and reads the tasks; with any weaker order both could miss the other.
newest: std.atomic.Value(?*Task) = .init(null),
asleep: std.atomic.Value(bool) = .init(false),

/// Returns true if the sender must now wake the owner's loop.
pub fn push(inbox: *Inbox, task: *Task) bool {
    task.next = inbox.newest.load(.monotonic);
    while (inbox.newest.cmpxchgWeak(task.next, task, .seq_cst, .monotonic)) |newer| task.next = newer;
    return inbox.asleep.swap(false, .seq_cst);
}

/// Only a hint, so monotonic.
pub fn isEmpty(inbox: *const Inbox) bool {
    return inbox.newest.load(.monotonic) == null;
}

/// For the owner. Oldest first.
pub fn take(inbox: *Inbox) Fifo(Task) {
    if (inbox.isEmpty()) return .{};
    var rest = inbox.newest.swap(null, .seq_cst);
    var tasks: Fifo(Task) = .{ .tail = rest };
    while (rest) |task| {
        rest = task.next;
        task.next = tasks.head;
        tasks.head = task;
    }
    return tasks;
}

/// For the owner: runs its loop, which sleeps only while the inbox is empty.
pub fn sleep(inbox: *Inbox, loop: anytype, limit_ns: ?u64) void {
    if (std.debug.runtime_safety) std.debug.assert(!inbox.isAsleep());
    inbox.asleep.store(true, .seq_cst);
    loop.run(if (inbox.newest.load(.seq_cst) == null) limit_ns else 0);
    inbox.asleep.store(false, .seq_cst);
}

pub fn isAsleep(inbox: *const Inbox) bool {
    return inbox.asleep.load(.seq_cst);
}

test "tasks come out in the order they went in" {
    var inbox: Inbox = .{};
    var tasks: [3]Task = @splat(.{});
    for (&tasks) |*task| try std.testing.expect(!inbox.push(task));
    var taken = inbox.take();
    for (&tasks) |*task| try std.testing.expectEqual(task, taken.pop());
    try std.testing.expect(taken.isEmpty() and inbox.take().isEmpty());
}
