//! Right result: a plugin is either not found or found complete.
//! Registering lists the name under one lock and only then stores the details under another.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Details = struct { version: u32 };

pub const Registry = struct {
    next_id: std.atomic.Value(usize) = .init(0),
    names_mutex: Io.Mutex = .init,
    names: [capacity]?[]const u8 = @splat(null),
    details_mutex: Io.Mutex = .init,
    details: [capacity]?Details = @splat(null),

    const capacity = 8;

    pub fn register(self: *Registry, io: Io, name: []const u8, details: Details) error{Full}!void {
        const id = self.next_id.fetchAdd(1, .monotonic);
        if (id >= capacity) return error.Full;
        if (fixed) self.store(io, id, details);
        self.list(io, id, name);
        if (!fixed) self.store(io, id, details);
    }

    pub fn find(self: *Registry, io: Io, name: []const u8) ?Details {
        const id = self.idOf(io, name) orelse return null;
        self.details_mutex.lockUncancelable(io);
        defer self.details_mutex.unlock(io);
        return self.details[id].?;
    }

    fn idOf(self: *Registry, io: Io, name: []const u8) ?usize {
        self.names_mutex.lockUncancelable(io);
        defer self.names_mutex.unlock(io);
        for (self.names, 0..) |listed, id| {
            if (std.mem.eql(u8, listed orelse continue, name)) return id;
        }
        return null;
    }

    fn list(self: *Registry, io: Io, id: usize, name: []const u8) void {
        self.names_mutex.lockUncancelable(io);
        defer self.names_mutex.unlock(io);
        self.names[id] = name;
    }

    fn store(self: *Registry, io: Io, id: usize, details: Details) void {
        self.details_mutex.lockUncancelable(io);
        defer self.details_mutex.unlock(io);
        self.details[id] = details;
    }
};

test "a plugin can be looked up while it loads" {
    const io = std.testing.io;
    var registry: Registry = .{};
    var loader = try io.concurrent(Registry.register, .{ &registry, io, "gzip", Details{ .version = 3 } });
    defer loader.await(io) catch {};
    if (registry.find(io, "gzip")) |early| try std.testing.expectEqual(3, early.version);
    try loader.await(io);
    try std.testing.expectEqual(3, registry.find(io, "gzip").?.version);
}
