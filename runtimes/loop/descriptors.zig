//! Tells when a descriptor's number has come to mean another file.
//!
//! The kernel gives a closed number to the next file that is opened. An operation that still
//! holds the number must not reach that file.

const std = @import("std");
const linux = std.os.linux;
const statx = @import("status.zig").statx;

/// How often each number has been closed, for the whole process. Only the pages in use take
/// memory. Monotonic: a close that is not ordered before an operation by other means is a race
/// that the kernel too may decide either way.
var closings: [1 << 20]std.atomic.Value(u16) = @splat(.init(0));

/// Call it just before closing a descriptor that others may be waiting on.
pub fn noteClose(fd: linux.fd_t) void {
    if (fd >= 0 and fd < closings.len) _ = closings[@intCast(fd)].fetchAdd(1, .monotonic);
}

/// For a descriptor that a loop may have watched.
pub fn close(fd: linux.fd_t) void {
    noteClose(fd);
    _ = linux.close(fd);
}

/// Changes with each `noteClose`, and needs no system call.
pub fn generation(fd: linux.fd_t) u16 {
    return if (fd >= 0 and fd < closings.len) closings[@intCast(fd)].load(.monotonic) else 0;
}

/// Also notices a `close` or a `dup2` that other code made.
pub const Identity = struct {
    generation: u16,
    device: [2]u32,
    inode: u64,

    pub fn of(fd: linux.fd_t) Identity {
        var status = std.mem.zeroes(linux.Statx);
        _ = statx(fd, "", linux.AT.EMPTY_PATH | linux.AT.STATX_DONT_SYNC, .{ .INO = true }, &status);
        const device: [2]u32 = .{ status.dev_major, status.dev_minor };
        return .{ .generation = generation(fd), .device = device, .inode = status.ino };
    }

    pub fn isStill(identity: Identity, fd: linux.fd_t) bool {
        return std.meta.eql(identity, of(fd));
    }
};
