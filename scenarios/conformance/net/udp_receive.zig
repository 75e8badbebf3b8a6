//! Receiving datagrams: one or many, with flags and with timeouts.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const kernel = @import("../fixtures/kernel.zig");
const sockets = @import("../fixtures/sockets.zig");
const waiting = @import("../fixtures/waiting.zig");
const Datagrams = @import("../fixtures/Datagrams.zig");
const tasks = @import("../concurrency/tasks.zig");

const receive = "Io.net.Socket.receive";
const timed = "Io.net.Socket.receiveTimeout";
const many = "Io.net.Socket.receiveManyTimeout";

pub const cases = [_]Case{
    contract("udp/receive-points-into-the-buffer", "Io.net.IncomingMessage.data", pointsIntoBuffer),
    contract("udp/receive-reports-truncation", "Io.net.IncomingMessage.Flags.trunc", truncation).onlyOnPosix(),
    contract("udp/receive-names-each-sender", "Io.net.IncomingMessage.from", namesEachSender).with(.{ .ip4, an_hour }),
    contract("udp/peek-leaves-the-datagram", "Io.net.ReceiveFlags.peek", peek),
    contract("udp/trunc-flag-stays-within-the-buffer", "Io.net.ReceiveFlags.trunc", truncFlag).onlyOnPosix(),
    contract("udp/receive-heeds-pending-cancel", receive, heedsCancel).with(.{Io.Timeout.none}),
    contract("udp/timed-receive-heeds-pending-cancel", timed, heedsCancel).with(.{an_hour}),
    customary("udp/receivers-share-a-socket", receive, receiversShare),
    contract("udp/receive-many-takes-each-once", many, receivesMany).with(.{Io.Timeout.none}),
    contract("udp/timed-receive-many-takes-each-once", many, receivesMany).with(.{an_hour}),
    contract("udp/receive-many-does-not-wait-to-fill", many, doesNotWaitToFill),
    customary("udp/receive-many-spares-what-does-not-fit", many, sparesWhatDoesNotFit),
    contract("udp/expired-timeout-does-not-wait", timed, expiredTimeout),
    customary("udp/expired-timeout-takes-what-is-ready", timed, expiredButReady).onlyOnPosix(),
    contract("udp/timeout-racing-arrival-loses-nothing", timed, racingTimeout),
    customary("udp/timeouts-leak-nothing", timed, timeoutsLeakNothing),
    customary("udp/works-on-descriptors-past-1024", "Io.net.Socket.receiveTimeout", highDatagrams).onlyOnPosix(),
} ++ tasks.forEachTimeoutKind(contract("udp/receive-times-out", timed, timesOut)) ++
    waiting.cases("udp/receive", receive, contract, Receive, .{Io.Timeout.none}) ++
    waiting.cases("udp/timed-receive", timed, contract, Receive, .{an_hour}) ++
    waiting.crowd("udp/timed-receive", timed, contract, Receive, .{an_hour});

const an_hour: Io.Timeout = .{ .duration = .{ .raw = .fromSeconds(3600), .clock = .awake } };

const Receive = struct {
    pair: Datagrams,
    timeout: Io.Timeout,

    pub fn init(t: *Context, timeout: Io.Timeout) !Receive {
        return .{ .pair = try .open(t, .ip4), .timeout = timeout };
    }

    pub fn call(wait: *Receive, _: *Context) !void {
        try expectWithin(wait.pair, "awaited", wait.timeout);
    }

    pub fn release(wait: *Receive, _: *Context) !void {
        try wait.pair.send("awaited");
    }

    pub fn finish(wait: *Receive, _: *Context) !void {
        try wait.pair.expectNoMore();
        wait.pair.close();
    }
};

fn expectWithin(pair: Datagrams, expected: []const u8, timeout: Io.Timeout) anyerror!void {
    const t = pair.t;
    var buffer: [64]u8 = undefined;
    const message = if (timeout == .none)
        try pair.receiver.receive(t.io, &buffer)
    else
        try pair.receiver.receiveTimeout(t.io, &buffer, timeout);
    t.expectBytes("the datagram", expected, message.data);
    sockets.expectAddress(t, "the sender", pair.sender.address, message.from);
}

fn expectInside(t: *Context, buffer: []const u8, data: []const u8) void {
    const inside = @intFromPtr(data.ptr) >= @intFromPtr(buffer.ptr) and
        @intFromPtr(data.ptr) + data.len <= @intFromPtr(buffer.ptr) + buffer.len;
    t.expect(inside, "the message's {d} bytes are not inside the buffer of {d}", .{ data.len, buffer.len });
}

fn pointsIntoBuffer(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    try pair.send("hello");
    var buffer: [16]u8 = undefined;
    const message = try pair.receiver.receive(t.io, &buffer);
    expectInside(t, &buffer, message.data);
    t.expectEqual("bytes of control data", 0, message.control.len);
}

fn truncation(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    var buffer = "......".*;
    for ([_]usize{ 0, 4, 5 }) |room| {
        try pair.send("hello");
        // macOS does not wait for a datagram that it has no room for.
        if (!conformance.posix.is_linux) t.eventually("the datagram arrived", kernel.isReadable, .{pair.receiver.handle});
        const message = try pair.receiver.receive(t.io, buffer[0..room]);
        t.expectBytes("the data", "hello"[0..room], message.data);
        t.expectEqual("flags.trunc", room < 5, message.flags.trunc);
        t.expectEqual("the byte after the buffer", '.', buffer[room]);
    }
    try pair.expectNoMore();
}

pub fn namesEachSender(t: *Context, family: sockets.Family, timeout: Io.Timeout) !void {
    const pair: Datagrams = try .open(t, family);
    defer pair.close();
    const senders = [_]net.Socket{ pair.sender, pair.receiver, pair.sender };
    for (senders, 0..) |sender, i| try sender.send(t.io, &pair.receiver.address, &.{@intCast(i)});
    var messages: [senders.len]net.IncomingMessage = @splat(.init);
    var buffer: [64]u8 = undefined;
    var seen: usize = 0;
    while (seen < senders.len) {
        const err, const count = pair.receiver.receiveManyTimeout(t.io, &messages, &buffer, .{}, timeout);
        if (err) |e| return e;
        for (messages[0..count]) |message|
            sockets.expectAddress(t, "the sender", senders[message.data[0]].address, message.from);
        seen += count;
    }
}

fn peek(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    var buffer: [16]u8 = undefined;
    var peeking = try t.startBlocked(Datagrams.receiveWith, .{ t, pair.receiver, &buffer, &.{}, .{ .peek = true } });
    try pair.send("first");
    try pair.send("second");
    t.expectBytes("a peek that waited", "first", (try peeking.await(t.io)).data);
    const again = try Datagrams.receiveWith(t, pair.receiver, &buffer, &.{}, .{ .peek = true });
    t.expectBytes("a peek", "first", again.data);
    try pair.expectNext("first");
    try pair.expectNext("second");
}

/// With this flag the kernel returns the datagram's whole length, which is more than was stored.
fn truncFlag(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    try pair.send("far too long");
    var buffer: [3]u8 = undefined;
    const message = try Datagrams.receiveWith(t, pair.receiver, &buffer, &.{}, .{ .trunc = true });
    expectInside(t, &buffer, message.data);
    t.expectEqual("flags.trunc", true, message.flags.trunc);
}

fn heedsCancel(t: *Context, timeout: Io.Timeout) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    try pair.send("ready");
    try pair.send("next");
    try t.expectCanceledBefore(expectWithin, .{ pair, "ready", timeout });
    try try t.whileProtected(expectWithin, .{ pair, "ready", timeout });
}

fn receiversShare(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    var receivers: [4]Io.Future(anyerror!void) = undefined;
    for (&receivers) |*receiver| receiver.* = try t.io.concurrent(Datagrams.expectNext, .{ pair, "one each" });
    t.settle();
    for (receivers) |_| try pair.send("one each");
    for (&receivers) |*receiver| try receiver.await(t.io);
}

fn receivesMany(t: *Context, timeout: Io.Timeout) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    var payloads: [100][]const u8 = undefined;
    for (&payloads, 0..) |*payload, i| {
        payload.* = t.randomBytes(13)[0 .. i % 13];
        try pair.send(payload.*);
    }
    var buffer: [4096]u8 = undefined;
    var seen: usize = 0;
    while (seen < payloads.len) {
        var messages: [70]net.IncomingMessage = @splat(.init);
        const room: usize = if (seen == 0) 3 else messages.len;
        const err, const count = pair.receiver.receiveManyTimeout(t.io, messages[0..room], &buffer, .{}, timeout);
        if (err) |e| return e;
        t.expect(count >= 1 and count <= @min(room, payloads.len - seen), "received {d} messages", .{count});
        for (messages[0..count], payloads[seen..][0..count]) |message, payload|
            t.expectBytes("a datagram", payload, message.data);
        seen += count;
    }
    try pair.expectNoMore();
}

fn doesNotWaitToFill(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    var buffer: [256]u8 = undefined;
    for ([_]Io.Timeout{ .none, an_hour }) |timeout| {
        try pair.send("only one");
        var messages: [4]net.IncomingMessage = @splat(.init);
        const err, const count = pair.receiver.receiveManyTimeout(t.io, &messages, &buffer, .{}, timeout);
        if (err) |e| return e;
        t.expectEqual("messages received", 1, count);
    }
}

/// Once the data buffer is full, taking another datagram can only destroy it.
fn sparesWhatDoesNotFit(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    try pair.send("first");
    try pair.send("later");
    var buffer: [5]u8 = undefined;
    var messages: [2]net.IncomingMessage = @splat(.init);
    const err, const count = pair.receiver.receiveManyTimeout(t.io, &messages, &buffer, .{}, an_hour);
    if (err) |e| return e;
    t.expectEqual("messages received into room for one", 1, count);
    try pair.expectNext("later");
}

/// Afterwards the receive is gone, and does not take the next datagram.
fn timesOut(t: *Context, kind: Context.TimeoutKind) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    const watch = t.stopwatch();
    t.expectError(error.Timeout, expectWithin(pair, "", t.timeout(kind, .fromMilliseconds(20))));
    // To the millisecond only: the cases about batches look closer.
    watch.expectAtLeast(.fromMilliseconds(19));
    try pair.expectNoMore();
}

fn expiredTimeout(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    for (std.enums.values(Context.TimeoutKind)) |kind| for ([_]i64{ 0, -1000 }) |ms| {
        t.expectError(error.Timeout, expectWithin(pair, "", t.timeout(kind, .fromMilliseconds(ms))));
    };
}

fn expiredButReady(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    for (std.enums.values(Context.TimeoutKind)) |kind| {
        try pair.send("ready");
        t.eventually("the datagram arrived", kernel.isReadable, .{pair.receiver.handle});
        try expectWithin(pair, "ready", t.timeout(kind, .zero));
    }
}

fn racingTimeout(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    var rounds = t.rounds(100);
    while (rounds.next()) |_| {
        const timeout_us = t.random.intRangeAtMost(i64, 0, 1200);
        const timeout = t.timeout(.awake_duration, .fromMicroseconds(timeout_us));
        var receiving = try t.io.concurrent(expectWithin, .{ pair, "raced", timeout });
        try t.io.sleep(.fromMicroseconds(@max(0, timeout_us - t.random.intRangeAtMost(i64, 0, 100))), .awake);
        try pair.send("raced");
        const result = receiving.await(t.io);
        try pair.send("marker");
        result catch |err| if (err == error.Timeout) try pair.expectNext("raced") else return err;
        try pair.expectNext("marker");
    }
}

fn timeoutsLeakNothing(t: *Context) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    try t.expectNoLeak(timeOutThenReceive, .{pair});
}

fn timeOutThenReceive(pair: Datagrams) !void {
    pair.t.expectError(error.Timeout, expectWithin(pair, "", pair.t.timeout(.awake_duration, .fromMicroseconds(10))));
    try pair.send("in time");
    try expectWithin(pair, "in time", an_hour);
}

fn highDatagrams(t: *Context) !void {
    const taken = try kernel.fillLowDescriptors(t);
    defer Io.File.closeMany(t.plain, taken);
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    var buffer: [8]u8 = undefined;
    const timeout = t.timeout(.awake_duration, tasks.hour);
    var receiving = try t.startBlocked(Io.net.Socket.receiveTimeout, .{ &pair.receiver, t.io, &buffer, timeout });
    try pair.send("high");
    t.expectBytes("the datagram", "high", (try receiving.await(t.io)).data);
}
