//! A message that asks for the addresses of one name, in one family (RFC 1035, section 4).

const std = @import("std");
const Family = std.Io.net.IpAddress.Family;
const Query = @This();

/// The message behind its length, which is how TCP carries it.
buffer: [prefix_len + header_len + name_len_max + 2 + 4]u8,
family: Family,

/// As text without a final dot. In a message, it takes two bytes more.
pub const name_len_max = 253;
pub const label_len_max = 63;
pub const header_len = 12;
pub const class_internet = 1;
const prefix_len = 2;
const recursion_desired = 0x0100;

/// Null if DNS cannot express `name`.
pub fn init(id: u16, name: []const u8, family: Family) ?Query {
    var query: Query = .{ .buffer = undefined, .family = family };
    var writer: std.Io.Writer = .fixed(query.buffer[prefix_len..]);
    encode(&writer, id, name, family) catch return null;
    std.mem.writeInt(u16, query.buffer[0..prefix_len], @intCast(writer.end), .big);
    return query;
}

fn encode(writer: *std.Io.Writer, id: u16, name: []const u8, family: Family) !void {
    for ([_]u16{ id, recursion_desired, 1, 0, 0, 0 }) |word| try writer.writeInt(u16, word, .big);
    var labels = std.mem.splitScalar(u8, name, '.');
    while (labels.next()) |label| {
        if (label.len == 0 or label.len > label_len_max) return error.BadLabel;
        try writer.writeByte(@intCast(label.len));
        try writer.writeAll(label);
    }
    try writer.writeByte(0);
    for ([_]u16{ recordType(family), class_internet }) |word| try writer.writeInt(u16, word, .big);
}

/// A or AAAA.
pub fn recordType(family: Family) u16 {
    return if (family == .ip4) 1 else 28;
}

pub fn datagram(query: *const Query) []const u8 {
    return query.framed()[prefix_len..];
}

pub fn framed(query: *const Query) []const u8 {
    return query.buffer[0 .. prefix_len + std.mem.readInt(u16, query.buffer[0..prefix_len], .big)];
}

test "a query is encoded as the RFC says" {
    const query = init(0x1234, "a.bc", .ip6).?;
    const expected = "\x00\x16\x12\x34\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x01a\x02bc\x00\x00\x1c\x00\x01";
    try std.testing.expectEqualSlices(u8, expected, query.framed());
}

test "names that DNS cannot express" {
    var long: [name_len_max + 1]u8 = @splat('x');
    for ([_][]const u8{ "", "a..b", long[0 .. label_len_max + 1] }) |name|
        try std.testing.expect(init(0, name, .ip4) == null);
    for (1..5) |i| long[i * 50] = '.';
    try std.testing.expect(init(0, long[0..name_len_max], .ip4) != null);
    try std.testing.expect(init(0, &long, .ip4) == null);
}
