//! Connections that the kernel gives up on, because the peer has stopped answering. Every call on
//! such a connection must end, with an error that no caller takes for the end of the stream.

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

pub const cases = Case.allOnlyOnLinux([_]Case{
    contract("tcp/given-up-connection-wakes-the-reader", "Io.net.Stream.Reader.Error", wakes).with(.{ read, net.Stream.Reader.Error }),
    contract("tcp/given-up-connection-fails-the-next-read", "Io.net.Stream.Reader.Error", failsNext).with(.{ read, net.Stream.Reader.Error }),
    contract("tcp/given-up-connection-wakes-the-writer", "Io.net.Stream.Writer.Error", wakes).with(.{ write, net.Stream.Writer.Error }),
    contract("tcp/given-up-connection-fails-the-next-write", "Io.net.Stream.Writer.Error", failsNext).with(.{ write, net.Stream.Writer.Error }),
    customary("tcp/given-up-connection-wakes-a-timed-receive", "Io.net.Socket.ReceiveError", wakes).with(.{ receive, net.Socket.ReceiveError }),
    contract("tcp/given-up-connect-is-a-timeout", "Io.net.IpAddress.ConnectError", connectIsGivenUp).prepared(withOneRetry),
});

const Call = *const fn (*Context, Channel.End) anyerror!void;

fn read(t: *Context, end: Channel.End) anyerror!void {
    try end.expectNext(t, "x");
}

fn write(t: *Context, end: Channel.End) anyerror!void {
    try end.writeAll(t, Channel.overfull(t));
}

fn receive(t: *Context, end: Channel.End) anyerror!void {
    var buffer: [8]u8 = undefined;
    _ = try end.stream.socket.receiveTimeout(t.io, &buffer, t.timeout(.awake_duration, .fromSeconds(3600)));
}

/// Fills the connection, whose peer never reads. The kernel gives up when a probe finds no room.
fn doom(t: *Context, end: Channel.End) void {
    const user_timeout_ms: i32 = 50;
    kernel.setSocketOption(t, end.handle(), linux.IPPROTO.TCP, linux.TCP.USER_TIMEOUT, user_timeout_ms);
    const bytes = t.randomBytes(64 * 1024);
    while (linux.errno(linux.sendto(end.handle(), bytes.ptr, bytes.len, linux.MSG.DONTWAIT | linux.MSG.NOSIGNAL, null, 0)) == .SUCCESS) {}
}

/// By the state in the first byte of `tcp_info`, which leaves the error for the runtime to find.
fn awaitGivingUp(t: *Context, end: Channel.End) !void {
    const established = 1;
    const watch = t.stopwatch();
    while (kernel.socketOption(t, u8, end.handle(), linux.IPPROTO.TCP, linux.TCP.INFO) == established) {
        if (watch.elapsed().toSeconds() >= 5) t.skip("this kernel does not give up on a peer that has no room", .{});
        try t.io.sleep(.fromMilliseconds(10), .awake);
    }
}

/// Where `Error` has no name for the cause, as for writes in Zig 0.16, any error will do.
fn expectGivenUp(t: *Context, comptime Error: type, result: anyerror!void) void {
    const err = if (result) |_| t.fail("a call on a connection that timed out succeeded", .{}) else |err| err;
    t.expect(err != error.EndOfStream, "a connection that timed out looked like the end of the stream", .{});
    inline for (.{ error.Timeout, error.ConnectionTimedOut }) |named| {
        if ((Error || @TypeOf(named)) == Error) t.expectAnyError(&.{ named, error.ConnectionResetByPeer, error.SocketUnconnected }, result);
    }
}

fn wakes(t: *Context, call: Call, comptime Error: type) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.close(t);
    doom(t, channel.writer);
    var calling = try t.io.concurrent(struct {
        fn task(context: *Context, function: Call, end: Channel.End) anyerror!void {
            return function(context, end);
        }
    }.task, .{ t, call, channel.writer });
    try awaitGivingUp(t, channel.writer);
    expectGivenUp(t, Error, calling.await(t.io));
}

fn failsNext(t: *Context, call: Call, comptime Error: type) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.close(t);
    doom(t, channel.writer);
    try awaitGivingUp(t, channel.writer);
    expectGivenUp(t, Error, call(t, channel.writer));
}

/// The kernel then gives up on a connect after 2 or 3 s.
fn withOneRetry(t: *Context) !void {
    try sandbox.ownNetwork(t);
    sandbox.tuneNetwork(t, "tcp_syn_retries", "1") catch |err| t.skip("this host refuses a setting of the case's own network: {t}", .{err});
    // Only newer kernels have these.
    sandbox.tuneNetwork(t, "tcp_syn_linear_timeouts", "0") catch {};
    sandbox.tuneNetwork(t, "tcp_rto_max_ms", "1000") catch {};
}

fn connectIsGivenUp(t: *Context) !void {
    var full: sockets.FullListener = try .init(t);
    defer full.deinit(t);
    t.expectError(error.Timeout, sockets.connect(t, full.server.socket.address));
}
