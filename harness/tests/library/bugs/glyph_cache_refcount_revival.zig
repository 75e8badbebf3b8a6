//! Right result: a glyph stays alive while anyone holds it, and is freed once after that.
//! The count drops to zero outside the lock, so a lookup can revive a glyph that is about to be freed.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Glyph = struct {
    holders: std.atomic.Value(u32),
    code: u7,
    width: u32,
};

pub const Cache = struct {
    gpa: std.mem.Allocator,
    mutex: Io.Mutex = .init,
    glyphs: [128]?*Glyph = @splat(null),

    pub fn acquire(self: *Cache, io: Io, code: u7) !*Glyph {
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        if (self.glyphs[code]) |glyph| {
            _ = glyph.holders.fetchAdd(1, .monotonic);
            return glyph;
        }
        const glyph = try self.gpa.create(Glyph);
        glyph.* = .{ .holders = .init(1), .code = code, .width = if (std.ascii.isUpper(code)) 12 else 8 };
        self.glyphs[code] = glyph;
        return glyph;
    }

    pub fn release(self: *Cache, io: Io, glyph: *Glyph) void {
        if (!fixed and glyph.holders.fetchSub(1, .acq_rel) != 1) return;
        self.mutex.lockUncancelable(io);
        defer self.mutex.unlock(io);
        if (fixed and glyph.holders.fetchSub(1, .acq_rel) != 1) return;
        self.glyphs[glyph.code] = null;
        self.gpa.destroy(glyph);
    }

    pub fn measure(self: *Cache, io: Io, code: u7) !u32 {
        const glyph = try self.acquire(io, code);
        defer self.release(io, glyph);
        return glyph.width;
    }
};

test "a glyph is dropped after its last holder" {
    const io = std.testing.io;
    var cache: Cache = .{ .gpa = std.testing.allocator };
    const held = try cache.acquire(io, 'W');
    var layout = io.async(Cache.measure, .{ &cache, io, 'W' });
    cache.release(io, held);
    try std.testing.expectEqual(12, try layout.await(io));
    try std.testing.expectEqual(null, cache.glyphs['W']);
}
