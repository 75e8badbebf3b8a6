//! Reads the doc comment of a declaration from the std that the runner was built with.
//! It relies on std being formatted by `zig fmt`: each level of nesting is four spaces deeper.

const std = @import("std");
const Io = std.Io;

/// The lines of the comment on `std.PATH`. None if there is none, or if that Zig has been removed.
pub fn read(arena: std.mem.Allocator, io: Io, path: []const u8) []const []const u8 {
    const root = Io.Dir.path.join(arena, &.{ @import("build_options").zig_lib_dir, "std", "std.zig" }) catch return &.{};
    return readFrom(arena, io, root, path) catch &.{};
}

fn readFrom(arena: std.mem.Allocator, io: Io, file: []const u8, path: []const u8) ![]const []const u8 {
    var lines = std.mem.splitScalar(u8, try Io.Dir.cwd().readFileAlloc(io, file, arena, .limited(16 << 20)), '\n');
    var parts = std.mem.splitScalar(u8, path, '.');
    var comment: std.ArrayList([]const u8) = .empty;
    var indent: usize = 0;
    // A generic type's members are inside its `return struct`.
    var deepest: usize = 0;
    while (lines.next()) |line| {
        const code = std.mem.trimStart(u8, line, " ");
        const depth = line.len - code.len;
        if (std.mem.cutPrefix(u8, code, "///")) |text| {
            try comment.append(arena, std.mem.trim(u8, text, " "));
            continue;
        }
        if (code.len > 0 and depth < indent) break;
        if (depth <= deepest and declares(code, parts.peek().?)) {
            _ = parts.next();
            if (parts.peek() == null) return comment.items;
            if (std.mem.cut(u8, code, "@import(\"")) |halves| {
                const imported = try Io.Dir.path.join(arena, &.{ Io.Dir.path.dirname(file).?, std.mem.sliceTo(halves[1], '"') });
                return readFrom(arena, io, imported, parts.rest());
            }
            indent = depth + 4;
            deepest = if (std.mem.startsWith(u8, code, "pub fn")) indent + 4 else indent;
        }
        comment.clearRetainingCapacity();
    }
    return &.{};
}

fn declares(code: []const u8, name: []const u8) bool {
    for ([_][]const u8{ "pub const ", "pub fn ", "pub inline fn ", "pub noinline fn ", "" }) |keyword| {
        const after = std.mem.cutPrefix(u8, std.mem.cutPrefix(u8, code, keyword) orelse continue, name) orelse continue;
        if (after.len > 0 and std.mem.findScalar(u8, " (:,", after[0]) != null) return true;
    }
    return false;
}

test read {
    var arena: std.heap.ArenaAllocator = .init(std.testing.allocator);
    defer arena.deinit();
    for ([_][2][]const u8{
        .{ "Io.Future.cancel", "cancelation point" },
        .{ "Io.CancelProtection.blocked", "cancelation point" },
        .{ "Io.Dir.OpenFileOptions.allow_directory", "IsDir" },
        .{ "Io.net.HostName.lookup", "canonical_name" },
    }) |row| {
        const comment = try std.mem.join(arena.allocator(), " ", read(arena.allocator(), std.testing.io, row[0]));
        try std.testing.expect(std.mem.find(u8, comment, row[1]) != null);
    }
    try std.testing.expectEqual(0, read(arena.allocator(), std.testing.io, "Io.Future.sleep").len);
}
