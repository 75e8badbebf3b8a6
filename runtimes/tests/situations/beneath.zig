//! The option `resolve_beneath`, which Linux can honour from 5.6.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const Runtime = @import("Runtime.zig");

const cwd: Io.Dir = .cwd();

/// Makes `outside`, and `inner` with files and links in it. Returns `inner`, and the absolute path of `outside`.
fn makeTree(io: Io) !struct { Io.Dir, []const u8 } {
    if (linux.errno(linux.syscall4(.openat2, 0, 0, 0, 0)) != .INVAL) return error.SkipZigTest;
    try cwd.writeFile(io, .{ .sub_path = "outside", .data = "outside" });
    const absolute = try cwd.realPathFileAlloc(io, "outside", Runtime.gpa);
    try cwd.createDirPath(io, "inner/deep");
    const inner = try cwd.openDir(io, "inner", .{});
    try inner.writeFile(io, .{ .sub_path = "inside", .data = "inside" });
    for ([_][2][]const u8{
        .{ "../outside", "relative-link" }, .{ absolute, "absolute-link" }, .{ "..", "parent-link" },
        .{ "../new", "dangling-link" },     .{ "../inside", "deep/link" },
    }) |link| try inner.symLink(io, link[0], link[1], .{});
    return .{ inner, absolute };
}

const escapes = [_][]const u8{
    "../outside",
    "deep/../../outside",
    "../inner/inside",
    "relative-link",
    "absolute-link",
    "parent-link/outside",
};
const ways_inside = [_][]const u8{ "inside", "./inside", "deep/../inside", "deep/link" };

pub fn anOpenStaysBeneath(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const io = rt.io;
    const inner, const absolute = try makeTree(io);
    for (escapes ++ [_][]const u8{absolute}) |path| {
        errdefer std.debug.print("with the path {s}\n", .{path});
        (try inner.openFile(io, path, .{})).close(io);
        try testing.expectError(error.AccessDenied, inner.openFile(io, path, .{ .resolve_beneath = true }));
    }
    for (ways_inside) |path| {
        const file = try inner.openFile(io, path, .{ .resolve_beneath = true });
        defer file.close(io);
        try testing.expectEqual("inside".len, try file.length(io));
    }
    try testing.expectError(error.FileNotFound, inner.openFile(io, "missing", .{ .resolve_beneath = true }));
}

pub fn aCreateStaysBeneath(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const io = rt.io;
    const inner, const absolute = try makeTree(io);
    for (escapes ++ [_][]const u8{ absolute, "../new", "dangling-link", "parent-link/new" }) |path| {
        errdefer std.debug.print("with the path {s}\n", .{path});
        try testing.expectError(error.AccessDenied, inner.createFile(io, path, .{ .resolve_beneath = true }));
    }
    try testing.expectEqual("outside".len, (try cwd.statFile(io, "outside", .{})).size);
    try testing.expectError(error.FileNotFound, cwd.statFile(io, "new", .{}));
    for (ways_inside ++ [_][]const u8{"deep/new"}) |path| {
        try inner.writeFile(io, .{ .sub_path = path, .data = path, .flags = .{ .resolve_beneath = true } });
        var text: [32]u8 = undefined;
        try testing.expectEqualStrings(path, try inner.readFile(io, path, &text));
    }
}
