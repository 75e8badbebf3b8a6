//! Right result: a canceled report returns Canceled at once, without another attempt.
//! A cancel during the write comes back as WriteFailed, which counts as passing, so the client sleeps and retries.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// Delivers metrics to a collector, each on a connection of its own.
pub const Reporter = struct {
    collector: Io.net.IpAddress,
    attempts: u32 = 3,
    first_pause_ms: i64 = 10,

    pub fn report(self: Reporter, io: Io, name: []const u8, value: i64) !void {
        var pause_ms = self.first_pause_ms;
        var attempt: u32 = 1;
        while (true) : (attempt += 1) {
            if (self.deliver(io, name, value)) |_| return else |err| {
                if (attempt >= self.attempts or !isPassing(err)) return err;
            }
            try io.sleep(.fromMilliseconds(pause_ms), .awake);
            pause_ms *|= 2;
        }
    }

    fn deliver(self: Reporter, io: Io, name: []const u8, value: i64) !void {
        const stream = try self.collector.connect(io, .{ .mode = .stream });
        defer stream.close(io);
        var buffer: [64]u8 = undefined;
        var writer = stream.writer(io, &buffer);
        writeMetric(&writer.interface, name, value) catch |err| {
            if (fixed and writer.err.? == error.Canceled) return error.Canceled;
            return err;
        };
    }

    fn writeMetric(writer: *Io.Writer, name: []const u8, value: i64) Io.Writer.Error!void {
        try writer.print("{s}:{d}\n", .{ name, value });
        try writer.flush();
    }

    fn isPassing(err: anyerror) bool {
        return switch (err) {
            error.ConnectionRefused, error.ConnectionResetByPeer, error.WriteFailed => true,
            else => false,
        };
    }
};

test "the collector receives the metric" {
    const io = std.testing.io;
    var server = try (Io.net.IpAddress{ .ip4 = .loopback(0) }).listen(io, .{});
    defer server.deinit(io);
    const reporter: Reporter = .{ .collector = server.socket.address };
    var task = try io.concurrent(Reporter.report, .{ reporter, io, "requests", 17 });
    try task.await(io);
    const stream = try server.accept(io);
    defer stream.close(io);
    var reader = stream.reader(io, &.{});
    var buffer: [32]u8 = undefined;
    const count = reader.interface.readSliceShort(&buffer) catch return reader.err.?;
    try std.testing.expectEqualStrings("requests:17\n", buffer[0..count]);
}
