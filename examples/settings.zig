//! Two bugs on paths that no ordinary test takes, and their repair. `iobench test examples/settings.zig --faults`
//! finds both in `saveHastily`, and nothing in `save`.

const std = @import("std");
const Io = std.Io;

/// A failed write leaves the file open, and the rename can reach the disk before the text does.
pub fn saveHastily(io: Io, dir: Io.Dir, text: []const u8) !void {
    const file = try dir.createFile(io, "settings.tmp", .{});
    try file.writeStreamingAll(io, text);
    file.close(io);
    try dir.rename("settings.tmp", dir, "settings", io);
}

pub fn save(io: Io, dir: Io.Dir, text: []const u8) !void {
    const file = try dir.createFile(io, "settings.tmp", .{});
    defer file.close(io);
    try file.writeStreamingAll(io, text);
    try file.sync(io);
    try dir.rename("settings.tmp", dir, "settings", io);
}

test "saved" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    var buffer: [16]u8 = undefined;
    try saveHastily(io, tmp.dir, "dark");
    try std.testing.expectEqualStrings("dark", try tmp.dir.readFile(io, "settings", &buffer));
    try save(io, tmp.dir, "light");
    try std.testing.expectEqualStrings("light", try tmp.dir.readFile(io, "settings", &buffer));
}
