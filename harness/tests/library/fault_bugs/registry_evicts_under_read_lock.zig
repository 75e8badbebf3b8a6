//! Right result: an asset that cannot be read is dropped from the registry and the error is returned.
//! After a failed read the eviction asks for the write lock while the same task still holds the read lock.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// Keeps asset files open, so that many tasks can read them at once. Names must outlive the registry.
pub const Registry = struct {
    gpa: std.mem.Allocator,
    lock: Io.RwLock = .init,
    files: std.StringHashMapUnmanaged(Io.File) = .empty,

    pub fn deinit(self: *Registry, io: Io) void {
        var files = self.files.valueIterator();
        while (files.next()) |file| file.close(io);
        self.files.deinit(self.gpa);
    }

    pub fn register(self: *Registry, io: Io, dir: Io.Dir, name: []const u8) !void {
        const file = try dir.openFile(io, name, .{});
        errdefer file.close(io);
        self.lock.lockUncancelable(io);
        defer self.lock.unlock(io);
        if (try self.files.fetchPut(self.gpa, name, file)) |old| old.value.close(io);
    }

    pub fn evict(self: *Registry, io: Io, name: []const u8) void {
        self.lock.lockUncancelable(io);
        defer self.lock.unlock(io);
        if (self.files.fetchRemove(name)) |old| old.value.close(io);
    }

    /// Reads an asset. One whose file has gone bad is evicted, so that it can be registered afresh.
    pub fn read(self: *Registry, io: Io, name: []const u8, buffer: []u8) ![]u8 {
        var bad = false;
        defer if (bad) self.evict(io, name);
        try self.lock.lockShared(io);
        defer self.lock.unlockShared(io);
        const file = self.files.get(name) orelse return error.UnknownAsset;
        const len = file.readPositionalAll(io, buffer, 0) catch |err| switch (err) {
            error.Canceled, error.SystemResources => return err,
            else => {
                if (fixed) bad = true else self.evict(io, name);
                return err;
            },
        };
        return buffer[0..len];
    }
};

test "assets are read until they are evicted" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    try tmp.dir.writeFile(io, .{ .sub_path = "site.css", .data = "body {}" });
    var registry: Registry = .{ .gpa = std.testing.allocator };
    defer registry.deinit(io);
    try registry.register(io, tmp.dir, "site.css");
    var buffer: [32]u8 = undefined;
    try std.testing.expectEqualStrings("body {}", try registry.read(io, "site.css", &buffer));
    registry.evict(io, "site.css");
    try std.testing.expectError(error.UnknownAsset, registry.read(io, "site.css", &buffer));
}
