//! Right result: a call that timed out gives back its place in the window once, when its late reply comes.
//! Both the timeout and the late reply lower the count of calls in flight, which underflows on a later reply.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// Many calls over one stream. A frame is two bytes, an id and a value, in both directions.
pub const Mux = struct {
    stream: Io.net.Stream,
    patience: Io.Timeout = .{ .duration = .{ .raw = .fromMilliseconds(500), .clock = .awake } },
    mutex: Io.Mutex = .init,
    calls: [256]?*Call = @splat(null),
    next_id: u8 = 0,
    in_flight: u8 = 0,
    broken: bool = false,

    const window = 8;
    const Call = struct { done: Io.Event = .unset, reply: ?u8 = null };

    /// Calls must be safe to repeat: one that times out is sent once more.
    pub fn call(self: *Mux, io: Io, value: u8) !u8 {
        return self.attempt(io, value) catch |err| if (err == error.NoReply) self.attempt(io, value) else err;
    }

    fn attempt(self: *Mux, io: Io, value: u8) !u8 {
        var pending: Call = .{};
        const id = try self.start(io, &pending, value);
        const waited = pending.done.waitTimeout(io, self.patience);
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        self.calls[id] = null;
        waited catch |err| if (err == error.Canceled) return err;
        if (pending.reply) |reply| return reply;
        if (self.broken) return error.Disconnected;
        if (!fixed) self.in_flight -= 1;
        return error.NoReply;
    }

    fn start(self: *Mux, io: Io, pending: *Call, value: u8) !u8 {
        try self.mutex.lock(io);
        defer self.mutex.unlock(io);
        if (self.broken) return error.Disconnected;
        const id = self.next_id;
        if (self.in_flight == window or self.calls[id] != null) return error.Busy;
        errdefer self.broken = true;
        try writeFrame(io, self.stream, .{ id, value });
        self.next_id +%= 1;
        self.in_flight += 1;
        self.calls[id] = pending;
        return id;
    }

    /// Hands out replies until the stream fails or the task is canceled.
    pub fn dispatch(self: *Mux, io: Io) anyerror!void {
        while (true) {
            const frame = readFrame(io, self.stream);
            self.mutex.lockUncancelable(io);
            defer self.mutex.unlock(io);
            const id, const value = frame catch |err| {
                self.broken = true;
                for (self.calls) |slot| if (slot) |pending| pending.done.set(io);
                return err;
            };
            self.in_flight -= 1;
            const pending = self.calls[id] orelse continue;
            pending.reply = value;
            pending.done.set(io);
        }
    }
};

fn writeFrame(io: Io, stream: Io.net.Stream, frame: [2]u8) !void {
    var writer = stream.writer(io, &.{});
    writer.interface.writeAll(&frame) catch return writer.err.?;
}

fn readFrame(io: Io, stream: Io.net.Stream) ![2]u8 {
    var frame: [2]u8 = undefined;
    var reader = stream.reader(io, &.{});
    reader.interface.readSliceAll(&frame) catch |err| return reader.err orelse err;
    return frame;
}

fn serveSquares(io: Io, stream: Io.net.Stream) anyerror!void {
    errdefer stream.shutdown(io, .send) catch {};
    while (true) {
        const id, const value = try readFrame(io, stream);
        try writeFrame(io, stream, .{ id, value *% value });
    }
}

fn socketPair(io: Io) ![2]Io.net.Stream {
    var listener = try (Io.net.IpAddress{ .ip4 = .loopback(0) }).listen(io, .{});
    defer listener.deinit(io);
    const near = try listener.socket.address.connect(io, .{ .mode = .stream });
    errdefer near.close(io);
    return .{ near, try listener.accept(io) };
}

test "calls get their own replies" {
    const io = std.testing.io;
    const pair = try socketPair(io);
    defer for (pair) |stream| stream.close(io);
    var server = try io.concurrent(serveSquares, .{ io, pair[1] });
    defer server.cancel(io) catch {};
    var mux: Mux = .{ .stream = pair[0] };
    var dispatcher = try io.concurrent(Mux.dispatch, .{ &mux, io });
    defer dispatcher.cancel(io) catch {};
    for ([_]u8{ 2, 3, 4 }) |value| try std.testing.expectEqual(value * value, try mux.call(io, value));
}
