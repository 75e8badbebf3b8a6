//! Right result: a borrower that gives up leaves the pool with all its connections.
//! When the timer wins the select, a connection that the losing branch has just taken is thrown away.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Pool = struct {
    idle: Io.Queue(u32),

    const Outcome = union(enum) {
        taken: (Io.QueueClosedError || Io.Cancelable)!u32,
        expired: Io.Cancelable!void,
    };

    pub fn release(self: *Pool, io: Io, connection: u32) void {
        self.idle.putOneUncancelable(io, connection) catch {};
    }

    /// Returns null if no connection comes free in time.
    pub fn acquire(self: *Pool, io: Io, patience: Io.Duration) !?u32 {
        var outcomes: [2]Outcome = undefined;
        var select: Io.Select(Outcome) = .init(io, &outcomes);
        defer self.abandon(io, &select);
        try select.concurrent(.taken, Io.Queue(u32).getOne, .{ &self.idle, io });
        try select.concurrent(.expired, Io.sleep, .{ io, patience, .awake });
        return switch (try select.await()) {
            .taken => |connection| try connection,
            .expired => null,
        };
    }

    fn abandon(self: *Pool, io: Io, select: *Io.Select(Outcome)) void {
        if (!fixed) return select.cancelDiscard();
        while (select.cancel()) |outcome| switch (outcome) {
            .taken => |connection| self.release(io, connection catch continue),
            .expired => {},
        };
    }
};

fn slowQuery(pool: *Pool, io: Io, connection: u32) Io.Cancelable!void {
    defer pool.release(io, connection);
    try io.sleep(.fromMilliseconds(100), .awake);
}

test "an impatient borrower does not shrink the pool" {
    const io = std.testing.io;
    var storage: [2]u32 = undefined;
    var pool: Pool = .{ .idle = .init(&storage) };
    pool.release(io, 7);
    const only = try pool.idle.getOne(io);
    var query = try io.concurrent(slowQuery, .{ &pool, io, only });
    defer query.cancel(io) catch {};
    if (try pool.acquire(io, .fromMilliseconds(10))) |connection| pool.release(io, connection);
    try query.await(io);
    var left: [2]u32 = undefined;
    try std.testing.expectEqual(1, try pool.idle.get(io, &left, 0));
}
