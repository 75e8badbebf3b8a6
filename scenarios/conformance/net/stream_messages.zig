//! The message calls on a connected stream. std describes them for datagrams, but in Zig 0.16 they
//! are the only way to read a stream with a timeout, in a batch, or with control data.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const Datagrams = @import("../fixtures/Datagrams.zig");
const sockets = @import("../fixtures/sockets.zig");
const waiting = @import("../fixtures/waiting.zig");
const Kind = Channel.Kind;

const receive = "Io.net.Socket.receive";
const timed = "Io.net.Socket.receiveTimeout";
const many = "Io.net.Socket.receiveManyTimeout";

pub const cases = Case.allNeeding(.posix, on(.tcp) ++ on(.unix) ++
    waiting.cases("tcp/message-receive", timed, customary, Receive, .{}) ++ [_]Case{
    customary("tcp/message-receive-reports-a-reset", receive, reportsReset),
    customary("tcp/message-send-delivers-in-order", "Io.net.Socket.sendMany", sendsInOrder),
    customary("tcp/message-send-after-shutdown-fails", "Io.net.Socket.SendError", sendAfterShutdown),
});

fn on(comptime kind: Kind) [6]Case {
    const name = @tagName(kind) ++ "/message-receive-";
    return .{
        customary(name ++ "gets-the-bytes", receive, getsBytes).with(.{kind}),
        customary(name ++ "leaves-what-does-not-fit", many, leavesTheRest).with(.{kind}),
        customary(name ++ "can-peek", many, peeks).with(.{kind}),
        customary(name ++ "times-out-and-loses-nothing", timed, timesOut).with(.{kind}),
        customary(name ++ "sees-the-end", receive, seesTheEnd).with(.{ kind, Io.Timeout.none }),
        customary(name ++ "in-time-sees-the-end", timed, seesTheEnd).with(.{ kind, an_hour }),
    };
}

const an_hour: Io.Timeout = .{ .duration = .{ .raw = .fromSeconds(3600), .clock = .awake } };

fn expectMessage(t: *Context, end: Channel.End, timeout: Io.Timeout, expected: []const u8) anyerror!void {
    var buffer: [16]u8 = undefined;
    const socket = end.stream.socket;
    const message = try if (timeout == .none) socket.receive(t.io, &buffer) else socket.receiveTimeout(t.io, &buffer, timeout);
    t.expectBytes("the bytes received", expected, message.data);
}

/// The kernel names no sender, which a runtime that decodes the address must survive.
fn getsBytes(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.close(t);
    try channel.writer.writeAll(t, "a");
    try expectMessage(t, channel.reader, .none, "a");
    try channel.reader.writeAll(t, "b");
    try expectMessage(t, channel.writer, an_hour, "b");
}

fn leavesTheRest(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.reader.close(t);
    const sent = "0123456789";
    try channel.writer.writeAllAndClose(t, sent);
    var buffer: [4]u8 = undefined;
    var messages: [3]net.IncomingMessage = @splat(.init);
    const err, const count = channel.reader.stream.socket.receiveManyTimeout(t.io, &messages, &buffer, .{}, .none);
    if (err) |e| return e;
    var received: std.ArrayList(u8) = .empty;
    for (messages[0..count]) |message| try received.appendSlice(t.arena, message.data);
    try received.appendSlice(t.arena, try channel.reader.readToEnd(t));
    t.expectBytes("the messages, and then the rest of the stream", sent, received.items);
}

fn peeks(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.reader.close(t);
    try channel.writer.writeAllAndClose(t, "x");
    var buffer: [4]u8 = undefined;
    const message = try Datagrams.receiveWith(t, channel.reader.stream.socket, &buffer, &.{}, .{ .peek = true });
    t.expectBytes("the bytes peeked at", "x", message.data);
    t.expectBytes("the bytes read afterwards", "x", try channel.reader.readToEnd(t));
}

fn timesOut(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.reader.close(t);
    t.expectError(error.Timeout, expectMessage(t, channel.reader, t.timeout(.awake_duration, .fromMilliseconds(5)), "nothing"));
    try channel.writer.writeAllAndClose(t, "late");
    t.settle();
    t.expectBytes("the bytes read afterwards", "late", try channel.reader.readToEnd(t));
}

/// As an empty message, which is what `recvmsg` gives.
fn seesTheEnd(t: *Context, kind: Kind, timeout: Io.Timeout) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.reader.close(t);
    var receiving = try t.startBlocked(expectMessage, .{ t, channel.reader, timeout, "" });
    channel.writer.close(t);
    try receiving.await(t.io);
}

fn reportsReset(t: *Context) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.reader.close(t);
    var receiving = try t.startBlocked(expectMessage, .{ t, channel.reader, .none, "" });
    sockets.reset(t, channel.writer.stream);
    t.expectError(error.ConnectionResetByPeer, receiving.await(t.io));
}

fn sendsInOrder(t: *Context) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.reader.close(t);
    const socket = channel.writer.stream.socket;
    var messages: [3]net.OutgoingMessage = undefined;
    // A connected stream ignores the address.
    for (&messages, "abc") |*message, *byte| message.* = .{ .address = &socket.address, .data_ptr = byte[0..1], .data_len = 1 };
    try socket.sendMany(t.io, &messages, .{});
    channel.writer.close(t);
    t.expectBytes("what arrived", "abc", try channel.reader.readToEnd(t));
}

/// With an error, and not with SIGPIPE.
fn sendAfterShutdown(t: *Context) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.close(t);
    const stream = channel.writer.stream;
    try stream.shutdown(t.io, .send);
    t.expectError(error.SocketUnconnected, stream.socket.send(t.io, &stream.socket.address, "x"));
}

const Receive = struct {
    channel: Channel,

    pub fn init(t: *Context) !Receive {
        return .{ .channel = try .open(t, .tcp) };
    }

    pub fn call(wait: *Receive, t: *Context) !void {
        try expectMessage(t, wait.channel.reader, an_hour, "x");
    }

    pub fn release(wait: *Receive, t: *Context) !void {
        try wait.channel.writer.writeAll(t, "x");
    }

    pub fn finish(wait: *Receive, t: *Context) !void {
        wait.channel.close(t);
    }
};
