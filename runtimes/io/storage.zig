//! Foresees that a call will be long, for a scheduler that cannot relieve a blocked thread.
//! None of these asks a server or a disk.

const std = @import("std");
const linux = std.os.linux;
const routes = @import("routes.zig");

/// Freeing the blocks of a file of this size takes about a millisecond.
const large_bytes_min = 4 * 1024 * 1024;

/// A network or FUSE file system flushes a written file, and the last close frees a deleted one.
pub fn isSlowToClose(fd: linux.fd_t) bool {
    const status: routes.Status = .of(fd);
    if (status.kind == linux.S.IFSOCK) return lingers(fd);
    if (!status.isStorage()) return false;
    if (status.is_deleted and status.size >= large_bytes_min) return true;
    return !status.has_device and routes.flagsOf(fd).ACCMODE != .RDONLY and !isInMemory(fd);
}

/// Whether closing the socket waits for its peer.
pub fn lingers(socket: linux.fd_t) bool {
    var option = [2]c_int{ 0, 0 };
    var len: linux.socklen_t = @sizeOf(@TypeOf(option));
    _ = linux.getsockopt(socket, linux.SOL.SOCKET, linux.SO.LINGER, @ptrCast(&option), &len);
    return option[0] != 0 and option[1] != 0;
}

/// Only tmpfs and its kin know seals.
fn isInMemory(fd: linux.fd_t) bool {
    const get_seals = 1034;
    return linux.errno(linux.fcntl(fd, get_seals, 0)) == .SUCCESS;
}

/// For a file system that refuses `RWF_NOWAIT`, as overlayfs does.
pub fn isCached(fd: linux.fd_t, offset: i64, len: usize) bool {
    std.debug.assert(len <= routes.brief_bytes_max); // Or the kernel would write past `pages`.
    if (isInMemory(fd)) return true;
    const start: u64 = if (offset == routes.streaming) linux.lseek(fd, 0, linux.SEEK.CUR) else @intCast(offset);
    const end = @min(start +| len, routes.Status.of(fd).size);
    if (end <= start) return true;
    const first = std.mem.alignBackward(u64, start, std.heap.pageSize());
    const mapped = linux.mmap(null, end - first, .{}, .{ .TYPE = .SHARED }, fd, @intCast(first));
    if (linux.errno(mapped) != .SUCCESS) return false;
    defer _ = linux.munmap(@ptrFromInt(mapped), end - first);
    var pages: [routes.brief_bytes_max / std.heap.page_size_min + 1]u8 = @splat(1);
    if (linux.mincore(@ptrFromInt(mapped), end - first, &pages) != 0) return false;
    for (pages) |page| if (page & 1 == 0) return false;
    return true;
}
