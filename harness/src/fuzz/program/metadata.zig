//! Notes what a runtime says about a file. What differs from run to run, such as an inode's number,
//! is checked against the kernel at once.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const Observer = @import("Observer.zig");
const World = @import("World.zig");
const kernel = @import("kernel.zig");

pub fn noteStat(w: *World, stat: Io.File.Stat, truth: ?linux.Statx) void {
    w.note("{t}, mode {o}, {d} links", .{ stat.kind, stat.permissions.toMode() & 0o7777, stat.nlink });
    if (stat.kind == .file) w.note("{d} bytes", .{stat.size});
    const real = truth orelse return;
    if (stat.inode != real.ino) w.note("wrong inode", .{});
    if (stat.size != real.size) w.note("wrong size", .{});
    if (stat.block_size != real.blksize) w.note("wrong block size", .{});
    if (stat.mtime.nanoseconds != kernel.nanoseconds(real.mtime)) w.note("wrong mtime", .{});
    if (stat.ctime.nanoseconds != kernel.nanoseconds(real.ctime)) w.note("wrong ctime", .{});
    if (stat.atime) |atime| if (atime.nanoseconds != kernel.nanoseconds(real.atime)) w.note("wrong atime", .{});
}

/// After a call that sets times. Reading changes the access time, so the observer leaves it out.
pub fn noteTimes(w: *World, access: Io.File.SetTimestamp, before: ?linux.Statx, after: ?linux.Statx) void {
    const atime = (after orelse return).atime;
    switch (access) {
        .unchanged => if (!std.meta.eql((before orelse return).atime, atime)) w.note("the access time changed", .{}),
        .now => if (!Observer.isRecent(atime)) w.note("the access time is not now", .{}),
        .new => w.note("accessed at {d}", .{kernel.nanoseconds(atime)}),
    }
    if (Observer.isRecent(after.?.mtime)) w.note("modified recently", .{}) else w.note("modified at {d}", .{kernel.nanoseconds(after.?.mtime)});
}

/// Null stays null. Zero is this process's own id, and other numbers are the ids after it.
pub fn id(own: u32, offset: ?u8) ?u32 {
    return own + (offset orelse return null);
}
