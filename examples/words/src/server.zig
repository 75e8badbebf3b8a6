//! `words-server [PORT]` answers `GET /PATH` with the number of words in that file.

const std = @import("std");
const words = @import("words");
const Io = std.Io;

pub fn main(init: std.process.Init) !void {
    const io = init.io;
    const arguments = try init.minimal.args.toSlice(init.arena.allocator());
    const port = if (arguments.len > 1) try std.fmt.parseInt(u16, arguments[1], 10) else 8347;
    const address: Io.net.IpAddress = .{ .ip4 = .loopback(port) };
    var listener = try address.listen(io, .{ .reuse_address = true });
    defer listener.deinit(io);

    var connections: Io.Group = .init;
    defer connections.cancel(io);
    while (true) try connections.concurrent(io, converse, .{ io, try listener.accept(io) });
}

fn converse(io: Io, stream: Io.net.Stream) void {
    defer stream.close(io);
    var buffers: [2][4096]u8 = undefined;
    var reader = stream.reader(io, &buffers[0]);
    var writer = stream.writer(io, &buffers[1]);
    var server: std.http.Server = .init(&reader.interface, &writer.interface);
    while (true) {
        var request = server.receiveHead() catch return;
        answer(io, &request) catch return;
    }
}

fn answer(io: Io, request: *std.http.Server.Request) !void {
    const path = std.mem.trimStart(u8, request.head.target, "/");
    if (std.mem.find(u8, path, "..") != null) return request.respond("", .{ .status = .forbidden });
    const found = words.countFile(io, .cwd(), path) catch return request.respond("", .{ .status = .not_found });
    var body: [32]u8 = undefined;
    try request.respond(try std.fmt.bufPrint(&body, "{d}\n", .{found}), .{});
}
