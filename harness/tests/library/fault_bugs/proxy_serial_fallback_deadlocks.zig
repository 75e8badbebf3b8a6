//! Right result: a proxy that cannot run both directions at once gives up with an error.
//! On ConcurrencyUnavailable it runs the directions in turn, and waits for a client that is waiting for it.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// Carries bytes both ways until either side ends, and then hangs up on both.
pub fn relay(io: Io, client: Io.net.Stream, origin: Io.net.Stream) anyerror!void {
    defer hangUp(io, client);
    defer hangUp(io, origin);
    const Ended = union(enum) { up: anyerror!void, down: anyerror!void };
    var buffer: [2]Ended = undefined;
    var select: Io.Select(Ended) = .init(io, &buffer);
    defer select.cancelDiscard();
    select.concurrent(.up, pump, .{ io, client, origin }) catch |err| {
        if (fixed) return err;
        // Short of tasks: carry the request first and the response after it.
        try pump(io, client, origin);
        return pump(io, origin, client);
    };
    try select.concurrent(.down, pump, .{ io, origin, client });
    switch (try select.await()) {
        .up, .down => |result| return result,
    }
}

fn pump(io: Io, from: Io.net.Stream, to: Io.net.Stream) anyerror!void {
    var buffer: [512]u8 = undefined;
    var reader = from.reader(io, &buffer);
    var writer = to.writer(io, &.{});
    while (true) {
        const bytes = reader.interface.peekGreedy(1) catch return reader.err orelse {};
        writer.interface.writeAll(bytes) catch return writer.err.?;
        reader.interface.toss(bytes.len);
    }
}

fn hangUp(io: Io, stream: Io.net.Stream) void {
    const protection = io.swapCancelProtection(.blocked);
    defer _ = io.swapCancelProtection(protection);
    stream.shutdown(io, .both) catch {};
}

fn echo(io: Io, stream: Io.net.Stream) anyerror!void {
    defer hangUp(io, stream);
    try pump(io, stream, stream);
}

fn socketPair(io: Io) ![2]Io.net.Stream {
    var listener = try (Io.net.IpAddress{ .ip4 = .loopback(0) }).listen(io, .{});
    defer listener.deinit(io);
    const near = try listener.socket.address.connect(io, .{ .mode = .stream });
    errdefer near.close(io);
    return .{ near, try listener.accept(io) };
}

test "a conversation passes through the proxy" {
    const io = std.testing.io;
    const front = try socketPair(io);
    defer for (front) |stream| stream.close(io);
    const back = try socketPair(io);
    defer for (back) |stream| stream.close(io);
    var origin = try io.concurrent(echo, .{ io, back[1] });
    defer origin.cancel(io) catch {};
    var proxy = try io.concurrent(relay, .{ io, front[1], back[0] });
    defer proxy.cancel(io) catch {};

    var writer = front[0].writer(io, &.{});
    var reader = front[0].reader(io, &.{});
    for ([_][]const u8{ "ping", "pong" }) |word| {
        writer.interface.writeAll(word) catch return writer.err.?;
        var reply: [4]u8 = undefined;
        reader.interface.readSliceAll(&reply) catch |err| return reader.err orelse err;
        try std.testing.expectEqualStrings(word, &reply);
    }
}
