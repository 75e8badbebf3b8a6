//! Options and calls on IPv6 sockets, for which runtimes often have a second branch.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const kernel = @import("../fixtures/kernel.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const sockets = @import("../fixtures/sockets.zig");
const udp_receive = @import("udp_receive.zig");
const udp_send = @import("udp_send.zig");
const net = Io.net;

pub const cases = [_]Case{
    contract("tcp6/listen-takes-its-options", "Io.net.IpAddress.ListenOptions", listenOptions).onlyOnLinux(),
    customary("tcp6/listen-on-every-address-serves-ip4", "Io.net.IpAddress.listen", servesBoth)
        .prepared(sandbox.ownNetwork).onlyOnLinux(),
    contract("tcp6/listen-and-connect-heed-pending-cancel", "Io.net.IpAddress.connect", heedsCancel).onlyOnPosix(),
    customary("udp6/socket-is-close-on-exec", "Io.net.IpAddress.bind", closeOnExec),
    contract("udp6/bind-to-a-taken-port", "Io.net.IpAddress.BindError", takenPort),
    contract("udp6/send-many-to-several-addresses", "Io.net.Socket.sendMany", udp_send.severalAddresses).with(.{.ip6}),
    contract("udp6/receive-many-names-each-sender", "Io.net.IncomingMessage.from", udp_receive.namesEachSender)
        .with(.{ .ip6, .none }),
};

fn listenOptions(t: *Context) !void {
    for ([_]bool{ true, false }, [_]u31{ 1, 7 }) |reuse, backlog| {
        var server = try sockets.loopback(t, .ip6).listen(t.io, .{ .reuse_address = reuse, .kernel_backlog = backlog });
        defer server.deinit(t.io);
        inline for (.{ "REUSEADDR", "REUSEPORT" }) |name| {
            const option = @field(std.posix.SO, name);
            const value = kernel.socketOption(t, i32, server.socket.handle, std.posix.SOL.SOCKET, option);
            t.expectEqual("SO_" ++ name, reuse, value != 0);
        }
        t.expectEqual("the listener's backlog", backlog, sockets.acceptQueue(t, server).limit);
    }
}

/// That is the default in a new network namespace, and `listen` has no option to change it.
fn servesBoth(t: *Context) !void {
    _ = sockets.loopback(t, .ip6);
    var server = try net.IpAddress.listen(&.{ .ip6 = .unspecified(4000) }, t.io, .{});
    defer server.deinit(t.io);
    for ([_]net.IpAddress{ .{ .ip6 = .loopback(4000) }, .{ .ip4 = .loopback(4000) } }) |address| {
        const client = try sockets.connect(t, address);
        defer client.close(t.io);
        const accepted = try server.accept(t.io);
        defer accepted.close(t.io);
        const peer = accepted.socket.address;
        const expected = sockets.localAddress(t, client.socket);
        sockets.expectAddress(t, "the peer", expected, if (peer == .ip6) .fromIp6(peer.ip6) else peer);
    }
}

fn heedsCancel(t: *Context) !void {
    const address = sockets.loopback(t, .ip6);
    try t.expectCanceledBefore(net.IpAddress.listen, .{ &address, t.io, .{} });
    var server = try address.listen(t.io, .{});
    defer server.deinit(t.io);
    try t.expectCanceledBefore(sockets.connect, .{ t, server.socket.address });
    t.expect(!kernel.isReadable(server.socket.handle), "a canceled connect reached the listener", .{});
}

fn closeOnExec(t: *Context) !void {
    const socket = try sockets.udp(t, .ip6);
    defer socket.close(t.io);
    kernel.expectCloseOnExec(t, "a bound socket", socket.handle);
}

fn takenPort(t: *Context) !void {
    const socket = try sockets.udp(t, .ip6);
    defer socket.close(t.io);
    t.expectError(error.AddressInUse, socket.address.bind(t.io, .{ .mode = .dgram }));
}
