//! A TCP connection to a loopback port, by plain system calls.

const std = @import("std");
const linux = std.os.linux;
const Socket = @This();

fd: linux.fd_t,

pub const Error = error{ Closed, SystemResources, Unexpected };

/// Whatever its fields are, it lies on loopback.
pub const Address = struct {
    port: u16,
    /// The last three bytes of an IPv4 address that begins with 127.
    host: u24 = 1,
    /// Whether it is `::1` instead.
    is_ipv6: bool = false,
};

pub fn connect(to: Address) Error!Socket {
    const family: u32 = if (to.is_ipv6) linux.AF.INET6 else linux.AF.INET;
    const socket: Socket = .{ .fd = @intCast(try checked(linux.socket(family, linux.SOCK.STREAM, 0))) };
    errdefer socket.close();
    try socket.setOption(linux.IPPROTO.TCP, linux.TCP.NODELAY, &.{1});
    // Close with a reset. Thousands of sockets in TIME_WAIT would use up the host's ports.
    try socket.setOption(linux.SOL.SOCKET, linux.SO.LINGER, &.{ 1, 0 });
    const port = std.mem.nativeToBig(u16, to.port);
    if (to.is_ipv6) {
        const loopback = std.Io.net.Ip6Address.loopback(0).bytes;
        const address: linux.sockaddr.in6 = .{ .port = port, .addr = loopback, .flowinfo = 0, .scope_id = 0 };
        _ = try checked(linux.connect(socket.fd, &address, @sizeOf(linux.sockaddr.in6)));
    } else {
        const loopback = std.mem.nativeToBig(u32, @as(u32, 0x7f00_0000) | to.host);
        const address: linux.sockaddr.in = .{ .port = port, .addr = loopback };
        _ = try checked(linux.connect(socket.fd, &address, @sizeOf(linux.sockaddr.in)));
    }
    return socket;
}

pub fn close(socket: Socket) void {
    _ = linux.close(socket.fd);
}

/// Returns how much the kernel took, without waiting.
pub fn send(socket: Socket, bytes: []const u8) Error!usize {
    return checked(linux.sendto(socket.fd, bytes.ptr, bytes.len, linux.MSG.DONTWAIT | linux.MSG.NOSIGNAL, null, 0));
}

/// Returns what has arrived, without waiting.
pub fn receive(socket: Socket, buffer: []u8) Error![]u8 {
    const result = linux.recvfrom(socket.fd, buffer.ptr, buffer.len, linux.MSG.DONTWAIT, null, null);
    return if (result == 0) error.Closed else buffer[0..try checked(result)];
}

/// Sends the one byte that is a message on the control connection.
pub fn signal(socket: Socket) Error!void {
    if (try socket.send(".") != 1) return error.Unexpected;
}

pub fn awaitSignal(socket: Socket) Error!void {
    var byte: [1]u8 = undefined;
    while ((try socket.receive(&byte)).len == 0) {
        var readable = [1]linux.pollfd{.{ .fd = socket.fd, .events = linux.POLL.IN, .revents = 0 }};
        _ = try checked(linux.poll(&readable, 1, -1));
    }
}

fn setOption(socket: Socket, level: i32, name: u32, value: []const c_int) Error!void {
    const bytes = std.mem.sliceAsBytes(value);
    _ = try checked(linux.setsockopt(socket.fd, level, name, bytes.ptr, @intCast(bytes.len)));
}

/// A system call's result. One that would have had to wait, or was interrupted, did nothing: zero.
pub fn checked(result: usize) Error!usize {
    return switch (linux.errno(result)) {
        .SUCCESS => result,
        .AGAIN, .INTR => 0,
        .CONNREFUSED, .CONNRESET, .PIPE, .TIMEDOUT => error.Closed,
        .MFILE, .NFILE, .NOMEM, .NOBUFS, .NOSPC, .ADDRNOTAVAIL => error.SystemResources,
        else => error.Unexpected,
    };
}
