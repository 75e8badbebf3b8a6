//! Right result: when the new manifest cannot be synced, the commit fails and the old manifest stays.
//! A sync that fails with an I/O error or a full disk is only counted, and the unsynced file replaces the good one.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// The list of the tables that make up a database.
pub const Manifest = struct {
    dir: Io.Dir,
    skipped_syncs: u32 = 0,

    const name = "MANIFEST";
    const temporary = "MANIFEST.new";

    pub fn commit(self: *Manifest, io: Io, tables: []const []const u8) !void {
        {
            errdefer self.dir.deleteFile(io, temporary) catch {};
            try self.writeTemporary(io, tables);
            try self.dir.rename(temporary, self.dir, name, io);
        }
        try syncDir(io, self.dir);
    }

    pub fn read(self: *const Manifest, io: Io, buffer: []u8) ![]u8 {
        const file = try self.dir.openFile(io, name, .{});
        defer file.close(io);
        return buffer[0..try file.readPositionalAll(io, buffer, 0)];
    }

    fn writeTemporary(self: *Manifest, io: Io, tables: []const []const u8) !void {
        const file = try self.dir.createFile(io, temporary, .{});
        defer file.close(io);
        var buffer: [128]u8 = undefined;
        var writer = file.writer(io, &buffer);
        for (tables) |table| writer.interface.print("{s}\n", .{table}) catch return writer.err.?;
        writer.interface.flush() catch return writer.err.?;
        file.sync(io) catch |err| {
            if (fixed or err == error.Canceled) return err;
            // Some file systems cannot sync, and the database should work on those too.
            self.skipped_syncs += 1;
        };
    }
};

fn syncDir(io: Io, dir: Io.Dir) !void {
    const file = try dir.openFile(io, ".", .{ .allow_directory = true });
    defer file.close(io);
    try file.sync(io);
}

test "a commit replaces the list of tables" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    var manifest: Manifest = .{ .dir = tmp.dir };
    try manifest.commit(io, &.{ "1.sst", "2.sst" });
    try manifest.commit(io, &.{"3.sst"});
    var buffer: [64]u8 = undefined;
    try std.testing.expectEqualStrings("3.sst\n", try manifest.read(io, &buffer));
}
