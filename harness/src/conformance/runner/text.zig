//! Text that a case's process leaves for its keeper.

const std = @import("std");

/// Holds its bytes itself, for shared memory. A longer value is cut short.
pub fn Text(comptime capacity: usize) type {
    return struct {
        bytes: [capacity]u8 = undefined,
        len: usize = 0,

        pub fn set(text: *@This(), value: []const u8) void {
            const len = @min(value.len, capacity);
            @memcpy(text.bytes[0..len], value[0..len]);
            text.len = len;
        }

        pub fn get(text: *const @This()) []const u8 {
            return text.bytes[0..@min(text.len, capacity)];
        }

        pub fn printable(text: *const @This(), arena: std.mem.Allocator) ![]const u8 {
            return makePrintable(arena, text.get());
        }
    };
}

/// Valid UTF-8 without control characters, so that it is safe in JSON, XML and a terminal.
pub fn makePrintable(arena: std.mem.Allocator, bytes: []const u8) ![]const u8 {
    const text = try std.fmt.allocPrint(arena, "{f}", .{std.unicode.fmtUtf8(bytes)});
    for (text) |*c| if (std.ascii.isControl(c.*) and c.* != '\n' and c.* != '\t') {
        c.* = '?';
    };
    return text;
}

/// Formats as one word of a shell command.
pub const ShellWord = struct {
    text: []const u8,

    pub fn format(word: ShellWord, w: *std.Io.Writer) std.Io.Writer.Error!void {
        for (word.text) |c| {
            if (!std.ascii.isAlphanumeric(c) and std.mem.findScalar(u8, "/._-+", c) == null) break;
        } else return w.writeAll(word.text);
        try w.writeByte('\'');
        for (word.text) |c| try if (c == '\'') w.writeAll("'\\''") else w.writeByte(c);
        try w.writeByte('\'');
    }
};
