//! What travels beside the data: control messages and urgent bytes. Also interfaces.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const system = conformance.posix.system;
const linux = conformance.posix.linux;
const contract = conformance.contract;
const Channel = @import("../fixtures/Channel.zig");
const kernel = @import("../fixtures/kernel.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const scene = @import("../fixtures/scene.zig");
const sockets = @import("../fixtures/sockets.zig");
const Control = @import("../fixtures/control.zig").Control;
const Datagrams = @import("../fixtures/Datagrams.zig");

pub const cases = [_]Case{
    contract("udp/control-data-travels", "Io.net.IncomingMessage.control", controlTravels).onlyOnLinux(),
    contract("udp/control-data-of-each-message", "Io.net.OutgoingMessage.control", controlOfEachMessage).onlyOnLinux(),
    contract("udp/control-data-is-cut-to-fit", "Io.net.IncomingMessage.Flags.ctrunc", controlIsCut).onlyOnLinux(),
    contract("udp/absent-control-data-is-empty", "Io.net.IncomingMessage.control", absentControl).onlyOnPosix(),
    contract("tcp/urgent-byte-travels-apart", "Io.net.SendFlags.oob", urgentByte).onlyOnPosix(),
    contract("tcp/send-reports-how-much-went", "Io.net.OutgoingMessage.data_len", sendOnStream).onlyOnPosix(),
    contract("unix/descriptor-travels", "Io.net.Stream.readWithControl", descriptorTravels)
        .whereDeclared().onlyOnLinux(),
    contract("unix/descriptor-travels-once", "Io.net.Stream.Writer.control", descriptorTravelsOnce)
        .whereDeclared().onlyOnLinux(),
    contract(
        "unix/descriptor-without-room-is-reported",
        "Io.net.Stream.ReadResult.control_truncated",
        descriptorWithoutRoom,
    )
        .whereDeclared().onlyOnLinux(),
    contract("interface/name-gives-the-index", "Io.net.Interface.Name.resolve", nameGivesIndex).onlyOnLinux(),
    contract("interface/unknown-name", "Io.net.Interface.Name.ResolveError", unknownName).onlyOnPosix(),
    contract("interface/index-gives-the-name", "Io.net.Interface.name", indexGivesName).onlyOnLinux(),
    contract("interface/unknown-index", "Io.net.Interface.NameError", unknownIndex).onlyOnPosix(),
    contract("interface/scope-is-resolved", "Io.net.IpAddress.resolve", scopeIsResolved).onlyOnLinux(),
    contract("interface/scope-reaches-the-kernel", "Io.net.Ip6Address.interface", scopeReachesKernel)
        .prepared(sandbox.ownNetwork).onlyOnLinux(),
    contract("interface/resolve-heeds-pending-cancel", "Io.net.Interface.Name.resolve", resolveHeedsCancel)
        .onlyOnLinux(),
    contract("interface/name-heeds-pending-cancel", "Io.net.Interface.name", nameHeedsCancel),
};

/// The receiver is told each datagram's time to live.
fn openReporting(t: *Context) !Datagrams {
    const pair: Datagrams = try .open(t, .ip4);
    kernel.setSocketOption(t, pair.receiver.handle, linux.IPPROTO.IP, linux.IP.RECVTTL, @as(i32, 1));
    return pair;
}

fn sendWithHops(pair: Datagrams, comptime hops: []const i32) !void {
    var controls: [hops.len]Control = undefined;
    var messages: [hops.len]net.OutgoingMessage = @splat(pair.message("data"));
    for (&messages, &controls, hops) |*message, *control, count| {
        control.* = .timeToLive(count);
        message.control = std.mem.asBytes(control);
    }
    try pair.sender.sendMany(pair.t.io, &messages, .{});
}

fn controlTravels(t: *Context) !void {
    const pair = try openReporting(t);
    defer pair.close();
    var buffer: [16]u8 = undefined;
    var control: [128]u8 align(8) = undefined;
    var receiving = try t.startBlocked(Datagrams.receiveWith, .{ t, pair.receiver, &buffer, &control, .{} });
    try sendWithHops(pair, &.{7});
    const message = try receiving.await(t.io);
    t.expectEqual("the control message", Control.timeToLive(7), Control.parse(t, message.control));
    t.expectEqual("flags.ctrunc", false, message.flags.ctrunc);
}

fn controlOfEachMessage(t: *Context) !void {
    const pair = try openReporting(t);
    defer pair.close();
    const hops = [_]i32{ 5, 6, 7 };
    try sendWithHops(pair, &hops);
    var seen: usize = 0;
    while (seen < hops.len) {
        var buffer: [64]u8 = undefined;
        var controls: [hops.len][64]u8 align(8) = undefined;
        var messages: [hops.len]net.IncomingMessage = @splat(.init);
        for (&messages, &controls) |*message, *control| message.control = control;
        const hour = t.timeout(.awake_duration, .fromSeconds(3600));
        const err, const count = pair.receiver.receiveManyTimeout(t.io, &messages, &buffer, .{}, hour);
        if (err) |e| return e;
        for (messages[0..count], hops[seen..][0..count]) |message, expected|
            t.expectEqual("the time to live", expected, Control.parse(t, message.control).value);
        seen += count;
    }
}

fn controlIsCut(t: *Context) !void {
    const pair = try openReporting(t);
    defer pair.close();
    var buffer: [16]u8 = undefined;
    var control: [8]u8 align(8) = undefined;
    try pair.send("data");
    const message = try Datagrams.receiveWith(t, pair.receiver, &buffer, &control, .{});
    t.expectBytes("the data", "data", message.data);
    t.expectEqual("flags.ctrunc", true, message.flags.ctrunc);
    t.expectEqual("flags.trunc", false, message.flags.trunc);
}

fn absentControl(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    var buffer: [16]u8 = undefined;
    var control: [64]u8 align(8) = undefined;
    try pair.send("data");
    t.expectEqual(
        "bytes of control data",
        0,
        (try Datagrams.receiveWith(t, pair.receiver, &buffer, &control, .{})).control.len,
    );
}

fn sendOn(t: *Context, end: Channel.End, bytes: []const u8, flags: net.SendFlags) !usize {
    const socket = end.stream.socket;
    // A connected stream ignores the address.
    var messages =
        [_]net.OutgoingMessage{.{ .address = &socket.address, .data_ptr = bytes.ptr, .data_len = bytes.len }};
    try socket.sendMany(t.io, &messages, flags);
    return messages[0].data_len;
}

fn urgentByte(t: *Context) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.close(t);
    _ = try sendOn(t, channel.writer, "ab!", .{ .oob = true });
    t.eventually("the data arrived", kernel.isReadable, .{channel.reader.handle()});
    var buffer: [4]u8 = undefined;
    const message = try Datagrams.receiveWith(t, channel.reader.stream.socket, &buffer, &.{}, .{ .oob = true });
    t.expectBytes("the urgent data", "!", message.data);
    t.expectEqual("flags.oob", true, message.flags.oob);
    try channel.reader.expectNext(t, "ab");
}

/// The send cannot finish, so it stops short: at once, or when it is canceled.
fn sendOnStream(t: *Context) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.reader.close(t);
    const payload = Channel.overfull(t);
    var sending = try t.startBlocked(sendOn, .{ t, channel.writer, payload, .{} });
    const sent = sending.cancel(t.io) catch |err| if (err == error.Canceled) 0 else return err;
    channel.writer.close(t);
    try channel.reader.expectNext(t, payload[0..sent]);
    channel.reader.expectEnd(t);
}

/// Sends the scene's directory handle along with the first of `bytes`.
fn sendDescriptor(t: *Context, end: Channel.End, bytes: []const u8) anyerror!void {
    const control: Control = .descriptor(t.dir.handle);
    var writer = end.stream.writer(t.io, &.{});
    writer.control = std.mem.asBytes(&control);
    try writer.interface.writeAll(bytes);
}

fn descriptorTravels(t: *Context) !void {
    const channel: Channel = try .open(t, .unix);
    defer channel.close(t);
    var buffer: [4]u8 = undefined;
    var data = [_][]u8{&buffer};
    var control: [128]u8 align(8) = undefined;
    var reading = try t.startBlocked(net.Stream.readWithControl, .{ &channel.reader.stream, t.io, &data, &control });
    try sendDescriptor(t, channel.writer, "x");
    const result = try reading.await(t.io);
    t.expectEqual("the result", net.Stream.ReadResult{ .data_len = 1, .control_len = @sizeOf(Control) }, result);
    const received: Io.Dir = .{ .handle = Control.parse(t, control[0..result.control_len]).value };
    defer received.close(t.plain);
    t.expectEqual("the inode behind the descriptor", scene.stat(t, ".").inode, (try received.stat(t.plain)).inode);
    kernel.expectCloseOnExec(t, "a received descriptor", received.handle);
}

/// The write takes several system calls, and only one of them may carry the descriptor.
fn descriptorTravelsOnce(t: *Context) !void {
    const channel: Channel = try .open(t, .unix);
    defer channel.close(t);
    var writing = try t.startBlocked(sendDescriptor, .{ t, channel.writer, Channel.overfull(t) });
    var control: [256]u8 align(8) = undefined;
    var reader = channel.reader.stream.readerWithControl(t.io, &.{}, &control);
    _ = try reader.interface.readAlloc(t.arena, Channel.overfull_len);
    try writing.await(t.io);
    _ = system.close(Control.parse(t, reader.controlSlice()).value);
}

fn descriptorWithoutRoom(t: *Context) !void {
    const channel: Channel = try .open(t, .unix);
    defer channel.close(t);
    var buffer: [4]u8 = undefined;
    var control: [8]u8 align(8) = undefined;
    for ([_]usize{ 0, control.len }) |room| {
        try sendDescriptor(t, channel.writer, "x");
        var data = [_][]u8{&buffer};
        const result = try channel.reader.stream.readWithControl(t.io, &data, control[0..room]);
        t.expectEqual("the result", net.Stream.ReadResult{ .data_len = 1, .control_truncated = true }, result);
    }
}

/// On Linux the loopback interface always has this index.
const loopback: net.Interface = .{ .index = 1 };

fn resolve(t: *Context, name: []const u8) !net.Interface {
    return (try net.Interface.Name.fromSlice(name)).resolve(t.io);
}

fn nameGivesIndex(t: *Context) !void {
    t.expectEqual("the interface", loopback, try resolve(t, "lo"));
}

fn unknownName(t: *Context) !void {
    for ([_][]const u8{ "l", "lo-not", "fifteen-letters" }) |name|
        t.expectError(error.InterfaceNotFound, resolve(t, name));
}

fn indexGivesName(t: *Context) !void {
    t.expectBytes("the name", "lo", (try loopback.name(t.io)).toSlice());
}

fn unknownIndex(t: *Context) !void {
    for ([_]u32{ 0x7fff_0001, std.math.maxInt(u32) }) |index|
        t.expectError(error.InterfaceNotFound, net.Interface.name(.{ .index = index }, t.io));
}

fn scopeIsResolved(t: *Context) !void {
    t.expectEqual("the scope", loopback, (try net.IpAddress.resolve(t.io, "fe80::1%lo", 80)).ip6.interface);
}

/// Without its scope, a link-local address cannot be bound.
fn scopeReachesKernel(t: *Context) !void {
    var address = try net.IpAddress.parse("fe80::1", 0);
    address.ip6.interface = loopback;
    const any = try sockets.udp(t, .ip6);
    defer any.close(t.io);
    const request: extern struct { address: [16]u8, prefix_len: u32, index: u32 } =
        .{ .address = address.ip6.bytes, .prefix_len = 64, .index = loopback.index };
    _ = kernel.granted(t, "a link-local address", linux.ioctl(any.handle, linux.SIOCSIFADDR, @intFromPtr(&request)));
    t.eventually("the link-local address became usable", canBind, .{ t, address });
    const socket = try address.bind(t.io, .{ .mode = .dgram });
    defer socket.close(t.io);
    t.expectEqual("the bound scope", loopback, socket.address.ip6.interface);
    try socket.send(t.io, &socket.address, "x");
    var buffer: [4]u8 = undefined;
    t.expectEqual("the sender's scope", loopback, (try socket.receive(t.io, &buffer)).from.ip6.interface);
}

fn canBind(t: *Context, address: net.IpAddress) bool {
    (address.bind(t.plain, .{ .mode = .dgram }) catch return false).close(t.plain);
    return true;
}

fn resolveHeedsCancel(t: *Context) !void {
    try t.expectCanceledBefore(resolve, .{ t, "lo" });
    _ = try try t.whileProtected(resolve, .{ t, "lo" });
}

fn nameHeedsCancel(t: *Context) !void {
    try t.expectCanceledBefore(net.Interface.name, .{ loopback, t.io });
}
