//! Right result: the lock is given up whether or not its time stamp could be set.
//! A failed touch, which is ignored as harmless, returns before the unlock, so the next holder waits for ever.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// A lock between processes. Its modification time says when it was last used, for the sweeper of old caches.
pub const LockFile = struct {
    file: Io.File,

    pub fn open(io: Io, dir: Io.Dir, name: []const u8) !LockFile {
        return .{ .file = try dir.createFile(io, name, .{ .truncate = false }) };
    }

    pub fn close(self: LockFile, io: Io) void {
        self.file.close(io);
    }

    pub fn acquire(self: LockFile, io: Io) !void {
        try self.file.lock(io, .exclusive);
    }

    pub fn release(self: LockFile, io: Io) void {
        const protection = io.swapCancelProtection(.blocked);
        defer _ = io.swapCancelProtection(protection);
        // An old time stamp costs a rebuild at worst.
        self.file.setTimestampsNow(io) catch if (!fixed) return;
        self.file.unlock(io);
    }
};

/// Makes the first numbered build folder that is not there yet, and returns its number.
pub fn claimBuildNumber(io: Io, dir: Io.Dir, lock: LockFile) !u32 {
    try lock.acquire(io);
    defer lock.release(io);
    var number: u32 = 1;
    while (true) : (number += 1) {
        var buffer: [24]u8 = undefined;
        const name = try std.fmt.bufPrint(&buffer, "build-{d}", .{number});
        dir.access(io, name, .{}) catch |err| switch (err) {
            error.FileNotFound => {
                try dir.createDir(io, name, .default_dir);
                return number;
            },
            else => return err,
        };
    }
}

test "two users of one lock file take turns" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    const first: LockFile = try .open(io, tmp.dir, "lock");
    defer first.close(io);
    const second: LockFile = try .open(io, tmp.dir, "lock");
    defer second.close(io);
    try std.testing.expectEqual(1, try claimBuildNumber(io, tmp.dir, first));
    try std.testing.expectEqual(2, try claimBuildNumber(io, tmp.dir, second));
    try std.testing.expectEqual(3, try claimBuildNumber(io, tmp.dir, first));
}
