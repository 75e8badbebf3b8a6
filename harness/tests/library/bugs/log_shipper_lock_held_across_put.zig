//! Right result: every byte that is logged gets shipped, even from a record longer than the queue.
//! A writer holds the state lock across a blocking put, and the shipper needs that lock whenever it runs dry.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Shipper = struct {
    queue: Io.Queue(u8),
    /// Keeps the bytes of one record together.
    record_mutex: Io.Mutex = .init,
    state_mutex: Io.Mutex = .init,
    accepted: usize = 0,
    checkpoint: usize = 0,

    pub fn log(self: *Shipper, io: Io, record: []const u8) !void {
        try self.record_mutex.lock(io);
        defer self.record_mutex.unlock(io);
        {
            try self.state_mutex.lock(io);
            defer self.state_mutex.unlock(io);
            self.accepted += record.len;
            if (!fixed) try self.queue.putAll(io, record);
        }
        if (fixed) try self.queue.putAll(io, record);
    }

    /// Copies bytes to `out` until the queue is closed, saving a checkpoint before each wait.
    pub fn run(self: *Shipper, io: Io, out: []u8) usize {
        var shipped: usize = 0;
        while (shipped < out.len) {
            var count = self.queue.getUncancelable(io, out[shipped..], 0) catch break;
            if (count == 0) {
                self.saveCheckpoint(io, shipped);
                count = self.queue.getUncancelable(io, out[shipped..], 1) catch break;
            }
            shipped += count;
        }
        self.saveCheckpoint(io, shipped);
        return shipped;
    }

    fn saveCheckpoint(self: *Shipper, io: Io, shipped: usize) void {
        self.state_mutex.lockUncancelable(io);
        defer self.state_mutex.unlock(io);
        self.checkpoint = shipped;
    }
};

test "a long record arrives whole" {
    const io = std.testing.io;
    var storage: [8]u8 = undefined;
    var out: [64]u8 = undefined;
    var shipper: Shipper = .{ .queue = .init(&storage) };
    var task = try io.concurrent(Shipper.run, .{ &shipper, io, &out });
    const logged = shipper.log(io, "disk is nearly full");
    shipper.queue.close(io);
    const shipped = task.await(io);
    try logged;
    try std.testing.expectEqualStrings("disk is nearly full", out[0..shipped]);
    try std.testing.expectEqual(shipper.accepted, shipper.checkpoint);
}
