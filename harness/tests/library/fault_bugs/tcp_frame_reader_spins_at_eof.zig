//! Right result: a connection that ends in the middle of a frame gives the receiver an error.
//! A read of zero bytes is taken for no data yet, so when the sender's write of a body fails the receiver spins.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// A frame is one length byte followed by that many bytes.
pub fn sendFrame(io: Io, stream: Io.net.Stream, body: []const u8) !void {
    const length = std.math.cast(u8, body.len) orelse return error.FrameTooLong;
    var writer = stream.writer(io, &.{});
    writer.interface.writeAll(&.{length}) catch return writer.err.?;
    writer.interface.writeAll(body) catch return writer.err.?;
}

/// Returns null when the peer has closed the connection between two frames.
pub fn receiveFrame(io: Io, stream: Io.net.Stream, buffer: *[255]u8) !?[]u8 {
    var length: [1]u8 = undefined;
    if (try receiveSome(io, stream, &length) == 0) return null;
    const body = buffer[0..length[0]];
    var filled: usize = 0;
    while (filled < body.len) {
        const count = try receiveSome(io, stream, body[filled..]);
        if (fixed and count == 0) return error.TruncatedFrame;
        filled += count;
    }
    return body;
}

fn receiveSome(io: Io, stream: Io.net.Stream, bytes: []u8) !usize {
    var reader = stream.reader(io, &.{});
    return reader.interface.readSliceShort(bytes) catch return reader.err.?;
}

/// Sends the frames and then closes the stream.
pub fn sendAndClose(io: Io, stream: Io.net.Stream, bodies: []const []const u8) !void {
    defer stream.close(io);
    for (bodies) |body| try sendFrame(io, stream, body);
}

test "frames arrive whole and in order" {
    const io = std.testing.io;
    const bodies: []const []const u8 = &.{ "hello", "framed", "world" };
    var server = try (Io.net.IpAddress{ .ip4 = .loopback(0) }).listen(io, .{});
    defer server.deinit(io);
    var sender = started: {
        const client = try server.socket.address.connect(io, .{ .mode = .stream });
        errdefer client.close(io);
        break :started try io.concurrent(sendAndClose, .{ io, client, bodies });
    };
    defer sender.cancel(io) catch {};
    const stream = try server.accept(io);
    defer stream.close(io);
    var buffer: [255]u8 = undefined;
    for (bodies) |body| {
        const frame = try receiveFrame(io, stream, &buffer) orelse return error.MissingFrame;
        try std.testing.expectEqualStrings(body, frame);
    }
    try sender.await(io);
}
