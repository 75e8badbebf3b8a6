//! The two locking patterns beside a plain mutex: readers and writers, and a worker pool.

const std = @import("std");
const iobench = @import("iobench");
const shares = @import("task/shares.zig");
const Partner = @import("task/Partner.zig");
const Io = std.Io;
const Locks = @This();

pub const about: iobench.Scenario = .{
    .name = "rwlock",
    .version = 1,
    .kind = .steady,
    .group = .tasks,
    .description = "Tasks read and write one value under an Io.RwLock, or take jobs from a pool behind an Io.Condition.",
    .why = "Caches and worker pools are built from these two, and both put many tasks to sleep and wake them again.",
    .operation = "turn",
    .params = &.{
        .{ .name = "lock", .description = "readers and writers, or a worker pool" },
        .{ .name = "workers", .description = "how many tasks", .max = 1000 },
    },
    .sweeps = .{
        .quick = &.{"lock=rwlock,condition"},
        .full = &.{ "lock=rwlock,condition workers=2,8,64", "lock=rwlock,condition threads=1,2,4,8,16" },
    },
    .gate = .{ .timed = false },
};

pub const Params = struct {
    lock: enum { rwlock, condition } = .rwlock,
    workers: u16 = 8,
};

trial: *iobench.Trial,
params: Params,
/// One for each task under the `RwLock`. On one thread, a lock is only contended if its holder waits.
partners: []Partner,
rwlock: Io.RwLock = .init,
value: u64 = 0,

pub fn init(self: *Locks, trial: *iobench.Trial, params: Params) !void {
    const partners = try Partner.startMany(trial.gpa, trial.io, if (params.lock == .rwlock) params.workers else 0);
    self.* = .{ .trial = trial, .params = params, .partners = partners };
}

pub fn run(self: *Locks, ops: u64) !u64 {
    if (self.params.lock == .condition) return self.runPool(ops);
    self.value = 0;
    const writes = try std.math.divCeil(u64, ops, 1 + reads_per_write);
    const written = try shares.run(self.trial, self.params.workers, writes, self, readAndWrite);
    if (self.value != written) return self.trial.wrong("{d} writes counted to {d}", .{ written, self.value });
    return written * (1 + reads_per_write);
}

const reads_per_write = 9;

fn readAndWrite(self: *Locks, index: usize, writes: u64) !void {
    const io = self.trial.io;
    const partner = &self.partners[index];
    for (0..writes) |_| {
        for (0..reads_per_write) |_| {
            try self.rwlock.lockShared(io);
            defer self.rwlock.unlockShared(io);
            const next = try partner.exchange(self.value);
            if (next != self.value + 1) return self.trial.wrong("the value changed under a reader", .{});
        }
        try self.rwlock.lock(io);
        defer self.rwlock.unlock(io);
        self.value = try partner.exchange(self.value);
    }
}

/// The jobs are the numbers from `taken` up to `given`.
const Pool = struct {
    mutex: Io.Mutex = .init,
    has_job: Io.Condition = .init,
    has_room: Io.Condition = .init,
    given: u64 = 0,
    taken: u64 = 0,
    is_closed: bool = false,
    /// It is read after the workers are awaited, which orders it, so `.monotonic` is enough.
    sum: std.atomic.Value(u64) = .init(0),

    fn give(pool: *Pool, io: Io, capacity: u64, is_last: bool) Io.Cancelable!void {
        try pool.mutex.lock(io);
        defer pool.mutex.unlock(io);
        while (pool.given - pool.taken == capacity) try pool.has_room.wait(io, &pool.mutex);
        pool.given += 1;
        pool.is_closed = is_last;
        if (is_last) pool.has_job.broadcast(io) else pool.has_job.signal(io);
    }

    fn take(pool: *Pool, io: Io) Io.Cancelable!?u64 {
        try pool.mutex.lock(io);
        defer pool.mutex.unlock(io);
        while (pool.taken == pool.given) {
            if (pool.is_closed) return null;
            try pool.has_job.wait(io, &pool.mutex);
        }
        pool.taken += 1;
        pool.has_room.signal(io);
        return pool.taken;
    }

    fn work(pool: *Pool, io: Io) Io.Cancelable!void {
        var sum: u64 = 0;
        while (try pool.take(io)) |job| sum +%= job;
        _ = pool.sum.fetchAdd(sum, .monotonic);
    }
};

fn runPool(self: *Locks, jobs: u64) !u64 {
    const io = self.trial.io;
    var pool: Pool = .{};
    var group: Io.Group = .init;
    defer group.cancel(io);
    for (0..self.params.workers) |_| try group.concurrent(io, Pool.work, .{ &pool, io });
    for (1..jobs + 1) |job| try pool.give(io, self.params.workers, job == jobs);
    try group.await(io);
    if (pool.sum.load(.monotonic) != jobs * (jobs + 1) / 2) return self.trial.wrong("a job was lost or done twice", .{});
    return jobs;
}

pub fn deinit(self: *Locks) void {
    Partner.stopMany(self.trial.gpa, self.partners);
}
