//! Making TCP connections, with and without a timeout.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const linux = conformance.posix.linux;
const contract = conformance.contract;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const kernel = @import("../fixtures/kernel.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const sockets = @import("../fixtures/sockets.zig");

const connect = "Io.net.IpAddress.connect";
const errors = "Io.net.IpAddress.ConnectError";
const timeout = "Io.net.IpAddress.ConnectOptions.timeout";

pub const cases = [_]Case{
    customary("tcp/connect-reports-its-own-address", "Io.net.Socket.address", reportsOwnAddress).with(.{.tcp})
        .onlyOnPosix(),
    customary("tcp6/connect-reports-its-own-address", "Io.net.Socket.address", reportsOwnAddress).with(.{.tcp6})
        .onlyOnPosix(),
    contract("tcp/connect-is-refused", errors, refused).with(.{ .ip4, Io.Timeout.none }),
    contract("tcp6/connect-is-refused", errors, refused).with(.{ .ip6, Io.Timeout.none }),
    contract("tcp/connect-without-a-route", errors, withoutRoute).prepared(sandbox.ownNetwork).onlyOnLinux(),
    customary("tcp/connect-without-descriptors", errors, withoutDescriptors).onlyOnPosix(),
    contract("tcp/connect-takes-a-protocol", "Io.net.IpAddress.ConnectOptions.protocol", takesProtocol).onlyOnPosix(),
    customary("tcp6/connect-to-a-mapped-address", connect, mappedAddress).prepared(sandbox.ownNetwork).onlyOnLinux(),
    contract("tcp/connect-heeds-pending-cancel", connect, heedsCancel).onlyOnPosix(),
    contract("tcp/connect-canceled-while-waiting", connect, canceledWhileWaiting).with(.{Io.Timeout.none}).onlyOnLinux(),
    contract("tcp/connect-waits-for-the-handshake", connect, waitsForHandshake).onlyOnLinux(),
    contract("tcp/connect-racing-cancel-leaves-nothing-open", connect, racingCancel).onlyOnPosix(),
    customary("tcp/refused-connects-leak-nothing", connect, refusalsLeakNothing).onlyOnPosix(),
    contract("tcp/connect-within-its-timeout", timeout, withinTimeout),
    contract("tcp/timeout-ends-with-the-connect", timeout, timeoutEndsWithConnect),
    contract("tcp/connect-with-timeout-is-refused", timeout, refused).with(.{ .ip4, an_hour }),
    contract("tcp/connect-with-timeout-is-canceled", timeout, canceledWhileWaiting).with(.{an_hour}).onlyOnLinux(),
    contract("tcp/connect-with-expired-timeout", timeout, expiredTimeout).onlyOnLinux(),
    contract("tcp/connect-times-out-awake-duration", timeout, timesOut).with(.{.awake_duration}).onlyOnLinux(),
    contract("tcp/connect-times-out-awake-deadline", timeout, timesOut).with(.{.awake_deadline}).onlyOnLinux(),
    contract("tcp/connect-times-out-boot-duration", timeout, timesOut).with(.{.boot_duration}).onlyOnLinux(),
    contract("tcp/connect-times-out-boot-deadline", timeout, timesOut).with(.{.boot_deadline}).onlyOnLinux(),
    contract("tcp/connect-times-out-real-duration", timeout, timesOut).with(.{.real_duration}).onlyOnLinux(),
    contract("tcp/connect-times-out-real-deadline", timeout, timesOut).with(.{.real_deadline}).onlyOnLinux(),
    contract("tcp/connect-protected-while-waiting", "Io.CancelProtection.blocked", protectedConnect).onlyOnLinux(),
};

const an_hour: Io.Timeout = .{ .duration = .{ .raw = .fromSeconds(3600), .clock = .awake } };

fn connectOnce(t: *Context, address: net.IpAddress, limit: Io.Timeout) anyerror!void {
    (try address.connect(t.io, .{ .mode = .stream, .timeout = limit })).close(t.io);
}

fn reportsOwnAddress(t: *Context, kind: Channel.Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.close(t);
    const socket = channel.writer.stream.socket;
    sockets.expectAddress(t, "the connected stream's address", sockets.localAddress(t, socket), socket.address);
}

fn refused(t: *Context, family: sockets.Family, limit: Io.Timeout) !void {
    const port = try sockets.refusingPort(t, family);
    defer port.close(t.plain);
    t.expectError(error.ConnectionRefused, connectOnce(t, port.address, limit));
}

fn withoutRoute(t: *Context) !void {
    t.expectError(error.NetworkUnreachable, sockets.connect(t, sockets.unrouted));
}

fn withoutDescriptors(t: *Context) !void {
    var server = try sockets.listen(t, .ip4);
    defer server.deinit(t.io);
    try kernel.expectDescriptorQuota(t, connectOnce, .{ t, server.socket.address, .none });
}

fn takesProtocol(t: *Context) !void {
    var server = try sockets.listen(t, .ip4);
    defer server.deinit(t.io);
    (try server.socket.address.connect(t.io, .{ .mode = .stream, .protocol = .tcp })).close(t.io);
    t.expectAnyError(
        &.{ error.ProtocolUnsupportedByAddressFamily, error.ProtocolUnsupportedBySystem, error.SocketModeUnsupported },
        server.socket.address.connect(t.io, .{ .mode = .stream, .protocol = .udp }),
    );
}

fn mappedAddress(t: *Context) !void {
    _ = sockets.loopback(t, .ip6);
    var server = try sockets.listen(t, .ip4);
    defer server.deinit(t.io);
    try connectOnce(t, .{ .ip6 = .fromAny(server.socket.address) }, .none);
    (try server.accept(t.io)).close(t.io);
}

fn heedsCancel(t: *Context) !void {
    var server = try sockets.listen(t, .ip4);
    defer server.deinit(t.io);
    try t.expectCanceledBefore(connectOnce, .{ t, server.socket.address, .none });
    t.expect(!kernel.isReadable(server.socket.handle), "a canceled connect reached the listener", .{});
    try try t.whileProtected(connectOnce, .{ t, server.socket.address, .none });
}

fn canceledWhileWaiting(t: *Context, limit: Io.Timeout) !void {
    var full: sockets.FullListener = try .init(t);
    defer full.deinit(t);
    try t.expectCanceledDuring(connectOnce, .{ t, full.server.socket.address, limit });
}

/// The kernel repeats an ignored attempt after a second.
fn waitsForHandshake(t: *Context) !void {
    var full: sockets.FullListener = try .init(t);
    defer full.deinit(t);
    var connecting = try t.startBlocked(sockets.connect, .{ t, full.server.socket.address });
    try kernel.interruptThreads(t);
    t.settle();
    try full.makeRoom(t);
    const stream = try connecting.await(t.io);
    defer stream.close(t.io);
    const established = 1;
    t.expectEqual("the TCP state when connect returned", established, kernel.socketOption(t, u8, stream.socket.handle, linux.IPPROTO.TCP, linux.TCP.INFO));
}

/// A connection that was made for a canceled call must be closed again, which its peer sees.
fn racingCancel(t: *Context) !void {
    var server = try sockets.listen(t, .ip4);
    defer server.deinit(t.io);
    var rounds = t.rounds(100);
    while (rounds.next()) |_| {
        const result = try t.raceCancel(connectOnce, .{ t, server.socket.address, .none }, Io.checkCancel, .{t.io});
        result catch |err| if (err != error.Canceled) return err;
        while (kernel.isReadable(server.socket.handle)) {
            const accepted = try server.accept(t.io);
            defer accepted.close(t.io);
            t.eventually("the abandoned connection was closed", kernel.isReadable, .{accepted.socket.handle});
        }
    }
}

fn refusalsLeakNothing(t: *Context) !void {
    try t.expectNoLeak(refused, .{ t, .ip4, .none });
}

fn withinTimeout(t: *Context) !void {
    var server = try sockets.listen(t, .ip4);
    defer server.deinit(t.io);
    for (std.enums.values(Context.TimeoutKind)) |kind| try connectOnce(t, server.socket.address, t.timeout(kind, .fromSeconds(3600)));
}

/// The stream must wait as any other does: the timeout has not stuck to it, nor to the task.
fn timeoutEndsWithConnect(t: *Context) !void {
    var server = try sockets.listen(t, .ip4);
    defer server.deinit(t.io);
    const limit = t.timeout(.awake_duration, .fromMilliseconds(50));
    const client: Channel.End = .{
        .stream = server.socket.address.connect(t.io, .{ .mode = .stream, .timeout = limit }) catch |err| switch (err) {
            error.Timeout => return, // The machine stalled.
            else => return err,
        },
    };
    defer client.close(t);
    var greeting = try t.io.concurrent(greetLate, .{ t, &server });
    try client.expectNext(t, "late");
    try greeting.await(t.io);
}

fn greetLate(t: *Context, server: *net.Server) !void {
    try t.io.sleep(.fromMilliseconds(80), .awake);
    try Channel.End.writeAllAndClose(.{ .stream = try server.accept(t.io) }, t, "late");
}

fn expiredTimeout(t: *Context) !void {
    var full: sockets.FullListener = try .init(t);
    defer full.deinit(t);
    for (std.enums.values(Context.TimeoutKind)) |kind| for ([_]i64{ 0, -1000 }) |ms| {
        t.expectError(error.Timeout, connectOnce(t, full.server.socket.address, t.timeout(kind, .fromMilliseconds(ms))));
    };
}

fn timesOut(t: *Context, kind: Context.TimeoutKind) !void {
    var full: sockets.FullListener = try .init(t);
    defer full.deinit(t);
    const watch = t.stopwatch();
    t.expectError(error.Timeout, connectOnce(t, full.server.socket.address, t.timeout(kind, .fromMilliseconds(20))));
    watch.expectAtLeast(.fromMilliseconds(20));
}

/// The kernel repeats an ignored attempt after a second, and then there is room.
fn protectedConnect(t: *Context) !void {
    var full: sockets.FullListener = try .init(t);
    defer full.deinit(t);
    var protected: Io.Event = .unset;
    var connecting = try t.io.concurrent(connectProtected, .{ t, full.server.socket.address, &protected });
    try protected.wait(t.io);
    t.settle();
    var releaser = try t.io.concurrent(makeRoomLater, .{ t, &full });
    try connecting.cancel(t.io);
    try releaser.await(t.io);
}

fn connectProtected(t: *Context, address: net.IpAddress, protected: *Io.Event) !void {
    _ = t.io.swapCancelProtection(.blocked);
    protected.set(t.io);
    (try sockets.connect(t, address)).close(t.io);
}

fn makeRoomLater(t: *Context, full: *sockets.FullListener) !void {
    t.settle();
    try full.makeRoom(t);
}
