//! From Zig 0.17 on, sending, reading and writing are operations, and so can be done in every `Way`.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const Context = @import("iobench").conformance.Context;
const calls = @import("../../fixtures/zig_version.zig");
const Way = @import("Way.zig");

const has_net_operations = calls.has_net_operations;

pub const ways: []const Way = if (has_net_operations) &Way.all else &Way.plain;

/// Returns 0 at the end of the stream.
pub fn read(t: *Context, way: Way, stream: net.Stream, data: [][]u8) anyerror!usize {
    if (!has_net_operations) return calls.readStream(t.io, stream, data);
    const result = try way.perform(t, .{ .net_read = .{ .socket_handle = stream.socket.handle, .data = data } });
    return (try result.net_read).data_len;
}

pub fn write(t: *Context, way: Way, stream: net.Stream, header: []const u8, data: []const []const u8) anyerror!usize {
    if (!has_net_operations) return calls.writeStream(t.io, stream, header, data, 1);
    const request: Io.Operation.NetWrite = .{ .socket_handle = stream.socket.handle, .header = header, .data = data };
    return (try way.perform(t, .{ .net_write = request })).net_write;
}

/// The error, if any, and how many messages went.
pub fn send(t: *Context, way: Way, socket: net.Socket, messages: []net.OutgoingMessage) struct { ?anyerror, usize } {
    if (!has_net_operations) return calls.sendCounted(t.io, socket, messages, .{});
    const request: Io.Operation.NetSend = .{ .socket_handle = socket.handle, .messages = messages, .flags = .{} };
    const failure, const count = (way.perform(t, .{ .net_send = request }) catch |err| return .{ err, 0 }).net_send;
    return .{ if (failure) |err| err else null, count };
}
