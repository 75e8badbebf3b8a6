//! Right result: the consumer receives exactly the samples that were pushed, in order.
//! The producer advances the tail before it fills the cell, so a spinning consumer can read the old contents.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// For one producer and one consumer.
pub const Ring = struct {
    cells: [capacity]i16 = @splat(0),
    head: std.atomic.Value(usize) = .init(0),
    tail: std.atomic.Value(usize) = .init(0),

    const capacity = 4;

    pub fn push(self: *Ring, sample: i16) error{Full}!void {
        const tail = self.tail.load(.monotonic);
        if (tail -% self.head.load(.acquire) == capacity) return error.Full;
        if (!fixed) self.tail.store(tail +% 1, .release);
        self.cells[tail % capacity] = sample;
        if (fixed) self.tail.store(tail +% 1, .release);
    }

    /// Spins briefly while the ring is empty, then backs off to let the producer run.
    pub fn pop(self: *Ring, io: Io) Io.Cancelable!i16 {
        const head = self.head.load(.monotonic);
        var spins: u32 = 0;
        while (self.tail.load(.acquire) == head) : (spins +|= 1) {
            if (spins < 32) std.atomic.spinLoopHint() else try io.sleep(.fromMilliseconds(1), .awake);
        }
        const sample = self.cells[head % capacity];
        self.head.store(head +% 1, .release);
        return sample;
    }

    pub fn fill(self: *Ring, io: Io, out: []i16) Io.Cancelable!void {
        for (out) |*sample| sample.* = try self.pop(io);
    }
};

test "samples arrive in order" {
    const io = std.testing.io;
    const samples = [_]i16{ 300, -20, 7 };
    var ring: Ring = .{};
    var received: [samples.len]i16 = undefined;
    var consumer = try io.concurrent(Ring.fill, .{ &ring, io, &received });
    defer consumer.cancel(io) catch {};
    for (samples) |sample| try ring.push(sample);
    try consumer.await(io);
    try std.testing.expectEqualSlices(i16, &samples, &received);
}
