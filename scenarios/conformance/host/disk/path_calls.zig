//! The calls of the table that take a path.

const std = @import("std");
const scene = @import("../../fixtures/scene.zig");
const zig_version = @import("../../fixtures/zig_version.zig");
const system = @import("iobench").conformance.posix.system;
const Site = @import("Site.zig");

pub fn createDir(s: *Site) anyerror!void {
    try s.dir.createDir(s.t.io, "new", .default_dir);
}

pub fn createPath(s: *Site) anyerror!void {
    try s.dir.createDirPath(s.t.io, "new/inner");
    s.t.expect(s.stat("new/inner") != null, "the call succeeded, but did not create the last directory", .{});
}

pub fn createExistingPath(s: *Site) anyerror!void {
    s.t.expectEqual("the status", .existed, try s.dir.createDirPathStatus(s.t.io, "sub", .default_dir));
}

pub fn createPathOpen(s: *Site) anyerror!void {
    s.held.dir = try s.dir.createDirPathOpen(s.t.io, "new/inner", .{});
}

pub fn openDir(s: *Site) anyerror!void {
    s.held.dir = try s.dir.openDir(s.t.io, "sub", .{ .iterate = true });
}

pub fn stat(s: *Site) anyerror!void {
    s.t.expectEqual("the size", s.rig.bytes.len, (try s.dir.statFile(s.t.io, "file", .{})).size);
}

pub fn access(s: *Site) anyerror!void {
    try s.dir.access(s.t.io, "file", .{ .read = true });
}

pub fn createFile(s: *Site) anyerror!void {
    s.held.file = try s.dir.createFile(s.t.io, "new", .{ .exclusive = true });
}

pub fn truncate(s: *Site) anyerror!void {
    s.held.file = try s.dir.createFile(s.t.io, "file", .{ .truncate = true });
}

pub fn createLocked(s: *Site) anyerror!void {
    s.held.file = try s.dir.createFile(s.t.io, "file", .{ .truncate = false, .lock = .exclusive });
}

pub fn openFile(s: *Site) anyerror!void {
    s.held.file = try s.dir.openFile(s.t.io, "file", .{});
}

pub fn openLocked(s: *Site) anyerror!void {
    s.held.file = try s.dir.openFile(s.t.io, "file", .{ .lock = .shared, .lock_nonblocking = true });
}

pub fn createAtomic(s: *Site) anyerror!void {
    s.held.atomic = try s.dir.createFileAtomic(s.t.io, "new", .{});
}

pub fn replaceAtomic(s: *Site) anyerror!void {
    try s.held.atomic.?.replace(s.t.io);
}

pub fn realPath(s: *Site) anyerror!void {
    var buffer: [std.fs.max_path_bytes]u8 = undefined;
    const len = try s.dir.realPathFile(s.t.io, "link", &buffer);
    s.t.expectBytes("the path", scene.print(s.t, "{s}/{s}/file", .{ s.t.path, s.path }), buffer[0..len]);
}

pub fn deleteFile(s: *Site) anyerror!void {
    try s.dir.deleteFile(s.t.io, "spare");
}

pub fn deleteDir(s: *Site) anyerror!void {
    try s.dir.deleteDir(s.t.io, "sub");
}

pub fn rename(s: *Site) anyerror!void {
    try s.dir.rename("spare", s.dir, "new", s.t.io);
}

pub fn renamePreserve(s: *Site) anyerror!void {
    try s.dir.renamePreserve("spare", s.dir, "new", s.t.io);
}

pub fn symLink(s: *Site) anyerror!void {
    try s.dir.symLink(s.t.io, "file", "new", .{});
}

pub fn readLink(s: *Site) anyerror!void {
    var buffer: [16]u8 = undefined;
    s.t.expectBytes("the target", "file", buffer[0..try s.dir.readLink(s.t.io, "link", &buffer)]);
}

pub fn hardLink(s: *Site) anyerror!void {
    try s.dir.hardLink("file", s.dir, "new", s.t.io, .{});
}

pub fn setOwner(s: *Site) anyerror!void {
    try zig_version.setFileOwner(s.t.io, s.dir, "file", system.geteuid(), system.getegid(), .{});
}

pub fn setMode(s: *Site) anyerror!void {
    try s.dir.setFilePermissions(s.t.io, "file", .fromMode(Site.new_mode), .{});
}

pub fn setTimes(s: *Site) anyerror!void {
    try s.dir.setTimestamps(s.t.io, "file", .{ .modify_timestamp = .{ .new = Site.new_time } });
}

pub fn enter(s: *Site) anyerror!void {
    try std.process.setCurrentPath(s.t.io, scene.print(s.t, "{s}/{s}/sub", .{ s.t.path, s.path }));
}

pub fn listen(s: *Site) anyerror!void {
    s.held.server = try (try s.socketAddress()).listen(s.t.io, .{});
}

pub fn connect(s: *Site) anyerror!void {
    s.held.stream = try (try s.socketAddress()).connect(s.t.io);
}

pub fn spawnIn(s: *Site) anyerror!void {
    const argv = s.t.command("exit", &.{"0"});
    s.held.child = try std.process.spawn(s.t.io, .{ .argv = argv, .cwd = .{ .path = s.path } });
}
