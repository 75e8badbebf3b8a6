//! Every address that a sequential program reaches is that of a socket which it holds at that
//! moment, as the kernel reports it.

const std = @import("std");
const net = std.Io.net;
const linux = std.os.linux;
const World = @import("World.zig");
const kernel = @import("kernel.zig");

pub const Family = enum { ip4, ip6 };

/// A free port, or the address of a socket of these kinds.
pub fn local(w: *World, family: Family, same_as: ?u8, kinds: []const World.Handle.Kind) !net.IpAddress {
    if (same_as) |from| return addressOf(try w.pick(from, kinds));
    return if (family == .ip4) .{ .ip4 = .loopback(0) } else .{ .ip6 = .loopback(0) };
}

pub fn addressOf(handle: *const World.Handle) !net.IpAddress {
    return kernel.Address.of(handle.fd).loopback() orelse error.Skipped;
}

pub fn keep(w: *World, socket: net.Socket, kind: World.Handle.Kind) *World.Handle {
    if (kernel.Address.of(socket.handle).loopback()) |truth| {
        if (kind != .stream and !socket.address.eql(&truth)) w.note("wrong address", .{});
        // Otherwise the peer would see a small write only after some time.
        kernel.enable(socket.handle, linux.IPPROTO.TCP, linux.TCP.NODELAY);
    }
    return w.keep(.{ .fd = socket.handle, .kind = kind });
}
