//! Reading and changing what is known about a file: by handle, by path and for directories.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const os = conformance.os;
const system = conformance.posix.system;
const contract = conformance.contract;
const customary = conformance.customary;
const kernel = @import("../fixtures/kernel.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const scene = @import("../fixtures/scene.zig");
const zig_version = @import("../fixtures/zig_version.zig");

pub const cases = scene.around(&.{
    contract("stat/file-has-every-field", "Io.File.stat", everyField).with(.{.file}),
    contract("stat/path-has-every-field", "Io.Dir.statFile", everyField).with(.{.path}),
    contract("stat/dir-has-every-field", "Io.Dir.stat", everyField).with(.{.dir}),
    contract("stat/tells-each-kind", "Io.File.Kind", eachKind).onlyOnLinux(),
    contract("stat/follows-a-link-unless-told", "Io.Dir.StatFileOptions.follow_symlinks", followsLink).onlyOnPosix(),
    customary("stat/needs-no-permission-on-the-file", "Io.Dir.statFile", withoutPermission).prepared(sandbox.unprivileged)
        .onlyOnPosix(),
    customary("stat/follows-the-open-file", "Io.File.stat", followsOpenFile).onlyOnPosix(),
    contract("length/is-current-and-moves-nothing", "Io.File.length", lengthIsCurrent),
    contract("length/shrinks-and-grows-with-zeros", "Io.File.setLength", shrinksAndGrows),
    contract("length/setting-keeps-the-position", "Io.File.setLength", keepsPosition),
    contract("length/past-4-gib", "Io.File.setLength", pastFourGib),
    customary("length/too-big", "Io.File.SetLengthError", tooBig).onlyOnPosix(),
    customary("length/of-a-device-is-fixed", "Io.File.SetLengthError", notResizable).onlyOnPosix(),
    contract("sync/reaches-the-disk", "Io.File.sync", syncs),
    contract("permissions/of-a-file", "Io.File.setPermissions", setsPermissions).with(.{.file}).onlyOnPosix(),
    contract("permissions/of-a-path", "Io.Dir.setFilePermissions", setsPermissions).with(.{.path}).onlyOnPosix(),
    contract("permissions/of-a-dir", "Io.Dir.setPermissions", setsPermissions).with(.{.dir}).onlyOnPosix(),
    contract("permissions/follow-a-link-unless-told", "Io.Dir.SetFilePermissionsOptions.follow_symlinks", permissionsOfLink)
        .onlyOnPosix(),
    contract("permissions/only-the-owner-changes-metadata", "Io.File.SetPermissionsError", onlyOwner).prepared(withForeignFile)
        .onlyOnPosix(),
    contract("owner/of-a-file", "Io.File.setOwner", setsOwner).with(.{.file}).prepared(sandbox.privileged).onlyOnLinux(),
    contract("owner/of-a-path", "Io.Dir.setFileOwner", setsOwner).with(.{.path}).prepared(sandbox.privileged).onlyOnLinux(),
    contract("owner/of-a-dir", "Io.Dir.setOwner", setsOwner).with(.{.dir}).prepared(sandbox.privileged).onlyOnLinux(),
    contract("owner/follows-a-link-unless-told", "Io.Dir.SetFileOwnerOptions.follow_symlinks", ownerOfLink).prepared(sandbox.privileged).onlyOnLinux(),
    contract("owner/cannot-be-given-away", "Io.File.SetOwnerError", cannotGiveAway).prepared(sandbox.unprivileged).onlyOnLinux(),
    contract("times/of-a-file", "Io.File.setTimestamps", setsTimes).with(.{.file}),
    contract("times/of-a-path", "Io.Dir.setTimestamps", setsTimes).with(.{.path}),
    contract("times/now-of-a-file", "Io.File.SetTimestamp.now", setsNow).with(.{.file}),
    contract("times/now-of-a-path", "Io.File.SetTimestamp.now", setsNow).with(.{.path}),
    contract("times/follow-a-link-unless-told", "Io.Dir.SetTimestampsOptions.follow_symlinks", timesOfLink)
        .onlyOnPosix(),
    contract("times/beyond-range-are-clamped", "Io.File.setTimestamps", clamped),
    customary("sync/of-a-directory", "Io.File.sync", syncsDirectory).onlyOnPosix(),
    customary("stat/of-the-working-dir", "Io.Dir.stat", statsWorkingDir),
    contract("stat/counts-hundreds-of-links", "Io.File.Stat.nlink", manyLinks),
    contract("owner/ids-past-16-bits", "Io.File.setOwner", wideIds).prepared(sandbox.privileged).onlyOnLinux(),
    contract("permissions/each-bit-by-each-call", "Io.File.Permissions", eachBit).onlyOnPosix(),
});

/// The three ways to name what a call is about.
const Subject = union(enum) {
    file: Io.File,
    dir: Io.Dir,
    path,

    const Way = std.meta.Tag(Subject);

    fn open(t: *Context, way: Way) !Subject {
        return switch (way) {
            // Windows asks for the access that a change needs when the file is opened.
            .file => .{ .file = try scene.openFile(t, if (os.is_windows) .read_write else .read_only) },
            .dir => .{ .dir = try t.dir.openDir(t.io, "empty", .{ .iterate = true }) },
            .path => .path,
        };
    }

    fn close(subject: Subject, t: *Context) void {
        switch (subject) {
            .path => {},
            inline else => |handle| handle.close(t.io),
        }
    }

    fn name(subject: Subject) [:0]const u8 {
        return if (subject == .dir) "empty" else "file";
    }

    fn kind(subject: Subject) Io.File.Kind {
        return if (subject == .dir) .directory else .file;
    }

    fn stat(subject: Subject, t: *Context) !Io.File.Stat {
        return switch (subject) {
            .path => t.dir.statFile(t.io, "file", .{}),
            inline else => |handle| handle.stat(t.io),
        };
    }

    fn setPermissions(subject: Subject, t: *Context, mode: u32) !void {
        return switch (subject) {
            .path => t.dir.setFilePermissions(t.io, "file", .fromMode(@intCast(mode)), .{}),
            inline else => |handle| handle.setPermissions(t.io, .fromMode(@intCast(mode))),
        };
    }

    fn setOwner(subject: Subject, t: *Context, user: ?u32, group: ?u32) !void {
        return switch (subject) {
            .path => zig_version.setFileOwner(t.io, t.dir, "file", user, group, .{}),
            inline else => |handle| handle.setOwner(t.io, user, group),
        };
    }

    fn setTimes(subject: Subject, t: *Context, accessed: Io.File.SetTimestamp, modified: Io.File.SetTimestamp) !void {
        if (subject == .file) return subject.file.setTimestamps(t.io, .{ .access_timestamp = accessed, .modify_timestamp = modified });
        return t.dir.setTimestamps(t.io, subject.name(), .{ .access_timestamp = accessed, .modify_timestamp = modified });
    }
};

fn at(nanoseconds: i96) Io.File.SetTimestamp {
    return .{ .new = .{ .nanoseconds = nanoseconds } };
}

const in_2001 = 1_000_000_000_123_456_789;
const in_2017 = 1_500_000_000_987_654_321;
const in_2106 = 4_300_000_000_000_000_001;
const in_1969 = -1_000_000_001;

fn everyField(t: *Context, way: Subject.Way) !void {
    const subject: Subject = try .open(t, way);
    defer subject.close(t);
    try scene.hardLink(t, "file", "twin");
    for ([_]i96{ in_2017, in_2106, in_1969 }, [_]u32{ 0o751, 0o1705, 0o4700 }) |modified, mode| {
        if (!os.is_windows and scene.takesMode(t, subject.kind(), mode)) try scene.setMode(t, subject.name(), mode);
        try scene.setTimes(t, subject.name(), at(in_2001), at(modified));
        const expected = scene.stat(t, subject.name());
        const found = try subject.stat(t);
        inline for (comptime std.meta.fieldNames(Io.File.Stat)) |field| t.expectEqual(field, @field(expected, field), @field(found, field));
    }
}

fn eachKind(t: *Context) !void {
    kernel.makeFifo(t, "fifo");
    kernel.makeSocketFile(t, "socket");
    const names = [_][]const u8{ "file", "full", "link", "fifo", "socket", "/dev/null" };
    for (names, [_]Io.File.Kind{ .file, .directory, .sym_link, .named_pipe, .unix_domain_socket, .character_device }) |name, kind| {
        t.expectEqual(name, kind, (try t.dir.statFile(t.io, name, .{ .follow_symlinks = false })).kind);
        const file = try t.dir.openFile(t.plain, name, .{ .path_only = true, .follow_symlinks = false });
        defer file.close(t.plain);
        t.expectEqual(name, kind, (try file.stat(t.io)).kind);
    }
}

fn followsLink(t: *Context) !void {
    t.expectEqual("the target's inode", scene.stat(t, "file").inode, (try t.dir.statFile(t.io, "link", .{})).inode);
    t.expectError(error.FileNotFound, t.dir.statFile(t.io, "dangling", .{}));
    t.expectEqual("the link's own size", "missing".len, (try t.dir.statFile(t.io, "dangling", .{ .follow_symlinks = false })).size);
}

fn withoutPermission(t: *Context) !void {
    try scene.setMode(t, "file", 0);
    t.expectEqual("the size", 10, (try t.dir.statFile(t.io, "file", .{})).size);
}

fn followsOpenFile(t: *Context) !void {
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    t.expectEqual("links", 1, (try file.stat(t.io)).nlink);
    try t.dir.rename("full/inner", t.dir, "file", t.plain);
    const found = try file.stat(t.io);
    t.expectEqual("links, once it was replaced", 0, found.nlink);
    t.expectEqual("the size", 10, found.size);
}

fn lengthIsCurrent(t: *Context) !void {
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    kernel.setPosition(t, file, 2);
    for ([_]usize{ 10, 5000, 0 }) |len| {
        try scene.put(t, "file", t.randomBytes(len));
        t.expectEqual("the length", len, try file.length(t.io));
    }
    t.expectEqual("the position", 2, kernel.position(t, file));
}

fn shrinksAndGrows(t: *Context) !void {
    const file = try scene.openFile(t, .write_only);
    defer file.close(t.io);
    for ([_][]const u8{ scene.digits, "012", "012\x00\x00\x00", "" }) |expected| {
        try file.setLength(t.io, expected.len);
        scene.expectContents(t, "file", expected);
    }
}

fn keepsPosition(t: *Context) !void {
    const file = try scene.openFile(t, .write_only);
    defer file.close(t.io);
    kernel.setPosition(t, file, 7);
    for ([_]u64{ 100, 2, 0 }) |len| {
        try file.setLength(t.io, len);
        t.expectEqual("the position", 7, kernel.position(t, file));
    }
}

fn pastFourGib(t: *Context) !void {
    kernel.makeSparse(t, "file");
    const file = try scene.openFile(t, .write_only);
    defer file.close(t.io);
    try file.setLength(t.io, scene.far);
    t.expectEqual("the size on disk", scene.far, scene.stat(t, "file").size);
    t.expectEqual("length", scene.far, try file.length(t.io));
    t.expectEqual("the size by stat", scene.far, (try file.stat(t.io)).size);
    t.expectEqual("the size by statFile", scene.far, (try t.dir.statFile(t.io, "file", .{})).size);
}

fn tooBig(t: *Context) !void {
    const file = try scene.openFile(t, .write_only);
    defer file.close(t.io);
    kernel.disarm(.XFSZ);
    _ = kernel.setLimit(t, .FSIZE, 1 << 20);
    if (!conformance.posix.is_linux and !std.meta.isError(file.setLength(t.plain, 2 << 20)))
        t.skip("on this host the limit on a file's size binds only writes", .{});
    for ([_]u64{ 2 << 20, 1 << 63, std.math.maxInt(u64) }) |len| t.expectError(error.FileTooBig, file.setLength(t.io, len));
    scene.expectContents(t, "file", scene.digits);
}

/// `File.Writer.end` relies on this very error.
fn notResizable(t: *Context) !void {
    const file = try t.dir.openFile(t.io, "/dev/null", .{ .mode = .write_only });
    defer file.close(t.io);
    if (!conformance.posix.is_linux and system.ftruncate(file.handle, 1) == 0)
        t.skip("this host ignores a change of a device's length", .{});
    t.expectError(error.NonResizable, file.setLength(t.io, 1));
}

fn syncs(t: *Context) !void {
    const file = try scene.openFile(t, .write_only);
    defer file.close(t.io);
    try file.writeStreamingAll(t.io, "ab");
    try file.sync(t.io);
    if (kernel.dirtyPages(file)) |dirty| {
        // A file system in memory may count pages that no sync cleans.
        try file.sync(t.plain);
        t.expectEqual("pages not yet on the disk", kernel.dirtyPages(file).?, dirty);
    }
    t.expectEqual("the position", 2, kernel.position(t, file));
    scene.expectContents(t, "file", "ab23456789");
}

/// The umask plays no part, and the sticky and set-user-id bits count.
fn setsPermissions(t: *Context, way: Subject.Way) !void {
    const subject: Subject = try .open(t, way);
    defer subject.close(t);
    for ([_]u32{ 0o777, 0, 0o124, 0o1750, 0o4700, 0o700 }) |mode| {
        if (!scene.takesMode(t, subject.kind(), mode)) continue;
        try subject.setPermissions(t, mode);
        scene.expectMode(t, subject.name(), mode);
    }
}

fn permissionsOfLink(t: *Context) !void {
    try t.dir.setFilePermissions(t.io, "link", .fromMode(0o600), .{});
    t.dir.setFilePermissions(t.io, "link", .fromMode(0o400), .{ .follow_symlinks = false }) catch |err| t.expectError(error.OperationUnsupported, err);
    scene.expectMode(t, "file", 0o600);
    try t.dir.setFilePermissions(t.io, "file", .fromMode(0o640), .{ .follow_symlinks = false });
    scene.expectMode(t, "file", 0o640);
}

fn withForeignFile(t: *Context) !void {
    try sandbox.privileged(t);
    try sandbox.unprivileged(t);
}

fn onlyOwner(t: *Context) !void {
    const path = "../" ++ sandbox.foreign_file;
    const file = try t.dir.openFile(t.io, path, .{});
    defer file.close(t.io);
    t.expectError(error.PermissionDenied, file.setPermissions(t.io, .default_file));
    t.expectError(error.PermissionDenied, t.dir.setFilePermissions(t.io, path, .default_file, .{}));
    t.expectError(error.PermissionDenied, file.setTimestamps(t.io, .{ .modify_timestamp = at(in_2001) }));
    t.expectError(error.PermissionDenied, t.dir.setTimestamps(t.io, path, .{ .modify_timestamp = at(in_2001) }));
    t.expectAnyError(&.{ error.AccessDenied, error.PermissionDenied }, file.setTimestampsNow(t.io));
}

fn setsOwner(t: *Context, way: Subject.Way) !void {
    const subject: Subject = try .open(t, way);
    defer subject.close(t);
    var expected = kernel.owner(t, subject.name());
    for ([_][2]?u32{ .{ 1001, 1002 }, .{ null, 1003 }, .{ 1004, null }, .{ null, null }, .{ 0, 0 } }) |ids| {
        try subject.setOwner(t, ids[0], ids[1]);
        expected = .{ ids[0] orelse expected[0], ids[1] orelse expected[1] };
        t.expectEqual("the user and the group", expected, kernel.owner(t, subject.name()));
    }
}

fn ownerOfLink(t: *Context) !void {
    try zig_version.setFileOwner(t.io, t.dir, "link", 1001, 1001, .{});
    try zig_version.setFileOwner(t.io, t.dir, "link", 1002, 1002, .{ .follow_symlinks = false });
    t.expectEqual("the target's user", 1001, kernel.owner(t, "file")[0]);
    t.expectEqual("the link's user", 1002, kernel.owner(t, "link")[0]);
}

fn cannotGiveAway(t: *Context) !void {
    for ([_]Subject.Way{ .file, .dir }) |way| {
        const subject: Subject = try .open(t, way);
        defer subject.close(t);
        const user, const group = kernel.owner(t, subject.name());
        try subject.setOwner(t, user, group);
        t.expectError(error.PermissionDenied, subject.setOwner(t, user + 1, null));
    }
}

/// What is stored depends on the file system, so another file is given the same times to compare.
fn setsTimes(t: *Context, way: Subject.Way) !void {
    const subject: Subject = try .open(t, way);
    defer subject.close(t);
    const changes = [_][2]Io.File.SetTimestamp{
        .{ at(in_2001), at(in_2017) }, .{ .unchanged, at(in_2106) }, .{ at(in_1969), .unchanged }, .{ .unchanged, .unchanged }, .{ at(0), at(0) },
    };
    for (changes) |change| {
        try subject.setTimes(t, change[0], change[1]);
        try scene.setTimes(t, "full/inner", change[0], change[1]);
        t.expectEqual("the access time", scene.stat(t, "full/inner").atime, scene.stat(t, "file").atime);
        t.expectEqual("the modification time", scene.stat(t, "full/inner").mtime, scene.stat(t, "file").mtime);
    }
}

fn setsNow(t: *Context, way: Subject.Way) !void {
    const subject: Subject = try .open(t, way);
    defer subject.close(t);
    const created = scene.stat(t, "file").mtime.nanoseconds;
    for ([_][2]Io.File.SetTimestamp{ .{ .now, .now }, .{ .now, .unchanged }, .{ .unchanged, .now }, .{ at(in_2001), .now } }) |change| {
        try subject.setTimes(t, at(in_2001), at(in_2001));
        try subject.setTimes(t, change[0], change[1]);
        const found = scene.stat(t, "file");
        if (found.atime) |accessed| t.expectEqual("whether the access time is now", change[0] == .now, accessed.nanoseconds >= created);
        t.expectEqual("whether the modification time is now", change[1] == .now, found.mtime.nanoseconds >= created);
    }
}

fn timesOfLink(t: *Context) !void {
    try t.dir.setTimestamps(t.io, "link", .{ .modify_timestamp = at(in_2001) });
    try t.dir.setTimestamps(t.io, "link", .{ .modify_timestamp = at(in_2017), .follow_symlinks = false });
    t.expectEqual("the target's time", in_2001 / std.time.ns_per_s, scene.stat(t, "file").mtime.toSeconds());
    t.expectEqual("the link's time", in_2017 / std.time.ns_per_s, scene.stat(t, "link").mtime.toSeconds());
}

fn clamped(t: *Context) !void {
    const subject: Subject = try .open(t, .file);
    defer subject.close(t);
    // APFS keeps nanoseconds in 64 bits, and lets a later time wrap around.
    if (!conformance.posix.is_linux and !os.is_windows) {
        try scene.setTimes(t, "full/inner", .unchanged, at(std.math.maxInt(u64) + 2));
        if (scene.stat(t, "full/inner").mtime.toSeconds() < std.math.maxInt(i32)) t.skip("this host does not clamp times", .{});
    }
    try subject.setTimes(t, .unchanged, at(std.math.maxInt(i96)));
    t.expect(scene.stat(t, "file").mtime.nanoseconds >= std.math.maxInt(i32) * std.time.ns_per_s, "the latest time became an early one", .{});
}

/// The way to make a rename durable.
fn syncsDirectory(t: *Context) !void {
    const directory = try t.dir.openFile(t.io, "full", .{});
    defer directory.close(t.io);
    _ = kernel.granted(t, "a sync of a directory", system.fsync(directory.handle));
    try directory.sync(t.io);
}

/// `Dir.cwd()` is a handle that only the `*at` system calls understand.
fn statsWorkingDir(t: *Context) !void {
    t.expectEqual("the inode", scene.stat(t, "..").inode, (try Io.Dir.cwd().stat(t.io)).inode);
}

fn manyLinks(t: *Context) !void {
    for (1..300) |i| try scene.hardLink(t, "file", scene.print(t, "empty/{d}", .{i}));
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    t.expectEqual("links, by handle", 300, (try file.stat(t.io)).nlink);
    t.expectEqual("links, by path", 300, (try t.dir.statFile(t.io, "file", .{})).nlink);
}

fn wideIds(t: *Context) !void {
    const ids = [2]u32{ 70_001, 3_000_000_002 };
    // A container may map only the first 65,536.
    _ = kernel.granted(t, "large ids", system.fchownat(t.dir.handle, "full/inner", ids[0], ids[1], 0));
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    const dir = try t.dir.openDir(t.io, "empty", .{ .iterate = true });
    defer dir.close(t.io);
    try file.setOwner(t.io, ids[0], ids[1]);
    try dir.setOwner(t.io, ids[0], ids[1]);
    for ([_][:0]const u8{ "file", "empty" }) |name| t.expectEqual("the user and the group", ids, kernel.owner(t, name));
}

/// The kernel may clear a bit, so another name is given the same mode to compare.
fn eachBit(t: *Context) !void {
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    const dir = try t.dir.openDir(t.io, "empty", .{ .iterate = true });
    defer dir.close(t.io);
    for ([_][]const u8{ "by-path", "model" }) |name| try scene.put(t, name, "");
    for (0..12) |bit| {
        const mode = @as(u32, 1) << @intCast(bit);
        if (!scene.takesMode(t, .file, mode)) continue;
        try scene.setMode(t, "model", mode);
        try file.setPermissions(t.io, .fromMode(@intCast(mode)));
        try dir.setPermissions(t.io, .fromMode(@intCast(mode)));
        try t.dir.setFilePermissions(t.io, "by-path", .fromMode(@intCast(mode)), .{});
        const expected = scene.stat(t, "model").permissions;
        for ([_][]const u8{ "file", "empty", "by-path" }) |name| scene.expectMode(t, name, expected.toMode() & 0o7777);
        t.expectEqual("the permissions by stat", expected, (try file.stat(t.io)).permissions);
    }
    try scene.setMode(t, "empty", 0o755);
}
