//! `statx` on any host. It came with Linux 4.11, older filters answer it with EPERM, and some
//! cluster file systems with EOPNOTSUPP.

const builtin = @import("builtin");
const std = @import("std");
const linux = std.os.linux;

/// As `linux.statx`. Where that is refused, it gives the basic fields, whatever `mask` asks for.
pub fn statx(dir: linux.fd_t, path: [*:0]const u8, flags: u32, mask: linux.STATX, status: *linux.Statx) usize {
    const returned = linux.statx(dir, path, flags, mask, status);
    return switch (linux.errno(returned)) {
        .NOSYS, .PERM, .OPNOTSUPP => byOlderCall(dir, path, flags, status),
        else => returned,
    };
}

fn byOlderCall(dir: linux.fd_t, path: [*:0]const u8, flags: u32, status: *linux.Statx) usize {
    @branchHint(.cold);
    var old: Stat = undefined;
    const known = flags & (linux.AT.EMPTY_PATH | linux.AT.SYMLINK_NOFOLLOW | linux.AT.NO_AUTOMOUNT);
    const fstatat: linux.SYS = if (@hasField(linux.SYS, "newfstatat")) .newfstatat else .fstatat64;
    const returned = linux.syscall4(fstatat, @as(u32, @bitCast(dir)), @intFromPtr(path), @intFromPtr(&old), known);
    if (returned != 0) return returned;
    status.* = std.mem.zeroes(linux.Statx);
    status.mask = .BASIC_STATS;
    inline for (.{ "ino", "nlink", "mode", "uid", "gid", "size", "blksize", "blocks" }) |name|
        @field(status, name) = @truncate(@field(old, name));
    inline for (.{ "atime", "mtime", "ctime" }, old.times) |name, time| {
        @field(status, name).sec = time.sec;
        @field(status, name).nsec = @intCast(time.nsec);
    }
    status.dev_major, status.dev_minor = split(old.dev);
    status.rdev_major, status.rdev_minor = split(old.rdev);
    return 0;
}

/// The major number lies between the two parts of the minor one.
fn split(device: u64) struct { u32, u32 } {
    return .{ @intCast(device >> 8 & 0xfff), @intCast((device & 0xff) | (device >> 12 & 0xfff00)) };
}

/// The kernel's `struct stat`.
const Stat = if (builtin.cpu.arch == .x86_64) extern struct {
    dev: u64,
    ino: u64,
    nlink: u64,
    mode: u32,
    uid: u32,
    gid: u32,
    rdev: u64,
    size: u64,
    blksize: u64,
    blocks: u64,
    times: [3]linux.timespec,
    unused: [3]u64,
} else extern struct {
    dev: u64,
    ino: u64,
    mode: u32,
    nlink: u32,
    uid: u32,
    gid: u32,
    rdev: u64,
    padding: u64,
    size: u64,
    blksize: u32,
    blocks: u64,
    times: [3]linux.timespec,
    unused: u64,
};

test "the older call gives what statx does" {
    for ([_][*:0]const u8{ "/dev/null", "/proc/self/exe" }) |path| {
        var expected: linux.Statx = undefined;
        var found: linux.Statx = undefined;
        if (linux.statx(linux.AT.FDCWD, path, 0, .BASIC_STATS, &expected) != 0) return error.SkipZigTest;
        try std.testing.expectEqual(0, byOlderCall(linux.AT.FDCWD, path, 0, &found));
        const numbers = .{ "ino", "nlink", "mode", "uid", "gid", "size", "blksize", "blocks" };
        inline for (numbers ++ .{ "dev_major", "dev_minor", "rdev_major", "rdev_minor" }) |name|
            try std.testing.expectEqual(@field(expected, name), @field(found, name));
        try std.testing.expectEqual(expected.ctime.nsec, found.ctime.nsec);
    }
}
