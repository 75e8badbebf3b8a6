//! The status and the length of an open file, which `Threaded` cannot get without `statx`.

const std = @import("std");
const File = std.Io.File;
const Threaded = std.Io.Threaded;
const linux = std.os.linux;
const statx = @import("loop").statx;
const blocking = @import("blocking.zig");
const errors = @import("errors.zig");

pub const dirStat = fileStat;

/// `file` is a `File` or a `Dir`.
pub fn fileStat(caller: anytype, file: anytype) File.StatError!File.Stat {
    return Threaded.statFromLinux(&try query(caller, file.handle, Threaded.linux_statx_request));
}

pub fn fileLength(caller: anytype, file: File) File.LengthError!u64 {
    const status = try query(caller, file.handle, .{ .SIZE = true });
    return if (status.mask.SIZE) status.size else error.Unexpected;
}

fn query(caller: anytype, fd: linux.fd_t, wanted: linux.STATX) File.StatError!linux.Statx {
    try caller.checkpoint();
    var status = std.mem.zeroes(linux.Statx);
    const arguments = .{ fd, @as([*:0]const u8, ""), @as(u32, linux.AT.EMPTY_PATH), wanted, &status };
    _ = try errors.check(File.StatError, try blocking.systemCall(caller, .seldom, statx, arguments));
    return status;
}
