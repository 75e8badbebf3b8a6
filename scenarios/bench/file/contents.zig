//! What the file holds: a stamp at the start of each page, and filler that cannot be compressed.
//! harness/iobench/fixtures/contents.py computes the same.

const std = @import("std");
const Trial = @import("iobench").Trial;
const page = Trial.stamp_stride;

/// In the file that the harness makes, the filler repeats after this many bytes.
const period = 4 << 20;

/// The word at this position of the filler, by SplitMix64's mixing function.
fn filler(position: u64) u64 {
    var word = (position / 8 + 1) *% 0x9e3779b97f4a7c15;
    word = (word ^ word >> 30) *% 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) *% 0x94d049bb133111eb;
    return word ^ word >> 31;
}

/// Whether `bytes` are those of the harness's file at `offset`, by one stamp or by every word.
pub fn matches(bytes: []const u8, offset: u64, extent: enum { stamp, all }) bool {
    // The last page's, since a transfer that is cut short loses its end.
    if (extent == .stamp) return wordAt(bytes, bytes.len - page) == Trial.stamp(offset + bytes.len - page);
    for (0..bytes.len / 8) |i| {
        const position = offset + 8 * i;
        const expected = if (position % page == 0) Trial.stamp(position) else filler(position % period);
        if (wordAt(bytes, 8 * i) != expected) return false;
    }
    return true;
}

fn wordAt(bytes: []const u8, at: usize) u64 {
    return std.mem.readInt(u64, bytes[at..][0..8], .little);
}

/// Prepares a buffer for any number of writes.
pub fn fill(buffer: []u8) void {
    for (0..buffer.len / 8) |i| std.mem.writeInt(u64, buffer[8 * i ..][0..8], filler(8 * i), .little);
}

/// Readies a filled buffer for `offset`. The salt tells this sample's data from an earlier one's.
pub fn stamp(buffer: []u8, offset: u64, salt: u64) void {
    for (0..buffer.len / page) |i| {
        std.mem.writeInt(u64, buffer[i * page ..][0..8], Trial.stamp(offset + i * page) ^ salt, .little);
    }
}

test "one wrong bit anywhere fails the full check" {
    var bytes: [2 * page]u8 = undefined;
    fill(&bytes);
    stamp(&bytes, period, 0);
    try std.testing.expect(matches(&bytes, period, .all) and matches(&bytes, period, .stamp));
    try std.testing.expect(!matches(&bytes, 2 * period, .stamp));
    for ([_]usize{ 0, 8, page - 1, page, bytes.len - 1 }) |at| {
        bytes[at] ^= 1;
        try std.testing.expect(!matches(&bytes, period, .all));
        bytes[at] ^= 1;
    }
}
