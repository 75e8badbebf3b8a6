//! Routes and routers that turn packets away, on the loopback interface of `sandbox.ownNetwork`.

const std = @import("std");
const net = std.Io.net;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const linux = conformance.posix.linux;
const kernel = @import("../../fixtures/kernel.zig");
const netlink = @import("../../fixtures/netlink.zig");

/// These give EINVAL, EHOSTUNREACH and EACCES.
pub const RouteKind = enum(u8) { blackhole = 6, @"unreachable" = 7, prohibit = 8 };

/// A route that is added goes before the one that the address has.
pub fn changeRoute(t: *Context, change: netlink.Request, kind: RouteKind, address: [4]u8) void {
    const local_table = 255;
    const Entry = extern struct {
        route: [12]u8,
        attribute_len: u16 = 8,
        attribute_is_destination: u16 = 1,
        destination: [4]u8,
    };
    const route = [12]u8{ linux.AF.INET, 32, 0, 0, local_table, 0, 0, @intFromEnum(kind), 0, 0, 0, 0 };
    netlink.changeRoute(t, change, std.mem.asBytes(&Entry{ .route = route, .destination = address }));
}

fn open(t: *Context, protocol: u32) linux.fd_t {
    const returned = linux.socket(linux.AF.INET, linux.SOCK.RAW | linux.SOCK.CLOEXEC, protocol);
    return @intCast(kernel.granted(t, "a raw socket", returned));
}

/// The codes of ICMP's "destination unreachable".
pub const Unreachable = enum(u8) {
    net_unreachable = 0,
    host_unreachable = 1,
    port_unreachable = 3,
    host_unknown = 7,
    filtered = 13,
};

/// The IP header of a packet and its next 8 bytes, by which the kernel finds the socket that sent it.
const Quote = [28]u8;

fn sendUnreachable(icmp: linux.fd_t, code: Unreachable, quote: Quote) usize {
    var message = [8]u8{ 3, @intFromEnum(code), 0, 0, 0, 0, 0, 0 } ++ quote;
    var sum: u32 = 0;
    for (0..message.len / 2) |index| sum += std.mem.readInt(u16, message[2 * index ..][0..2], .big);
    while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
    std.mem.writeInt(u16, message[2..4], ~@as(u16, @intCast(sum)), .big);
    const loopback: linux.sockaddr.in = .{ .port = 0, .addr = @bitCast([4]u8{ 127, 0, 0, 1 }) };
    return linux.sendto(icmp, &message, message.len, 0, @ptrCast(&loopback), @sizeOf(linux.sockaddr.in));
}

/// Tells the socket at `from` that a datagram of its did not reach `to`.
pub fn bounceDatagram(t: *Context, from: net.IpAddress, to: net.IpAddress, code: Unreachable) void {
    const header = [12]u8{ 0x45, 0, 0, @sizeOf(Quote), 0, 0, 0, 0, 64, linux.IPPROTO.UDP, 0, 0 };
    var quote: Quote = header ++ from.ip4.bytes ++ to.ip4.bytes ++ [8]u8{ 0, 0, 0, 0, 0, 8, 0, 0 };
    std.mem.writeInt(u16, quote[20..22], from.ip4.port, .big);
    std.mem.writeInt(u16, quote[22..24], to.ip4.port, .big);
    const icmp = open(t, linux.IPPROTO.ICMP);
    defer _ = linux.close(icmp);
    _ = kernel.granted(t, "an ICMP message", sendUnreachable(icmp, code, quote));
}

/// Keeps each attempt to connect from a listener, and answers it with an ICMP message.
pub const Router = struct {
    listener: net.Socket,
    code: Unreachable,
    /// Gets a copy of each TCP packet.
    tap: linux.fd_t,
    icmp: linux.fd_t,
    thread: std.Thread = undefined,
    /// Only a flag, so monotonic.
    is_stopped: std.atomic.Value(bool) = .init(false),

    pub fn start(t: *Context, listener: net.Socket, code: Unreachable) !*Router {
        const router = try t.arena.create(Router);
        const tap = open(t, linux.IPPROTO.TCP);
        const icmp = open(t, linux.IPPROTO.ICMP);
        router.* = .{ .listener = listener, .code = code, .tap = tap, .icmp = icmp };
        // Packets on loopback have a smaller time to live than this, so the listener drops them.
        router.demandTimeToLive(t, 255);
        router.thread = try t.startThread(serve, .{router});
        return router;
    }

    pub fn stop(router: *Router, t: *Context) void {
        router.is_stopped.store(true, .monotonic);
        router.thread.join();
        router.demandTimeToLive(t, 0);
        for ([_]linux.fd_t{ router.tap, router.icmp }) |socket| _ = linux.close(socket);
    }

    fn demandTimeToLive(router: *Router, t: *Context, least: i32) void {
        kernel.setSocketOption(t, router.listener.handle, linux.IPPROTO.IP, linux.IP.MINTTL, least);
    }

    /// It repeats its answer, because the kernel ignores one that comes while the socket is locked.
    fn serve(router: *Router) void {
        var latest: ?Quote = null;
        while (!router.is_stopped.load(.monotonic)) {
            var entry = [_]linux.pollfd{.{ .fd = router.tap, .events = linux.POLL.IN, .revents = 0 }};
            _ = linux.poll(&entry, 1, 2);
            var quote: Quote = undefined;
            const len = linux.recvfrom(router.tap, &quote, quote.len, linux.MSG.DONTWAIT, null, null);
            if (len == quote.len) latest = quote;
            if (latest) |packet| _ = sendUnreachable(router.icmp, router.code, packet);
        }
    }
};
