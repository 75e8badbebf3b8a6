//! Right result: a task canceled while it waits for a connection leaves the line, and no connection is lost.
//! A canceled acquire leaves its stack node in the list, so a later release hands the connection to a dead frame.
const std = @import("std");
const Io = std.Io;

const fixed = false;

const capacity = 4;

/// Lends connections to tasks in the order in which they ask.
pub const Pool = struct {
    mutex: Io.Mutex = .init,
    idle: [capacity]Io.net.Stream = undefined,
    idle_count: usize = 0,
    total: usize = 0,
    waiters: std.DoublyLinkedList = .{},

    const Waiter = struct {
        node: std.DoublyLinkedList.Node = .{},
        stream: ?Io.net.Stream = null,
        served: Io.Event = .unset,
    };

    pub fn init(io: Io, address: Io.net.IpAddress, size: usize) !Pool {
        std.debug.assert(size > 0 and size <= capacity);
        var self: Pool = .{};
        errdefer self.deinit(io);
        for (self.idle[0..size]) |*stream| {
            stream.* = try address.connect(io, .{ .mode = .stream });
            self.idle_count += 1;
            self.total += 1;
        }
        return self;
    }

    /// Every connection must have been released.
    pub fn deinit(self: *Pool, io: Io) void {
        std.debug.assert(self.idle_count == self.total);
        for (self.idle[0..self.idle_count]) |stream| stream.close(io);
    }

    pub fn acquire(self: *Pool, io: Io) Io.Cancelable!Io.net.Stream {
        try self.mutex.lock(io);
        defer self.mutex.unlock(io);
        if (self.idle_count > 0) {
            self.idle_count -= 1;
            return self.idle[self.idle_count];
        }
        var waiter: Waiter = .{};
        self.waiters.append(&waiter.node);
        self.mutex.unlock(io);
        const waited = waiter.served.wait(io);
        self.mutex.lockUncancelable(io);
        waited catch |err| {
            // A connection may have arrived together with the cancel.
            if (waiter.stream) |stream| {
                self.handOn(io, stream);
            } else if (fixed) {
                self.waiters.remove(&waiter.node);
            }
            return err;
        };
        return waiter.stream.?;
    }

    pub fn release(self: *Pool, io: Io, stream: Io.net.Stream) void {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        self.handOn(io, stream);
    }

    fn handOn(self: *Pool, io: Io, stream: Io.net.Stream) void {
        if (self.waiters.popFirst()) |node| {
            const waiter: *Waiter = @alignCast(@fieldParentPtr("node", node));
            waiter.stream = stream;
            waiter.served.set(io);
        } else {
            self.idle[self.idle_count] = stream;
            self.idle_count += 1;
        }
    }
};

fn ping(io: Io, pool: *Pool) !void {
    const stream = try pool.acquire(io);
    defer pool.release(io, stream);
    var writer = stream.writer(io, &.{});
    writer.interface.writeAll("ping\n") catch return writer.err.?;
}

test "a second user gets the connection after the first" {
    const io = std.testing.io;
    var server = try (Io.net.IpAddress{ .ip4 = .loopback(0) }).listen(io, .{});
    defer server.deinit(io);
    var pool = try Pool.init(io, server.socket.address, 1);
    defer pool.deinit(io);
    var second = held: {
        const stream = try pool.acquire(io);
        defer pool.release(io, stream);
        var task = try io.concurrent(ping, .{ io, &pool });
        errdefer task.cancel(io) catch {};
        try io.sleep(.fromMilliseconds(10), .awake);
        break :held task;
    };
    try second.await(io);
    try std.testing.expectEqual(1, pool.idle_count);
}
