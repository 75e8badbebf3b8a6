//! The runner's side of a search with faults: it tells a keeper whose code a return address is in. Reading the
//! program's debug information is slow, so only the runner does it.

const std = @import("std");
const path = std.Io.Dir.path;
const Library = @import("iobench").conformance.Suite.Library;
const source = @import("source.zig");
const stacks = @import("../stacks.zig");
const Lines = @This();

arena: std.mem.Allocator,
io: std.Io,
library: ?Library,
known: std.AutoHashMapUnmanaged(usize, Line) = .empty,
files: std.StringHashMapUnmanaged([]const source.Marks) = .empty,

pub const Line = struct {
    /// The packages that the library uses count as part of it.
    owner: enum { other, library, @"test" } = .other,
    function: []const u8 = "",
    file: []const u8 = "",
    number: u64 = 0,
    marks: source.Marks = .{},

    pub fn format(line: Line, w: *std.Io.Writer) std.Io.Writer.Error!void {
        try w.print("{s}:{d}", .{ line.file, line.number });
    }

    pub fn isInFunctionOf(line: Line, other: Line) bool {
        return std.mem.eql(u8, line.function, other.function) and std.mem.eql(u8, line.file, other.file);
    }
};

const source_size_max = 16 * 1024 * 1024;

pub fn describe(lines: *Lines, stack: stacks.Stack) ![]const Line {
    const found = try lines.arena.alloc(Line, stack.len);
    for (found, stack) |*line, offset| {
        const entry = try lines.known.getOrPut(lines.arena, offset);
        if (!entry.found_existing) entry.value_ptr.* = try lines.lineAt(offset);
        line.* = entry.value_ptr.*;
    }
    return found;
}

fn lineAt(lines: *Lines, offset: usize) !Line {
    const frames = try stacks.frames(lines.arena, lines.io, &.{offset}, 1);
    if (frames.len == 0) return .{};
    const library = lines.library.?;
    const file = try path.resolve(lines.arena, &.{ library.sources, frames[0].file });
    const name = within(library.sources, file) orelse path.basename(file);
    var line: Line = .{ .function = frames[0].function, .file = name, .number = frames[0].line };
    for (library.foreign) |folder| if (within(folder, file)) |rest| {
        // This part of std is a library like any other.
        line.file = rest[std.mem.find(u8, rest, "std/http") orelse return line ..];
    };
    const marks = try lines.marksOf(file, line.file);
    if (line.number -% 1 < marks.len) line.marks = marks[@intCast(line.number - 1)];
    if (line.marks.container.len > 0 and !line.marks.is_test and !std.mem.eql(u8, line.marks.container, line.function))
        line.function = try std.mem.concat(lines.arena, u8, &.{ line.marks.container, ".", line.function });
    line.owner = if (line.marks.is_test) .@"test" else .library;
    return line;
}

fn within(folder: []const u8, file: []const u8) ?[]const u8 {
    return std.mem.cutPrefix(u8, std.mem.cutPrefix(u8, file, folder) orelse return null, "/");
}

fn marksOf(lines: *Lines, file: []const u8, name: []const u8) ![]const source.Marks {
    if (lines.files.get(file)) |known| return known;
    // C code, and code whose source has gone, has no marks.
    const text = if (std.mem.endsWith(u8, file, ".zig"))
        std.Io.Dir.cwd().readFileAllocOptions(lines.io, file, lines.arena, .limited(source_size_max), .@"1", 0) catch ""
    else
        "";
    const marks = try source.marksOf(lines.arena, name, text);
    try lines.files.put(lines.arena, file, marks);
    return marks;
}
