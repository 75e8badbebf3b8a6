//! Right result: starting, finishing and reprinting jobs at once loses no job, and every call returns.
//! Each move locks its source tray before its target, so the three moves together form a cycle.
const std = @import("std");
const Io = std.Io;

const fixed = false;

const Tray = struct {
    mutex: Io.Mutex = .init,
    jobs: u32,

    fn moveOne(from: *Tray, to: *Tray) void {
        if (from.jobs == 0) return;
        from.jobs -= 1;
        to.jobs += 1;
    }
};

pub const Spooler = struct {
    waiting: Tray,
    printing: Tray,
    done: Tray,

    pub fn start(self: *Spooler, io: Io) void {
        self.waiting.mutex.lockUncancelable(io);
        defer self.waiting.mutex.unlock(io);
        self.printing.mutex.lockUncancelable(io);
        defer self.printing.mutex.unlock(io);
        self.waiting.moveOne(&self.printing);
    }

    pub fn finish(self: *Spooler, io: Io) void {
        self.printing.mutex.lockUncancelable(io);
        defer self.printing.mutex.unlock(io);
        self.done.mutex.lockUncancelable(io);
        defer self.done.mutex.unlock(io);
        self.printing.moveOne(&self.done);
    }

    pub fn reprint(self: *Spooler, io: Io) void {
        const outer = if (fixed) &self.waiting else &self.done;
        const inner = if (fixed) &self.done else &self.waiting;
        outer.mutex.lockUncancelable(io);
        defer outer.mutex.unlock(io);
        inner.mutex.lockUncancelable(io);
        defer inner.mutex.unlock(io);
        self.done.moveOne(&self.waiting);
    }
};

test "jobs go round without being lost" {
    const io = std.testing.io;
    var spooler: Spooler = .{ .waiting = .{ .jobs = 2 }, .printing = .{ .jobs = 1 }, .done = .{ .jobs = 3 } };
    var group: Io.Group = .init;
    defer group.cancel(io);
    try group.concurrent(io, Spooler.start, .{ &spooler, io });
    try group.concurrent(io, Spooler.finish, .{ &spooler, io });
    try group.concurrent(io, Spooler.reprint, .{ &spooler, io });
    try group.await(io);
    try std.testing.expectEqual(2, spooler.waiting.jobs);
    try std.testing.expectEqual(1, spooler.printing.jobs);
    try std.testing.expectEqual(3, spooler.done.jobs);
}
