//! Faults in TCP and Unix sockets.

const std = @import("std");
const Io = std.Io;
const real = @import("../wrapper/real.zig");
const net = Io.net;
const Handle = net.Socket.Handle;
const linux = std.os.linux;

/// The peer's address is read into room for an IPv4 one.
pub const accept_cuts_ip6_peer = struct {
    pub fn netAccept(server: Handle, options: net.Server.AcceptOptions) !net.Socket {
        var socket = try real.call(.netAccept, .{ server, options });
        if (socket.address == .ip6) @memset(socket.address.ip6.bytes[8..], 0);
        return socket;
    }
};

/// An accepted socket stays open in child processes.
pub const accepted_socket_lacks_cloexec = struct {
    pub fn netAccept(server: Handle, options: net.Server.AcceptOptions) !net.Socket {
        const socket = try real.call(.netAccept, .{ server, options });
        _ = linux.fcntl(socket.handle, linux.F.SETFD, 0);
        return socket;
    }
};

/// A connected socket reports the peer's address as its own.
pub const connect_reports_peer_address = struct {
    pub fn netConnectIp(address: *const net.IpAddress, options: net.IpAddress.ConnectOptions) !net.Socket {
        return real.with(try real.call(.netConnectIp, .{ address, options }), .address, address.*);
    }
};

/// A refused connection to a Unix socket leaves a descriptor open.
pub const failed_unix_connect_leaks = struct {
    pub fn netConnectUnix(address: *const net.UnixAddress) !Handle {
        errdefer _ = linux.socket(linux.AF.UNIX, linux.SOCK.STREAM, 0);
        return real.call(.netConnectUnix, .{address});
    }
};

/// A Unix address is cut to 104 bytes, the limit on another system.
pub const longest_unix_path_is_cut = struct {
    pub fn netListenUnix(address: *const net.UnixAddress, options: net.UnixAddress.ListenOptions) !Handle {
        const cut: net.UnixAddress = .{ .path = address.path[0..@min(address.path.len, 104)] };
        return real.call(.netListenUnix, .{ &cut, options });
    }
};

/// Every listener may share its port.
pub const listen_always_reuses_address = struct {
    pub fn netListenIp(address: *const net.IpAddress, options: net.IpAddress.ListenOptions) !net.Socket {
        return real.call(.netListenIp, .{ address, real.with(options, .reuse_address, true) });
    }
};

/// The backlog is 8, whatever was asked for.
pub const backlog_is_fixed = struct {
    pub fn netListenIp(address: *const net.IpAddress, options: net.IpAddress.ListenOptions) !net.Socket {
        return real.call(.netListenIp, .{ address, real.with(options, .kernel_backlog, 8) });
    }
};

/// Shutting down the receiving side shuts down both.
pub const shutdown_recv_is_both = struct {
    pub fn netShutdown(socket: Handle, how: net.ShutdownHow) !void {
        return real.call(.netShutdown, .{ socket, if (how == .recv) net.ShutdownHow.both else how });
    }
};

/// A reset looks like an orderly end.
pub const reset_reads_as_end = struct {
    pub fn netRead(socket: Handle, data: [][]u8) !usize {
        return real.netRead(socket, data) catch |err| if (err == error.ConnectionResetByPeer) 0 else err;
    }
};

/// With more slices than fit its vector, a write repeats the last one that fits.
pub const splat_repeats_the_wrong_slice = struct {
    pub fn netWrite(socket: Handle, header: []const u8, data: []const []const u8, splat: usize) !usize {
        return real.netWrite(socket, header, data[0..@min(data.len, 4)], splat);
    }
};

/// With a `splat`, the count that a write returns leaves out its header.
pub const write_count_omits_header = struct {
    pub fn netWrite(socket: Handle, header: []const u8, data: []const []const u8, splat: usize) !usize {
        const len = try real.netWrite(socket, header, data, splat);
        return if (splat > 1 and len > header.len) len - header.len else len;
    }
};

/// Listening on IPv6 has its own code, which forgets `reuse_address`.
pub const ip6_listen_ignores_reuse = struct {
    pub fn netListenIp(address: *const net.IpAddress, options: net.IpAddress.ListenOptions) !net.Socket {
        const changed = if (address.* == .ip6) real.with(options, .reuse_address, false) else options;
        return real.call(.netListenIp, .{ address, changed });
    }
};

/// Every IPv6 listener is for IPv6 alone, whatever the system's default.
pub const ip6_listener_is_ip6_only = struct {
    pub fn netListenIp(address: *const net.IpAddress, options: net.IpAddress.ListenOptions) !net.Socket {
        const is_everywhere = address.* == .ip6 and std.mem.allEqual(u8, &address.ip6.bytes, 0);
        const narrow: net.IpAddress = .{ .ip6 = .loopback(address.getPort()) };
        return real.call(.netListenIp, .{ if (is_everywhere) &narrow else address, options });
    }
};

/// Writing to a Unix socket has its own code, which forgets `splat`.
pub const unix_write_loses_splat = struct {
    pub fn netWrite(socket: Handle, header: []const u8, data: []const []const u8, splat: usize) !usize {
        return real.netWrite(socket, header, data, if (splat == 0 and real.isUnix(socket)) 1 else splat);
    }
};

/// `close` shuts the connection down first, which ends it for every copy of the descriptor.
pub const close_shuts_down_copies = struct {
    pub fn netClose(sockets: anytype) void {
        for (sockets) |socket| _ = linux.shutdown(if (@TypeOf(socket) == Handle) socket else socket.handle, linux.SHUT.WR);
        real.call(.netClose, .{sockets});
    }
};

/// A Unix socket's file that nobody listens on is removed to make room, unasked.
pub const listen_removes_stale_socket = struct {
    pub fn netListenUnix(address: *const net.UnixAddress, options: net.UnixAddress.ListenOptions) !Handle {
        return real.call(.netListenUnix, .{ address, options }) catch |err| {
            if (err != error.AddressInUse or address.isAbstract()) return err;
            const stat = Io.Dir.cwd().statFile(real.io, address.path, .{}) catch return err;
            if (stat.kind != .unix_domain_socket or isListening(address.path)) return err;
            Io.Dir.cwd().deleteFile(real.io, address.path) catch return err;
            return real.call(.netListenUnix, .{ address, options });
        };
    }
    fn isListening(path: []const u8) bool {
        var name = std.mem.zeroInit(linux.sockaddr.un, .{});
        @memcpy(name.path[0..path.len], path);
        const probe: Handle = @intCast(linux.socket(linux.AF.UNIX, linux.SOCK.STREAM | linux.SOCK.NONBLOCK, 0));
        defer _ = linux.close(probe);
        return linux.errno(linux.connect(probe, &name, @sizeOf(linux.sockaddr.un))) != .CONNREFUSED;
    }
};

/// A connection that timed out is taken for one that was closed.
pub const timed_out_read_is_the_end = struct {
    pub fn netRead(socket: Handle, data: [][]u8) !usize {
        return real.netRead(socket, data) catch |err| if (isTimedOut(err)) 0 else err;
    }
};

/// ETIMEDOUT is missing from the table of errors of a read.
pub const timed_out_read_is_unexpected = struct {
    pub fn netRead(socket: Handle, data: [][]u8) !usize {
        return real.netRead(socket, data) catch |err| if (isTimedOut(err)) error.Unexpected else err;
    }
};

fn isTimedOut(err: anyerror) bool {
    return err == error.Timeout or err == error.ConnectionTimedOut;
}

/// The kernel's own timeout of a connect is taken for a refusal.
pub const timed_out_connect_is_refused = struct {
    pub fn netConnectIp(address: *const net.IpAddress, options: net.IpAddress.ConnectOptions) !net.Socket {
        return real.call(.netConnectIp, .{ address, options }) catch |err| if (err == error.Timeout) error.ConnectionRefused else err;
    }
};

/// Every message is taken to have a sender, which one from a stream does not.
pub const receive_needs_a_sender = struct {
    pub fn netReceive(receive: Io.Operation.NetReceive) !Io.Operation.NetReceive.Result {
        return if (real.isUnix(receive.socket_handle)) .{ error.Unexpected, 0 } else real.netReceive(receive);
    }
};

/// Readers wait in a table of 256, and one more fails.
pub const at_most_256_readers = struct {
    var waiting: std.atomic.Value(u32) = .init(0);

    pub fn netRead(socket: Handle, data: [][]u8) !usize {
        defer _ = waiting.fetchSub(1, .monotonic);
        return if (waiting.fetchAdd(1, .monotonic) >= 256) error.SystemResources else real.netRead(socket, data);
    }
};
