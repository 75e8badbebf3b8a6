//! Right result: a failed reload leaves the previous settings in place and usable.
//! An errdefer stays armed after the text is installed, so a failed stat frees it and deinit frees it again.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// Settings from a file of `key=value` lines.
pub const Config = struct {
    gpa: std.mem.Allocator,
    dir: Io.Dir,
    name: []const u8,
    text: []const u8 = "",
    modified: Io.Timestamp = .zero,

    pub fn deinit(self: *Config) void {
        self.gpa.free(self.text);
    }

    pub fn reload(self: *Config, io: Io) !void {
        const file = try self.dir.openFile(io, self.name, .{});
        defer file.close(io);
        const length = try file.length(io);
        if (length > 1 << 20) return error.FileTooBig;
        const text = try self.gpa.alloc(u8, @intCast(length));
        errdefer self.gpa.free(text);
        if (try file.readPositionalAll(io, text, 0) != text.len) return error.FileChanged;
        try validate(text);
        if (!fixed) self.install(text);
        self.modified = (try file.stat(io)).mtime;
        if (fixed) self.install(text);
    }

    /// The result is valid until the next reload.
    pub fn get(self: *const Config, key: []const u8) ?[]const u8 {
        var lines = std.mem.tokenizeScalar(u8, self.text, '\n');
        while (lines.next()) |line| {
            const equals = std.mem.findScalar(u8, line, '=').?;
            if (std.mem.eql(u8, line[0..equals], key)) return line[equals + 1 ..];
        }
        return null;
    }

    fn install(self: *Config, text: []const u8) void {
        self.gpa.free(self.text);
        self.text = text;
    }

    fn validate(text: []const u8) !void {
        var lines = std.mem.tokenizeScalar(u8, text, '\n');
        while (lines.next()) |line| {
            if (std.mem.findScalar(u8, line, '=') == null) return error.BadLine;
        }
    }
};

test "a reload picks up the new value" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    try tmp.dir.writeFile(io, .{ .sub_path = "app.conf", .data = "level=info\nport=80\n" });
    var config: Config = .{ .gpa = std.testing.allocator, .dir = tmp.dir, .name = "app.conf" };
    defer config.deinit();
    try config.reload(io);
    try std.testing.expectEqualStrings("80", config.get("port") orelse "");
    config.name = "next.conf";
    try tmp.dir.writeFile(io, .{ .sub_path = "next.conf", .data = "level=debug\nport=8080\n" });
    try config.reload(io);
    try std.testing.expectEqualStrings("8080", config.get("port") orelse "");
}
