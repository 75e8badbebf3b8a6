//! Right result: a log whose rotation failed still holds an open segment, and closes it once.
//! The old segment is closed before the next exists, so a failed create leaves a stale handle to be closed again.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// An append-only log, split into numbered segments of bounded size.
pub const Log = struct {
    dir: Io.Dir,
    file: Io.File,
    limit: u64,
    number: u32 = 0,
    size: u64 = 0,

    pub fn create(io: Io, dir: Io.Dir, limit: u64) !Log {
        return .{ .dir = dir, .file = try createSegment(io, dir, 0), .limit = limit };
    }

    pub fn close(self: *Log, io: Io) void {
        self.file.close(io);
    }

    /// The record is on disk when this returns.
    pub fn append(self: *Log, io: Io, record: []const u8) !void {
        if (self.size > 0 and self.size + record.len > self.limit) try self.rotate(io);
        try self.file.writePositionalAll(io, record, self.size);
        try self.file.sync(io);
        self.size += record.len;
    }

    fn rotate(self: *Log, io: Io) !void {
        if (!fixed) self.file.close(io);
        const next = try createSegment(io, self.dir, self.number + 1);
        if (fixed) self.file.close(io);
        self.file = next;
        self.number += 1;
        self.size = 0;
    }
};

fn createSegment(io: Io, dir: Io.Dir, number: u32) !Io.File {
    var buffer: [16]u8 = undefined;
    const name = try std.fmt.bufPrint(&buffer, "{d}.wal", .{number});
    const file = try dir.createFile(io, name, .{ .exclusive = true });
    errdefer dir.deleteFile(io, name) catch {};
    errdefer file.close(io);
    try syncDir(io, dir);
    return file;
}

fn syncDir(io: Io, dir: Io.Dir) !void {
    const file = try dir.openFile(io, ".", .{ .allow_directory = true });
    defer file.close(io);
    try file.sync(io);
}

test "a full segment is followed by a new one" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    var log = try Log.create(io, tmp.dir, 12);
    defer log.close(io);
    for ([_][]const u8{ "a=1;", "bb=22;", "c=333;" }) |record| try log.append(io, record);
    try std.testing.expectEqual(1, log.number);
    try std.testing.expectEqual(6, (try tmp.dir.statFile(io, "1.wal", .{})).size);
}
