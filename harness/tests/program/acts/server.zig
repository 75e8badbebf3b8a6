//! A server in one of the styles that a client must cope with, or must catch.

const std = @import("std");
const Io = std.Io;

const Style = enum { file, chunked, closes, unframed, counts, echo, missing, tires, dies };

var requests: std.atomic.Value(u64) = .init(0);

pub fn serve(io: Io, style: []const u8, place: []const u8) !void {
    const address: Io.net.IpAddress = try .parseLiteral(place);
    var listener = try address.listen(io, .{});
    var connections: Io.Group = .init;
    const chosen = std.meta.stringToEnum(Style, style).?;
    while (true) try connections.concurrent(io, converse, .{ io, try listener.accept(io), chosen });
}

fn converse(io: Io, stream: Io.net.Stream, style: Style) void {
    defer stream.close(io);
    var buffers: [2][1024]u8 = undefined;
    var reader = stream.reader(io, &buffers[0]);
    var writer = stream.writer(io, &buffers[1]);
    while (answer(io, &reader.interface, &writer.interface, style) catch false) {}
}

/// Returns whether to keep the connection.
fn answer(io: Io, reader: *Io.Reader, writer: *Io.Writer, style: Style) !bool {
    defer writer.flush() catch {};
    if (style == .echo) {
        try writer.writeAll(try reader.take(64));
        return true;
    }
    while ((try reader.takeDelimiterInclusive('\n')).len > 2) {}
    const count = requests.fetchAdd(1, .monotonic);
    if (style == .dies and count > 20) std.process.exit(9);
    const status: u16 = if (style == .missing) 404 else if (style == .tires and count > 20) 503 else 200;
    try writer.print("HTTP/1.1 {d} Whatever\r\n", .{status});
    var storage: [32]u8 = undefined;
    switch (style) {
        .chunked => try writer.writeAll("transfer-encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n"),
        .unframed => try writer.writeAll("\r\nhi"),
        .counts => try writer.print("content-length: 9\r\n\r\n{d:9}", .{count}),
        else => {
            const body = try Io.Dir.cwd().readFile(io, "data", &storage);
            try writer.print("content-length: {d}\r\n\r\n{s}", .{ body.len, body });
        },
    }
    return style != .closes and style != .unframed;
}
