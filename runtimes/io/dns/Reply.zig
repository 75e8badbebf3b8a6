//! Reads a name server's reply, of which no byte is trusted.
//!
//! std's `DnsResponse` does not serve here: it reads half of a record's type, and neither the
//! class, the owner nor the question.

const std = @import("std");
const IpAddress = std.Io.net.IpAddress;
const Query = @import("Query.zig");
const Reply = @This();

packet: []const u8,
family: IpAddress.Family,
status: Status,
is_truncated: bool,
/// Where the next record starts.
offset: usize,
records_left: u16,

pub const Status = enum { answered, no_such_name, server_failure, refused };
pub const Record = struct { address: IpAddress, owner_offset: usize };

const Flags = packed struct(u16) { code: u4, _: u5, is_truncated: bool, _authority: bool, opcode: u4, is_reply: bool };

/// Null if `packet` is no reply to `query`.
pub fn init(packet: []const u8, query: *const Query) ?Reply {
    const asked = query.datagram();
    if (packet.len < Query.header_len or word(packet, 0) != word(asked, 0)) return null;
    const flags: Flags = @bitCast(word(packet, 2));
    if (!flags.is_reply or flags.opcode != 0) return null;
    const status: Status = switch (flags.code) {
        0 => .answered,
        2 => .server_failure,
        3 => .no_such_name,
        else => .refused,
    };
    const question_count = word(packet, 4);
    // Some servers leave the question out when they give no answer.
    const may_be_bare = status != .no_such_name and (status != .answered or flags.is_truncated);
    const is_bare = question_count == 0 and may_be_bare;
    if (!is_bare and (question_count != 1 or !repeatsQuestion(packet, asked))) return null;
    return .{
        .packet = packet,
        .family = query.family,
        .status = status,
        .is_truncated = flags.is_truncated,
        .offset = asked.len,
        .records_left = if (is_bare or status != .answered) 0 else word(packet, 6),
    };
}

/// Only the name has bytes that are letters, so the rest is compared exactly.
fn repeatsQuestion(packet: []const u8, asked: []const u8) bool {
    return packet.len >= asked.len and
        std.ascii.eqlIgnoreCase(packet[Query.header_len..asked.len], asked[Query.header_len..]);
}

/// The next address of the family that was asked for. The server has followed any aliases, so the
/// owner of an address is the canonical name.
pub fn next(reply: *Reply) error{Malformed}!?Record {
    const packet = reply.packet;
    const fields_len = 10; // The type, the class, the time to live and the length of the data.
    while (reply.records_left > 0) {
        std.debug.assert(reply.status == .answered);
        reply.records_left -= 1;
        const owner_offset = reply.offset;
        const fields = try endOfName(packet, owner_offset);
        if (fields + fields_len > packet.len) return error.Malformed;
        reply.offset = fields + fields_len + word(packet, fields + 8);
        if (reply.offset > packet.len) return error.Malformed;
        if (word(packet, fields) != Query.recordType(reply.family) or word(packet, fields + 2) != Query.class_internet)
            continue;
        const data = packet[fields + fields_len .. reply.offset];
        return .{ .owner_offset = owner_offset, .address = switch (reply.family) {
            .ip4 => if (data.len == 4) .{ .ip4 = .{ .bytes = data[0..4].*, .port = 0 } } else return error.Malformed,
            .ip6 => if (data.len == 16) .{ .ip6 = .{ .bytes = data[0..16].*, .port = 0 } } else return error.Malformed,
        } };
    }
    return null;
}

/// Null if the owner is malformed, or is not a valid host name.
pub fn owner(reply: *const Reply, record: Record, buffer: *[std.Io.net.HostName.max_len]u8) ?[]const u8 {
    _, const name = std.Io.net.HostName.expand(reply.packet, record.owner_offset, buffer) catch return null;
    return name.bytes;
}

/// The result may lie one byte past the packet.
fn endOfName(packet: []const u8, start: usize) error{Malformed}!usize {
    var offset = start;
    while (offset < packet.len) switch (packet[offset]) {
        0 => return offset + 1,
        1...Query.label_len_max => |len| offset += 1 + len,
        0xc0...0xff => return offset + 2, // A pointer to the rest of the name.
        else => break,
    };
    return error.Malformed;
}

fn word(packet: []const u8, offset: usize) u16 {
    return std.mem.readInt(u16, packet[offset..][0..2], .big);
}

const testing = std.testing;

/// www.test is an alias of box.test, which has two addresses.
const sample = "\x12\x34\x81\x80\x00\x01\x00\x03\x00\x00\x00\x00" ++ "\x03WWW\x04test\x00\x00\x01\x00\x01" ++
    "\xc0\x0c\x00\x05\x00\x01\x00\x00\x00\x3c\x00\x06\x03box\xc0\x10" ++
    "\xc0\x26\x00\x01\x00\x01\x00\x00\x00\x3c\x00\x04\x0a\x00\x00\x01" ++
    "\xc0\x26\x00\x01\x00\x01\x00\x00\x00\x3c\x00\x04\x0a\x00\x00\x02";

test "a reply gives its addresses and their owner" {
    var reply = init(sample, &Query.init(0x1234, "www.test", .ip4).?).?;
    var buffer: [std.Io.net.HostName.max_len]u8 = undefined;
    for (1..3) |host| {
        const record = (try reply.next()).?;
        try testing.expectEqual([4]u8{ 10, 0, 0, @intCast(host) }, record.address.ip4.bytes);
        try testing.expectEqualStrings("box.test", reply.owner(record, &buffer).?);
    }
    try testing.expect(try reply.next() == null);
}

test "another id, name or type is no reply, and neither is the query" {
    const others = [_]?Query{
        .init(0x1235, "www.test", .ip4),
        .init(0x1234, "wwx.test", .ip4),
        .init(0x1234, "www.test", .ip6),
    };
    for (others) |other| {
        try testing.expect(init(sample, &other.?) == null);
    }
    const query = Query.init(0x1234, "www.test", .ip4).?;
    try testing.expect(init(query.datagram(), &query) == null);
}

test "a header alone can refuse, but cannot deny that the name exists" {
    const query = Query.init(0x1234, "www.test", .ip4).?;
    try testing.expectEqual(.refused, init("\x12\x34\x81\x85\x00\x00\x00\x00\x00\x00\x00\x00", &query).?.status);
    try testing.expect(init("\x12\x34\x81\x83\x00\x00\x00\x00\x00\x00\x00\x00", &query) == null);
}

test "a mutated reply gives only bytes of its own, and valid names" {
    const query = Query.init(0x1234, "www.test", .ip4).?;
    var generator: std.Random.DefaultPrng = .init(1035);
    const random = generator.random();
    const telling = [_]u8{ 0, 1, 4, 12, 38, 63, 64, 0xc0, 0xff };
    var seen: struct {
        foreign: bool = false,
        malformed: bool = false,
        bad_owner: bool = false,
        address: bool = false,
    } = .{};
    for (0..50_000) |_| {
        var bytes: [sample.len + 300]u8 = undefined;
        random.bytes(&bytes);
        bytes[0..sample.len].* = sample.*;
        for (0..random.uintAtMost(u8, 5)) |_| {
            bytes[random.uintLessThan(usize, sample.len)] =
                if (random.boolean()) random.int(u8) else telling[random.uintLessThan(usize, telling.len)];
        }
        const packet = bytes[0..random.uintAtMost(usize, if (random.boolean()) sample.len else bytes.len)];
        var reply = init(packet, &query) orelse {
            seen.foreign = true;
            continue;
        };
        while (reply.next()) |found| {
            const record = found orelse break;
            seen.address = true;
            try testing.expect(std.mem.find(u8, packet, &record.address.ip4.bytes) != null);
            var buffer: [std.Io.net.HostName.max_len]u8 = undefined;
            if (reply.owner(record, &buffer)) |name| try std.Io.net.HostName.validate(name) else seen.bad_owner = true;
        } else |_| seen.malformed = true;
    }
    try testing.expect(seen.foreign and seen.malformed and seen.bad_owner and seen.address);
}
