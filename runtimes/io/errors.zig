//! From `errno` to the errors of `std.Io`.
//!
//! std has an error set for each call, and they differ between Zig versions. So this has one
//! table of the names that a code goes by, and picks the first that the call's set contains.

const std = @import("std");
const linux = std.os.linux;

/// For a call that has no name for an ICMP error: `accept` reports those of the new connection.
const lost_peer = .{ error.ConnectionAborted, error.ConnectionResetByPeer };

const names = .{
    .{ .ACCES, .{error.AccessDenied} },
    .{ .ADDRINUSE, .{error.AddressInUse} },
    .{ .ADDRNOTAVAIL, .{error.AddressUnavailable} },
    .{ .AFNOSUPPORT, .{error.AddressFamilyUnsupported} },
    .{ .AGAIN, .{ error.WouldBlock, error.SystemResources } },
    .{ .ALREADY, .{ error.ConnectionPending, error.FastOpenAlreadyInProgress } },
    .{ .BADF, .{ error.NotOpenForReading, error.NotOpenForWriting } },
    .{ .BADF, .{ error.SocketUnconnected, error.SocketNotListening } },
    .{ .BUSY, .{error.DeviceBusy} },
    .{ .CONNABORTED, .{ error.ConnectionAborted, error.ConnectionResetByPeer } },
    .{ .CONNREFUSED, .{ error.ConnectionRefused, error.PortUnreachable } },
    .{ .CONNRESET, .{ error.ConnectionResetByPeer, error.BrokenPipe } },
    .{ .DESTADDRREQ, .{error.SocketUnconnected} },
    .{ .DQUOT, .{error.DiskQuota} },
    .{ .FBIG, .{error.FileTooBig} },
    .{ .HOSTDOWN, .{error.HostUnreachable} ++ lost_peer },
    .{ .HOSTUNREACH, .{error.HostUnreachable} ++ lost_peer },
    .{ .INVAL, .{error.SocketNotListening} },
    .{ .IO, .{ error.InputOutput, error.FileSystem } },
    .{ .ISDIR, .{error.IsDir} },
    .{ .LOOP, .{ error.SymLinkLoop, error.FileSystem } },
    .{ .MFILE, .{error.ProcessFdQuotaExceeded} },
    .{ .MSGSIZE, .{error.MessageOversize} },
    .{ .NAMETOOLONG, .{error.NameTooLong} },
    .{ .NETDOWN, .{error.NetworkDown} },
    .{ .NETUNREACH, .{error.NetworkUnreachable} ++ lost_peer },
    .{ .NFILE, .{error.SystemFdQuotaExceeded} },
    .{ .NOBUFS, .{error.SystemResources} },
    .{ .NODEV, .{ error.NoDevice, error.InterfaceNotFound } },
    .{ .NOENT, .{error.FileNotFound} },
    .{ .NOEXEC, .{error.InvalidExe} },
    .{ .NOMEM, .{error.SystemResources} },
    .{ .NONET, .{error.HostUnreachable} ++ lost_peer },
    .{ .NOPROTOOPT, .{ error.OptionUnsupported, error.HostUnreachable } ++ lost_peer },
    .{ .NOSPC, .{error.NoSpaceLeft} },
    .{ .NOSYS, .{ error.OperationUnsupported, error.FileLocksUnsupported } },
    .{ .NOTCONN, .{ error.SocketUnconnected, error.BrokenPipe } },
    .{ .NOTDIR, .{error.NotDir} },
    .{ .NXIO, .{ error.Unseekable, error.NoDevice } },
    .{ .OPNOTSUPP, .{ error.OperationUnsupported, error.FileLocksUnsupported, error.ProtocolFailure } },
    .{ .OVERFLOW, .{error.Unseekable} },
    .{ .PERM, .{ error.PermissionDenied, error.BlockedByFirewall, error.AccessDenied } },
    .{ .PIPE, .{ error.BrokenPipe, error.SocketUnconnected } },
    .{ .PROTO, .{error.ProtocolFailure} },
    .{ .PROTONOSUPPORT, .{error.ProtocolUnsupportedByAddressFamily} },
    .{ .PROTOTYPE, .{error.SocketModeUnsupported} },
    .{ .ROFS, .{error.ReadOnlyFileSystem} },
    .{ .SOCKTNOSUPPORT, .{error.SocketModeUnsupported} },
    .{ .SPIPE, .{error.Unseekable} },
    .{ .TIMEDOUT, .{ error.ConnectionTimedOut, error.Timeout } },
    .{ .TXTBSY, .{error.FileBusy} },
    .{ .@"2BIG", .{error.SystemResources} },
};

pub fn from(comptime Set: type, code: linux.E) Set {
    @branchHint(.cold);
    @setEvalBranchQuota(100_000);
    inline for (names) |row| inline for (row[1]) |candidate| {
        if (comptime contains(Set, candidate)) if (code == @as(linux.E, row[0])) return candidate;
    };
    return std.posix.unexpectedErrno(code);
}

/// The value that a system call returned, or its error.
pub fn check(comptime Set: type, returned: usize) Set!usize {
    const code = linux.errno(returned);
    return if (code == .SUCCESS) returned else from(Set, code);
}

/// What a system call returns when it fails with `code`.
pub fn failure(code: linux.E) usize {
    return @bitCast(-@as(isize, @intFromEnum(code)));
}

/// Makes a system call again after each signal. For one that a cancel must not leave half done.
pub fn persist(comptime call: anytype, arguments: anytype) usize {
    while (true) {
        const returned = @call(.auto, call, arguments);
        if (linux.errno(returned) != .INTR) return returned;
    }
}

/// Keeps an error that `Set` has too, and makes any other `Unexpected`.
pub fn narrow(comptime Set: type, err: anytype) Set {
    @setEvalBranchQuota(100_000);
    switch (err) {
        inline else => |known| if (comptime contains(Set, known)) return @field(Set, @errorName(known)),
    }
    return error.Unexpected;
}

pub fn contains(comptime Set: type, comptime err: anyerror) bool {
    for (std.meta.fieldNames(Set)) |name| if (std.mem.eql(u8, name, @errorName(err))) return true;
    return false;
}

test "a code takes the name that the call knows" {
    const Operation = std.Io.Operation;
    try std.testing.expectEqual(error.BrokenPipe, from(Operation.FileWriteStreaming.Error, .PIPE));
    try std.testing.expectEqual(error.SocketUnconnected, from(Operation.NetReceive.Error, .PIPE));
    try std.testing.expectEqual(error.PortUnreachable, from(Operation.NetReceive.Error, .CONNREFUSED));
    try std.testing.expectEqual(error.NotOpenForReading, from(Operation.FileReadStreaming.Error, .BADF));
}
