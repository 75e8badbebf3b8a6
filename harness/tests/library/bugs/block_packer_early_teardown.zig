//! Right result: finishing gives the packed size of all the blocks.
//! A worker signs off before it adds its share, so the last one can let finish free the totals while they are in use.
const std = @import("std");
const Io = std.Io;

const fixed = false;

const worker_count = 3;

pub const Packer = struct {
    blocks: Io.Queue([]const u8),
    total: ?*std.atomic.Value(usize) = null,
    workers: Io.Group = .init,
    working: std.atomic.Value(u32) = .init(worker_count),
    all_done: Io.Event = .unset,

    pub fn start(self: *Packer, io: Io, gpa: std.mem.Allocator) !void {
        self.total = try gpa.create(std.atomic.Value(usize));
        self.total.?.* = .init(0);
        for (0..worker_count) |_| try self.workers.concurrent(io, work, .{ self, io });
    }

    pub fn finish(self: *Packer, io: Io, gpa: std.mem.Allocator) usize {
        self.blocks.close(io);
        self.all_done.waitUncancelable(io);
        const total = self.total.?;
        self.total = null;
        defer gpa.destroy(total);
        return total.load(.monotonic);
    }

    pub fn deinit(self: *Packer, io: Io, gpa: std.mem.Allocator) void {
        self.blocks.close(io);
        self.workers.cancel(io);
        if (self.total) |total| gpa.destroy(total);
    }

    fn work(self: *Packer, io: Io) void {
        var size: usize = 0;
        while (self.blocks.getOneUncancelable(io)) |block| size += packedSize(block) else |_| {}
        if (fixed) _ = self.total.?.fetchAdd(size, .monotonic);
        const last = self.working.fetchSub(1, .acq_rel) == 1;
        if (!fixed) _ = self.total.?.fetchAdd(size, .monotonic);
        if (last) self.all_done.set(io);
    }

    /// Each run of equal bytes takes two bytes.
    fn packedSize(block: []const u8) usize {
        var runs: usize = 0;
        for (block, 0..) |byte, index| runs += @intFromBool(index == 0 or byte != block[index - 1]);
        return 2 * runs;
    }
};

test "the sizes of all blocks are added up" {
    const io = std.testing.io;
    const gpa = std.testing.allocator;
    var storage: [2][]const u8 = undefined;
    var packer: Packer = .{ .blocks = .init(&storage) };
    defer packer.deinit(io, gpa);
    try packer.start(io, gpa);
    try packer.blocks.putAll(io, &.{ "aaaa", "aabb", "abcd", "zzzy" });
    try std.testing.expectEqual(18, packer.finish(io, gpa));
}
