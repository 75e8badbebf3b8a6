//! What a lookup has found so far.

const std = @import("std");
const net = std.Io.net;
const Family = net.IpAddress.Family;
const Answer = @This();

gpa: std.mem.Allocator,
port: u16,
/// Null for both.
family: ?Family,
addresses: std.ArrayList(net.IpAddress) = .empty,
name_buffer: [net.HostName.max_len]u8 = undefined,
name_len: usize = 0,

pub fn deinit(answer: *Answer) void {
    answer.addresses.deinit(answer.gpa);
}

pub fn wants(answer: *const Answer, family: Family) bool {
    return (answer.family orelse family) == family;
}

pub fn isEmpty(answer: *const Answer) bool {
    return answer.addresses.items.len == 0;
}

/// The canonical name, which is the owner of the first address.
pub fn name(answer: *const Answer) []const u8 {
    return answer.name_buffer[0..answer.name_len];
}

/// Leaves out an address of a family that is not wanted.
pub fn add(answer: *Answer, address: net.IpAddress, owner: []const u8) error{SystemResources}!void {
    if (!answer.wants(address)) return;
    if (answer.isEmpty()) {
        answer.name_len = @min(owner.len, answer.name_buffer.len);
        @memcpy(answer.name_buffer[0..answer.name_len], owner[0..answer.name_len]);
    }
    const added = answer.addresses.addOne(answer.gpa) catch return error.SystemResources;
    added.* = address;
    added.setPort(answer.port);
}

/// Each family may keep half of the places, because the host may be able to reach only one.
pub fn keepAtMost(answer: *Answer, limit: usize) void {
    const all = answer.addresses.items;
    if (all.len <= limit) return;
    var ip6_count: usize = 0;
    for (all) |address| ip6_count += @intFromBool(address == .ip6);
    var ip4_room = @min(all.len - ip6_count, limit - @min(ip6_count, limit / 2));
    var ip6_room = limit - ip4_room;
    var kept: usize = 0;
    for (all) |address| {
        const room = if (address == .ip4) &ip4_room else &ip6_room;
        if (room.* == 0) continue;
        room.* -= 1;
        all[kept] = address;
        kept += 1;
    }
    std.debug.assert(kept == limit);
    answer.addresses.shrinkRetainingCapacity(kept);
}

test "a full queue gets both families" {
    for ([_][3]usize{ .{ 20, 2, 2 }, .{ 2, 20, 13 }, .{ 20, 20, 7 }, .{ 0, 20, 15 }, .{ 20, 0, 0 } }) |row| {
        const ip4_count, const ip6_count, const ip6_expected = row;
        var answer: Answer = .{ .gpa = std.testing.allocator, .port = 80, .family = null };
        defer answer.deinit();
        for (0..ip4_count) |_| try answer.add(.{ .ip4 = .loopback(0) }, "box");
        for (0..ip6_count) |_| try answer.add(.{ .ip6 = .loopback(0) }, "box");
        answer.keepAtMost(15);
        var ip6_kept: usize = 0;
        for (answer.addresses.items) |address| ip6_kept += @intFromBool(address == .ip6);
        try std.testing.expectEqual(15, answer.addresses.items.len);
        try std.testing.expectEqual(ip6_expected, ip6_kept);
    }
}
