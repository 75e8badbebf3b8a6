//! Right result: a reading taken around an unplug gives the value or error.Unplugged.
//! A caller checks the unplug flag before it counts itself in, so the unplug can finish without waiting for it.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Sensor = struct {
    registers: ?*const [4]u16,
    /// The driver itself counts as one user until it is unplugged.
    users: std.atomic.Value(u32) = .init(1),
    unplugging: std.atomic.Value(bool) = .init(false),
    idle: Io.Event = .unset,

    pub fn read(self: *Sensor, io: Io, channel: usize) error{Unplugged}!u16 {
        if (self.unplugging.load(.seq_cst)) return error.Unplugged;
        _ = self.users.fetchAdd(1, .seq_cst);
        defer self.leave(io);
        if (fixed and self.unplugging.load(.seq_cst)) return error.Unplugged;
        return self.registers.?[channel];
    }

    pub fn unplug(self: *Sensor, io: Io) void {
        self.unplugging.store(true, .seq_cst);
        self.leave(io);
        self.idle.waitUncancelable(io);
        self.registers = null;
    }

    fn leave(self: *Sensor, io: Io) void {
        if (self.users.fetchSub(1, .seq_cst) == 1) self.idle.set(io);
    }
};

test "unplugging during a reading is safe" {
    const io = std.testing.io;
    const registers = [4]u16{ 210, 215, 198, 202 };
    var sensor: Sensor = .{ .registers = &registers };
    try std.testing.expectEqual(210, try sensor.read(io, 0));
    var reading = try io.concurrent(Sensor.read, .{ &sensor, io, 1 });
    sensor.unplug(io);
    if (reading.await(io)) |value| try std.testing.expectEqual(215, value) else |_| {}
    try std.testing.expectError(error.Unplugged, sensor.read(io, 2));
}
