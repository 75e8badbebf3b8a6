//! Right result: a waiter that is canceled just as it is handed a permit passes the permit on.
//! When a release comes between a waiter's cancel and its leaving the line, the permit is lost and the rest hang.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// A semaphore that serves its waiters in the order in which they came.
pub const FairSemaphore = struct {
    permits: usize,
    mutex: Io.Mutex = .init,
    line: std.DoublyLinkedList = .{},

    const Waiter = struct { node: std.DoublyLinkedList.Node = .{}, granted: Io.Event = .unset };

    pub fn acquire(self: *FairSemaphore, io: Io) Io.Cancelable!void {
        var waiter: Waiter = .{};
        {
            try self.mutex.lock(io);
            defer self.mutex.unlock(io);
            if (self.permits > 0) {
                self.permits -= 1;
                return;
            }
            self.line.append(&waiter.node);
        }
        const result = waiter.granted.wait(io);
        // Taking the mutex also makes sure that the releasing task has finished with `waiter`.
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        result catch |err| {
            if (!waiter.granted.isSet()) {
                self.line.remove(&waiter.node);
            } else if (fixed) self.handOver(io);
            return err;
        };
    }

    pub fn release(self: *FairSemaphore, io: Io) void {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        self.handOver(io);
    }

    fn handOver(self: *FairSemaphore, io: Io) void {
        if (self.line.popFirst()) |node| {
            const waiter: *Waiter = @fieldParentPtr("node", node);
            waiter.granted.set(io);
        } else self.permits += 1;
    }
};

fn work(io: Io, semaphore: *FairSemaphore, count: *usize) Io.Cancelable!void {
    for (0..2) |_| {
        try semaphore.acquire(io);
        defer semaphore.release(io);
        const seen = count.*;
        try io.sleep(.fromMilliseconds(1), .awake);
        count.* = seen + 1;
    }
}

test "one permit lets in one task at a time" {
    const io = std.testing.io;
    var semaphore: FairSemaphore = .{ .permits = 1 };
    var count: usize = 0;
    var group: Io.Group = .init;
    defer group.cancel(io);
    for (0..3) |_| try group.concurrent(io, work, .{ io, &semaphore, &count });
    try group.await(io);
    try std.testing.expectEqual(6, count);
    try std.testing.expectEqual(1, semaphore.permits);
}
