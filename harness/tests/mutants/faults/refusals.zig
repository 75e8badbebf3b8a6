//! Faults that show only where the kernel refuses an optional flag or a newer call, or where a socket
//! call fails for a moment.

const std = @import("std");
const Io = std.Io;
const real = @import("../wrapper/real.zig");
const linux = std.os.linux;
const net = Io.net;
const Dir = Io.Dir;
const File = Io.File;

/// A positional read tries the page cache first, with RWF_NOWAIT. It falls back on EOPNOTSUPP and ENOSYS,
/// but not on EINVAL. Shows as `error.Unexpected` where `preadv2` answers EINVAL to that flag.
pub const invalid_nowait_is_unexpected = struct {
    pub fn fileReadPositional(file: File, data: []const []u8, offset: u64) !usize {
        if (data.len == 0 or data[0].len == 0 or offset >= 1 << 62) return file.readPositional(real.io, data, offset);
        try real.io.checkCancel();
        const first: std.posix.iovec = .{ .base = data[0].ptr, .len = data[0].len };
        const returned = linux.preadv2(file.handle, (&first)[0..1], 1, @intCast(offset), linux.RWF.NOWAIT);
        if (linux.errno(returned) == .INVAL) return error.Unexpected;
        if (data.len == 1 and returned == first.len) return returned;
        return file.readPositional(real.io, data, offset);
    }
};

/// Without O_TMPFILE an atomic file gets a temporary name, and that code forgets `permissions`, so a
/// secret is readable by all. Shows without `replace`, where O_TMPFILE answers EOPNOTSUPP, as on NFS.
pub const named_atomic_file_loses_permissions = struct {
    pub fn dirCreateFileAtomic(dir: Dir, path: []const u8, options: Dir.CreateFileAtomicOptions) !File.Atomic {
        var atomic = try dir.createFileAtomic(real.io, path, options);
        if (options.replace or !atomic.file_exists) return atomic;
        atomic.deinit(real.io);
        return dir.createFileAtomic(real.io, path, real.with(options, .permissions, .default_file));
    }
};

/// A refused `copy_file_range` has copied nothing, which is taken for the end of the source. Shows as a
/// positional copy between regular files that succeeds with bytes missing, where the call answers ENOSYS,
/// EINVAL or EOPNOTSUPP.
pub const refused_copy_is_the_end = struct {
    pub fn fileWriteFilePositional(
        file: File,
        header: []const u8,
        from: *File.Reader,
        limit: Io.Limit,
        at: u64,
    ) !usize {
        const len = try real.call(.fileWriteFilePositional, .{ file, header, from, limit, at });
        if (len > 0 or limit == .nothing or !real.isRegular(file) or !real.isRegular(from.file)) return len;
        from.size = from.pos;
        return error.EndOfStream;
    }
};

/// A file that cannot be mapped is read into plain memory, but `write` still counts on the kernel to carry
/// changes back. They are lost where a shared `mmap` answers ENODEV, as on 9p and on FUSE with direct I/O.
pub const unmapped_file_is_never_written = struct {
    pub fn fileMemoryMapWrite(map: *File.MemoryMap) !void {
        if (map.section != null) return map.write(real.io);
    }
};

/// `access` uses `faccessat2`, and falls back only on ENOSYS. Shows in a container whose filter answers
/// EPERM to the calls that it does not know: every path is then `error.PermissionDenied`.
pub const filtered_access_is_denied = struct {
    pub fn dirAccess(dir: Dir, path: []const u8, options: Dir.AccessOptions) !void {
        try dir.access(real.io, path, options);
        var buffer: [linux.PATH_MAX]u8 = undefined;
        const name = try Io.Threaded.pathToPosix(path, &buffer);
        const returned = linux.syscall4(.faccessat2, @bitCast(@as(isize, dir.handle)), @intFromPtr(name.ptr), 0, 0);
        if (linux.errno(returned) == .PERM) return error.PermissionDenied;
    }
};

/// Files are opened with `openat2`, and the fallback to `openat` forgets O_NOFOLLOW. Shows where `openat2`
/// answers ENOSYS or EPERM, as before Linux 5.6: `openFile` follows a link, though told not to.
pub const open_fallback_follows_links = struct {
    pub fn dirOpenFile(dir: Dir, path: []const u8, options: Dir.OpenFileOptions) !File {
        const has_openat2 = linux.errno(linux.syscall4(.openat2, 0, 0, 0, 0)) == .INVAL;
        return dir.openFile(real.io, path, if (has_openat2) options else real.with(options, .follow_symlinks, true));
    }
};

/// `kill` signals through a pidfd if it can open one, and ignores the result, since the child may have
/// ended. Shows where `pidfd_open` works and `pidfd_send_signal` is refused: it waits for a child that lives on.
pub const refused_kill_waits_forever = struct {
    pub fn childKill(child: *std.process.Child) void {
        const opened = linux.pidfd_open(child.id.?, 0);
        if (linux.errno(opened) != .SUCCESS) return child.kill(real.io);
        defer _ = linux.close(@intCast(opened));
        _ = linux.pidfd_send_signal(@intCast(opened), .TERM, null, 0);
        _ = real.callProtected(.childWait, .{child}) catch {};
    }
};

/// An error ends a listener's multishot accept, which is armed again only after EMFILE and ENFILE. Shows
/// after one ECONNABORTED, EPROTO, EPERM or ENOBUFS: that error is reported, and the next `accept` hangs.
pub const failed_accept_is_not_rearmed = struct {
    var disarmed: std.atomic.Value(net.Socket.Handle) = .init(-1);

    pub fn netAccept(server: net.Socket.Handle, options: net.Server.AcceptOptions) !net.Socket {
        while (disarmed.load(.monotonic) == server) try real.io.sleep(.fromSeconds(3600), .awake);
        return real.call(.netAccept, .{ server, options }) catch |err| {
            switch (err) {
                error.ConnectionAborted,
                error.ProtocolFailure,
                error.BlockedByFirewall,
                error.SystemResources,
                => disarmed.store(server, .monotonic),
                else => {},
            }
            return err;
        };
    }
    pub fn netClose(sockets: anytype) void {
        for (sockets) |socket| {
            const handle = if (@TypeOf(socket) == net.Socket.Handle) socket else socket.handle;
            _ = disarmed.cmpxchgStrong(handle, -1, .monotonic, .monotonic);
        }
        real.call(.netClose, .{sockets});
    }
};

/// EADDRNOTAVAIL and EAGAIN from `connect` are taken for "in progress". The socket polls as ready and has no
/// pending error, so it is returned unconnected. Shows on a host that has run out of local ports.
pub const connect_without_a_port_succeeds = struct {
    pub fn netConnectIp(address: *const net.IpAddress, options: net.IpAddress.ConnectOptions) !net.Socket {
        return real.call(.netConnectIp, .{ address, options }) catch |err| {
            if (err != error.AddressUnavailable and err != error.WouldBlock) return err;
            const family: u32 = if (address.* == .ip4) linux.AF.INET else linux.AF.INET6;
            const opened = linux.socket(family, linux.SOCK.STREAM | linux.SOCK.CLOEXEC, 0);
            if (linux.errno(opened) != .SUCCESS) return err;
            return .{ .handle = @intCast(opened), .address = .{ .ip4 = .unspecified(0) } };
        };
    }
};

/// ENOBUFS and ENOMEM from a write to a stream are treated as EAGAIN. The socket was writable all along, so
/// the edge that the task waits for never comes. Shows as a hang when the kernel is short of memory once.
pub const write_without_buffers_waits_forever = struct {
    pub fn netWrite(socket: net.Socket.Handle, header: []const u8, data: []const []const u8, splat: usize) !usize {
        return real.netWrite(socket, header, data, splat) catch |err| {
            while (err == error.SystemResources) try real.io.sleep(.fromSeconds(3600), .awake);
            return err;
        };
    }
};
