//! A sandbox that answers as gVisor does.

const std = @import("std");
const linux = std.os.linux;
const testing = std.testing;
const Bystanders = @import("Bystanders.zig");
const filters = @import("filters");
const Runtime = @import("Runtime.zig");

pub fn socketsWorkWhereRecvfromRefusesCmsgCloexec(kind: Runtime.Kind) !void {
    try filters.refuseIf(.recvfrom, .{ .argument = 3, .match = .has_bit_of, .value = linux.MSG.CMSG_CLOEXEC }, .INVAL);
    var buffer: [8]u8 = undefined;
    const returned = linux.recvfrom(-1, &buffer, buffer.len, linux.MSG.CMSG_CLOEXEC, null, null);
    try testing.expectEqual(.INVAL, linux.errno(returned));

    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const ends = try Runtime.socketPair();
    try Runtime.sendByte(rt.io, ends[0], 'x');
    try testing.expectEqual('x', try Runtime.receiveByte(rt.io, ends[1]));
    const socket = try Runtime.loopback.bind(rt.io, .{ .mode = .dgram });
    try socket.send(rt.io, &socket.address, "datagram");
    try testing.expectEqualStrings("datagram", (try socket.receive(rt.io, &buffer)).data);
    try Bystanders.exercise(rt.io);
}
