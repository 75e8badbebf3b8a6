//! Right result: a pool that could start only some of its workers gives all jobs to those.
//! After ConcurrencyUnavailable for a later worker, jobs still go to its lane, which fills up and blocks for ever.
const std = @import("std");
const Io = std.Io;

const fixed = false;

const max_workers = 3;

/// Adds up amounts in parallel. Jobs with the same key go to the same worker, in order.
pub const Pool = struct {
    lanes: [max_workers]Lane,
    started: usize,
    workers: Io.Group,

    const Lane = struct {
        buffer: [2]u32,
        queue: Io.Queue(u32),
        total: u64,
        finished: bool,
    };

    /// Makes do with fewer workers when the system cannot supply them all.
    pub fn start(self: *Pool, io: Io) !void {
        self.started = 0;
        self.workers = .init;
        for (&self.lanes) |*lane| {
            lane.* = .{ .buffer = undefined, .queue = .init(&lane.buffer), .total = 0, .finished = false };
        }
        for (&self.lanes) |*lane| {
            self.workers.concurrent(io, work, .{ io, lane }) catch |err| {
                if (self.started == 0) return err;
                break;
            };
            self.started += 1;
        }
    }

    pub fn deinit(self: *Pool, io: Io) void {
        for (&self.lanes) |*lane| lane.queue.close(io);
        self.workers.cancel(io);
    }

    pub fn submit(self: *Pool, io: Io, key: usize, amount: u32) !void {
        const lane_count = if (fixed) self.started else self.lanes.len;
        try self.lanes[key % lane_count].queue.putOne(io, amount);
    }

    /// Waits for the submitted jobs and returns their total.
    pub fn finish(self: *Pool, io: Io) !u64 {
        for (&self.lanes) |*lane| lane.queue.close(io);
        try self.workers.await(io);
        var total: u64 = 0;
        for (self.lanes[0..self.started]) |*lane| {
            if (!lane.finished) return error.WorkerStopped;
            total += lane.total;
        }
        return total;
    }

    fn work(io: Io, lane: *Lane) Io.Cancelable!void {
        defer lane.queue.close(io);
        while (lane.queue.getOne(io)) |amount| {
            lane.total += amount;
        } else |err| switch (err) {
            error.Closed => lane.finished = true,
            error.Canceled => return error.Canceled,
        }
    }
};

test "every job is counted" {
    const io = std.testing.io;
    var pool: Pool = undefined;
    try pool.start(io);
    defer pool.deinit(io);
    for (1..13) |i| try pool.submit(io, i, @intCast(i));
    try std.testing.expectEqual(78, try pool.finish(io));
}
