//! Right result: a walk that fails frees each collected path exactly once.
//! A folder's path is still freed on error after the index took it, so any failure below the top frees it twice.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// The table of contents of an archive: every file and folder below a root.
pub const Index = struct {
    gpa: std.mem.Allocator,
    members: std.ArrayList(Member) = .empty,

    pub const Member = struct { path: []u8, size: u64 };

    pub fn deinit(self: *Index) void {
        for (self.members.items) |member| self.gpa.free(member.path);
        self.members.deinit(self.gpa);
    }

    pub fn totalSize(self: *const Index) u64 {
        var total: u64 = 0;
        for (self.members.items) |member| total += member.size;
        return total;
    }

    /// Adds the contents of the folder `name`, which the archive will call `prefix`.
    pub fn addTree(self: *Index, io: Io, parent: Io.Dir, name: []const u8, prefix: []const u8) anyerror!void {
        const dir = try parent.openDir(io, name, .{ .iterate = true });
        defer dir.close(io);
        var entries = dir.iterate();
        while (try entries.next(io)) |entry| {
            const path = try std.mem.concat(self.gpa, u8, &.{ prefix, "/", entry.name });
            var ours = true;
            errdefer if (ours) self.gpa.free(path);
            const is_folder = entry.kind == .directory;
            const size = if (is_folder) 0 else (try dir.statFile(io, entry.name, .{})).size;
            // A folder comes before its contents, so that unpacking can go in order.
            try self.members.append(self.gpa, .{ .path = path, .size = size });
            if (fixed) ours = false;
            if (is_folder) try self.addTree(io, dir, entry.name, path);
        }
    }
};

test "the index lists a nested tree" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    try tmp.dir.createDirPath(io, "project/src");
    try tmp.dir.writeFile(io, .{ .sub_path = "project/readme", .data = "hello" });
    try tmp.dir.writeFile(io, .{ .sub_path = "project/src/main.c", .data = "int x;" });
    var index: Index = .{ .gpa = std.testing.allocator };
    defer index.deinit();
    try index.addTree(io, tmp.dir, "project", "project-1.0");
    try std.testing.expectEqual(3, index.members.items.len);
    try std.testing.expectEqual(11, index.totalSize());
}
