//! Work on sockets.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const linux = conformance.posix.linux;
const Channel = @import("../../../fixtures/Channel.zig");
const Datagrams = @import("../../../fixtures/Datagrams.zig");
const kernel = @import("../../../fixtures/kernel.zig");
const sockets = @import("../../../fixtures/sockets.zig");
const zig_version = @import("../../../fixtures/zig_version.zig");
const Trial = @import("../Trial.zig");
const Work = Trial.Work;

pub const stream: Work = .{ .name = "stream", .cites = "Io.net.Stream", .run = streams };
pub const datagrams: Work = .{ .name = "datagrams", .cites = "Io.net.Socket.sendMany", .run = exchanges };
pub const listen: Work =
    .{ .name = "listen", .cites = "Io.net.IpAddress.listen", .run = reuses, .declines = &.{error.OptionUnsupported} };
pub const families: Work = .{
    .name = "families",
    .cites = "Io.net.IpAddress.listen",
    .run = triesFamilies,
    .declines = &.{ error.AddressFamilyUnsupported, error.ProtocolUnsupportedBySystem },
};

fn streams(t: *Context, trial: Trial) !void {
    for ([_]Channel.Kind{ .tcp, .unix }) |kind| {
        const channel = trial.value(connected(t, kind)) orelse continue;
        defer channel.reader.close(t);
        for ([_]Channel.End{ channel.reader, channel.writer }) |end|
            kernel.expectCloseOnExec(t, "a connection", end.handle());
        var reading = try t.io.concurrent(Channel.End.readToEnd, .{ channel.reader, t });
        // Large enough for a runtime to think of sending it without a copy.
        const bytes = t.randomBytes(400_000);
        const written = writeAndClose(t, channel.writer, bytes);
        const received = trial.value(reading.await(t.io)) orelse continue;
        if (trial.judge(written) == .done) t.expectBytes("what the connection carried", bytes, received);
    }
}

/// Unlike `Channel.open`, it keeps the kernel's buffer sizes, and leaves nothing open if accepting fails.
fn connected(t: *Context, kind: Channel.Kind) !Channel {
    const path = sockets.unixAddress(t);
    var server = if (kind == .tcp) try sockets.listen(t, .ip4) else try path.listen(t.io, .{});
    defer server.deinit(t.io);
    const client = if (kind == .tcp) try sockets.connect(t, server.socket.address) else try path.connect(t.io);
    errdefer client.close(t.io);
    return .{ .reader = .{ .stream = try server.accept(t.io) }, .writer = .{ .stream = client } };
}

fn writeAndClose(t: *Context, end: Channel.End, bytes: []const u8) anyerror!void {
    defer end.close(t);
    const count = try end.writeVec(t, bytes[0..3], &.{ bytes[3..5], bytes[5..9] }, 1);
    try end.writeAll(t, bytes[count..]);
}

fn exchanges(t: *Context, trial: Trial) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    const payloads = [_][]const u8{ t.randomBytes(1200), t.randomBytes(1200), t.randomBytes(1200), "short", "last" };
    var outgoing: [payloads.len]net.OutgoingMessage = undefined;
    for (&outgoing, payloads) |*message, payload| message.* = pair.message(payload);
    var sent: usize = 0;
    while (sent < payloads.len) {
        const failure, const count = zig_version.sendCounted(t.io, pair.sender, outgoing[sent..], .{});
        sent += count;
        if (failure) |err| {
            trial.expectNamed(err);
            break;
        }
    }
    // By a call that every host has.
    var address: Io.Threaded.PosixAddress = undefined;
    const len = Io.Threaded.addressToPosix(&pair.receiver.address, &address);
    _ = kernel.granted(t, "a datagram", linux.sendto(pair.sender.handle, "marker", 6, 0, &address.any, len));

    var received: usize = 0;
    while (received <= sent) {
        var incoming: [3]net.IncomingMessage = @splat(.init);
        var buffer: [16 * 1024]u8 = undefined;
        const room = if (received == 0) incoming[0..1] else &incoming;
        const failure, const count = (try t.io.operate(.{ .net_receive = .{
            .socket_handle = pair.receiver.handle,
            .message_buffer = room,
            .data_buffer = &buffer,
            .flags = .{},
        } })).net_receive;
        if (failure) |err| return trial.expectNamed(err);
        if (!trial.checks_effects) return;
        for (incoming[0..count], received..) |message, index| {
            t.expectBytes("the next datagram", if (index < sent) payloads[index] else "marker", message.data);
            sockets.expectAddress(t, "the sender", pair.sender.address, message.from);
        }
        received += count;
    }
}

fn reuses(t: *Context, trial: Trial) !void {
    var server = trial.value(sockets.loopback(t, .ip4).listen(t.io, .{ .reuse_address = true })) orelse return;
    defer server.deinit(t.io);
    if (!trial.checks_effects) return;
    const reuse = kernel.socketOption(t, i32, server.socket.handle, linux.SOL.SOCKET, linux.SO.REUSEADDR);
    t.expect(reuse != 0, "reuse_address did not set SO_REUSEADDR", .{});
    (try server.socket.address.connect(t.plain, .{ .mode = .stream })).close(t.plain);
}

/// A family that is missing must not be replaced by another, nor take another with it.
fn triesFamilies(t: *Context, trial: Trial) !void {
    const address: net.IpAddress = .{ .ip6 = .unspecified(0) };
    if (trial.value(address.bind(t.io, .{ .mode = .dgram }))) |socket| expectIp6(trial, socket);
    if (trial.value(address.listen(t.io, .{}))) |server| expectIp6(trial, server.socket);
    if (trial.value(sockets.unixAddress(t).listen(t.io, .{}))) |server| server.socket.close(t.io);
    var server = try sockets.listen(t, .ip4);
    defer server.deinit(t.io);
    (try sockets.connect(t, server.socket.address)).close(t.io);
    (try sockets.udp(t, .ip4)).close(t.io);
}

fn expectIp6(trial: Trial, socket: net.Socket) void {
    defer socket.close(trial.t.io);
    if (!trial.checks_effects) return;
    trial.t.expectEqual("the socket's family", .ip6, @as(sockets.Family, sockets.localAddress(trial.t, socket)));
}
