//! Right result: stopping a prefetch early ends it with some prefix of the blocks counted.
//! The producer closes the queue only on success, so a cancel that lands in a put leaves the consumer waiting.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Prefetch = struct {
    queue: Io.Queue(u32),
    producer: Io.Future(ProduceError!void) = undefined,
    consumer: Io.Future(u32) = undefined,

    const ProduceError = Io.Cancelable || Io.QueueClosedError;

    pub fn start(self: *Prefetch, io: Io, block_sizes: []const u32) !void {
        self.consumer = try io.concurrent(consume, .{ self, io });
        errdefer {
            self.queue.close(io);
            _ = self.consumer.await(io);
        }
        self.producer = try io.concurrent(produce, .{ self, io, block_sizes });
    }

    /// Abandons what has not been queued yet and returns the number of bytes fetched.
    pub fn stop(self: *Prefetch, io: Io) u32 {
        self.producer.cancel(io) catch {};
        return self.consumer.await(io);
    }

    fn produce(self: *Prefetch, io: Io, block_sizes: []const u32) ProduceError!void {
        errdefer if (fixed) self.queue.close(io);
        try self.queue.putAll(io, block_sizes);
        self.queue.close(io);
    }

    fn consume(self: *Prefetch, io: Io) u32 {
        var total: u32 = 0;
        while (true) total += self.queue.getOneUncancelable(io) catch return total;
    }
};

test "a prefetch can be stopped at once" {
    const io = std.testing.io;
    var storage: [4]u32 = undefined;
    var prefetch: Prefetch = .{ .queue = .init(&storage) };
    try prefetch.start(io, &.{ 512, 512 });
    const fetched = prefetch.stop(io);
    try std.testing.expect(fetched == 0 or fetched == 512 or fetched == 1024);
}
