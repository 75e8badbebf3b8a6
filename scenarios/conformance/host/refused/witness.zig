//! Keeps `t.plain` able to describe files where `statx`, its only call for that, is refused.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const linux = conformance.posix.linux;
const filters = @import("../../fixtures/filters.zig");

var vtable: Io.VTable = undefined;

pub fn exemptPlain(t: *conformance.Context) void {
    vtable = t.plain.vtable.*;
    vtable.dirStat = dirStat;
    vtable.dirStatFile = dirStatFile;
    vtable.fileStat = fileStat;
    vtable.fileLength = fileLength;
    t.plain.vtable = &vtable;
}

fn stat(handle: linux.fd_t, path: [*:0]const u8, flags: u32) ?Io.File.Stat {
    var status = std.mem.zeroes(linux.Statx);
    const wanted: u32 = @bitCast(Io.Threaded.linux_statx_request);
    const exempt = filters.exempt(handle);
    const returned = linux.syscall5(.statx, exempt, @intFromPtr(path), flags, wanted, @intFromPtr(&status));
    return if (returned == 0) Io.Threaded.statFromLinux(&status) catch null else null;
}

fn dirStat(_: ?*anyopaque, dir: Io.Dir) Io.Dir.StatError!Io.Dir.Stat {
    return stat(dir.handle, "", linux.AT.EMPTY_PATH) orelse error.AccessDenied;
}

fn dirStatFile(
    _: ?*anyopaque,
    dir: Io.Dir,
    path: []const u8,
    options: Io.Dir.StatFileOptions,
) Io.Dir.StatFileError!Io.File.Stat {
    const flags: u32 = if (options.follow_symlinks) 0 else linux.AT.SYMLINK_NOFOLLOW;
    return stat(dir.handle, &try std.posix.toPosixPath(path), flags) orelse error.FileNotFound;
}

fn fileStat(_: ?*anyopaque, file: Io.File) Io.File.StatError!Io.File.Stat {
    return dirStat(null, .{ .handle = file.handle });
}

fn fileLength(_: ?*anyopaque, file: Io.File) Io.File.LengthError!u64 {
    return (try fileStat(null, file)).size;
}
