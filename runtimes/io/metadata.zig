//! The status and the length of an open file. `Threaded` takes a server's refusal for a bug, or has
//! no name for it, and cannot do without `statx`.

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

pub fn fileSetLength(caller: anytype, file: File, length: u64) File.SetLengthError!void {
    try caller.checkpoint();
    const signed: i64 = std.math.cast(i64, length) orelse return error.FileTooBig;
    return switch (linux.errno(try blocking.systemCall(caller, .seldom, linux.ftruncate, .{ file.handle, signed }))) {
        .SUCCESS => {},
        .INVAL => error.NonResizable,
        else => |code| errors.from(File.SetLengthError, code),
    };
}
