//! Right result: after a power cut the list of installed packages is either the old one or the whole new one.
//! The sync comes before the last flush, so the tail of the list is not on disk at the rename; no fault is needed.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Package = struct { name: []const u8, version: u32 };

const list_name = "installed";
const draft_name = "installed.new";

/// Replaces the list of installed packages in one step.
pub fn record(io: Io, dir: Io.Dir, packages: []const Package) !void {
    {
        errdefer discardDraft(io, dir);
        try writeDraft(io, dir, packages);
        try dir.rename(draft_name, dir, list_name, io);
    }
    const folder = try dir.openFile(io, ".", .{});
    defer folder.close(io);
    try folder.sync(io);
}

fn writeDraft(io: Io, dir: Io.Dir, packages: []const Package) !void {
    const file = try dir.createFile(io, draft_name, .{});
    defer file.close(io);
    var buffer: [32]u8 = undefined;
    var writer = file.writer(io, &buffer);
    for (packages) |package| {
        writer.interface.print("{s} {d}\n", .{ package.name, package.version }) catch return writer.err.?;
    }
    if (!fixed) try file.sync(io);
    writer.interface.flush() catch return writer.err.?;
    if (fixed) try file.sync(io);
}

fn discardDraft(io: Io, dir: Io.Dir) void {
    const protection = io.swapCancelProtection(.blocked);
    defer _ = io.swapCancelProtection(protection);
    dir.deleteFile(io, draft_name) catch {};
}

test "an upgrade replaces the list" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    try record(io, tmp.dir, &.{.{ .name = "libarchive", .version = 3 }});
    try record(io, tmp.dir, &.{
        .{ .name = "libarchive", .version = 4 },
        .{ .name = "certificates", .version = 20 },
        .{ .name = "coreutils", .version = 9 },
    });
    var buffer: [64]u8 = undefined;
    const list = try tmp.dir.readFile(io, list_name, &buffer);
    try std.testing.expectEqualStrings("libarchive 4\ncertificates 20\ncoreutils 9\n", list);
}
