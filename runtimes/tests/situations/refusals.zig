//! File systems and containers that refuse a call or a flag. Seccomp filters stand in for them.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const filters = @import("filters");
const Runtime = @import("Runtime.zig");

const cwd: Io.Dir = .cwd();

fn refuseNamelessFiles() !void {
    const flags: u32 = @bitCast(linux.O{ .ACCMODE = .RDWR, .TMPFILE = true, .DIRECTORY = true, .CLOEXEC = true });
    try filters.refuseIf(.openat, .{ .argument = 2, .match = .equals, .value = flags }, .OPNOTSUPP);
}

fn write(io: Io, path: []const u8, data: []const u8) !void {
    try cwd.writeFile(io, .{ .sub_path = path, .data = data });
}

/// Null for a path that must not exist.
fn expectFile(io: Io, path: []const u8, expected: ?[]const u8) !void {
    var buffer: [16]u8 = undefined;
    const found = cwd.readFile(io, path, &buffer);
    if (expected) |data| {
        try testing.expectEqualStrings(data, try found);
    } else try testing.expectError(error.FileNotFound, found);
}

pub fn aFileMovesWithoutNoReplace(kind: Runtime.Kind) !void {
    for ([_]linux.E{ .INVAL, .NOSYS, .OPNOTSUPP }) |code| {
        try filters.refuse(.renameat2, code);
        const rt: Runtime = try .init(kind);
        defer rt.deinit();
        try write(rt.io, "old", "moved");
        try write(rt.io, "taken", "kept");
        try testing.expectError(error.PathAlreadyExists, cwd.renamePreserve("old", cwd, "taken", rt.io));
        try expectFile(rt.io, "taken", "kept");
        try cwd.renamePreserve("old", cwd, @tagName(code), rt.io);
        try expectFile(rt.io, @tagName(code), "moved");
        try expectFile(rt.io, "old", null);
        try testing.expectError(error.FileNotFound, cwd.renamePreserve("old", cwd, "new", rt.io));
    }
}

pub fn aDirectoryMovesWithoutNoReplace(kind: Runtime.Kind) !void {
    try filters.refuse(.renameat2, .INVAL);
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    for ([_][]const u8{ "old", "empty" }) |path| try cwd.createDir(rt.io, path, .default_dir);
    try write(rt.io, "old/file", "moved");
    try testing.expectError(error.PathAlreadyExists, cwd.renamePreserve("old", cwd, "empty", rt.io));
    try cwd.renamePreserve("old", cwd, "new", rt.io);
    try expectFile(rt.io, "new/file", "moved");
    try expectFile(rt.io, "old", null);

    try cwd.symLink(rt.io, "new", "link", .{});
    try cwd.renamePreserve("link", cwd, "moved-link", rt.io);
    try testing.expectEqual(.sym_link, (try cwd.statFile(rt.io, "moved-link", .{ .follow_symlinks = false })).kind);
}

pub fn aDirectoryDoesNotMoveIntoItself(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    try cwd.createDir(rt.io, "outer", .default_dir);
    try testing.expectError(error.BadPathName, cwd.rename("outer", cwd, "outer/inner", rt.io));
    try testing.expectError(error.BadPathName, cwd.renamePreserve("outer", cwd, "outer/inner", rt.io));
    try expectFile(rt.io, "outer/inner", null);
}

pub fn aFileStaysWithoutNoReplaceOrLinks(kind: Runtime.Kind) !void {
    try filters.refuse(.renameat2, .INVAL);
    try filters.refuse(.linkat, .PERM);
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    try write(rt.io, "old", "kept");
    try testing.expectError(error.OperationUnsupported, cwd.renamePreserve("old", cwd, "new", rt.io));
    try expectFile(rt.io, "old", "kept");
    try expectFile(rt.io, "new", null);
}

pub fn anAtomicFileIsLinkedAsOnNfs(kind: Runtime.Kind) !void {
    try filters.refuse(.renameat2, .INVAL);
    try refuseNamelessFiles();
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const outcomes = [_]Io.File.Atomic.LinkError!void{ {}, error.PathAlreadyExists };
    for ([_][]const u8{ "first", "second" }, outcomes) |data, expected| {
        var atomic = try cwd.createFileAtomic(rt.io, "atomic", .{});
        defer atomic.deinit(rt.io);
        try testing.expect(atomic.file_exists);
        try atomic.file.writeStreamingAll(rt.io, data);
        try testing.expectEqual(expected, atomic.link(rt.io));
    }
    try expectFile(rt.io, "atomic", "first");
    try testing.expectEqual(1, (try cwd.statFile(rt.io, "atomic", .{})).nlink);
}

pub fn aRefusedSyncFailsOnlyForData(kind: Runtime.Kind) !void {
    try filters.refuse(.fsync, .INVAL);
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    try (try Runtime.pipe())[1].sync(rt.io);
    try (try cwd.openFile(rt.io, ".", .{})).sync(rt.io);
    try testing.expectError(error.InputOutput, (try cwd.createFile(rt.io, "data", .{})).sync(rt.io));
}

pub fn anUnknownOwnerIsDenied(kind: Runtime.Kind) !void {
    try filters.refuse(.fchown, .INVAL);
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const file = try cwd.createFile(rt.io, "file", .{});
    try testing.expectError(error.PermissionDenied, file.setOwner(rt.io, 1234, null));
    const dir = try cwd.openDir(rt.io, ".", .{ .iterate = true });
    try testing.expectError(error.PermissionDenied, dir.setOwner(rt.io, null, 1234));
}

pub fn permissionsAreSetWithoutFchmodat2(kind: Runtime.Kind) !void {
    for ([_]linux.E{ .PERM, .NOSYS }) |code| {
        try filters.refuse(.fchmodat2, code);
        const rt: Runtime = try .init(kind);
        defer rt.deinit();
        const path = @tagName(code);
        try write(rt.io, path, "");
        try cwd.setFilePermissions(rt.io, path, .fromMode(0o604), .{ .follow_symlinks = false });
        try cwd.symLink(rt.io, path, "link", .{});
        const on_link = cwd.setFilePermissions(rt.io, "link", .fromMode(0o600), .{ .follow_symlinks = false });
        try testing.expectError(error.OperationUnsupported, on_link);
        try testing.expectEqual(0o604, (try cwd.statFile(rt.io, path, .{})).permissions.toMode() & 0o777);
        try cwd.deleteFile(rt.io, "link");
    }
}
