//! Binding UDP sockets and sending from them.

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
const zig_version = @import("../fixtures/zig_version.zig");
const Datagrams = @import("../fixtures/Datagrams.zig");

const bind = "Io.net.IpAddress.bind";
const send = "Io.net.Socket.send";
const send_many = "Io.net.Socket.sendMany";

pub const cases = [_]Case{
    contract("udp/bind-reports-its-port", "Io.net.Socket.address", reportsPort).with(.{.ip4}).onlyOnPosix(),
    contract("udp6/bind-reports-its-port", "Io.net.Socket.address", reportsPort).with(.{.ip6}).onlyOnPosix(),
    contract("udp/bind-takes-the-given-address", bind, takesGivenAddress).prepared(sandbox.ownNetwork).onlyOnLinux(),
    contract("udp/bind-to-a-taken-port", "Io.net.IpAddress.BindError", takenPort),
    contract("udp/bind-to-a-foreign-address", "Io.net.IpAddress.BindError", foreignAddress).prepared(sandbox.ownNetwork).onlyOnLinux(),
    customary("udp/bind-without-descriptors", "Io.net.IpAddress.BindError", withoutDescriptors).onlyOnPosix(),
    contract("udp/bind-takes-mode-and-protocol", "Io.net.IpAddress.BindOptions.protocol", modeAndProtocol)
        .onlyOnPosix(),
    contract("udp/bind-heeds-pending-cancel", bind, bindHeedsCancel),
    customary("udp/socket-is-close-on-exec", bind, closeOnExec),
    contract("udp6/ip6-only-leaves-ip4-free", "Io.net.IpAddress.BindOptions.ip6_only", ip6Only).prepared(sandbox.ownNetwork).onlyOnLinux(),
    contract("udp6/dual-stack-receives-ip4", "Io.net.IpAddress.BindOptions.ip6_only", dualStack).prepared(sandbox.ownNetwork).onlyOnLinux(),
    contract("udp/broadcast-needs-permission", "Io.net.IpAddress.BindOptions.allow_broadcast", broadcast).prepared(sandbox.ownNetwork).onlyOnLinux(),
    contract("udp/every-size-arrives-whole", send, everySize).with(.{ .ip4, 65507 }),
    contract("udp6/every-size-arrives-whole", send, everySize).with(.{ .ip6, 65527 }),
    contract("udp/empty-slice-may-point-anywhere", send, danglingEmpty),
    contract("udp/oversize-is-refused", "Io.net.Socket.SendError", oversize),
    contract("udp/send-without-a-route", "Io.net.Socket.SendError", withoutRoute).prepared(sandbox.ownNetwork).onlyOnLinux(),
    customary("udp/send-to-the-wrong-family", "Io.net.Socket.SendError", wrongFamily).onlyOnPosix(),
    contract("udp/send-heeds-pending-cancel", send, sendHeedsCancel),
    contract("udp/send-racing-cancel-is-all-or-nothing", send, sendRacingCancel),
    contract("udp/send-many-sends-each", send_many, sendsEach),
    contract("udp/send-many-to-several-addresses", send_many, severalAddresses).with(.{.ip4}),
    contract("udp/send-many-of-none", send_many, sendsNone),
    contract("udp/send-many-counts-up-to-an-error", send_many, countsUpToError),
    contract("udp/send-many-heeds-pending-cancel", send_many, sendManyHeedsCancel),
    contract("udp/send-takes-flags", "Io.net.SendFlags", takesFlags).onlyOnPosix(),
    contract("udp/send-with-a-timeout", "Io.net.Socket.sendTimeout", sendWithTimeout).whereDeclared(),
    customary("udp/connected-socket-keeps-boundaries", "Io.net.IpAddress.ConnectOptions.mode", connected).onlyOnPosix(),
    customary("udp/closed-port-fails-a-receive", "Io.Operation.NetReceive.Error", closedPortOnReceive).prepared(sandbox.ownNetwork).onlyOnLinux(),
    customary("udp/closed-port-fails-a-send", "Io.net.Socket.SendError", closedPortOnSend).prepared(sandbox.ownNetwork).onlyOnLinux(),
    contract("udp/send-many-of-over-a-thousand", "Io.net.Socket.sendMany", manyMessages),
};

fn bindOnce(t: *Context) anyerror!void {
    (try sockets.udp(t, .ip4)).close(t.io);
}

fn reportsPort(t: *Context, family: sockets.Family) !void {
    const socket = try sockets.udp(t, family);
    defer socket.close(t.io);
    t.expect(socket.address.getPort() != 0, "the port is still 0", .{});
    sockets.expectAddress(t, "the reported address", sockets.localAddress(t, socket), socket.address);
}

fn takesGivenAddress(t: *Context) !void {
    const address: net.IpAddress = .{ .ip4 = .{ .bytes = .{ 127, 1, 2, 3 }, .port = 0x9234 } };
    for (0..2) |_| {
        const socket = try address.bind(t.io, .{ .mode = .dgram });
        defer socket.close(t.io);
        sockets.expectAddress(t, "the address in the kernel", address, sockets.localAddress(t, socket));
    }
}

fn takenPort(t: *Context) !void {
    const socket = try sockets.udp(t, .ip4);
    defer socket.close(t.io);
    t.expectError(error.AddressInUse, socket.address.bind(t.io, .{ .mode = .dgram }));
}

fn foreignAddress(t: *Context) !void {
    t.expectError(error.AddressUnavailable, sockets.unrouted.bind(t.io, .{ .mode = .dgram }));
}

fn withoutDescriptors(t: *Context) !void {
    try kernel.expectDescriptorQuota(t, bindOnce, .{t});
}

fn modeAndProtocol(t: *Context) !void {
    const address = sockets.loopback(t, .ip4);
    inline for (.{ .{ .dgram, .udp, std.posix.SOCK.DGRAM }, .{ .stream, .tcp, std.posix.SOCK.STREAM } }) |row| {
        const socket = try address.bind(t.io, .{ .mode = row[0], .protocol = row[1] });
        defer socket.close(t.io);
        t.expectEqual("SO_TYPE", row[2], kernel.socketOption(t, i32, socket.handle, std.posix.SOL.SOCKET, std.posix.SO.TYPE));
    }
    t.expectAnyError(
        &.{ error.ProtocolUnsupportedByAddressFamily, error.ProtocolUnsupportedBySystem, error.SocketModeUnsupported },
        address.bind(t.io, .{ .mode = .dgram, .protocol = .tcp }),
    );
}

fn bindHeedsCancel(t: *Context) !void {
    try t.expectCanceledBefore(bindOnce, .{t});
    try try t.whileProtected(bindOnce, .{t});
}

fn closeOnExec(t: *Context) !void {
    const socket = try sockets.udp(t, .ip4);
    defer socket.close(t.io);
    kernel.expectCloseOnExec(t, "a bound socket", socket.handle);
}

fn bindEverywhere(t: *Context, ip6_only: bool) !net.Socket {
    _ = sockets.loopback(t, .ip6);
    return net.IpAddress.bind(&.{ .ip6 = .unspecified(4000) }, t.io, .{ .mode = .dgram, .ip6_only = ip6_only });
}

fn ip6Only(t: *Context) !void {
    const socket = try bindEverywhere(t, true);
    defer socket.close(t.io);
    (try net.IpAddress.bind(&.{ .ip4 = .unspecified(4000) }, t.io, .{ .mode = .dgram })).close(t.io);
}

fn dualStack(t: *Context) !void {
    const pair: Datagrams = .{ .t = t, .sender = try sockets.udp(t, .ip4), .receiver = try bindEverywhere(t, false) };
    defer pair.close();
    try pair.sender.send(t.io, &.{ .ip4 = .loopback(4000) }, "from ip4");
    t.eventually("the datagram arrived", kernel.isReadable, .{pair.receiver.handle});
    var buffer: [16]u8 = undefined;
    const from = (try pair.receiver.receive(t.io, &buffer)).from;
    sockets.expectAddress(t, "the sender", pair.sender.address, if (from == .ip6) .fromIp6(from.ip6) else from);
}

fn broadcast(t: *Context) !void {
    const everyone: net.IpAddress = .{ .ip4 = .{ .bytes = .{ 127, 255, 255, 255 }, .port = 4000 } };
    const pair: Datagrams = .{
        .t = t,
        .sender = try sockets.loopback(t, .ip4).bind(t.io, .{ .mode = .dgram, .allow_broadcast = true }),
        .receiver = try net.IpAddress.bind(&.{ .ip4 = .unspecified(4000) }, t.io, .{ .mode = .dgram }),
    };
    defer pair.close();
    t.expectError(error.AccessDenied, pair.receiver.send(t.io, &everyone, "forbidden"));
    try pair.sender.send(t.io, &everyone, "allowed");
    try pair.expectNext("allowed");
}

fn everySize(t: *Context, family: sockets.Family, largest: usize) !void {
    const pair: Datagrams = try .open(t, family);
    defer pair.close();
    const buffer = try t.arena.alloc(u8, 70_000);
    for ([_]usize{ 0, 1, 512, 1473, 4097, 32768, largest }) |len| {
        const payload = t.randomBytes(len + 1)[0..len];
        try pair.send(payload);
        const message = try pair.receiver.receive(t.io, buffer);
        t.expectBytes("the datagram", payload, message.data);
        t.expectEqual("the flags", @as(u8, 0), @as(u8, @bitCast(message.flags)));
        sockets.expectAddress(t, "the sender", pair.sender.address, message.from);
    }
}

/// Asked for no bytes, an allocator returns an address that the kernel rejects.
fn danglingEmpty(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    try pair.send(try t.arena.alloc(u8, 0));
    try pair.expectNext("");
}

fn oversize(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    for ([_]usize{ 65508, 65536 + 10 }) |len| t.expectError(error.MessageOversize, pair.send(t.randomBytes(len)));
    try pair.expectNoMore();
}

fn withoutRoute(t: *Context) !void {
    const socket = try net.IpAddress.bind(&.{ .ip4 = .unspecified(0) }, t.io, .{ .mode = .dgram });
    defer socket.close(t.io);
    t.expectError(error.NetworkUnreachable, socket.send(t.io, &sockets.unrouted, "x"));
}

fn wrongFamily(t: *Context) !void {
    const pair: Datagrams = .{ .t = t, .sender = try sockets.udp(t, .ip4), .receiver = try sockets.udp(t, .ip6) };
    defer pair.close();
    if (!conformance.posix.is_linux) {
        var address: Io.Threaded.PosixAddress = undefined;
        const len = Io.Threaded.addressToPosix(&pair.receiver.address, &address);
        const errno = conformance.posix.errno(conformance.posix.system.sendto(pair.sender.handle, "x", 1, 0, &address.any, len));
        if (errno != .AFNOSUPPORT) t.skip("this host answers the wrong family with E{t}", .{errno});
    }
    t.expectError(error.AddressFamilyUnsupported, pair.send("x"));
}

fn sendHeedsCancel(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    try t.expectCanceledBefore(Datagrams.send, .{ pair, "canceled" });
    try try t.whileProtected(Datagrams.send, .{ pair, "protected" });
    try pair.expectNext("protected");
}

fn sendRacingCancel(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    var rounds = t.rounds(200);
    while (rounds.next()) |_| {
        const result = try t.raceCancel(Datagrams.send, .{ pair, "raced" }, Io.checkCancel, .{t.io});
        if (result) try pair.expectNext("raced") else |err| if (err != error.Canceled) return err;
        try pair.expectNoMore();
    }
}

/// More messages than one `sendmmsg` of std takes, and few enough for a socket's buffer.
fn sendsEach(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    const bytes = t.randomBytes(130);
    var messages: [130]net.OutgoingMessage = undefined;
    for (&messages, 0..) |*message, len| message.* = pair.message(bytes[0..len]);
    try pair.sender.sendMany(t.io, &messages, .{});
    for (messages, 0..) |message, len| t.expectEqual("data_len after sending", len, message.data_len);
    for (0..messages.len) |len| try pair.expectNext(bytes[0..len]);
    try pair.expectNoMore();
}

pub fn severalAddresses(t: *Context, family: net.IpAddress.Family) !void {
    const pairs = [_]Datagrams{ try .open(t, family), try .open(t, family) };
    defer for (pairs) |pair| pair.close();
    var messages = [_]net.OutgoingMessage{ pairs[0].message("first"), pairs[1].message("second"), pairs[0].message("third") };
    try pairs[0].sender.sendMany(t.io, &messages, .{});
    try pairs[0].expectNext("first");
    try pairs[0].expectNext("third");
    try pairs[1].expectNext("second");
}

fn sendsNone(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    try pair.sender.sendMany(t.io, &.{}, .{});
    try pair.expectNoMore();
}

fn countsUpToError(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    var messages = [_]net.OutgoingMessage{ pair.message("a"), pair.message("b"), pair.message(t.randomBytes(70_000)), pair.message("c") };
    var sent: usize = 0;
    const err = while (sent < messages.len) {
        const failure, const count = zig_version.sendCounted(t.io, pair.sender, messages[sent..], .{});
        sent += count;
        if (failure) |found| break found;
    } else t.fail("an oversize message counted as sent", .{});
    t.expectError(error.MessageOversize, err);
    t.expectEqual("messages sent before the error", 2, sent);
    try pair.expectNext("a");
    try pair.expectNext("b");
    try pair.expectNoMore();
}

fn sendManyHeedsCancel(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    var messages = [_]net.OutgoingMessage{ pair.message("a"), pair.message("b") };
    try t.expectCanceledBefore(net.Socket.sendMany, .{ &pair.sender, t.io, &messages, .{} });
    try pair.expectNoMore();
}

fn takesFlags(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    for ([_]net.SendFlags{ .{ .confirm = true }, .{ .dont_route = true }, .{ .eor = true } }) |flags| {
        var messages = [_]net.OutgoingMessage{pair.message("flagged")};
        try pair.sender.sendMany(t.io, &messages, flags);
        try pair.expectNext("flagged");
    }
}

fn sendWithTimeout(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    for (std.enums.values(Context.TimeoutKind)) |kind| {
        try pair.sender.sendTimeout(t.io, &pair.receiver.address, @tagName(kind), t.timeout(kind, .fromSeconds(3600)));
        try pair.expectNext(@tagName(kind));
    }
    try pair.expectNoMore();
}

fn connected(t: *Context) !void {
    const receiver = try sockets.udp(t, .ip4);
    const end: Channel.End = .{ .stream = try receiver.address.connect(t.io, .{ .mode = .dgram }) };
    const pair: Datagrams = .{ .t = t, .sender = end.stream.socket, .receiver = receiver };
    defer pair.close();
    const written = try end.writeVec(t, "he", &.{ "ad", "er" }, 1);
    try pair.expectNext("header"[0..@min(written, 6)]);
    for ([_][]const u8{ "one", "two" }) |reply| try receiver.send(t.io, &sockets.localAddress(t, pair.sender), reply);
    var buffer: [16]u8 = undefined;
    t.expectBytes("one read", "one", buffer[0..try end.read(t, &buffer)]);
}

const closed_port: net.IpAddress = .{ .ip4 = .loopback(4000) };

/// Only a connected socket hears that its datagram was turned away.
fn turnedAway(t: *Context) !net.Socket {
    const socket = (try closed_port.connect(t.io, .{ .mode = .dgram })).socket;
    try socket.send(t.io, &closed_port, "anyone?");
    t.eventually("the refusal came back", kernel.isReadable, .{socket.handle});
    return socket;
}

fn closedPortOnReceive(t: *Context) !void {
    const socket = try turnedAway(t);
    defer socket.close(t.io);
    var buffer: [16]u8 = undefined;
    t.expectError(error.PortUnreachable, socket.receive(t.io, &buffer));
}

fn closedPortOnSend(t: *Context) !void {
    const socket = try turnedAway(t);
    defer socket.close(t.io);
    t.expectError(error.ConnectionRefused, socket.send(t.io, &closed_port, "again"));
}

/// More than one `sendmmsg` takes, spread so that no receiver's buffer overflows.
fn manyMessages(t: *Context) !void {
    var pairs: [11]Datagrams = undefined;
    for (&pairs) |*pair| pair.* = try .open(t, .ip4);
    defer for (pairs) |pair| pair.close();
    const bytes = t.randomBytes(1100);
    const messages = try t.arena.alloc(Io.net.OutgoingMessage, bytes.len);
    for (messages, 0..) |*message, i| message.* = pairs[i % pairs.len].message(bytes[i..][0..1]);
    try pairs[0].sender.sendMany(t.io, messages, .{});
    for (pairs) |pair| try pair.send("end");
    for (0..bytes.len) |i| try pairs[i % pairs.len].expectNext(bytes[i..][0..1]);
}
