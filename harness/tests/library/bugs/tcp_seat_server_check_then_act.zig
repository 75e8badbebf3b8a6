//! Right result: a server with one seat grants it to exactly one of two clients.
//! A handler checks the atomic seat count and raises it in a separate step, so two handlers can both pass.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const SeatServer = struct {
    listener: Io.net.Server,
    seats: u32,
    taken: std.atomic.Value(u32) = .init(0),

    /// Answers `clients` connections with one byte each: 'Y' for a seat or 'N' for none.
    pub fn serve(self: *SeatServer, io: Io, clients: usize) !void {
        var handlers: Io.Group = .init;
        defer handlers.cancel(io);
        for (0..clients) |_| {
            const stream = try self.listener.accept(io);
            errdefer stream.close(io);
            try handlers.concurrent(io, answer, .{ self, io, stream });
        }
        try handlers.await(io);
    }

    fn answer(self: *SeatServer, io: Io, stream: Io.net.Stream) void {
        defer stream.close(io);
        var buffer: [8]u8 = undefined;
        var writer = stream.writer(io, &buffer);
        writer.interface.writeByte(if (self.claim()) 'Y' else 'N') catch return;
        writer.interface.flush() catch return;
    }

    fn claim(self: *SeatServer) bool {
        var taken = self.taken.load(.seq_cst);
        while (taken < self.seats) {
            if (fixed) {
                taken = self.taken.cmpxchgStrong(taken, taken + 1, .seq_cst, .seq_cst) orelse return true;
            } else {
                _ = self.taken.fetchAdd(1, .seq_cst);
                return true;
            }
        }
        return false;
    }
};

pub fn askForSeat(io: Io, address: Io.net.IpAddress) !bool {
    const stream = try address.connect(io, .{ .mode = .stream });
    defer stream.close(io);
    var buffer: [8]u8 = undefined;
    var reader = stream.reader(io, &buffer);
    return try reader.interface.takeByte() == 'Y';
}

test "one seat goes to one client" {
    const io = std.testing.io;
    const loopback: Io.net.IpAddress = .{ .ip4 = .loopback(0) };
    var server: SeatServer = .{ .listener = try loopback.listen(io, .{}), .seats = 1 };
    defer server.listener.deinit(io);
    const address = server.listener.socket.address;
    var serving = try io.concurrent(SeatServer.serve, .{ &server, io, 2 });
    defer serving.cancel(io) catch {};
    var other = try io.concurrent(askForSeat, .{ io, address });
    defer _ = other.cancel(io) catch false;
    const mine = try askForSeat(io, address);
    const theirs = try other.await(io);
    try serving.await(io);
    try std.testing.expect(mine != theirs);
}
