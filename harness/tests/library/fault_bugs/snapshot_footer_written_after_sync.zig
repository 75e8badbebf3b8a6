//! Right result: all of a snapshot is on disk before it takes the place of the previous one.
//! The footer is still in the write buffer at the sync, so a power cut after the rename leaves a snapshot without it.
const std = @import("std");
const Io = std.Io;

const fixed = false;

const name = "snapshot";
const temporary = "snapshot.new";

/// Replaces the snapshot with `values`, followed by their checksum.
pub fn save(io: Io, dir: Io.Dir, values: []const u32) !void {
    {
        errdefer dir.deleteFile(io, temporary) catch {};
        try writeTemporary(io, dir, values);
        try dir.rename(temporary, dir, name, io);
    }
    try syncDir(io, dir);
}

fn writeTemporary(io: Io, dir: Io.Dir, values: []const u32) !void {
    const file = try dir.createFile(io, temporary, .{});
    defer file.close(io);
    var buffer: [64]u8 = undefined;
    var writer = file.writer(io, &buffer);
    const body = std.mem.sliceAsBytes(values);
    writer.interface.writeAll(body) catch return writer.err.?;
    writer.interface.flush() catch return writer.err.?;
    writer.interface.writeInt(u32, std.hash.Crc32.hash(body), .little) catch return writer.err.?;
    if (!fixed) try file.sync(io);
    writer.interface.flush() catch return writer.err.?;
    if (fixed) try file.sync(io);
}

/// Returns the part of `storage` that holds the values. It needs room for one more, the checksum.
pub fn load(io: Io, dir: Io.Dir, storage: []u32) ![]u32 {
    const file = try dir.openFile(io, name, .{});
    defer file.close(io);
    const bytes = std.mem.sliceAsBytes(storage);
    const length = try file.readPositionalAll(io, bytes, 0);
    if (length < 4 or length % 4 != 0) return error.Corrupt;
    const footer = std.mem.readInt(u32, bytes[length - 4 ..][0..4], .little);
    if (footer != std.hash.Crc32.hash(bytes[0 .. length - 4])) return error.Corrupt;
    return storage[0 .. length / 4 - 1];
}

fn syncDir(io: Io, dir: Io.Dir) !void {
    const file = try dir.openFile(io, ".", .{ .allow_directory = true });
    defer file.close(io);
    try file.sync(io);
}

test "the latest snapshot is loaded" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    try save(io, tmp.dir, &.{ 1, 2, 3 });
    try save(io, tmp.dir, &.{ 5, 8, 13, 21 });
    var storage: [8]u32 = undefined;
    try std.testing.expectEqualSlices(u32, &.{ 5, 8, 13, 21 }, try load(io, tmp.dir, &storage));
}
