//! Formats bytes in one short line: all of them if they are few, else their start and a checksum.

const std = @import("std");
const Digest = @This();

bytes: []const u8,

const shown = 24;

pub fn of(bytes: []const u8) Digest {
    return .{ .bytes = bytes };
}

pub fn format(digest: Digest, w: *std.Io.Writer) std.Io.Writer.Error!void {
    const bytes = digest.bytes;
    try w.print("\"{f}\"", .{std.zig.fmtString(bytes[0..@min(bytes.len, shown)])});
    if (bytes.len <= shown) return;
    // By hand, because std's hashes are ten times slower in a debug build.
    var sum: u64 = 0;
    const whole = bytes.len / 8 * 8;
    for (std.mem.bytesAsSlice(u64, bytes[0..whole])) |word| sum = (sum ^ word ^ sum >> 29) *% 0x9e3779b97f4a7c15;
    for (bytes[whole..]) |byte| sum = (sum ^ byte ^ sum >> 29) *% 0x9e3779b97f4a7c15;
    try w.print("... ({d} bytes, sum {x:0>6})", .{ bytes.len, sum >> 40 });
}
