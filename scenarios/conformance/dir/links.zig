//! Renaming, symbolic and hard links, and real paths.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const os = conformance.os;
const contract = conformance.contract;
const customary = conformance.customary;
const kernel = @import("../fixtures/kernel.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const scene = @import("../fixtures/scene.zig");

pub const cases = scene.around(&.{
    contract("rename/moves-the-same-file", "Io.Dir.rename", moves).with(.{Io.Dir.rename}),
    contract("rename/preserve-moves-the-same-file", "Io.Dir.renamePreserve", moves).with(.{Io.Dir.renamePreserve}),
    contract("rename/replaces-the-destination", "Io.Dir.rename", replaces),
    contract("rename/refuses-a-mismatch", "Io.Dir.rename", refusesMismatch).onlyOnPosix(),
    customary("rename/onto-itself-keeps-the-file", "Io.Dir.rename", ontoItself),
    customary("rename/destination-is-never-missing", "Io.Dir.rename", neverMissing).onlyOnPosix(),
    contract("rename/preserve-refuses-what-exists", "Io.Dir.renamePreserve", preserves),
    contract("rename/preserve-has-one-winner", "Io.Dir.renamePreserve", oneWinner),
    contract("rename/does-not-cross-volumes", "Io.Dir.RenameError", acrossVolumes).prepared(sandbox.ownMounts).onlyOnLinux(),
    contract("symlink/stores-the-target-as-given", "Io.Dir.symLink", storesTarget).onlyOnPosix(),
    contract("symlink/never-overwrites", "Io.Dir.symLink", neverOverwrites).onlyOnPosix(),
    customary("symlink/refuses-a-bad-target", "Io.Dir.SymLinkError", badTarget).onlyOnPosix(),
    contract("symlink/read-gives-one-step", "Io.Dir.readLink", readsOneStep).onlyOnPosix(),
    contract("symlink/read-stays-within-the-buffer", "Io.Dir.readLink", readWithinBuffer).onlyOnPosix(),
    contract("symlink/read-refuses-what-is-no-link", "Io.Dir.ReadLinkError", notLink),
    contract("hardlink/names-the-same-file", "Io.Dir.hardLink", sameFile),
    contract("hardlink/follows-a-link-only-if-told", "Io.File.HardLinkOptions.follow_symlinks", hardLinkFollows)
        .onlyOnPosix(),
    contract("hardlink/refuses-what-exists", "Io.File.HardLinkError", hardLinkRefuses).onlyOnPosix(),
    contract("hardlink/of-an-open-file", "Io.File.hardLink", ofOpenFile).prepared(sandbox.unprivileged).onlyOnPosix(),
    contract("real-path/resolves-links-and-dots", "Io.Dir.realPathFile", resolves).onlyOnPosix(),
    contract("real-path/of-open-handles", "Io.File.realPath", ofHandles).onlyOnPosix(),
    contract("real-path/of-the-working-dir", "Io.Dir.realPath", ofWorkingDir),
    contract("real-path/does-not-fit-the-buffer", "Io.File.RealPathError", doesNotFit),
    contract("real-path/of-thousands-of-bytes", "Io.Dir.realPathFile", longResults).onlyOnPosix(),
    contract("symlink/target-of-thousands-of-bytes", "Io.Dir.readLink", longTarget).onlyOnPosix(),
});

fn expectSame(t: *Context, inode: Io.File.INode, name: []const u8) void {
    t.expectEqual(scene.print(t, "the inode of \"{s}\"", .{name}), inode, scene.stat(t, name).inode);
}

fn moves(t: *Context, comptime rename: anytype) !void {
    const destination = try t.dir.openDir(t.io, "empty", .{});
    defer destination.close(t.io);
    for (scene.withLinks(&.{ "file", "full" }, &.{ "link", "dangling" })) |name| {
        const inode = scene.stat(t, name).inode;
        try rename(t.dir, name, destination, scene.print(t, "{s}-moved", .{name}), t.io);
        scene.expectAbsent(t, name);
        expectSame(t, inode, scene.print(t, "empty/{s}-moved", .{name}));
    }
}

fn replaces(t: *Context) !void {
    // Windows replaces no directory.
    const pairs = [_][2][]const u8{ .{ "full/inner", "link" }, .{ "link", "file" }, .{ "full", "empty" } };
    for (pairs[0..if (os.is_windows) 2 else 3]) |names| {
        const inode = scene.stat(t, names[0]).inode;
        try t.dir.rename(names[0], t.dir, names[1], t.io);
        scene.expectAbsent(t, names[0]);
        expectSame(t, inode, names[1]);
    }
}

fn refusesMismatch(t: *Context) !void {
    const before = try scene.listing(t, t.dir);
    t.expectError(error.IsDir, t.dir.rename("file", t.dir, "empty", t.io));
    t.expectError(error.NotDir, t.dir.rename("empty", t.dir, "file", t.io));
    t.expectError(error.DirNotEmpty, t.dir.rename("empty", t.dir, "full", t.io));
    t.expectError(error.FileNotFound, t.dir.rename("missing", t.dir, "file", t.io));
    try scene.expectUnchanged(t, before);
}

fn ontoItself(t: *Context) !void {
    try t.dir.rename("file", t.dir, "./file", t.io);
    scene.expectContents(t, "file", scene.digits);
}

fn neverMissing(t: *Context) !void {
    var stop: std.atomic.Value(bool) = .init(false);
    const watcher = try t.startThread(watch, .{ t, &stop });
    defer watcher.join();
    defer stop.store(true, .monotonic);
    var rounds = t.rounds(100);
    while (rounds.next()) |_| {
        try t.dir.symLink(t.plain, "file", "next", .{});
        try t.dir.rename("next", t.dir, "link", t.io);
    }
}

fn watch(t: *Context, stop: *std.atomic.Value(bool)) void {
    while (!stop.load(.monotonic)) _ = scene.stat(t, "link");
}

fn preserves(t: *Context) !void {
    const before = try scene.listing(t, t.dir);
    const pairs = [_][2][]const u8{ .{ "file", "full/inner" }, .{ "full", "empty" }, .{ "file", "dangling" }, .{ "file", "file" } };
    // Windows lets a file be renamed to its own name.
    for (pairs[0..if (os.is_windows) 2 else 4]) |names| {
        t.expectError(error.PathAlreadyExists, t.dir.renamePreserve(names[0], t.dir, names[1], t.io));
    }
    try scene.expectUnchanged(t, before);
}

fn oneWinner(t: *Context) !void {
    const names = [_][]const u8{ "file", "link", "loop", "dangling" };
    if (!scene.has_links) for (names[1..]) |name| try scene.put(t, name, "");
    var rounds = t.rounds(50);
    while (rounds.next()) |_| {
        var tasks: [names.len]Io.Future(Io.Dir.RenamePreserveError!void) = undefined;
        for (&tasks, names) |*task, name| task.* = try t.io.concurrent(Io.Dir.renamePreserve, .{ t.dir, name, t.dir, "prize", t.io });
        var winner: ?[]const u8 = null;
        for (&tasks, names) |*task, name| if (task.await(t.io)) {
            t.expect(winner == null, "two files were renamed to one name", .{});
            winner = name;
        } else |err| t.expectError(error.PathAlreadyExists, err);
        try t.dir.rename("prize", t.dir, winner orelse t.fail("no rename succeeded", .{}), t.plain);
    }
}

fn acrossVolumes(t: *Context) !void {
    const volume = try sandbox.mountVolume(t, "");
    defer volume.close(t.plain);
    t.expectError(error.CrossDevice, t.dir.rename("file", volume, "new", t.io));
    t.expectError(error.CrossDevice, t.dir.renamePreserve("file", volume, "new", t.io));
    t.expectError(error.CrossDevice, t.dir.hardLink("file", volume, "new", t.io, .{}));
    scene.expectContents(t, "file", scene.digits);
}

fn storesTarget(t: *Context) !void {
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    const targets = [_][]const u8{ "file and more"[0..4], "../no//such/./thing/", scene.absolute(t, "full"), "\xff\n", scene.repeat(t, "a/", 500) };
    for (targets, 0..) |target, i| {
        const name = scene.print(t, "full/link-{d}", .{i});
        try t.dir.symLink(t.io, target, name, .{ .is_directory = i % 2 == 0 });
        t.expectBytes("the target on disk", target, buffer[0..try t.dir.readLink(t.plain, name, &buffer)]);
        @memset(&buffer, 0);
        t.expectBytes("the target that is read", target, buffer[0..try t.dir.readLink(t.io, name, &buffer)]);
    }
}

fn neverOverwrites(t: *Context) !void {
    const before = try scene.listing(t, t.dir);
    for ([_][]const u8{ "file", "empty", "link", "dangling" }) |name| t.expectError(error.PathAlreadyExists, t.dir.symLink(t.io, "other", name, .{}));
    try scene.expectUnchanged(t, before);
}

fn badTarget(t: *Context) !void {
    t.expectError(error.BadPathName, t.dir.symLink(t.io, "file\x00hidden", "new", .{}));
    t.expectError(error.NameTooLong, t.dir.symLink(t.io, scene.repeat(t, "a/", 3000), "new", .{}));
    scene.expectAbsent(t, "new");
}

fn readsOneStep(t: *Context) !void {
    try t.dir.symLink(t.plain, "link", "chain", .{});
    var buffer: [64]u8 = undefined;
    for ([_][2][]const u8{ .{ "chain", "link" }, .{ "loop", "loop" }, .{ "dangling", "missing" } }) |row| {
        t.expectBytes(row[0], row[1], buffer[0..try t.dir.readLink(t.io, row[0], &buffer)]);
    }
}

fn readWithinBuffer(t: *Context) !void {
    for ([_]usize{ 3, "missing".len }) |room| {
        var buffer: [16]u8 = @splat('.');
        const len = t.dir.readLink(t.io, "dangling", buffer[0..room]) catch |err| if (err == error.NameTooLong) continue else return err;
        t.expectBytes("the target", "missing"[0..room], buffer[0..len]);
        t.expectEqual("the byte after the buffer", '.', buffer[room]);
    }
}

fn notLink(t: *Context) !void {
    var buffer: [64]u8 = undefined;
    for ([_][]const u8{ "file", "full" }) |name| t.expectError(error.NotLink, t.dir.readLink(t.io, name, &buffer));
}

fn sameFile(t: *Context) !void {
    try t.dir.hardLink("file", t.dir, "full/twin", t.io, .{});
    expectSame(t, scene.stat(t, "file").inode, "full/twin");
}

fn hardLinkFollows(t: *Context) !void {
    try t.dir.hardLink("link", t.dir, "of-link", t.io, .{});
    expectSame(t, scene.stat(t, "link").inode, "of-link");
    try t.dir.hardLink("link", t.dir, "of-file", t.io, .{ .follow_symlinks = true });
    expectSame(t, scene.stat(t, "file").inode, "of-file");
}

fn hardLinkRefuses(t: *Context) !void {
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    const before = try scene.listing(t, t.dir);
    for ([_][]const u8{ "full/inner", "dangling" }) |name| {
        t.expectError(error.PathAlreadyExists, t.dir.hardLink("file", t.dir, name, t.io, .{}));
        t.expectError(error.PathAlreadyExists, file.hardLink(t.io, t.dir, name, .{}));
    }
    t.expectError(error.PermissionDenied, t.dir.hardLink("full", t.dir, "new", t.io, .{}));
    try scene.expectUnchanged(t, before);
}

/// By its handle and not by the name it had, and without the privilege that older kernels want.
fn ofOpenFile(t: *Context) !void {
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    try t.dir.rename("file", t.dir, "moved", t.plain);
    try file.hardLink(t.io, t.dir, "twin", .{});
    expectSame(t, scene.stat(t, "moved").inode, "twin");
}

fn resolves(t: *Context) !void {
    kernel.makeFifo(t, "fifo");
    try t.dir.symLink(t.plain, "../full", "empty/up", .{});
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    for ([_][2][]const u8{ .{ "link", "file" }, .{ "dirlink//./inner", "full/inner" }, .{ "empty/up/../file", "file" }, .{ "full/", "full" }, .{ "fifo", "fifo" } }) |row| {
        t.expectBytes(row[0], scene.absolute(t, row[1]), buffer[0..try t.dir.realPathFile(t.io, row[0], &buffer)]);
    }
    t.expectError(error.FileNotFound, t.dir.realPathFile(t.io, "dangling", &buffer));
}

fn ofHandles(t: *Context) !void {
    const dir = try t.dir.openDir(t.io, "dirlink", .{});
    defer dir.close(t.io);
    const file = try dir.openFile(t.io, "inner", .{});
    defer file.close(t.io);
    try t.dir.rename("full", t.dir, "moved", t.plain);
    // FreeBSD finds a handle's path in its cache of names, which a lookup fills.
    _ = scene.stat(t, "moved/inner");
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    t.expectBytes("the directory", scene.absolute(t, "moved"), buffer[0..try dir.realPath(t.io, &buffer)]);
    t.expectBytes("the file", scene.absolute(t, "moved/inner"), buffer[0..try file.realPath(t.io, &buffer)]);
}

fn ofWorkingDir(t: *Context) !void {
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    t.expectBytes("the path", Io.Dir.path.dirname(t.path).?, buffer[0..try Io.Dir.cwd().realPath(t.io, &buffer)]);
}

fn doesNotFit(t: *Context) !void {
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    var buffer: [4]u8 = undefined;
    t.expectError(error.NameTooLong, file.realPath(t.io, &buffer));
    t.expectError(error.NameTooLong, t.dir.realPath(t.io, &buffer));
    t.expectError(error.NameTooLong, t.dir.realPathFile(t.io, "file", &buffer));
}

fn longResults(t: *Context) !void {
    const level = scene.print(t, "{s}/", .{scene.repeat(t, "d", 199)});
    const path = scene.print(t, "{s}last", .{scene.repeat(t, level, (Io.Dir.max_path_bytes - 100 - t.path.len) / level.len)});
    const dir = try t.dir.createDirPathOpen(t.plain, path, .{});
    defer dir.close(t.plain);
    const file = try dir.createFile(t.plain, "file", .{});
    defer file.close(t.plain);
    _ = try dir.statFile(t.plain, "file", .{}); // As in `ofHandles`.
    const expected = scene.absolute(t, path);
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    t.expectBytes("by path", expected, buffer[0..try t.dir.realPathFile(t.io, path, &buffer)]);
    t.expectBytes("of a directory", expected, buffer[0..try dir.realPath(t.io, &buffer)]);
    t.expectBytes("of a file", scene.print(t, "{s}/file", .{expected}), buffer[0..try file.realPath(t.io, &buffer)]);
    try std.process.setCurrentPath(t.io, expected);
    t.expectBytes("the working directory", expected, buffer[0..try std.process.currentPath(t.io, &buffer)]);
}

fn longTarget(t: *Context) !void {
    const target = scene.repeat(t, "a/", 2000);
    t.dir.symLink(t.plain, target, "model", .{}) catch |err| t.skip("this file system has no long links: {t}", .{err});
    try t.dir.symLink(t.io, target, "long", .{});
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    t.expectBytes("the target", target, buffer[0..try t.dir.readLink(t.io, "long", &buffer)]);
}
