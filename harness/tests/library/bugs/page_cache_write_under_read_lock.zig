//! Right result: pages that were read survive the next sweep, with no data race.
//! Readers set the referenced mark with a plain store while they hold only the shared lock.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const PageCache = struct {
    lock: Io.RwLock = .init,
    pages: [4]?u64 = @splat(null),
    referenced: [4]bool = @splat(false),

    pub fn put(self: *PageCache, io: Io, index: usize, contents: u64) void {
        self.lock.lockUncancelable(io);
        defer self.lock.unlock(io);
        self.pages[index] = contents;
    }

    pub fn read(self: *PageCache, io: Io, index: usize) ?u64 {
        self.lock.lockSharedUncancelable(io);
        defer self.lock.unlockShared(io);
        if (fixed) @atomicStore(bool, &self.referenced[index], true, .monotonic) else self.referenced[index] = true;
        return self.pages[index];
    }

    /// Drops the pages that nobody has read since the last sweep.
    pub fn sweep(self: *PageCache, io: Io) void {
        self.lock.lockUncancelable(io);
        defer self.lock.unlock(io);
        for (&self.pages, &self.referenced) |*page, *referenced| {
            if (!referenced.*) page.* = null;
            referenced.* = false;
        }
    }
};

fn sumPages(cache: *PageCache, io: Io, indexes: []const usize, sum: *u64) void {
    for (indexes) |index| sum.* += cache.read(io, index) orelse 0;
}

test "a sweep keeps what any thread has read" {
    const io = std.testing.io;
    var cache: PageCache = .{};
    for (0..4) |index| cache.put(io, index, 10 + index);
    var theirs: u64 = 0;
    var ours: u64 = 0;
    const thread = try std.Thread.spawn(.{}, sumPages, .{ &cache, io, &[_]usize{ 0, 1 }, &theirs });
    sumPages(&cache, io, &.{ 1, 2 }, &ours);
    thread.join();
    cache.sweep(io);
    try std.testing.expectEqual(44, theirs + ours);
    try std.testing.expectEqual(11, cache.read(io, 1));
    try std.testing.expectEqual(null, cache.read(io, 3));
}
