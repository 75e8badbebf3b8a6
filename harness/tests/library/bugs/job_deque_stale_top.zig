//! Right result: each job runs exactly once, whether its owner pops it or another worker steals it.
//! The owner reads the top before it claims the bottom, so it can take a job that thieves have reached in between.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Deque = struct {
    jobs: []const u8,
    top: std.atomic.Value(isize) = .init(0),
    bottom: std.atomic.Value(isize),

    pub fn init(jobs: []const u8) Deque {
        return .{ .jobs = jobs, .bottom = .init(@intCast(jobs.len)) };
    }

    /// Only the owner may call this.
    pub fn pop(self: *Deque) ?u8 {
        var top = self.top.load(.seq_cst);
        const last = self.bottom.load(.seq_cst) - 1;
        if (top > last) return null;
        self.bottom.store(last, .seq_cst);
        if (fixed) top = self.top.load(.seq_cst);
        if (top < last) return self.jobs[@intCast(last)];
        // At most one job is left, and a thief may want it too.
        const won = top == last and self.top.cmpxchgStrong(top, top + 1, .seq_cst, .seq_cst) == null;
        self.bottom.store(last + 1, .seq_cst);
        return if (won) self.jobs[@intCast(last)] else null;
    }

    /// Returns null when the deque is empty or another worker got there first.
    pub fn steal(self: *Deque) ?u8 {
        const top = self.top.load(.seq_cst);
        if (top >= self.bottom.load(.seq_cst)) return null;
        if (self.top.cmpxchgStrong(top, top + 1, .seq_cst, .seq_cst) != null) return null;
        return self.jobs[@intCast(top)];
    }
};

const Runs = [5]std.atomic.Value(u32);

fn helpOnce(deque: *Deque, runs: *Runs) void {
    if (deque.steal()) |job| _ = runs[job].fetchAdd(1, .monotonic);
}

test "no job is lost or run twice" {
    const io = std.testing.io;
    var deque: Deque = .init(&.{ 0, 1, 2, 3, 4 });
    var runs: Runs = @splat(.init(0));
    var thieves: Io.Group = .init;
    defer thieves.cancel(io);
    for (0..2) |_| try thieves.concurrent(io, helpOnce, .{ &deque, &runs });
    while (deque.pop()) |job| _ = runs[job].fetchAdd(1, .monotonic);
    try thieves.await(io);
    for (&runs) |*count| try std.testing.expectEqual(1, count.load(.monotonic));
}
