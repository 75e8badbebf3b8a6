//! Right result: waiting for a promise gives its value, or times out only once the limit has passed.
//! A timed wait on the event also ends on a wakeup for no reason, and that is reported as the limit running out.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub fn Promise(comptime T: type) type {
    return struct {
        resolved: Io.Event = .unset,
        value: T = undefined,

        pub fn resolve(self: *@This(), io: Io, value: T) void {
            self.value = value;
            self.resolved.set(io);
        }

        pub fn get(self: *@This(), io: Io, limit: Io.Duration) !T {
            const deadline: Io.Clock.Timestamp = .fromNow(io, .{ .raw = limit, .clock = .awake });
            while (true) {
                self.resolved.waitTimeout(io, .{ .deadline = deadline }) catch |err| {
                    if (fixed and err == error.Timeout and deadline.compare(.gt, .now(io, .awake))) continue;
                    return err;
                };
                return self.value;
            }
        }
    };
}

fn sumTo(promise: *Promise(u64), io: Io, last: usize) void {
    var sum: u64 = 0;
    for (0..last + 1) |n| sum += n;
    promise.resolve(io, sum);
}

test "the value arrives within a generous limit" {
    const io = std.testing.io;
    var promise: Promise(u64) = .{};
    var task = try io.concurrent(sumTo, .{ &promise, io, 100 });
    defer task.await(io);
    try std.testing.expectEqual(5050, try promise.get(io, .fromSeconds(3600)));
}
