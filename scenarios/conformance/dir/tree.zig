//! Making, opening, checking and deleting directories and names.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const posix = conformance.posix;
const os = conformance.os;
const contract = conformance.contract;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const kernel = @import("../fixtures/kernel.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const scene = @import("../fixtures/scene.zig");

pub const cases = scene.around(&.{
    contract("dir/create-takes-permissions", "Io.Dir.createDir", createPermissions).onlyOnPosix(),
    contract("dir/create-refuses-what-exists", "Io.Dir.CreateDirError", createRefuses),
    contract("dir/create-racing-cancel-is-all-or-nothing", "Io.Dir.createDir", createRacingCancel),
    contract("dir/create-path-makes-every-level", "Io.Dir.createDirPath", makesEveryLevel),
    contract("dir/create-path-tells-whether-it-existed", "Io.Dir.createDirPathStatus", pathStatus),
    contract("dir/create-path-takes-permissions", "Io.Dir.createDirPathStatus", pathPermissions).onlyOnPosix(),
    contract("dir/create-path-keeps-dot-dot", "Io.Dir.createDirPath", keepsDotDot).onlyOnPosix(),
    contract("dir/create-path-refuses-an-empty-path", "Io.Dir.createDirPath", emptyPath),
    contract("dir/create-path-refuses-a-file", "Io.Dir.createDirPath", pathOverFile),
    customary("dir/create-path-accepts-a-link-to-a-dir", "Io.Dir.createDirPath", pathOverLink).onlyOnPosix(),
    customary("dir/create-path-fails-in-a-deleted-dir", "Io.Dir.createDirPath", pathInDeletedDir).onlyOnPosix(),
    customary("dir/create-path-from-many-tasks", "Io.Dir.createDirPath", pathFromManyTasks),
    contract("dir/create-path-open-gives-the-last-level", "Io.Dir.createDirPathOpen", pathOpen),
    contract("dir/create-path-open-takes-its-options", "Io.Dir.CreateDirPathOpenOptions", pathOpenOptions)
        .onlyOnPosix(),
    customary("dir/names-need-space", "Io.Dir.CreateDirError", namesNeedSpace).prepared(sandbox.ownMounts).onlyOnLinux(),
    contract("dir/open-refuses-what-is-no-dir", "Io.Dir.OpenError", openRefuses),
    contract("dir/open-follows-a-link-unless-told", "Io.Dir.OpenOptions.follow_symlinks", openFollows).onlyOnPosix(),
    customary("dir/only-iterating-needs-read-permission", "Io.Dir.OpenOptions.iterate", searchOnly).prepared(sandbox.unprivileged)
        .onlyOnPosix(),
    customary("dir/handle-outlives-a-rename", "Io.Dir.openDir", outlivesRename).onlyOnPosix(),
    customary("dir/handles-are-close-on-exec", "Io.Dir.openDir", closeOnExec),
    customary("dir/open-without-descriptors", "Io.Dir.OpenError", withoutDescriptors).onlyOnPosix(),
    contract("dir/close-releases-each-descriptor", "Io.Dir.closeMany", closesEach),
    contract("access/checks-each-right", "Io.Dir.AccessOptions", eachRight).prepared(sandbox.unprivileged)
        .onlyOnPosix(),
    contract("access/follows-a-link-unless-told", "Io.Dir.AccessOptions.follow_symlinks", accessFollows).onlyOnPosix(),
    contract("delete/file-takes-only-the-name", "Io.Dir.deleteFile", deletesName).onlyOnPosix(),
    contract("delete/file-refuses-a-dir", "Io.Dir.DeleteFileError", fileRefusesDir),
    contract("delete/dir-must-be-an-empty-dir", "Io.Dir.deleteDir", dirMustBeEmpty),
    customary("delete/mount-point-is-busy", "Io.Dir.DeleteDirError", mountPoint).prepared(sandbox.ownMounts).onlyOnLinux(),
    contract("delete/tree-does-not-follow-links", "Io.Dir.deleteTree", deletesTree).onlyOnPosix(),
    contract("access/options-combine", "Io.Dir.AccessOptions", accessCombines).prepared(sandbox.unprivileged)
        .onlyOnPosix(),
    customary("dir/create-path-gives-every-level-its-permissions", "Io.Dir.createDirPathStatus", everyLevel)
        .onlyOnPosix(),
});

fn openOnce(t: *Context, path: []const u8, options: Io.Dir.OpenOptions) anyerror!void {
    (try t.dir.openDir(t.io, path, options)).close(t.io);
}

fn expectDir(t: *Context, path: []const u8) void {
    t.expectEqual(path, .directory, scene.stat(t, path).kind);
}

fn createPermissions(t: *Context) !void {
    for ([_][2]u16{ .{ 0o777, 0o755 }, .{ 0o700, 0o700 }, .{ 0o1731, 0o1711 } }) |row| {
        // Only Linux lets `mkdir` set the sticky bit.
        if (row[0] > 0o777 and !posix.is_linux) continue;
        const name = scene.print(t, "{o}", .{row[0]});
        try t.dir.createDir(t.io, name, .fromMode(row[0]));
        expectDir(t, name);
        scene.expectMode(t, name, row[1]);
    }
}

fn createRefuses(t: *Context) !void {
    for (scene.withLinks(&.{ "empty", "file" }, &.{ "dangling", "." })) |name|
        t.expectError(error.PathAlreadyExists, t.dir.createDir(t.io, name, .default_dir));
}

fn createRacingCancel(t: *Context) !void {
    var rounds = t.rounds(100);
    while (rounds.next()) |_| {
        const result = try t.raceCancel(Io.Dir.createDir, .{ t.dir, t.io, "raced", .default_dir }, Io.checkCancel, .{t.io});
        if (result) try t.dir.deleteDir(t.plain, "raced") else |err| if (err == error.Canceled) scene.expectAbsent(t, "raced") else return err;
    }
}

fn makesEveryLevel(t: *Context) !void {
    for ([_][]const u8{ "a", "full/b/c", "d//e/./f/", "dirlink/g/h", scene.absolute(t, "i/j"), scene.repeat(t, "k/", 40) }) |path| {
        try t.dir.createDirPath(t.io, path);
        expectDir(t, path);
    }
}

fn pathStatus(t: *Context) !void {
    for ([_][]const u8{ "a", "a/b/c", "full/d" }) |path| for ([_]Io.Dir.CreatePathStatus{ .created, .existed }) |expected| {
        t.expectEqual(path, expected, try t.dir.createDirPathStatus(t.io, path, .default_dir));
    };
}

fn pathPermissions(t: *Context) !void {
    _ = try t.dir.createDirPathStatus(t.io, "full/a/b", .fromMode(0o710));
    scene.expectMode(t, "full/a/b", 0o710);
    scene.expectMode(t, "full", 0o755);
}

fn keepsDotDot(t: *Context) !void {
    try t.dir.createDirPath(t.io, "first/../second");
    expectDir(t, "first");
    expectDir(t, "second");
}

fn emptyPath(t: *Context) !void {
    t.expectError(error.BadPathName, t.dir.createDirPath(t.io, ""));
}

fn pathOverFile(t: *Context) !void {
    for (scene.withLinks(&.{ "file", "file/a/b" }, &.{ "link", "dangling" })) |path| {
        t.expectAnyError(&.{ error.NotDir, error.PathAlreadyExists, error.FileNotFound }, t.dir.createDirPath(t.io, path));
    }
    t.expectError(error.NotDir, t.dir.createDirPath(t.io, "file"));
    t.expectError(error.NotDir, t.dir.createDirPathOpen(t.io, "file", .{}));
}

fn pathOverLink(t: *Context) !void {
    t.expectEqual("the status", .existed, try t.dir.createDirPathStatus(t.io, "dirlink", .default_dir));
}

/// There `.` exists, but nothing can be made in it. A walk that goes up after each failure, and
/// down after each success, never ends.
fn pathInDeletedDir(t: *Context) !void {
    const gone = try t.dir.openDir(t.io, "empty", .{});
    defer gone.close(t.io);
    try t.dir.deleteDir(t.plain, "empty");
    var has_ended: std.atomic.Value(bool) = .init(false);
    const watcher = try t.startThread(expectEnd, .{ t, &has_ended });
    defer watcher.join();
    defer has_ended.store(true, .monotonic);
    t.expectError(error.FileNotFound, gone.createDirPath(t.io, "./a/b"));
    t.expectError(error.FileNotFound, gone.createDirPathOpen(t.io, "./a/b", .{}));
    for ([_]bool{ false, true }) |replace|
        t.expectError(error.FileNotFound, gone.createFileAtomic(t.io, "./a/b", .{ .make_path = true, .replace = replace }));
}

fn expectEnd(t: *Context, has_ended: *std.atomic.Value(bool)) void {
    const watch = t.stopwatch();
    while (!has_ended.load(.monotonic)) {
        t.expect(watch.elapsed().toSeconds() < 3, "making a path in a deleted directory did not end in 3s", .{});
        t.plain.sleep(.fromMilliseconds(1), .awake) catch {};
    }
}

fn pathFromManyTasks(t: *Context) !void {
    var rounds = t.rounds(10);
    while (rounds.next()) |round| {
        const path = scene.print(t, "{d}/a/b/c/d", .{round});
        var tasks: [4]Io.Future(Io.Dir.CreateDirPathError!void) = undefined;
        for (&tasks) |*task| task.* = try t.io.concurrent(Io.Dir.createDirPath, .{ t.dir, t.io, path });
        for (&tasks) |*task| try task.await(t.io);
        expectDir(t, path);
    }
}

fn pathOpen(t: *Context) !void {
    for ([_][]const u8{ "a/b/c", "a/b/c", "full" }) |path| {
        const dir = try t.dir.createDirPathOpen(t.io, path, .{});
        defer dir.close(t.io);
        t.expectEqual("the inode", scene.stat(t, path).inode, (try dir.stat(t.plain)).inode);
    }
}

fn pathOpenOptions(t: *Context) !void {
    for (0..2) |_| {
        const dir = try t.dir.createDirPathOpen(t.io, "a/b", .{ .permissions = .fromMode(0o710), .open_options = .{ .iterate = true } });
        defer dir.close(t.io);
        scene.expectMode(t, "a/b", 0o710);
        var entries = dir.iterate();
        t.expect(try entries.next(t.io) == null, "a new directory has an entry", .{});
    }
    t.expectAnyError(&.{ error.NotDir, error.SymLinkLoop }, t.dir.createDirPathOpen(t.io, "dirlink", .{ .open_options = .{ .follow_symlinks = false } }));
}

fn namesNeedSpace(t: *Context) !void {
    const volume = try sandbox.mountVolume(t, "nr_inodes=2");
    defer volume.close(t.plain);
    try scene.put(t, "volume/last", "");
    t.expectError(error.NoSpaceLeft, volume.createDir(t.io, "new", .default_dir));
    t.expectError(error.NoSpaceLeft, volume.createDirPath(t.io, "new/deep"));
    t.expectError(error.NoSpaceLeft, volume.createFile(t.io, "new", .{}));
    t.expectError(error.NoSpaceLeft, volume.createFileAtomic(t.io, "new", .{}));
    t.expectError(error.NoSpaceLeft, volume.symLink(t.io, "last", "new", .{}));
    t.expectError(error.NoSpaceLeft, volume.hardLink("last", volume, "new", t.io, .{}));
}

/// And it does not wait for a FIFO's other end.
fn openRefuses(t: *Context) !void {
    if (!os.is_windows) kernel.makeFifo(t, "fifo");
    for (scene.withLinks(&.{"file"}, &.{ "link", "fifo" })) |name| for ([_]bool{ false, true }) |iterate| {
        t.expectError(error.NotDir, openOnce(t, name, .{ .iterate = iterate }));
    };
}

fn openFollows(t: *Context) !void {
    for ([_]bool{ false, true }) |iterate| {
        try openOnce(t, "dirlink", .{ .iterate = iterate });
        try openOnce(t, "full", .{ .iterate = iterate, .follow_symlinks = false });
        t.expectAnyError(&.{ error.NotDir, error.SymLinkLoop }, openOnce(t, "dirlink", .{ .iterate = iterate, .follow_symlinks = false }));
    }
}

fn searchOnly(t: *Context) !void {
    try scene.setMode(t, "full", 0o100);
    t.expectError(error.AccessDenied, openOnce(t, "full", .{ .iterate = true }));
    if (!posix.is_linux) (t.dir.openDir(t.plain, "full", .{}) catch
        t.skip("this host opens only a directory that can be read", .{})).close(t.plain);
    const dir = try t.dir.openDir(t.io, "full", .{});
    defer dir.close(t.io);
    try dir.access(t.io, "inner", .{});
    try scene.setMode(t, "full", 0o755);
}

fn outlivesRename(t: *Context) !void {
    const dir = try t.dir.openDir(t.io, "full", .{});
    defer dir.close(t.io);
    try t.dir.rename("full", t.dir, "moved", t.plain);
    try dir.writeFile(t.io, .{ .sub_path = "new", .data = "found" });
    scene.expectContents(t, "moved/new", "found");
}

fn closeOnExec(t: *Context) !void {
    const dirs = [_]Io.Dir{
        try t.dir.openDir(t.io, "full", .{}),
        try t.dir.openDir(t.io, "full", .{ .iterate = true, .access_sub_paths = false }),
        try t.dir.createDirPathOpen(t.io, "a/b", .{}),
    };
    defer Io.Dir.closeMany(t.io, &dirs);
    for (dirs) |dir| kernel.expectCloseOnExec(t, "an opened directory", dir.handle);
}

fn withoutDescriptors(t: *Context) !void {
    try kernel.expectDescriptorQuota(t, openOnce, .{ t, "full", .{} });
}

fn closesEach(t: *Context) !void {
    var dirs: [70]Io.Dir = undefined;
    for (&dirs) |*dir| dir.* = try t.dir.openDir(t.io, "full", .{});
    Io.Dir.closeMany(t.io, dirs[0..0]);
    Io.Dir.closeMany(t.io, &dirs);
    for (dirs, 0..) |dir, i| t.expect(!kernel.isOpen(dir.handle), "directory {d} of {d} is still open", .{ i, dirs.len });
}

fn eachRight(t: *Context) !void {
    for (0..8) |granted| {
        try scene.setMode(t, "file", @intCast(granted << 6));
        for (0..8) |wanted| {
            const options: Io.Dir.AccessOptions = .{ .read = wanted & 4 != 0, .write = wanted & 2 != 0, .execute = wanted & 1 != 0 };
            const expected = t.dir.access(t.plain, "file", options);
            const found = t.dir.access(t.io, "file", options);
            t.expect(std.meta.eql(expected, found), "asking for {o} of mode {o}00: expected {!}, found {!}", .{ wanted, granted, expected, found });
        }
    }
}

fn accessFollows(t: *Context) !void {
    t.expectError(error.FileNotFound, t.dir.access(t.io, "dangling", .{}));
    requireAccessOfLinks(t);
    try t.dir.access(t.io, "dangling", .{ .follow_symlinks = false });
}

fn deletesName(t: *Context) !void {
    const open: Channel.End = .{ .file = try scene.openFile(t, .read_only) };
    defer open.close(t);
    for ([_][]const u8{ "link", "dirlink", "dangling", "loop", "file" }) |name| {
        scene.expectContents(t, "file", scene.digits);
        try t.dir.deleteFile(t.io, name);
        scene.expectAbsent(t, name);
    }
    scene.expectContents(t, "full/inner", "inner");
    try open.expectNext(t, scene.digits);
}

fn fileRefusesDir(t: *Context) !void {
    for ([_][]const u8{ "empty", "full" }) |name| t.expectError(error.IsDir, t.dir.deleteFile(t.io, name));
    expectDir(t, "empty");
}

fn dirMustBeEmpty(t: *Context) !void {
    const before = try scene.listing(t, t.dir);
    t.expectError(error.DirNotEmpty, t.dir.deleteDir(t.io, "full"));
    for (scene.withLinks(&.{"file"}, &.{"dirlink"})) |name| t.expectError(error.NotDir, t.dir.deleteDir(t.io, name));
    try scene.expectUnchanged(t, before);
}

fn mountPoint(t: *Context) !void {
    (try sandbox.mountVolume(t, "")).close(t.plain);
    t.expectError(error.FileBusy, t.dir.deleteDir(t.io, "volume"));
    t.expectError(error.FileBusy, t.dir.rename("volume", t.dir, "moved", t.io));
}

fn deletesTree(t: *Context) !void {
    const before = try scene.listing(t, t.dir);
    const deep = try t.dir.createDirPathOpen(t.plain, scene.repeat(t, "d/", 20), .{});
    defer deep.close(t.plain);
    try scene.furnish(t, deep);
    try t.dir.symLink(t.plain, "../full", "d/outside", .{});
    try t.dir.deleteTree(t.io, "d");
    try scene.expectUnchanged(t, before);
}

/// Some of the BSDs refuse the flag.
fn requireAccessOfLinks(t: *Context) void {
    if (posix.is_linux) return;
    const result = posix.system.faccessat(t.dir.handle, "dangling", std.posix.F_OK, std.posix.AT.SYMLINK_NOFOLLOW);
    _ = kernel.granted(t, "checking access to a link", result);
}

fn accessCombines(t: *Context) !void {
    requireAccessOfLinks(t);
    const all = try scene.combinations(t, Io.Dir.AccessOptions{}, &.{ "read", "write", "execute", "follow_symlinks" });
    for ([_]u32{ 0o400, 0o200, 0o100 }) |mode| for (all) |options| for ([_][]const u8{ "file", "link" }) |name| {
        try scene.setMode(t, "file", mode);
        const expected = t.dir.access(t.plain, name, options);
        const found = t.dir.access(t.io, name, options);
        t.expect(
            std.meta.eql(expected, found),
            "\"{s}\" of mode {o} with {any}: expected {!}, found {!}",
            .{ name, mode, options, expected, found },
        );
    };
}

/// Otherwise a private folder's new parents would be open to everyone.
fn everyLevel(t: *Context) !void {
    _ = try t.dir.createDirPathStatus(t.io, "a/b/c", .fromMode(0o700));
    (try t.dir.createDirPathOpen(t.io, "d/e/f", .{ .permissions = .fromMode(0o700) })).close(t.io);
    for ([_][]const u8{ "a", "a/b", "d", "d/e" }) |name| scene.expectMode(t, name, 0o700);
}
