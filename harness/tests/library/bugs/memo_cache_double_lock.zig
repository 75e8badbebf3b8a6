//! Right result: every caller gets the computed value, and the cache keeps one copy of it.
//! A caller that finds its key filled in by another meanwhile counts the waste by taking a lock it already holds.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Memo = struct {
    mutex: Io.Mutex = .init,
    values: [16]?u64 = @splat(null),
    stored: u32 = 0,
    wasted: u32 = 0,

    pub fn peek(self: *Memo, io: Io, key: u4) ?u64 {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        return self.values[key];
    }

    /// Records that a value was computed and then thrown away.
    pub fn noteWaste(self: *Memo, io: Io) void {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        self.wasted += 1;
    }

    /// The value is computed outside the lock so that other keys are not held up.
    pub fn get(self: *Memo, io: Io, key: u4) u64 {
        if (self.peek(io, key)) |value| return value;
        const computed = factorial(key);
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        if (self.values[key]) |value| {
            if (fixed) self.wasted += 1 else self.noteWaste(io);
            return value;
        }
        self.values[key] = computed;
        self.stored += 1;
        return computed;
    }
};

fn factorial(n: u4) u64 {
    return if (n == 0) 1 else n * factorial(n - 1);
}

test "two callers share one entry" {
    const io = std.testing.io;
    var memo: Memo = .{};
    var other = io.async(Memo.get, .{ &memo, io, 5 });
    const mine = memo.get(io, 5);
    try std.testing.expectEqual(120, other.await(io));
    try std.testing.expectEqual(120, mine);
    try std.testing.expectEqual(1, memo.stored);
}
