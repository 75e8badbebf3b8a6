//! Right result: an answer to an earlier lookup is ignored.
//! After a timeout and a resend, the spare answer reaches the next lookup, where its id minus the first id underflows.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// A query is a two-byte id and a name. An answer is the same id and four bytes of address.
pub const Resolver = struct {
    socket: Io.net.Socket,
    server: Io.net.IpAddress,
    patience: Io.Clock.Duration = .{ .raw = .fromMilliseconds(250), .clock = .awake },
    next_id: u16 = 1,
    round_trip: Io.Duration = .zero,

    const max_attempts = 3;

    /// Each attempt has its own id, so that the round trip is measured from the right moment.
    pub fn lookup(self: *Resolver, io: Io, name: []const u8) ![4]u8 {
        var query: [66]u8 = undefined;
        if (name.len > query.len - 2) return error.NameTooLong;
        @memcpy(query[2..][0..name.len], name);
        const first_id = self.next_id;
        var sent_at: [max_attempts]Io.Timestamp = undefined;
        for (0..max_attempts) |latest| {
            std.mem.writeInt(u16, query[0..2], self.next_id, .big);
            self.next_id +%= 1;
            sent_at[latest] = Io.Clock.awake.now(io);
            try self.socket.send(io, &self.server, query[0 .. 2 + name.len]);
            const deadline: Io.Timeout = .{ .deadline = .fromNow(io, self.patience) };
            while (true) {
                var buffer: [16]u8 = undefined;
                const answer = self.socket.receiveTimeout(io, &buffer, deadline) catch |err| switch (err) {
                    error.Timeout => break,
                    else => return err,
                };
                if (answer.data.len != 6 or !answer.from.eql(&self.server)) continue;
                const id = std.mem.readInt(u16, answer.data[0..2], .big);
                const attempt = if (fixed) id -% first_id else id - first_id;
                if (attempt > latest) continue;
                self.round_trip = sent_at[attempt].untilNow(io, .awake);
                return answer.data[2..6].*;
            }
        }
        return error.NoAnswer;
    }
};

/// Answers each name with an address that ends in the length of the name.
fn serve(io: Io, socket: Io.net.Socket) anyerror!void {
    var buffer: [66]u8 = undefined;
    while (true) {
        const query = try socket.receive(io, &buffer);
        if (query.data.len < 2) continue;
        try socket.send(io, &query.from, &.{ query.data[0], query.data[1], 127, 0, 0, @intCast(query.data.len - 2) });
    }
}

test "names are resolved" {
    const io = std.testing.io;
    const any_port: Io.net.IpAddress = .{ .ip4 = .loopback(0) };
    const far = try any_port.bind(io, .{ .mode = .dgram });
    defer far.close(io);
    const near = try any_port.bind(io, .{ .mode = .dgram });
    defer near.close(io);
    var server = try io.concurrent(serve, .{ io, far });
    defer server.cancel(io) catch {};
    var resolver: Resolver = .{ .socket = near, .server = far.address };
    for ([_][]const u8{ "db.test", "mail.test", "cache.test" }) |name| {
        try std.testing.expectEqual([4]u8{ 127, 0, 0, @intCast(name.len) }, try resolver.lookup(io, name));
    }
}
