//! Right result: every caller gets the same bitmap, and each glyph is stored once.
//! A caller that finds its glyph stored while it was drawing counts the waste with the lock already held.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Cache = struct {
    mutex: Io.Mutex = .init,
    bitmaps: [128]?u64 = @splat(null),
    stored: u32 = 0,
    wasted: u32 = 0,

    pub fn get(self: *Cache, io: Io, code: u7) u64 {
        if (self.peek(io, code)) |bitmap| return bitmap;
        // Drawing is the slow part, so other callers may use the cache meanwhile.
        const drawn = draw(code);
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        if (self.bitmaps[code]) |bitmap| {
            if (fixed) self.wasted += 1 else self.countWaste(io);
            return bitmap;
        }
        self.bitmaps[code] = drawn;
        self.stored += 1;
        return drawn;
    }

    pub fn peek(self: *Cache, io: Io, code: u7) ?u64 {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        return self.bitmaps[code];
    }

    /// Records a bitmap that was drawn and never used.
    pub fn countWaste(self: *Cache, io: Io) void {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        self.wasted += 1;
    }

    fn draw(code: u7) u64 {
        return @as(u64, code) *% 0x9e3779b97f4a7c15;
    }
};

fn layOut(cache: *Cache, io: Io, text: []const u8) u64 {
    var ink: u64 = 0;
    for (text) |byte| ink +%= cache.get(io, @intCast(byte));
    return ink;
}

test "two lines share their common glyphs" {
    const io = std.testing.io;
    var cache: Cache = .{};
    var title = try io.concurrent(layOut, .{ &cache, io, "quartz" });
    defer _ = title.await(io);
    _ = layOut(&cache, io, "sphinx oz");
    const ink = title.await(io);
    try std.testing.expectEqual(ink, layOut(&cache, io, "quartz"));
    try std.testing.expectEqual(14, cache.stored);
}
