//! A client's end of a TCP connection, on the runtime under test. It checks every reply.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;
const Trial = iobench.Trial;
const Connection = @This();

stream: Io.net.Stream = undefined,
dialogue: iobench.Dialogue,
inbox: []u8,

/// `index` makes its requests differ from those of the other connections.
pub fn init(arena: std.mem.Allocator, load: iobench.Scenario.Load, index: usize) !Connection {
    const dialogue: iobench.Dialogue = try .initPipelined(arena, load.protocol, load.bytes, load.pipeline, index);
    return .{ .dialogue = dialogue, .inbox = try arena.alloc(u8, dialogue.reply.len) };
}

/// The caller closes `stream`, and may then connect again.
pub fn connect(connection: *Connection, io: Io, address: Io.net.IpAddress) !void {
    connection.stream = try address.connect(io, .{ .mode = .stream });
}

pub fn exchange(connection: *Connection, trial: *Trial) !void {
    connection.dialogue.advance();
    try connection.send(trial);
    try connection.receive(trial);
}

pub fn send(connection: *Connection, trial: *Trial) !void {
    var writer = connection.stream.writer(trial.io, &.{});
    writer.interface.writeAll(connection.dialogue.request) catch return writer.err.?;
}

pub fn receive(connection: *Connection, trial: *Trial) !void {
    var reader = connection.stream.reader(trial.io, &.{});
    reader.interface.readSliceAll(connection.inbox) catch
        return reader.err orelse trial.wrong("a connection ended too early", .{});
    if (!std.mem.eql(u8, connection.inbox, connection.dialogue.reply)) {
        return trial.wrong("the message that arrived was not the one expected", .{});
    }
}
