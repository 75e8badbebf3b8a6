//! What Zig 0.16 and 0.17 spell differently.

const std = @import("std");
const Io = std.Io;
const net = Io.net;

/// From 0.17 on, sending, reading and writing a socket are `Io.Operation`s.
pub const is_16 = !@hasField(Io.Operation, "net_read");

/// In 0.16, std's `Condition.wait` drops a cancel that meets a signal, on every runtime.
pub const condition_drops_cancels = is_16;

pub fn declarations(comptime T: type) []const []const u8 {
    var names: []const []const u8 = &.{};
    for (std.meta.declarations(T)) |each| names = names ++ [_][]const u8{if (is_16) each.name else each};
    return names;
}

pub fn read(io: Io, socket: net.Socket.Handle, data: [][]u8) anyerror!usize {
    if (is_16) return io.vtable.netRead(io.userdata, socket, data);
    return (try (try io.operate(.{ .net_read = .{ .socket_handle = socket, .data = data } })).net_read).data_len;
}

pub fn write(io: Io, socket: net.Socket.Handle, header: []const u8, data: []const []const u8, splat: usize) anyerror!usize {
    if (is_16) return io.vtable.netWrite(io.userdata, socket, header, data, splat);
    return (try io.operate(.{ .net_write = .{ .socket_handle = socket, .header = header, .data = data, .splat = splat } })).net_write;
}

/// `sendMany`, but it also tells how many messages went out before an error.
pub fn send(io: Io, socket: net.Socket, messages: []net.OutgoingMessage, flags: net.SendFlags) struct { ?anyerror, usize } {
    const err, const sent = if (is_16) io.vtable.netSend(io.userdata, socket.handle, messages, flags) else socket.sendManyTimeout(io, messages, flags, .none);
    return .{ if (err) |e| e else null, sent };
}

/// `Socket.closeMany`, which does not compile in 0.16.
pub fn closeBoth(io: Io, sockets: [2]net.Socket) void {
    if (is_16) io.vtable.netClose(io.userdata, &.{ sockets[0].handle, sockets[1].handle }) else net.Socket.closeMany(io, &sockets);
}
