//! Right result: every job gets its share of the budget in the end and gives it back.
//! Units are reserved one at a time, so the jobs can use up the budget with each of them holding only part of a share.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Budget = struct {
    units: Io.Semaphore,
    turnstile: Io.Mutex = .init,

    pub fn init(units: usize) Budget {
        return .{ .units = .{ .permits = units } };
    }

    pub fn reserve(self: *Budget, io: Io, count: usize) void {
        if (fixed) self.turnstile.lockUncancelable(io);
        defer if (fixed) self.turnstile.unlock(io);
        for (0..count) |_| self.units.waitUncancelable(io);
    }

    pub fn giveBack(self: *Budget, io: Io, count: usize) void {
        for (0..count) |_| self.units.post(io);
    }
};

/// Scaling an image needs one unit for the source and one for the result.
fn halve(budget: *Budget, io: Io, width: *u32) void {
    budget.reserve(io, 2);
    defer budget.giveBack(io, 2);
    width.* /= 2;
}

test "more jobs than the budget fits at once" {
    const io = std.testing.io;
    var budget: Budget = .init(4);
    var widths = [_]u32{ 640, 800, 1024, 1280, 1920 };
    var group: Io.Group = .init;
    defer group.cancel(io);
    for (&widths) |*width| try group.concurrent(io, halve, .{ &budget, io, width });
    try group.await(io);
    try std.testing.expectEqualSlices(u32, &.{ 320, 400, 512, 640, 960 }, &widths);
    try std.testing.expectEqual(4, budget.units.permits);
}
