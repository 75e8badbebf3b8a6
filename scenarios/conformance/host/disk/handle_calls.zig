//! The calls of the table that take an open file or directory, and move no bytes.

const std = @import("std");
const system = @import("iobench").conformance.posix.system;
const Site = @import("Site.zig");

pub fn statDir(s: *Site) anyerror!void {
    s.t.expectEqual("the kind", .directory, (try s.dir.stat(s.t.io)).kind);
}

pub fn setDirOwner(s: *Site) anyerror!void {
    try s.dir.setOwner(s.t.io, system.geteuid(), system.getegid());
}

pub fn setDirMode(s: *Site) anyerror!void {
    try s.dir.setPermissions(s.t.io, .fromMode(Site.new_mode));
}

pub fn enter(s: *Site) anyerror!void {
    try std.process.setCurrentDir(s.t.io, s.dir);
}

pub fn list(s: *Site) anyerror!void {
    while (try s.held.entries.?.next(s.t.io)) |entry| : (s.done += 1) {
        const index = std.fmt.parseInt(usize, entry.name, 10) catch Site.entry_count;
        s.t.expect(index < Site.entry_count, "the listing has an entry \"{s}\" that does not exist", .{entry.name});
        s.t.expect(!s.listed[index], "the entry \"{s}\" was listed twice", .{entry.name});
        s.listed[index] = true;
    }
}

pub fn stat(s: *Site) anyerror!void {
    s.t.expectEqual("the size", s.rig.bytes.len, (try s.file.?.stat(s.t.io)).size);
}

pub fn length(s: *Site) anyerror!void {
    s.t.expectEqual("the length", s.rig.bytes.len, try s.file.?.length(s.t.io));
}

pub fn sync(s: *Site) anyerror!void {
    try s.file.?.sync(s.t.io);
}

pub fn setLength(s: *Site) anyerror!void {
    try s.file.?.setLength(s.t.io, Site.new_length);
}

pub fn setOwner(s: *Site) anyerror!void {
    try s.file.?.setOwner(s.t.io, system.geteuid(), system.getegid());
}

pub fn setMode(s: *Site) anyerror!void {
    try s.file.?.setPermissions(s.t.io, .fromMode(Site.new_mode));
}

pub fn setTimes(s: *Site) anyerror!void {
    try s.file.?.setTimestamps(s.t.io, .{ .modify_timestamp = .{ .new = Site.new_time } });
}

pub fn hardLink(s: *Site) anyerror!void {
    try s.file.?.hardLink(s.t.io, s.dir, "new", .{});
}

pub fn lock(s: *Site) anyerror!void {
    try s.file.?.lock(s.t.io, .exclusive);
}

pub fn tryLock(s: *Site) anyerror!void {
    s.t.expect(try s.file.?.tryLock(s.t.io, .exclusive), "a lock that nobody holds was reported as taken", .{});
}

pub fn downgradeLock(s: *Site) anyerror!void {
    try s.file.?.downgradeLock(s.t.io);
}

pub fn unlock(s: *Site) anyerror!void {
    s.file.?.unlock(s.t.io);
}

pub fn isTty(s: *Site) anyerror!void {
    s.t.expect(!try s.file.?.isTty(s.t.io), "a file was taken for a terminal", .{});
}

pub fn close(s: *Site) anyerror!void {
    s.file.?.close(s.t.io);
    s.file = null;
}
