//! Right result: a rotation that fails leaves a log that can still be closed, once.
//! The old handle stays in the log after its close, so a failed rename or create leads to a second close.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Log = struct {
    dir: Io.Dir,
    limit: u64,
    file: ?Io.File = null,
    size: u64 = 0,
    generation: u32 = 0,

    const live_name = "app.log";

    pub fn deinit(self: *Log, io: Io) void {
        if (self.file) |file| file.close(io);
        self.* = undefined;
    }

    /// Appends a line, first moving the log aside if the line would take it over the limit.
    pub fn append(self: *Log, io: Io, line: []const u8) !void {
        if (self.file == null) try self.open(io);
        if (self.size > 0 and self.size + line.len > self.limit) try self.rotate(io);
        try self.file.?.writePositionalAll(io, line, self.size);
        self.size += line.len;
    }

    fn open(self: *Log, io: Io) !void {
        const file = try self.dir.createFile(io, live_name, .{ .truncate = false });
        errdefer file.close(io);
        self.size = try file.length(io);
        self.file = file;
    }

    fn rotate(self: *Log, io: Io) !void {
        var buffer: [32]u8 = undefined;
        const name = try std.fmt.bufPrint(&buffer, live_name ++ ".{d}", .{self.generation + 1});
        const old = self.file.?;
        try old.sync(io);
        old.close(io);
        if (fixed) self.file = null;
        try self.dir.rename(live_name, self.dir, name, io);
        self.generation += 1;
        try self.syncNames(io);
        try self.open(io);
    }

    fn syncNames(self: *Log, io: Io) !void {
        const folder = try self.dir.openFile(io, ".", .{});
        defer folder.close(io);
        try folder.sync(io);
    }
};

test "full logs are moved aside" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    var log: Log = .{ .dir = tmp.dir, .limit = 12 };
    defer log.deinit(io);
    for ([_][]const u8{ "one\n", "two\n", "three\n", "four\n" }) |line| try log.append(io, line);
    try std.testing.expectEqual(1, log.generation);
    try std.testing.expectEqual(8, (try tmp.dir.statFile(io, "app.log.1", .{})).size);
    try std.testing.expectEqual(11, (try tmp.dir.statFile(io, "app.log", .{})).size);
}
