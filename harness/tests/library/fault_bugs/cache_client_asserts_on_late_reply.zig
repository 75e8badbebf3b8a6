//! Right result: a reply to a request that has already timed out is skipped.
//! After a timeout the request is sent again under a new number, and the late first reply fails an assert.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// A client of a cache that speaks in datagrams. A request is a number and a key, a reply that number and a value.
pub const Client = struct {
    socket: Io.net.Socket,
    server: Io.net.IpAddress,
    number: u8 = 0,
    attempts: u32 = 3,
    patience: Io.Duration = .fromMilliseconds(250),

    pub fn open(io: Io, local: Io.net.IpAddress, server: Io.net.IpAddress) !Client {
        return .{ .socket = try local.bind(io, .{ .mode = .dgram }), .server = server };
    }

    pub fn close(self: *Client, io: Io) void {
        self.socket.close(io);
    }

    /// Datagrams can be lost, so a request without a reply is repeated.
    pub fn get(self: *Client, io: Io, key: u8) !u8 {
        for (0..self.attempts) |_| {
            self.number +%= 1;
            try self.socket.send(io, &self.server, &.{ self.number, key });
            return self.awaitReply(io) catch |err| switch (err) {
                error.Timeout => continue,
                else => return err,
            };
        }
        return error.Timeout;
    }

    fn awaitReply(self: *Client, io: Io) !u8 {
        const deadline: Io.Clock.Timestamp = .fromNow(io, .{ .raw = self.patience, .clock = .awake });
        var buffer: [2]u8 = undefined;
        while (true) {
            const reply = try self.socket.receiveTimeout(io, &buffer, .{ .deadline = deadline });
            if (reply.data.len != 2 or !reply.from.eql(&self.server)) continue;
            if (fixed and reply.data[0] != self.number) continue;
            // Only one request is open at a time.
            std.debug.assert(reply.data[0] == self.number);
            return reply.data[1];
        }
    }
};

/// Answers requests from `values` until it is canceled. An unknown key has the value zero.
pub fn serve(io: Io, socket: Io.net.Socket, values: []const u8) !void {
    var buffer: [2]u8 = undefined;
    while (true) {
        const request = try socket.receive(io, &buffer);
        if (request.data.len != 2) continue;
        const key = request.data[1];
        try socket.send(io, &request.from, &.{ request.data[0], if (key < values.len) values[key] else 0 });
    }
}

test "each key gets its value" {
    const io = std.testing.io;
    const values: []const u8 = &.{ 11, 22, 33 };
    const local: Io.net.IpAddress = .{ .ip4 = .loopback(0) };
    const socket = try local.bind(io, .{ .mode = .dgram });
    defer socket.close(io);
    var server = try io.concurrent(serve, .{ io, socket, values });
    defer server.cancel(io) catch {};
    var client = try Client.open(io, local, socket.address);
    defer client.close(io);
    for (values, 0..) |value, key| try std.testing.expectEqual(value, try client.get(io, @intCast(key)));
}
