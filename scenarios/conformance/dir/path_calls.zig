//! Every call that takes a path, behind one function.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const os = conformance.os;
const system = conformance.posix.system;
const scene = @import("../fixtures/scene.zig");
const zig_version = @import("../fixtures/zig_version.zig");

/// A call with two paths is here twice, once for each.
pub const Call = enum {
    @"open-file",
    @"create-file",
    @"create-atomic",
    @"open-dir",
    @"create-dir",
    @"create-dir-path",
    @"create-dir-path-open",
    stat,
    access,
    @"real-path",
    @"delete-file",
    @"delete-dir",
    @"rename-from",
    @"rename-to",
    @"rename-preserve-from",
    @"rename-preserve-to",
    @"sym-link",
    @"read-link",
    @"hard-link-from",
    @"hard-link-to",
    @"link-open-file",
    @"set-permissions",
    @"set-owner",
    @"set-times",
};

const Facts = struct {
    cites: []const u8,
    /// A name in the scene on which the call succeeds.
    name: []const u8,
    changes: bool = true,
    makes_parents: bool = false,
    /// Errors that the call's error set lacks, for which any error will do.
    lacks: []const anyerror = &.{},
    /// The contract forbids a zero byte in the path.
    asserts_no_zero: bool = false,
    need: os.Need = .nothing,
};

pub fn facts(call: Call) Facts {
    return switch (call) {
        .@"open-file" => .{ .cites = "Io.Dir.openFile", .name = "file", .changes = false },
        .@"create-file" => .{ .cites = "Io.Dir.createFile", .name = "new" },
        .@"create-atomic" => .{ .cites = "Io.Dir.createFileAtomic", .name = "new" },
        .@"open-dir" => .{ .cites = "Io.Dir.openDir", .name = "full", .changes = false },
        .@"create-dir" => .{ .cites = "Io.Dir.createDir", .name = "new" },
        .@"create-dir-path" => .{ .cites = "Io.Dir.createDirPath", .name = "new", .makes_parents = true },
        .@"create-dir-path-open" => .{ .cites = "Io.Dir.createDirPathOpen", .name = "new", .makes_parents = true },
        .stat => .{ .cites = "Io.Dir.statFile", .name = "file", .changes = false },
        .access => .{ .cites = "Io.Dir.access", .name = "file", .changes = false, .lacks = &.{error.NotDir} },
        .@"real-path" => .{ .cites = "Io.Dir.realPathFile", .name = "file", .changes = false },
        .@"delete-file" => .{ .cites = "Io.Dir.deleteFile", .name = "file", .asserts_no_zero = true },
        .@"delete-dir" => .{ .cites = "Io.Dir.deleteDir", .name = "empty" },
        .@"rename-from" => .{ .cites = "Io.Dir.rename", .name = "file" },
        .@"rename-to" => .{ .cites = "Io.Dir.rename", .name = "new" },
        .@"rename-preserve-from" => .{ .cites = "Io.Dir.renamePreserve", .name = "file" },
        .@"rename-preserve-to" => .{ .cites = "Io.Dir.renamePreserve", .name = "new" },
        .@"sym-link" => .{ .cites = "Io.Dir.symLink", .name = "new", .need = .posix },
        .@"read-link" => .{
            .cites = "Io.Dir.readLink",
            .name = "link",
            .changes = false,
            .asserts_no_zero = true,
            .need = .posix,
        },
        .@"hard-link-from" => .{ .cites = "Io.Dir.hardLink", .name = "file", .changes = false },
        .@"hard-link-to" => .{ .cites = "Io.Dir.hardLink", .name = "new" },
        .@"link-open-file" => .{ .cites = "Io.File.hardLink", .name = "new" },
        .@"set-permissions" => .{
            .cites = "Io.Dir.setFilePermissions",
            .name = "file",
            .lacks = &.{error.NotDir},
            .need = .posix,
        },
        .@"set-owner" => .{
            .cites = "Io.Dir.setFileOwner",
            .name = "file",
            .changes = false,
            .lacks = &.{error.NotDir},
            .need = .posix,
        },
        .@"set-times" => .{ .cites = "Io.Dir.setTimestamps", .name = "file", .lacks = &.{ error.FileNotFound, error.NotDir, error.SymLinkLoop } },
    };
}

/// The other party of a call with two paths: a directory that holds "source".
pub fn otherSide(t: *Context, parent: Io.Dir) !Io.Dir {
    const dir = try parent.createDirPathOpen(t.plain, "../other", .{});
    try dir.writeFile(t.plain, .{ .sub_path = "source", .data = "source" });
    dir.deleteFile(t.plain, "target") catch |err| if (err != error.FileNotFound) return err;
    return dir;
}

pub fn make(t: *Context, call: Call, dir: Io.Dir, path: []const u8, other: Io.Dir) anyerror!void {
    const io = t.io;
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    switch (call) {
        .@"open-file" => (try dir.openFile(io, path, .{})).close(io),
        .@"create-file" => (try dir.createFile(io, path, .{})).close(io),
        .@"create-atomic" => {
            var atomic = try dir.createFileAtomic(io, path, .{});
            defer atomic.deinit(io);
            try atomic.link(io);
        },
        .@"open-dir" => (try dir.openDir(io, path, .{})).close(io),
        .@"create-dir" => try dir.createDir(io, path, .default_dir),
        .@"create-dir-path" => try dir.createDirPath(io, path),
        .@"create-dir-path-open" => (try dir.createDirPathOpen(io, path, .{})).close(io),
        .stat => _ = try dir.statFile(io, path, .{}),
        .access => try dir.access(io, path, .{}),
        .@"real-path" => _ = try dir.realPathFile(io, path, &buffer),
        .@"delete-file" => try dir.deleteFile(io, path),
        .@"delete-dir" => try dir.deleteDir(io, path),
        .@"rename-from" => try dir.rename(path, other, "target", io),
        .@"rename-to" => try other.rename("source", dir, path, io),
        .@"rename-preserve-from" => try dir.renamePreserve(path, other, "target", io),
        .@"rename-preserve-to" => try other.renamePreserve("source", dir, path, io),
        .@"sym-link" => try dir.symLink(io, "anywhere", path, .{}),
        .@"read-link" => _ = try dir.readLink(io, path, &buffer),
        .@"hard-link-from" => try dir.hardLink(path, other, "target", io, .{}),
        .@"hard-link-to" => try other.hardLink("source", dir, path, io, .{}),
        .@"link-open-file" => {
            const file = try openUncancelable(t, other, "source");
            defer file.close(io);
            try file.hardLink(io, dir, path, .{});
        },
        .@"set-permissions" => try dir.setFilePermissions(io, path, scene.permissions(0o600), .{}),
        .@"set-owner" => if (!os.is_windows) try zig_version.setFileOwner(io, dir, path, system.geteuid(), null, .{}),
        .@"set-times" => try dir.setTimestamps(io, path, .{ .modify_timestamp = .{ .new = .zero } }),
    }
}

/// A cancel may be pending, and is for the call that follows.
fn openUncancelable(t: *Context, dir: Io.Dir, name: []const u8) !Io.File {
    const before = t.io.swapCancelProtection(.blocked);
    defer _ = t.io.swapCancelProtection(before);
    return dir.openFile(t.io, name, .{});
}

/// Makes the call on a path that means the name in its `facts`, and then puts the scene back as it was.
pub fn expectReaches(t: *Context, call: Call, dir: Io.Dir, path: []const u8, other: Io.Dir, spelling: []const u8) !void {
    const name = facts(call).name;
    const before = state(t, name);
    make(t, call, dir, path, other) catch |err| {
        t.endIfDeclined(err);
        t.fail("with the spelling '{s}': {t}", .{ spelling, err });
    };
    if (!facts(call).changes) return;
    const is_touched = !std.meta.eql(before, state(t, name));
    t.expect(is_touched, "with the spelling '{s}', the call did not touch \"{s}\"", .{ spelling, name });
    try t.dir.deleteTree(t.plain, name);
    const was = before orelse return;
    if (was.kind == .file) try scene.put(t, name, scene.digits) else try t.dir.createDir(t.plain, name, .default_dir);
}

fn state(t: *Context, name: []const u8) ?Io.File.Stat {
    return t.dir.statFile(t.plain, name, .{ .follow_symlinks = false }) catch null;
}

/// The first of the `permitted` errors is the usual one.
pub fn expectFault(t: *Context, call: Call, dir: Io.Dir, path: []const u8, permitted: []const anyerror) !void {
    const other = try otherSide(t, t.dir);
    defer other.close(t.plain);
    const shown, const expected = .{ std.zig.fmtString(path[0..@min(path.len, 40)]), permitted[0] };
    make(t, call, dir, path, other) catch |err| {
        if (std.mem.findScalar(anyerror, permitted, err) != null) return;
        if (std.mem.findScalar(anyerror, facts(call).lacks, expected) != null) return;
        t.endIfDeclined(err);
        t.fail("\"{f}\": expected error.{t}, found error.{t}", .{ shown, expected, err });
    };
    t.fail("\"{f}\": expected error.{t}, but the call succeeded", .{ shown, expected });
}
