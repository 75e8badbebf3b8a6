//! How connections end: shutdown, reset and close. Also `createPair`.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const system = conformance.posix.system;
const contract = conformance.contract;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const kernel = @import("../fixtures/kernel.zig");
const sockets = @import("../fixtures/sockets.zig");
const zig_version = @import("../fixtures/zig_version.zig");
const waiting = @import("../fixtures/waiting.zig");
const Kind = Channel.Kind;

const shutdown = "Io.net.Stream.shutdown";

pub const cases = [_]Case{
    contract("tcp/shutdown-send-is-half-a-close", shutdown, shutdownSend).with(.{.tcp}).onlyOnPosix(),
    contract("unix/shutdown-send-is-half-a-close", shutdown, shutdownSend).with(.{.unix}).onlyOnPosix(),
    contract("tcp/shutdown-recv-keeps-sending", shutdown, shutdownRecv).with(.{.tcp}).onlyOnPosix(),
    contract("unix/shutdown-recv-keeps-sending", shutdown, shutdownRecv).with(.{.unix}).onlyOnPosix(),
    contract("tcp/shutdown-both-ends-both-ways", shutdown, shutdownBoth).with(.{.tcp}).onlyOnPosix(),
    contract("unix/shutdown-both-ends-both-ways", shutdown, shutdownBoth).with(.{.unix}).onlyOnPosix(),
    customary("tcp/shutdown-wakes-its-own-reader", shutdown, wakesOwnReader).onlyOnPosix(),
    customary("tcp/shutdown-wakes-its-own-writer", shutdown, wakesOwnWriter).onlyOnPosix(),
    customary("tcp/shutdown-delivers-what-was-written", shutdown, deliversBeforeEnd),
    contract("tcp/shutdown-heeds-pending-cancel", shutdown, shutdownHeedsCancel),
    contract("tcp/unconnected-socket-says-so", "Io.net.ShutdownError", unconnected).onlyOnPosix(),
    contract("tcp/reset-is-not-an-end-of-stream", "Io.net.Stream.Reader.Error", resetWhenRead).onlyOnPosix(),
    contract("tcp/reset-wakes-the-reader", "Io.net.Stream.Reader.Error", resetWakesReader).onlyOnPosix(),
    contract("tcp/reset-fails-the-next-write", "Io.net.Stream.Writer.Error", resetWhenWritten).onlyOnPosix(),
    contract("tcp/close-is-no-cancelation-point", "Io.net.Stream.close", closeWithCancelPending).onlyOnPosix(),
    contract("udp/close-many-closes-each", "Io.net.Socket.closeMany", closeMany),
    contract("socket/pair-is-connected-or-declined", "Io.net.Socket.createPair", pair).with(.{false}),
    customary("socket/pair-fails-with-a-named-error", "Io.net.Socket.CreatePairError", pair).with(.{true}),
    contract("socket/pair-heeds-pending-cancel", "Io.net.Socket.createPair", pairHeedsCancel).revised(2),
    customary("tcp/outlives-the-close-of-a-copy", "Io.net.Stream.close", streamOutlivesCopy).with(.{.tcp})
        .onlyOnPosix(),
    customary("unix/outlives-the-close-of-a-copy", "Io.net.Stream.close", streamOutlivesCopy).with(.{.unix})
        .onlyOnPosix(),
    contract("unix/shutdown-wakes-accept", "Io.net.Server.AcceptError", wakesUnixAccept).onlyOnPosix(),
    customary("unix/half-closed-file-write-waits-without-spinning", "Io.File.writeStreaming", halfClosedWrite)
        .onlyOnPosix(),
    customary("udp/shutdown-wakes-its-own-reader", "Io.net.Stream.shutdown", wakesDatagramReader).onlyOnLinux(),
};

fn shutdownSend(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.close(t);
    try channel.writer.writeAll(t, "request");
    try channel.writer.stream.shutdown(t.io, .send);
    t.expectBytes("the request", "request", try channel.reader.readToEnd(t));
    var reading = try t.startBlocked(Channel.End.expectNext, .{ channel.writer, t, "reply" });
    try channel.reader.writeAll(t, "reply");
    try reading.await(t.io);
    t.expectError(error.SocketUnconnected, channel.writer.writeAll(t, "more"));
}

fn shutdownRecv(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.close(t);
    try channel.writer.stream.shutdown(t.io, .recv);
    channel.writer.expectEnd(t);
    try channel.writer.writeAll(t, "still sending");
    try channel.reader.expectNext(t, "still sending");
}

fn shutdownBoth(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.close(t);
    try channel.writer.stream.shutdown(t.io, .both);
    channel.writer.expectEnd(t);
    channel.reader.expectEnd(t);
    t.expectError(error.SocketUnconnected, channel.writer.writeAll(t, "more"));
}

fn wakesOwnReader(t: *Context) !void {
    for ([_]net.ShutdownHow{ .recv, .both }) |how| {
        const channel: Channel = try .open(t, .tcp);
        defer channel.close(t);
        var reading = try t.startBlocked(Channel.End.expectEnd, .{ channel.reader, t });
        try channel.reader.stream.shutdown(t.io, how);
        reading.await(t.io);
    }
}

fn wakesOwnWriter(t: *Context) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.close(t);
    var writing = try t.startBlocked(Channel.End.writeAll, .{ channel.writer, t, Channel.overfull(t) });
    try channel.writer.stream.shutdown(t.io, .send);
    t.expectError(error.SocketUnconnected, writing.await(t.io));
}

fn deliversBeforeEnd(t: *Context) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.close(t);
    const payload = Channel.overfull(t);
    var reading = try t.io.concurrent(Channel.End.expectNext, .{ channel.reader, t, payload });
    try channel.writer.writeAll(t, payload);
    try channel.writer.stream.shutdown(t.io, .both);
    try reading.await(t.io);
    channel.reader.expectEnd(t);
}

fn shutdownHeedsCancel(t: *Context) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.close(t);
    try t.expectCanceledBefore(net.Stream.shutdown, .{ &channel.writer.stream, t.io, .send });
    try channel.writer.writeAll(t, "open");
    try try t.whileProtected(net.Stream.shutdown, .{ &channel.writer.stream, t.io, .send });
    t.expectBytes("what arrived", "open", try channel.reader.readToEnd(t));
}

fn endOf(socket: net.Socket) Channel.End {
    return .{ .stream = .{ .socket = socket } };
}

fn unconnected(t: *Context) !void {
    const end = endOf(try sockets.loopback(t, .ip4).bind(t.io, .{ .mode = .stream }));
    defer end.close(t);
    t.expectError(error.SocketUnconnected, end.expectNext(t, "x"));
    t.expectError(error.SocketUnconnected, end.writeAll(t, "x"));
    // NetBSD and OpenBSD shut any socket down.
    if (!conformance.posix.is_linux and system.shutdown(end.handle(), std.posix.SHUT.RDWR) == 0) return;
    t.expectError(error.SocketUnconnected, end.stream.shutdown(t.io, .both));
}

fn resetWhenRead(t: *Context) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.reader.close(t);
    sockets.reset(t, channel.writer.stream);
    t.expectError(error.ConnectionResetByPeer, channel.reader.readToEnd(t));
}

fn resetWakesReader(t: *Context) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.reader.close(t);
    var reading = try t.startBlocked(Channel.End.readToEnd, .{ channel.reader, t });
    sockets.reset(t, channel.writer.stream);
    t.expectError(error.ConnectionResetByPeer, reading.await(t.io));
}

fn resetWhenWritten(t: *Context) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.writer.close(t);
    sockets.reset(t, channel.reader.stream);
    t.eventually("the reset arrived", kernel.isReadable, .{channel.writer.handle()});
    // macOS and the BSDs give EPIPE, and keep the reset for a read.
    const permitted = [_]anyerror{ error.ConnectionResetByPeer, error.SocketUnconnected };
    t.expectAnyError(permitted[0..if (conformance.posix.is_linux) 1 else 2], channel.writer.writeAll(t, "x"));
}

fn closeWithCancelPending(t: *Context) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.reader.close(t);
    try t.expectCancelKept(Channel.End.close, .{ channel.writer, t });
    t.eventually("the peer saw the close", kernel.isReadable, .{channel.reader.handle()});
}

fn closeMany(t: *Context) !void {
    var opened: [70]net.Socket = undefined;
    for (&opened) |*socket| socket.* = try sockets.udp(t, .ip4);
    zig_version.closeSockets(t.io, 0, .{});
    zig_version.closeSockets(t.io, opened.len, opened);
    for (opened, 0..) |socket, i|
        t.expect(!kernel.isOpen(socket.handle), "socket {d} of {d} is still open", .{ i, opened.len });
}

/// Linux has no pairs of IP sockets, so a runtime may either decline or make them up.
fn pair(t: *Context, must_name_error: bool) !void {
    sockets.requireSockets(t);
    for ([_]sockets.Family{ .ip4, .ip6 }) |family| for ([_]net.Socket.Mode{ .stream, .dgram }) |mode| {
        const made = net.Socket.createPair(t.io, .{ .family = family, .mode = mode }) catch |err| switch (err) {
            error.OperationUnsupported => continue,
            error.AddressFamilyUnsupported, error.ProtocolUnsupportedByAddressFamily => continue,
            error.Unexpected => if (must_name_error) return err else continue,
            else => return err,
        };
        const channel: Channel = .{ .reader = endOf(made[0]), .writer = endOf(made[1]) };
        defer channel.close(t);
        for (made) |socket| kernel.expectCloseOnExec(t, "a socket of a pair", socket.handle);
        try channel.writer.writeAll(t, "there");
        try channel.reader.expectNext(t, "there");
        try channel.reader.writeAll(t, "back");
        try channel.writer.expectNext(t, "back");
    };
}

fn pairHeedsCancel(t: *Context) !void {
    sockets.requireSockets(t);
    try t.expectCanceledBefore(pairOrDecline, .{t.io});
}

/// A runtime that has no pairs may say so first, and leave the request for the next call.
fn pairOrDecline(io: Io) !void {
    _ = net.Socket.createPair(io, .{}) catch |err|
        return if (err == error.OperationUnsupported) io.checkCancel() else err;
}

fn streamOutlivesCopy(t: *Context, kind: Channel.Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.reader.close(t);
    const copy = kernel.blockingFile(kernel.copyOf(t, channel.writer.handle()));
    defer copy.close(t.plain);
    channel.writer.close(t);
    const sent = system.sendto(copy.handle, "open", 4, std.posix.MSG.NOSIGNAL, null, 0);
    t.expect(sent == 4, "closing one descriptor ended the connection for its copy", .{});
    try channel.reader.expectNext(t, "open");
}

/// A socket that was shut down polls as ready while a call that must not block still fails. A
/// runtime that trusts readiness hangs or spins here, and in the next two cases.
fn wakesUnixAccept(t: *Context) !void {
    try sockets.requireListenerShutdown(t, .unix);
    var server = try sockets.unixAddress(t).listen(t.io, .{});
    defer server.deinit(t.io);
    var accepting = try t.startBlocked(net.Server.accept, .{ &server, t.io });
    try net.Stream.shutdown(&.{ .socket = server.socket }, t.io, .both);
    t.expectError(error.SocketNotListening, accepting.await(t.io));
}

fn wakesDatagramReader(t: *Context) !void {
    const peer = try sockets.udp(t, .ip4);
    defer peer.close(t.io);
    const end: Channel.End = .{ .stream = try peer.address.connect(t.io, .{ .mode = .dgram }) };
    defer end.close(t);
    var reading = try t.startBlocked(Channel.End.expectEnd, .{ end, t });
    try end.stream.shutdown(t.io, .recv);
    reading.await(t.io);
}

/// As when standard output is a socket whose peer has nothing more to say.
fn halfClosedWrite(t: *Context) !void {
    const channel: Channel = try .open(t, .unix);
    defer channel.close(t);
    try channel.reader.stream.shutdown(t.io, .send);
    const file: Channel.End = .{ .file = .{ .handle = channel.writer.handle(), .flags = .{ .nonblocking = false } } };
    const payload = Channel.overfull(t);
    var writing = try t.startBlocked(Channel.End.writeAll, .{ file, t, payload });
    try waiting.expectIdle(t);
    try channel.reader.expectNext(t, payload);
    try writing.await(t.io);
}
