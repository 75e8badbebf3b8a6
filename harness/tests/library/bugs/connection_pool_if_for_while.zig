//! Right result: clients take turns on the connections, and every query is counted.
//! A woken client does not look again, although another one may have taken the connection first.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Connection = struct { queries: u32 = 0 };

pub const Pool = struct {
    mutex: Io.Mutex = .init,
    returned: Io.Condition = .init,
    idle: [4]*Connection = undefined,
    idle_count: usize = 0,

    pub fn take(self: *Pool, io: Io) *Connection {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        if (fixed) {
            while (self.idle_count == 0) self.returned.waitUncancelable(io, &self.mutex);
        } else {
            if (self.idle_count == 0) self.returned.waitUncancelable(io, &self.mutex);
        }
        self.idle_count -= 1;
        return self.idle[self.idle_count];
    }

    pub fn give(self: *Pool, io: Io, connection: *Connection) void {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        self.idle[self.idle_count] = connection;
        self.idle_count += 1;
        self.returned.signal(io);
    }

    pub fn query(self: *Pool, io: Io) void {
        const connection = self.take(io);
        defer self.give(io, connection);
        connection.queries += 1;
    }
};

test "three clients share one connection" {
    const io = std.testing.io;
    var connection: Connection = .{};
    var pool: Pool = .{};
    pool.give(io, &connection);
    var clients: Io.Group = .init;
    defer clients.cancel(io);
    for (0..3) |_| try clients.concurrent(io, Pool.query, .{ &pool, io });
    try clients.await(io);
    try std.testing.expectEqual(3, connection.queries);
    try std.testing.expectEqual(1, pool.idle_count);
}
