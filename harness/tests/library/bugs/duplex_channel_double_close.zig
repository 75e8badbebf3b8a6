//! Right result: the channel's buffer is released exactly once, when both halves are shut.
//! Each half marks itself shut and then reads the state afresh, so both can decide that they came last.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Half = enum { reading, writing };

pub const Channel = struct {
    gpa: std.mem.Allocator,
    buffer: []u8,
    /// Shared by all channels of one owner.
    open_channels: *std.atomic.Value(i32),
    shut: std.atomic.Value(u8) = .init(0),

    const both = 0b11;

    pub fn open(gpa: std.mem.Allocator, open_channels: *std.atomic.Value(i32)) !Channel {
        const buffer = try gpa.alloc(u8, 64);
        _ = open_channels.fetchAdd(1, .monotonic);
        return .{ .gpa = gpa, .buffer = buffer, .open_channels = open_channels };
    }

    /// Shutting a half again does nothing.
    pub fn shutdown(self: *Channel, half: Half) void {
        const bit: u8 = if (half == .reading) 0b01 else 0b10;
        const before = self.shut.fetchOr(bit, .acq_rel);
        if (before & bit != 0) return;
        const after = if (fixed) before | bit else self.shut.load(.acquire);
        if (after == both) self.close();
    }

    fn close(self: *Channel) void {
        self.gpa.free(self.buffer);
        _ = self.open_channels.fetchSub(1, .monotonic);
    }
};

test "reader and writer shut their own halves" {
    const io = std.testing.io;
    var open_channels: std.atomic.Value(i32) = .init(0);
    var channel: Channel = try .open(std.testing.allocator, &open_channels);
    var reader = io.async(Channel.shutdown, .{ &channel, .reading });
    channel.shutdown(.writing);
    reader.await(io);
    try std.testing.expectEqual(0, open_channels.load(.monotonic));
}
