//! Right result: each job is run once, by the owner or by the thief.
//! The owner takes the last job without competing for it, so a thief that has already seen it takes it too.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// One owner pushes and pops at the bottom; anyone may steal from the top.
pub const Deque = struct {
    top: std.atomic.Value(isize) = .init(0),
    bottom: std.atomic.Value(isize) = .init(0),
    jobs: [capacity]std.atomic.Value(u32) = @splat(.init(0)),

    const capacity = 8;

    fn cell(self: *Deque, position: isize) *std.atomic.Value(u32) {
        return &self.jobs[@intCast(@mod(position, capacity))];
    }

    pub fn push(self: *Deque, job: u32) error{Full}!void {
        const bottom = self.bottom.load(.seq_cst);
        if (bottom - self.top.load(.seq_cst) == capacity) return error.Full;
        self.cell(bottom).store(job, .seq_cst);
        self.bottom.store(bottom + 1, .seq_cst);
    }

    pub fn pop(self: *Deque) ?u32 {
        const last = self.bottom.load(.seq_cst) - 1;
        self.bottom.store(last, .seq_cst);
        const top = self.top.load(.seq_cst);
        if (top > last) {
            self.bottom.store(top, .seq_cst);
            return null;
        }
        const job = self.cell(last).load(.seq_cst);
        if (fixed and top == last) {
            defer self.bottom.store(top + 1, .seq_cst);
            if (self.top.cmpxchgStrong(top, top + 1, .seq_cst, .seq_cst) != null) return null;
        }
        return job;
    }

    pub fn steal(self: *Deque) ?u32 {
        while (true) {
            const top = self.top.load(.seq_cst);
            if (top >= self.bottom.load(.seq_cst)) return null;
            const job = self.cell(top).load(.seq_cst);
            if (self.top.cmpxchgStrong(top, top + 1, .seq_cst, .seq_cst) == null) return job;
        }
    }
};

fn stealAll(deque: *Deque) u32 {
    var sum: u32 = 0;
    while (deque.steal()) |job| sum += job;
    return sum;
}

test "owner and thief split the jobs" {
    const io = std.testing.io;
    var deque: Deque = .{};
    for ([_]u32{ 1, 10, 100 }) |job| try deque.push(job);
    var thief = try io.concurrent(stealAll, .{&deque});
    var sum: u32 = 0;
    while (deque.pop()) |job| sum += job;
    try std.testing.expectEqual(111, sum + thief.await(io));
}
