//! Right result: events come out in the order they went in, and each is either delivered or counted as dropped.
//! The reader frees a slot before copying it, so a writer that has come right round the ring can overwrite it.
const std = @import("std");
const Io = std.Io;

const fixed = false;

const capacity = 32;

/// For one writer and one reader; the writer never waits.
pub const TraceRing = struct {
    slots: [capacity]std.atomic.Value(u32) = @splat(.init(0)),
    written: std.atomic.Value(usize) = .init(0),
    taken: std.atomic.Value(usize) = .init(0),
    dropped: u32 = 0,

    pub fn record(self: *TraceRing, event: u32) void {
        const position = self.written.load(.monotonic);
        if (position - self.taken.load(.acquire) == capacity) {
            self.dropped += 1;
            return;
        }
        self.slots[position % capacity].store(event, .monotonic);
        self.written.store(position + 1, .release);
    }

    pub fn next(self: *TraceRing) ?u32 {
        const position = self.taken.load(.monotonic);
        if (position == self.written.load(.acquire)) return null;
        if (!fixed) self.taken.store(position + 1, .release);
        const event = self.slots[position % capacity].load(.monotonic);
        if (fixed) self.taken.store(position + 1, .release);
        return event;
    }
};

fn emit(ring: *TraceRing, count: usize) void {
    for (1..count + 1) |event| ring.record(@intCast(event));
}

const Viewer = struct {
    last: u32 = 0,
    seen: u32 = 0,

    fn drain(self: *Viewer, ring: *TraceRing) !void {
        while (ring.next()) |event| {
            try std.testing.expect(event > self.last);
            self.last = event;
            self.seen += 1;
        }
    }
};

test "a burst larger than the ring stays in order" {
    const io = std.testing.io;
    var ring: TraceRing = .{};
    var viewer: Viewer = .{};
    var writer = try io.concurrent(emit, .{ &ring, 40 });
    defer writer.await(io);
    try viewer.drain(&ring);
    writer.await(io);
    try viewer.drain(&ring);
    try std.testing.expectEqual(40, viewer.seen + ring.dropped);
}
