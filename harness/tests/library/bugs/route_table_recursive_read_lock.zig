//! Right result: a lookup during an update returns the old or the new default route.
//! The fallback takes the read lock a second time, which blocks for good once a writer is waiting in between.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Routes = struct {
    lock: Io.RwLock = .init,
    ports: [8]?u16 = @splat(null),
    default_port: u16,

    pub fn add(self: *Routes, io: Io, network: u3, port: u16) void {
        self.lock.lockUncancelable(io);
        defer self.lock.unlock(io);
        self.ports[network] = port;
    }

    pub fn setDefault(self: *Routes, io: Io, port: u16) void {
        self.lock.lockUncancelable(io);
        defer self.lock.unlock(io);
        self.default_port = port;
    }

    pub fn getDefault(self: *Routes, io: Io) u16 {
        self.lock.lockSharedUncancelable(io);
        defer self.lock.unlockShared(io);
        return self.default_port;
    }

    pub fn lookup(self: *Routes, io: Io, network: u3) u16 {
        self.lock.lockSharedUncancelable(io);
        defer self.lock.unlockShared(io);
        if (self.ports[network]) |port| return port;
        return if (fixed) self.default_port else self.getDefault(io);
    }
};

test "lookups go on while the default changes" {
    const io = std.testing.io;
    var routes: Routes = .{ .default_port = 1 };
    routes.add(io, 3, 7);
    var update = try io.concurrent(Routes.setDefault, .{ &routes, io, 2 });
    defer update.await(io);
    try std.testing.expectEqual(7, routes.lookup(io, 3));
    const port = routes.lookup(io, 4);
    try std.testing.expect(port == 1 or port == 2);
    update.await(io);
    try std.testing.expectEqual(2, routes.lookup(io, 4));
}
