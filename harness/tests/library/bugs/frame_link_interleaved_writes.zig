//! Right result: frames sent from several tasks over one connection arrive whole.
//! The lock is dropped before the frame is written, so a short write lets another frame into the middle of it.
const std = @import("std");
const Io = std.Io;

const fixed = false;

const payload_len = 12;

pub const Link = struct {
    stream: Io.net.Stream,
    mutex: Io.Mutex = .init,
    next_id: u8 = 0,

    /// A frame is an id followed by the payload, gathered so that it goes out in one write.
    pub fn send(self: *Link, io: Io, payload: [payload_len]u8) !void {
        try self.mutex.lock(io);
        const id = self.next_id;
        self.next_id +%= 1;
        if (!fixed) self.mutex.unlock(io);
        defer if (fixed) self.mutex.unlock(io);
        var buffer: [32]u8 = undefined;
        var writer = self.stream.writer(io, &buffer);
        try writer.interface.writeByte(id);
        try writer.interface.writeAll(&payload);
        try writer.interface.flush();
    }
};

fn sendTwice(link: *Link, io: Io, letter: u8) !void {
    for (0..2) |_| try link.send(io, @splat(letter));
}

test "two senders share a connection" {
    const io = std.testing.io;
    const address: Io.net.IpAddress = .{ .ip4 = .loopback(0) };
    var server = try address.listen(io, .{});
    defer server.deinit(io);
    var link: Link = .{ .stream = try server.socket.address.connect(io, .{ .mode = .stream }) };
    defer link.stream.close(io);
    const peer = try server.accept(io);
    defer peer.close(io);

    var first = try io.concurrent(sendTwice, .{ &link, io, 'a' });
    defer first.cancel(io) catch {};
    var second = try io.concurrent(sendTwice, .{ &link, io, 'b' });
    defer second.cancel(io) catch {};

    var buffer: [64]u8 = undefined;
    var reader = peer.reader(io, &buffer);
    for (0..4) |_| {
        const frame = try reader.interface.takeArray(1 + payload_len);
        try std.testing.expect(frame[0] < 4);
        try std.testing.expect(std.mem.allEqual(u8, frame[1..], frame[1]));
    }
    try first.await(io);
    try second.await(io);
}
