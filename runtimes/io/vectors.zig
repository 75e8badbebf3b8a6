//! std's lists of buffers, as the kernel's `iovec`s. What does not fit is left for the next
//! call, as a short transfer. Empty buffers are left out: they may point anywhere, and the kernel
//! checks even their addresses.

const std = @import("std");

const len_max = 16;

pub const Scatter = struct {
    storage: [len_max]std.posix.iovec = undefined,

    pub fn of(scatter: *Scatter, buffers: []const []u8) []std.posix.iovec {
        var len: usize = 0;
        for (buffers) |buffer| {
            if (len == len_max) break;
            if (buffer.len == 0) continue;
            scatter.storage[len] = .{ .base = buffer.ptr, .len = buffer.len };
            len += 1;
        }
        return scatter.storage[0..len];
    }
};

pub const Gather = struct {
    storage: [len_max]std.posix.iovec_const = undefined,
    len: usize = 0,
    /// A short pattern, repeated so that one vector carries many copies.
    repeated: [512]u8 = undefined,

    /// The header, then `data`, whose last element counts `splat` times.
    pub fn of(gather: *Gather, header: []const u8, data: []const []const u8, splat: usize) []std.posix.iovec_const {
        std.debug.assert(gather.len == 0); // Each is used once.
        gather.add(header);
        if (data.len != 0) {
            for (data[0 .. data.len - 1]) |bytes| gather.add(bytes);
            gather.addRepeated(data[data.len - 1], splat);
        }
        return gather.storage[0..gather.len];
    }

    fn add(gather: *Gather, bytes: []const u8) void {
        if (bytes.len == 0 or gather.len == len_max) return;
        gather.storage[gather.len] = .{ .base = bytes.ptr, .len = bytes.len };
        gather.len += 1;
    }

    fn addRepeated(gather: *Gather, pattern: []const u8, count: usize) void {
        if (pattern.len == 0) return;
        const copies = @max(1, @min(count, gather.repeated.len / pattern.len));
        if (copies > 1) for (0..copies) |i| @memcpy(gather.repeated[i * pattern.len ..].ptr, pattern);
        const source = if (copies > 1) &gather.repeated else pattern;
        var left = count;
        while (left != 0 and gather.len < len_max) : (left -|= copies) {
            gather.add(source[0 .. @min(left, copies) * pattern.len]);
        }
    }
};

pub fn lengthOf(buffers: anytype) usize {
    var len: usize = 0;
    for (buffers) |buffer| len +|= buffer.len;
    return len;
}

/// Shortens the vectors to at most `size` bytes in all.
pub fn truncate(vectors: []std.posix.iovec_const, size: usize) void {
    var left = size;
    for (vectors) |*vector| {
        vector.len = @min(vector.len, left);
        left -= vector.len;
    }
}

test "gathered bytes are a prefix of the data, and all of it where it fits" {
    var prng: std.Random.DefaultPrng = .init(std.testing.random_seed);
    const random = prng.random();
    var source: [700]u8 = undefined;
    random.bytes(&source);
    for (0..300) |_| {
        var pieces: [20][]const u8 = undefined;
        for (&pieces) |*piece| piece.* = source[random.uintLessThan(usize, 9)..][0..switch (random.int(u2)) {
            0 => random.uintLessThan(usize, 690),
            else => |len| len - 1,
        }];
        const data = pieces[1..random.intRangeAtMost(usize, 2, pieces.len)];
        const splat = random.uintLessThan(usize, if (random.boolean()) 3 else 1000);

        var whole: std.Io.Writer.Allocating = .init(std.testing.allocator);
        defer whole.deinit();
        try whole.writer.writeAll(pieces[0]);
        for (data[0 .. data.len - 1]) |bytes| try whole.writer.writeAll(bytes);
        for (0..splat) |_| try whole.writer.writeAll(data[data.len - 1]);

        var gather: Gather = .{};
        var rest = whole.written();
        for (gather.of(pieces[0], data, splat)) |vector| {
            try std.testing.expectEqualSlices(u8, rest[0..vector.len], vector.base[0..vector.len]);
            rest = rest[vector.len..];
        }
        try std.testing.expect(rest.len == 0 or gather.len == len_max);
    }
}
