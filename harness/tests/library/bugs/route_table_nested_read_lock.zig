//! Right result: a lookup during an update gives the old port or the new one.
//! Following an alias takes the read lock a second time, which blocks for good behind a waiting writer.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Route = union(enum) { none, port: u16, alias: usize };

pub const Table = struct {
    lock: Io.RwLock = .init,
    routes: [8]Route = @splat(.none),

    pub fn set(self: *Table, io: Io, service: usize, route: Route) void {
        self.lock.lockUncancelable(io);
        defer self.lock.unlock(io);
        self.routes[service] = route;
    }

    pub fn resolve(self: *Table, io: Io, service: usize) ?u16 {
        self.lock.lockSharedUncancelable(io);
        defer self.lock.unlockShared(io);
        return self.follow(io, service);
    }

    fn follow(self: *Table, io: Io, service: usize) ?u16 {
        return switch (self.routes[service]) {
            .none => null,
            .port => |port| port,
            .alias => |target| if (fixed) self.follow(io, target) else self.resolve(io, target),
        };
    }
};

test "an alias follows its target to a new port" {
    const io = std.testing.io;
    var table: Table = .{};
    table.set(io, 0, .{ .port = 8080 });
    table.set(io, 1, .{ .alias = 0 });
    var update = try io.concurrent(Table.set, .{ &table, io, 0, .{ .port = 9090 } });
    defer update.await(io);
    const during = table.resolve(io, 1);
    try std.testing.expect(during == 8080 or during == 9090);
    update.await(io);
    try std.testing.expectEqual(9090, table.resolve(io, 1));
}
