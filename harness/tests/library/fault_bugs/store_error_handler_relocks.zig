//! Right result: a failed sync makes the store read-only and returns the error.
//! The handler of a failed sync calls a public method that takes the mutex it already holds, and deadlocks.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// A file of numbered counters that several tasks may share.
pub const Store = struct {
    file: Io.File,
    mutex: Io.Mutex = .init,
    read_only: bool = false,

    pub fn open(io: Io, dir: Io.Dir, name: []const u8) !Store {
        return .{ .file = try dir.createFile(io, name, .{ .read = true, .truncate = false }) };
    }

    pub fn close(self: *Store, io: Io) void {
        self.file.close(io);
    }

    /// Refuses all further changes.
    pub fn freeze(self: *Store, io: Io) void {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        self.read_only = true;
    }

    pub fn get(self: *Store, io: Io, slot: u32) !u64 {
        try self.mutex.lock(io);
        defer self.mutex.unlock(io);
        return self.readSlot(io, slot);
    }

    pub fn add(self: *Store, io: Io, slot: u32, amount: u64) !void {
        try self.mutex.lock(io);
        defer self.mutex.unlock(io);
        if (self.read_only) return error.ReadOnly;
        var bytes: [8]u8 = undefined;
        std.mem.writeInt(u64, &bytes, try self.readSlot(io, slot) +| amount, .little);
        try self.file.writePositionalAll(io, &bytes, offsetOf(slot));
        self.file.sync(io) catch |err| {
            // After a failed sync the contents of the disk are unknown, so nothing more may be written.
            if (err != error.Canceled) {
                if (fixed) self.read_only = true else self.freeze(io);
            }
            return err;
        };
    }

    fn readSlot(self: *Store, io: Io, slot: u32) !u64 {
        var bytes: [8]u8 = @splat(0);
        _ = try self.file.readPositionalAll(io, &bytes, offsetOf(slot));
        return std.mem.readInt(u64, &bytes, .little);
    }

    fn offsetOf(slot: u32) u64 {
        return @as(u64, slot) * 8;
    }
};

test "counters add up until the store is frozen" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    var store = try Store.open(io, tmp.dir, "counters");
    defer store.close(io);
    try store.add(io, 2, 40);
    try store.add(io, 2, 2);
    store.freeze(io);
    try std.testing.expectError(error.ReadOnly, store.add(io, 2, 1));
    try std.testing.expectEqual(42, try store.get(io, 2));
}
