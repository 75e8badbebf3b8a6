//! The flags and the control data of a message, by each route that an operation can take. A flag that is
//! dropped on the way leaves the data intact, so each case looks for what the kernel does because of it.

const std = @import("std");
const Io = std.Io;
const net = std.Io.net;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const offer = conformance.offer;
const linux = conformance.posix.linux;
const Route = @import("../fixtures/route.zig").Route;
const Channel = @import("../fixtures/Channel.zig");
const Datagrams = @import("../fixtures/Datagrams.zig");
const kernel = @import("../fixtures/kernel.zig");
const netlink = @import("../fixtures/netlink.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const sockets = @import("../fixtures/sockets.zig");
const zig_version = @import("../fixtures/zig_version.zig");

const Control = @import("../fixtures/control.zig").Control;

const send_flag = "Io.net.SendFlags.";

pub const cases = Case.allOnlyOnLinux(by(.direct) ++ by(.timed) ++ by(.batched));

fn by(comptime route: Route) [10]Case {
    const prefix = "flags/" ++ @tagName(route) ++ "-";
    var all = [_]Case{
        customary("send-confirms-the-neighbour", send_flag ++ "confirm", confirms).prepared(sandbox.ownNetwork),
        customary("send-can-avoid-gateways", send_flag ++ "dont_route", avoidsGateways).prepared(sandbox.ownNetwork),
        customary("send-ends-a-record", send_flag ++ "eor", endsRecord),
        customary("send-can-open-the-connection", send_flag ++ "fastopen", opens).prepared(sandbox.ownNetwork),
        contract("send-can-be-urgent", send_flag ++ "oob", sendsUrgent),
        contract("send-carries-control-data", "Io.net.OutgoingMessage.control", sendsControl),
        contract("receive-takes-the-urgent-byte", "Io.net.ReceiveFlags.oob", receivesUrgent),
        customary("receive-can-discard", "Io.net.ReceiveFlags.trunc", discards),
        contract("write-carries-control-data", "Io.Operation.NetWrite.control", writesControl).whereDeclared(),
        contract("read-takes-control-data", "Io.Operation.NetRead.control", readsControl).whereDeclared(),
    };
    for (&all, 0..) |*case, index| {
        case.* = case.with(.{route});
        case.name = prefix ++ case.name;
        // Before 0.17 a send is not an operation, and has one route.
        if (index < 6 and route != .direct) case.* = case.sinceZig(17);
    }
    return all;
}

fn send(t: *Context, route: Route, socket: net.Socket, message: net.OutgoingMessage, flags: net.SendFlags) !void {
    var messages = [_]net.OutgoingMessage{message};
    try zig_version.sendBy(route, t, socket, &messages, flags);
    t.expectEqual("bytes sent", message.data_len, messages[0].data_len);
}

/// One byte, so that a short send cannot part it from its flag.
fn letter(address: *const net.IpAddress) net.OutgoingMessage {
    return .{ .address = address, .data_ptr = "x", .data_len = 1 };
}

/// The same send without the runtime, to learn whether this kernel shows the flag's effect at all.
fn sendPlainly(socket: net.Socket, address: net.IpAddress, flags: u32) usize {
    var raw: Io.Threaded.PosixAddress = undefined;
    const len = Io.Threaded.addressToPosix(&address, &raw);
    return linux.sendto(socket.handle, "x", 1, flags | linux.MSG.NOSIGNAL, &raw.any, len);
}

fn skipWithout(t: *Context, comptime flag: []const u8) noreturn {
    t.skip("this kernel shows no effect of " ++ flag, .{});
}

/// Whether the loopback's entry in the table of neighbours was confirmed lately. A new entry counts as
/// confirmed 30 s ago or more.
fn isConfirmed(t: *Context) bool {
    const cache_info = 3;
    const family = [1]u8{linux.AF.INET} ++ @as([11]u8, @splat(0));
    var buffer: [8192]u8 = undefined;
    var rest = netlink.ask(t, .get_neighbours, linux.NLM_F_DUMP, &family, &buffer);
    // An entry begins as the request does, and goes on with attributes.
    var skipped: usize = family.len;
    while (skipped >= 4 and rest.len >= skipped + 8) {
        rest = rest[skipped..];
        const size, const kind = std.mem.bytesToValue([2]u16, rest[0..4]);
        const ticks_per_s = 100;
        if (kind == cache_info) return std.mem.bytesToValue(u32, rest[4..8]) < 15 * ticks_per_s;
        skipped = std.mem.alignForward(usize, size, 4);
    }
    skipWithout(t, "MSG_CONFIRM");
}

fn confirms(t: *Context, route: Route) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    _ = kernel.granted(t, "a send", sendPlainly(pair.sender, pair.receiver.address, 0));
    if (isConfirmed(t)) skipWithout(t, "MSG_CONFIRM");
    try send(t, route, pair.sender, letter(&pair.receiver.address), .{ .confirm = true });
    if (isConfirmed(t)) return;
    _ = sendPlainly(pair.sender, pair.receiver.address, linux.MSG.CONFIRM);
    if (!isConfirmed(t)) skipWithout(t, "MSG_CONFIRM");
    t.fail("a send with the flag confirm did not confirm the neighbour", .{});
}

/// Routes every address to the loopback of the case's own network, as if it lay behind a gateway.
fn addDistantRoute(t: *Context) void {
    const Entry = extern struct {
        family: u8 = linux.AF.INET,
        prefix_lens_and_service: [3]u8 = @splat(0),
        main_table: u8 = 254,
        made_at_boot: u8 = 3,
        scope_of_the_universe: u8 = 0,
        unicast: u8 = 1,
        flags: u32 = 0,
        interface_attribute: [2]u16 = .{ 8, 4 },
        loopback: u32 = 1,
    };
    netlink.changeRoute(t, .add_route, std.mem.asBytes(&Entry{}));
}

fn avoidsGateways(t: *Context, route: Route) !void {
    const socket = try sockets.udp(t, .ip4);
    defer socket.close(t.io);
    addDistantRoute(t);
    _ = kernel.granted(t, "a send through a gateway", sendPlainly(socket, sockets.unrouted, 0));
    if (sendPlainly(socket, sockets.unrouted, linux.MSG.DONTROUTE) == 1) skipWithout(t, "MSG_DONTROUTE");
    try send(t, route, socket, letter(&sockets.unrouted), .{});
    t.expectError(error.NetworkUnreachable, send(t, route, socket, letter(&sockets.unrouted), .{ .dont_route = true }));
}

/// Sends two bytes that a corked socket would join, and counts the segments in which they leave.
fn segmentsOfTwoRecords(t: *Context, route: ?Route) !u32 {
    const channel: Channel = try .open(t, .tcp);
    defer channel.close(t);
    const socket = channel.writer.stream.socket;
    kernel.setSocketOption(t, socket.handle, linux.IPPROTO.TCP, linux.TCP.NODELAY, @as(i32, 1));
    kernel.setSocketOption(t, socket.handle, linux.IPPROTO.TCP, linux.TCP.CORK, @as(i32, 1));
    for (0..2) |_| if (route) |way| {
        try send(t, way, socket, letter(&socket.address), .{ .eor = true });
    } else {
        _ = kernel.granted(t, "MSG_EOR", sendPlainly(socket, socket.address, linux.MSG.EOR));
    };
    kernel.setSocketOption(t, socket.handle, linux.IPPROTO.TCP, linux.TCP.CORK, @as(i32, 0));
    try channel.reader.expectNext(t, "xx");
    const data_segments_out = 39;
    return kernel.socketOption(t, [40]u32, socket.handle, linux.IPPROTO.TCP, linux.TCP.INFO)[data_segments_out];
}

fn endsRecord(t: *Context, route: Route) !void {
    if (try segmentsOfTwoRecords(t, null) < 2) skipWithout(t, "MSG_EOR");
    t.expect(try segmentsOfTwoRecords(t, route) >= 2, "two sends with the flag eor were joined in one segment", .{});
}

/// The server gives no cookie, so the byte has to wait for the handshake.
fn opens(t: *Context, route: Route) !void {
    var server = try sockets.listen(t, .ip4);
    defer server.deinit(t.io);
    const address = &server.socket.address;
    const probe = try sockets.loopback(t, .ip4).bind(t.plain, .{ .mode = .stream });
    defer probe.close(t.plain);
    _ = kernel.granted(t, "MSG_FASTOPEN", sendPlainly(probe, address.*, linux.MSG.FASTOPEN));
    (try server.accept(t.io)).close(t.io);
    const socket = try sockets.loopback(t, .ip4).bind(t.io, .{ .mode = .stream });
    defer socket.close(t.io);
    try send(t, route, socket, letter(address), .{ .fastopen = true });
    const accepted: Channel.End = .{ .stream = try server.accept(t.io) };
    defer accepted.close(t);
    try accepted.expectNext(t, "x");
}

fn sendsUrgent(t: *Context, route: Route) !void {
    offer.require(.real_handles);
    const channel: Channel = try .open(t, .tcp);
    defer channel.close(t);
    const socket = channel.writer.stream.socket;
    try send(t, route, socket, letter(&socket.address), .{ .oob = true });
    try channel.writer.writeAll(t, "plain");
    // An urgent byte is not part of the stream.
    try channel.reader.expectNext(t, "plain");
}

fn sendsControl(t: *Context, route: Route) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    kernel.setSocketOption(t, pair.receiver.handle, linux.IPPROTO.IP, linux.IP.RECVTTL, @as(i32, 1));
    const sent: Control = .timeToLive(7);
    var message = letter(&pair.receiver.address);
    message.control = std.mem.asBytes(&sent);
    try send(t, route, pair.sender, message, .{});
    var buffer: [16]u8 = undefined;
    var control: [64]u8 align(8) = undefined;
    const received = try Datagrams.receiveWith(t, pair.receiver, &buffer, &control, .{});
    t.expectEqual("the control message", sent, Control.parse(t, received.control));
}

/// Sends `bytes` without the runtime, and waits until they have arrived.
fn deliver(t: *Context, channel: Channel, bytes: []const u8, flags: u32) void {
    _ = kernel.granted(t, "a send", linux.sendto(channel.writer.handle(), bytes.ptr, bytes.len, flags, null, 0));
    t.eventually("the data arrived", kernel.isReadable, .{channel.reader.handle()});
}

fn receivesUrgent(t: *Context, route: Route) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.close(t);
    deliver(t, channel, "ab!", linux.MSG.OOB);
    var buffer: [4]u8 = undefined;
    const message = try route.receive(t, channel.reader.stream.socket, &buffer, &.{}, .{ .oob = true });
    t.expectBytes("the urgent data", "!", message.data);
}

/// On TCP, the flag has the kernel drop the bytes and not copy them.
fn discards(t: *Context, route: Route) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.close(t);
    deliver(t, channel, "abc", 0);
    var byte = [1]u8{'?'};
    _ = kernel.granted(t, "MSG_TRUNC", linux.recvfrom(channel.reader.handle(), &byte, 1, linux.MSG.TRUNC, null, null));
    if (byte[0] != '?') skipWithout(t, "MSG_TRUNC");
    _ = try route.receive(t, channel.reader.stream.socket, &byte, &.{}, .{ .trunc = true });
    t.expect(byte[0] != 'b', "a receive with the flag trunc copied the bytes that it was to discard", .{});
    try channel.reader.expectNext(t, "c");
}

fn writesControl(t: *Context, route: Route) !void {
    try passDescriptor(t, route, .direct);
}

fn readsControl(t: *Context, route: Route) !void {
    try passDescriptor(t, .direct, route);
}

fn passDescriptor(t: *Context, writing: Route, reading: Route) !void {
    offer.require(.real_handles);
    const channel: Channel = try .open(t, .unix);
    defer channel.close(t);
    const sent: Control = .descriptor(t.dir.handle);
    const written = try writing.perform(t, .{ .net_write = .{
        .socket_handle = channel.writer.handle(),
        .data = &.{"x"},
        .control = std.mem.asBytes(&sent),
    } });
    t.expectEqual("bytes written", 1, try written.net_write);
    var byte: [1]u8 = undefined;
    var data = [_][]u8{&byte};
    var control: [64]u8 align(8) = undefined;
    const read: Io.Operation.NetRead =
        .{ .socket_handle = channel.reader.handle(), .data = &data, .control = &control };
    const result = try (try reading.perform(t, .{ .net_read = read })).net_read;
    const copy: Io.Dir = .{ .handle = Control.parse(t, control[0..result.control_len]).value };
    defer copy.close(t.plain);
    t.expectEqual("the directory that arrived", (try t.dir.stat(t.plain)).inode, (try copy.stat(t.plain)).inode);
}
