//! Listening for TCP connections and accepting them.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const kernel = @import("../fixtures/kernel.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const sockets = @import("../fixtures/sockets.zig");
const waiting = @import("../fixtures/waiting.zig");

pub const cases = [_]Case{
    contract("tcp/listen-reports-its-port", "Io.net.Socket.address", reportsPort).with(.{.ip4}).onlyOnPosix(),
    contract("tcp6/listen-reports-its-port", "Io.net.Socket.address", reportsPort).with(.{.ip6}).onlyOnPosix(),
    contract("tcp/listen-takes-the-given-address", "Io.net.IpAddress.listen", takesGivenAddress).prepared(sandbox.ownNetwork).onlyOnLinux(),
    contract("tcp/listen-on-every-address", "Io.net.IpAddress.listen", everyAddress).prepared(sandbox.ownNetwork).onlyOnLinux(),
    contract("tcp/listen-on-a-taken-port", "Io.net.IpAddress.ListenError", takenPort).with(.{.ip4}).onlyOnPosix(),
    contract("tcp6/listen-on-a-taken-port", "Io.net.IpAddress.ListenError", takenPort).with(.{.ip6}).onlyOnPosix(),
    contract("tcp/listen-on-a-foreign-address", "Io.net.IpAddress.ListenError", foreignAddress).prepared(sandbox.ownNetwork).onlyOnLinux(),
    contract("tcp/listen-on-a-protected-port", "Io.net.IpAddress.ListenError", protectedPort).prepared(unprivilegedNetwork).sinceZig(17).onlyOnLinux(),
    contract("tcp/listen-with-a-wrong-protocol", "Io.net.IpAddress.ListenOptions.protocol", wrongProtocol)
        .onlyOnPosix(),
    contract("tcp/listen-in-a-wrong-mode", "Io.net.IpAddress.ListenOptions.mode", wrongMode).onlyOnPosix(),
    customary("tcp/listen-without-descriptors", "Io.net.IpAddress.ListenError", withoutDescriptors).with(.{listenOnce})
        .onlyOnPosix(),
    customary("tcp/accept-without-descriptors", "Io.net.Server.AcceptError", acceptWithoutDescriptors).onlyOnPosix(),
    contract("tcp/reuse-address-sets-both-options", "Io.net.IpAddress.ListenOptions.reuse_address", reuseOptions)
        .onlyOnPosix(),
    contract("tcp/reuse-address-shares-a-port", "Io.net.IpAddress.ListenOptions.reuse_address", sharesPort).prepared(sandbox.ownNetwork).onlyOnLinux(),
    contract("tcp/backlog-reaches-the-kernel", "Io.net.IpAddress.ListenOptions.kernel_backlog", backlog).onlyOnLinux(),
    contract("tcp/closed-listener-frees-its-port", "Io.net.Server.deinit", freesPort).prepared(sandbox.ownNetwork).onlyOnLinux(),
    contract("tcp/listen-heeds-pending-cancel", "Io.net.IpAddress.listen", listenHeedsCancel),
    contract("tcp/accept-heeds-pending-cancel", "Io.net.Server.accept", acceptHeedsCancel),
    customary("tcp/accept-reports-the-peer", "Io.net.Server.accept", reportsPeer).with(.{.ip4}).onlyOnPosix(),
    customary("tcp6/accept-reports-the-peer", "Io.net.Server.accept", reportsPeer).with(.{.ip6}).onlyOnPosix(),
    customary("tcp/accept-keeps-the-order", "Io.net.Server.accept", keepsOrder).onlyOnLinux(),
    customary("tcp/acceptors-share-a-listener", "Io.net.Server.accept", acceptorsShare),
    customary("tcp/accept-survives-a-reset-client", "Io.net.Server.accept", resetClient).onlyOnPosix(),
    contract("tcp/shutdown-wakes-accept", "Io.net.Server.AcceptError", shutdownWakesAccept).onlyOnPosix(),
    contract("tcp/accept-needs-a-listener", "Io.net.Server.AcceptError", needsListener).onlyOnPosix(),
    customary("tcp/sockets-are-close-on-exec", "Io.net.Server.accept", closeOnExec).with(.{.ip4}),
    customary("tcp6/sockets-are-close-on-exec", "Io.net.Server.accept", closeOnExec).with(.{.ip6}),
} ++ waiting.cases("tcp/accept", "Io.net.Server.accept", contract, Accept, .{}) ++
    waiting.crowd("tcp/accept", "Io.net.Server.accept", contract, Accept, .{});

const Accept = struct {
    server: net.Server,
    client: net.Stream = undefined,

    pub fn init(t: *Context) !Accept {
        return .{ .server = try sockets.listen(t, .ip4) };
    }

    pub fn call(accept: *Accept, t: *Context) !void {
        try acceptOnce(t, &accept.server);
    }

    pub fn release(accept: *Accept, t: *Context) !void {
        accept.client = try sockets.connect(t, accept.server.socket.address);
    }

    pub fn finish(accept: *Accept, t: *Context) !void {
        Channel.End.expectEnd(.{ .stream = accept.client }, t);
        accept.client.close(t.io);
        accept.server.deinit(t.io);
    }
};

fn acceptOnce(t: *Context, server: *net.Server) anyerror!void {
    (try server.accept(t.io)).close(t.io);
}

fn listenOnce(t: *Context) anyerror!void {
    var server = try sockets.listen(t, .ip4);
    server.deinit(t.io);
}

fn expectServes(t: *Context, server: *net.Server, address: net.IpAddress) !void {
    const client = try sockets.connect(t, address);
    defer client.close(t.io);
    try acceptOnce(t, server);
}

fn unprivilegedNetwork(t: *Context) !void {
    try sandbox.ownNetwork(t);
    try sandbox.unprivileged(t);
}

fn reportsPort(t: *Context, family: sockets.Family) !void {
    var server = try sockets.listen(t, family);
    defer server.deinit(t.io);
    var expected = sockets.loopback(t, family);
    expected.setPort(sockets.localAddress(t, server.socket).getPort());
    sockets.expectAddress(t, "the address in the kernel", expected, sockets.localAddress(t, server.socket));
    sockets.expectAddress(t, "the reported address", expected, server.socket.address);
}

fn takesGivenAddress(t: *Context) !void {
    for ([_]u16{ 0x1234, 0x8001, 65535 }) |port| {
        const address: net.IpAddress = .{ .ip4 = .{ .bytes = .{ 127, 1, 2, 3 }, .port = port } };
        var server = try address.listen(t.io, .{});
        defer server.deinit(t.io);
        sockets.expectAddress(t, "the address in the kernel", address, sockets.localAddress(t, server.socket));
        try expectServes(t, &server, address);
        t.expectError(error.ConnectionRefused, sockets.connect(t, .{ .ip4 = .loopback(port) }));
    }
}

fn everyAddress(t: *Context) !void {
    var server = try net.IpAddress.listen(&.{ .ip4 = .unspecified(4000) }, t.io, .{});
    defer server.deinit(t.io);
    for ([_]u8{ 1, 77 }) |host| try expectServes(t, &server, .{ .ip4 = .{ .bytes = .{ 127, 0, 0, host }, .port = 4000 } });
}

fn takenPort(t: *Context, family: sockets.Family) !void {
    var server = try sockets.listen(t, family);
    defer server.deinit(t.io);
    for ([_]bool{ false, true }) |reuse| t.expectError(error.AddressInUse, server.socket.address.listen(t.io, .{ .reuse_address = reuse }));
    try expectServes(t, &server, server.socket.address);
}

fn foreignAddress(t: *Context) !void {
    t.expectError(error.AddressUnavailable, sockets.unrouted.listen(t.io, .{}));
}

fn protectedPort(t: *Context) !void {
    const address: net.IpAddress = .{ .ip4 = .loopback(80) };
    t.expectError(error.AccessDenied, address.listen(t.io, .{}));
    t.expectError(error.AccessDenied, address.bind(t.io, .{ .mode = .dgram }));
}

const unsupported_socket = [_]anyerror{ error.ProtocolUnsupportedByAddressFamily, error.ProtocolUnsupportedBySystem, error.SocketModeUnsupported, error.OptionUnsupported };

fn wrongProtocol(t: *Context) !void {
    t.expectAnyError(&unsupported_socket, sockets.loopback(t, .ip4).listen(t.io, .{ .protocol = .tp }));
}

/// TCP keeps no boundaries between packets. Linux says so with an errno that std has no name for.
fn wrongMode(t: *Context) !void {
    t.expectAnyError(&(unsupported_socket ++ .{error.Unexpected}), sockets.loopback(t, .ip4).listen(t.io, .{ .mode = .seqpacket }));
}

fn withoutDescriptors(t: *Context, call: fn (*Context) anyerror!void) !void {
    try kernel.expectDescriptorQuota(t, call, .{t});
}

fn acceptWithoutDescriptors(t: *Context) !void {
    var server = try sockets.listen(t, .ip4);
    defer server.deinit(t.io);
    // macOS drops the connection for which it has no descriptor.
    var clients: [if (conformance.posix.is_linux) 2 else 3]net.Stream = undefined;
    for (&clients) |*client| client.* = try sockets.connect(t, server.socket.address);
    defer for (clients) |client| client.close(t.io);
    try kernel.expectDescriptorQuota(t, acceptOnce, .{ t, &server });
}

fn reuseOptions(t: *Context) !void {
    for ([_]bool{ true, false }) |reuse| {
        var server = try sockets.loopback(t, .ip4).listen(t.io, .{ .reuse_address = reuse });
        defer server.deinit(t.io);
        t.expectEqual("SO_REUSEADDR", reuse, kernel.socketOption(t, i32, server.socket.handle, std.posix.SOL.SOCKET, std.posix.SO.REUSEADDR) != 0);
        t.expectEqual("SO_REUSEPORT", reuse, kernel.socketOption(t, i32, server.socket.handle, std.posix.SOL.SOCKET, std.posix.SO.REUSEPORT) != 0);
    }
}

fn sharesPort(t: *Context) !void {
    var first = try sockets.loopback(t, .ip4).listen(t.io, .{ .reuse_address = true });
    var second = try first.socket.address.listen(t.io, .{ .reuse_address = true });
    defer second.deinit(t.io);
    first.deinit(t.io);
    try expectServes(t, &second, second.socket.address);
}

fn backlog(t: *Context) !void {
    for ([_]u31{ 1, 7, net.default_kernel_backlog }) |limit| {
        var server = try sockets.loopback(t, .ip4).listen(t.io, .{ .kernel_backlog = limit });
        defer server.deinit(t.io);
        t.expectEqual("the listener's backlog", limit, sockets.acceptQueue(t, server).limit);
    }
    var largest = try sockets.loopback(t, .ip4).listen(t.io, .{ .kernel_backlog = std.math.maxInt(u31) });
    defer largest.deinit(t.io);
    t.expect(sockets.acceptQueue(t, largest).limit >= net.default_kernel_backlog, "the largest backlog became a small one", .{});
}

/// Also when an accept was canceled, which may have left the kernel holding the socket.
fn freesPort(t: *Context) !void {
    const address: net.IpAddress = .{ .ip4 = .loopback(4000) };
    for (0..2) |_| {
        var server = try address.listen(t.io, .{});
        try t.expectCanceledDuring(acceptOnce, .{ t, &server });
        server.deinit(t.io);
        t.expectError(error.ConnectionRefused, sockets.connect(t, address));
    }
}

fn listenHeedsCancel(t: *Context) !void {
    try t.expectCanceledBefore(listenOnce, .{t});
    try try t.whileProtected(listenOnce, .{t});
}

fn acceptHeedsCancel(t: *Context) !void {
    var accept: Accept = try .init(t);
    try accept.release(t);
    try t.expectCanceledBefore(acceptOnce, .{ t, &accept.server });
    try try t.whileProtected(acceptOnce, .{ t, &accept.server });
    try accept.finish(t);
}

fn reportsPeer(t: *Context, family: sockets.Family) !void {
    const channel: Channel = try .open(t, if (family == .ip4) .tcp else .tcp6);
    defer channel.close(t);
    sockets.expectAddress(t, "the accepted stream's address", sockets.localAddress(t, channel.writer.stream.socket), channel.reader.stream.socket.address);
}

fn keepsOrder(t: *Context) !void {
    var server = try sockets.listen(t, .ip4);
    defer server.deinit(t.io);
    const names = t.randomBytes(50);
    for (names, 1..) |name, queued| {
        try Channel.End.writeAllAndClose(.{ .stream = try sockets.connect(t, server.socket.address) }, t, &.{name});
        t.eventually("the connection was queued", holds, .{ t, server, queued });
    }
    for (names) |name| {
        const accepted: Channel.End = .{ .stream = try server.accept(t.io) };
        defer accepted.close(t);
        try accepted.expectNext(t, &.{name});
    }
}

fn holds(t: *Context, server: net.Server, count: usize) bool {
    return sockets.acceptQueue(t, server).len == count;
}

fn acceptorsShare(t: *Context) !void {
    var server = try sockets.listen(t, .ip4);
    defer server.deinit(t.io);
    var acceptors: [5]Io.Future(anyerror!void) = undefined;
    for (&acceptors) |*acceptor| acceptor.* = try t.io.concurrent(acceptOnce, .{ t, &server });
    t.settle();
    t.expectError(error.Canceled, acceptors[0].cancel(t.io));
    for (acceptors[1..]) |_| (try sockets.connect(t, server.socket.address)).close(t.io);
    for (acceptors[1..]) |*acceptor| try acceptor.await(t.io);
}

fn resetClient(t: *Context) !void {
    var server = try sockets.listen(t, .ip4);
    defer server.deinit(t.io);
    sockets.reset(t, try sockets.connect(t, server.socket.address));
    try Channel.End.writeAllAndClose(.{ .stream = try sockets.connect(t, server.socket.address) }, t, "second");
    for (0..2) |_| {
        const accepted: Channel.End = .{ .stream = server.accept(t.io) catch |err| if (err == error.ConnectionAborted) continue else return err };
        defer accepted.close(t);
        if (std.mem.eql(u8, "second", accepted.readToEnd(t) catch continue)) return;
    }
    t.fail("the connection behind one that was reset never arrived", .{});
}

fn shutdownWakesAccept(t: *Context) !void {
    try sockets.requireListenerShutdown(t, .ip);
    var server = try sockets.listen(t, .ip4);
    defer server.deinit(t.io);
    var accepting = try t.startBlocked(acceptOnce, .{ t, &server });
    try net.Stream.shutdown(&.{ .socket = server.socket }, t.io, .both);
    t.expectError(error.SocketNotListening, accepting.await(t.io));
    t.expectError(error.SocketNotListening, server.accept(t.io));
}

fn needsListener(t: *Context) !void {
    var server: net.Server = .{ .socket = try sockets.loopback(t, .ip4).bind(t.io, .{ .mode = .stream }), .options = {} };
    defer server.deinit(t.io);
    t.expectError(error.SocketNotListening, server.accept(t.io));
}

fn closeOnExec(t: *Context, family: sockets.Family) !void {
    var server = try sockets.listen(t, family);
    defer server.deinit(t.io);
    kernel.expectCloseOnExec(t, "a listener", server.socket.handle);
    // One accept has to wait and one does not: a runtime may have a path for each.
    var accepting = try t.startBlocked(net.Server.accept, .{ &server, t.io });
    for (0..2) |round| {
        const client = try sockets.connect(t, server.socket.address);
        defer client.close(t.io);
        const accepted = try if (round == 0) accepting.await(t.io) else server.accept(t.io);
        defer accepted.close(t.io);
        kernel.expectCloseOnExec(t, "a connected socket", client.socket.handle);
        kernel.expectCloseOnExec(t, "an accepted socket", accepted.socket.handle);
    }
}
