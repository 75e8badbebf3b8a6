//! Asks over TCP, for a reply that does not fit in a datagram.

const std = @import("std");
const Io = std.Io;
const Allocator = std.mem.Allocator;
const IpAddress = Io.net.IpAddress;
const Query = @import("Query.zig");

/// The caller frees the reply. Null if the server gives none in time.
pub fn ask(io: Io, gpa: Allocator, server: IpAddress, query: *const Query, timeout: Io.Timeout) Io.Cancelable!?[]u8 {
    return converse(io, gpa, server, query, timeout) catch |err| if (err == error.Canceled) error.Canceled else null;
}

fn converse(io: Io, gpa: Allocator, server: IpAddress, query: *const Query, timeout: Io.Timeout) ![]u8 {
    const stream = try server.connect(io, .{ .mode = .stream, .timeout = timeout });
    defer stream.close(io);
    // A new connection has room for a query, so this needs no timeout.
    var writer = stream.writer(io, &.{});
    writer.interface.writeAll(query.framed()) catch return writer.err.?;
    var prefix: [2]u8 = undefined;
    try fill(io, stream.socket, &prefix, timeout);
    const packet = try gpa.alloc(u8, std.mem.readInt(u16, &prefix, .big));
    errdefer gpa.free(packet);
    try fill(io, stream.socket, packet, timeout);
    return packet;
}

/// Receives, because a stream's reader takes no timeout.
fn fill(io: Io, socket: Io.net.Socket, buffer: []u8, timeout: Io.Timeout) !void {
    var filled: usize = 0;
    while (filled < buffer.len) {
        const message = try socket.receiveTimeout(io, buffer[filled..], timeout);
        if (message.data.len == 0) return error.EndOfStream;
        filled += message.data.len;
    }
}
