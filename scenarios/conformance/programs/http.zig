//! A `std.http` server and its clients in one process. `std.http.Client` looks its host up even
//! when that is an address, so the cases that use it run inside `sandbox.ownResolver`.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const Channel = @import("../fixtures/Channel.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const scene = @import("../fixtures/scene.zig");
const sockets = @import("../fixtures/sockets.zig");
const http = std.http;

pub const cases = [_]Case{
    contract("http/server-answers-pipelined-requests", "http.Server", pipelined),
    contract("http/server-outlives-rude-clients", "http.Server", rudeClients).onlyOnPosix(),
    contract("http/server-is-canceled-with-open-connections", "http.Server", canceledWithConnections),
    contract("http/client-reuses-its-connection", "http.Client.fetch", reusesConnection).prepared(sandbox.ownResolver).onlyOnLinux(),
    contract("http/large-body-goes-there-and-back", "http.Client.fetch", largeBody).prepared(sandbox.ownResolver).onlyOnLinux(),
    contract("http/file-is-served", "http.BodyWriter", servesFile).prepared(sandbox.ownResolver).onlyOnLinux(),
    contract("http/many-clients-at-once", "http.Client", manyClients).prepared(sandbox.ownResolver).onlyOnLinux(),
    contract("http/waiting-request-is-canceled", "http.Client.fetch", requestIsCanceled).prepared(sandbox.ownResolver).onlyOnLinux(),
};

/// Answers "/echo" with the request's body, "/file" with the file "served", "/never" not at all,
/// and any other target with that target.
const Server = struct {
    t: *Context,
    listener: net.Server,
    accepting: Io.Future(anyerror!void) = undefined,
    connections: std.atomic.Value(usize) = .init(0),

    fn start(t: *Context) !*Server {
        const server = try t.arena.create(Server);
        server.* = .{ .t = t, .listener = try sockets.listen(t, .ip4) };
        server.accepting = try t.io.concurrent(acceptAll, .{server});
        return server;
    }

    fn stop(server: *Server) void {
        server.t.expectError(error.Canceled, server.accepting.cancel(server.t.io));
        server.listener.deinit(server.t.io);
    }

    fn acceptAll(server: *Server) anyerror!void {
        const t = server.t;
        var group: Io.Group = .init;
        defer group.cancel(t.io);
        while (true) {
            const stream = server.listener.accept(t.io) catch |err| if (err == error.ConnectionAborted) continue else return err;
            _ = server.connections.fetchAdd(1, .monotonic);
            try group.concurrent(t.io, converse, .{ t, stream });
        }
    }

    /// Any failure ends the connection, which the client then reports.
    fn converse(t: *Context, stream: net.Stream) void {
        defer stream.close(t.io);
        var buffers: [2][4096]u8 = undefined;
        var reader = stream.reader(t.io, &buffers[0]);
        var writer = stream.writer(t.io, &buffers[1]);
        var connection: http.Server = .init(&reader.interface, &writer.interface);
        while (true) {
            var request = connection.receiveHead() catch return;
            respond(t, &request) catch return;
        }
    }

    fn respond(t: *Context, request: *http.Server.Request) !void {
        const target = try t.arena.dupe(u8, request.head.target);
        var buffer: [4096]u8 = undefined;
        if (std.mem.eql(u8, target, "/never")) return t.io.sleep(.fromSeconds(3600), .awake);
        if (std.mem.eql(u8, target, "/echo")) {
            const body = try request.readerExpectNone(&.{}).allocRemaining(t.arena, .unlimited);
            var chunked = try request.respondStreaming(&buffer, .{});
            try chunked.writer.writeAll(body);
            return chunked.end();
        }
        if (!std.mem.eql(u8, target, "/file")) return request.respond(target, .{});
        var source = (try t.dir.openFile(t.io, "served", .{})).reader(t.io, &.{});
        defer source.file.close(t.io);
        var response = try request.respondStreaming(&buffer, .{ .content_length = try source.getSize() });
        _ = try response.writer.sendFileAll(&source, .unlimited);
        try response.end();
    }

    fn connect(server: *Server) !Channel.End {
        return .{ .stream = try sockets.connect(server.t, server.listener.socket.address) };
    }

    fn fetch(server: *Server, client: *http.Client, target: []const u8, payload: ?[]const u8) anyerror![]const u8 {
        const t = server.t;
        var body: Io.Writer.Allocating = .init(t.arena);
        const url = scene.print(t, "http://{f}{s}", .{ server.listener.socket.address, target });
        const result = try client.fetch(.{ .location = .{ .url = url }, .payload = payload, .response_writer = &body.writer });
        t.expectEqual("the status", .ok, result.status);
        return body.written();
    }
};

fn newClient(t: *Context) http.Client {
    return .{ .allocator = t.arena, .io = t.io };
}

fn expectAnswer(t: *Context, end: Channel.End, comptime target: []const u8) !void {
    try end.expectNext(t, std.fmt.comptimePrint("HTTP/1.1 200 OK\r\ncontent-length: {d}\r\n\r\n{s}", .{ target.len, target }));
}

fn pipelined(t: *Context) !void {
    const server: *Server = try .start(t);
    defer server.stop();
    const client = try server.connect();
    defer client.close(t);
    try client.writeAll(t, "GET /one HTTP/1.1\r\n\r\nGET /two HTTP/1.1\r\n\r\nGET /thr");
    try expectAnswer(t, client, "/one");
    try expectAnswer(t, client, "/two");
    try client.writeAll(t, "ee HTTP/1.1\r\n\r\n");
    try expectAnswer(t, client, "/three");
}

fn rudeClients(t: *Context) !void {
    try scene.put(t, "served", t.randomBytes(Channel.overfull_len));
    const server: *Server = try .start(t);
    defer server.stop();
    for ([_][]const u8{ "", "GET /half", "nonsense\r\n\r\n", "GET /file HTTP/1.1\r\n\r\n" }) |request| for ([_]bool{ false, true }) |reset| {
        const rude = try server.connect();
        try rude.writeAll(t, request);
        t.jitter();
        if (reset) sockets.reset(t, rude.stream) else rude.close(t);
    };
    const client = try server.connect();
    defer client.close(t);
    try client.writeAll(t, "GET /alive HTTP/1.1\r\n\r\n");
    try expectAnswer(t, client, "/alive");
}

fn canceledWithConnections(t: *Context) !void {
    const server: *Server = try .start(t);
    var clients: [10]Channel.End = undefined;
    for (&clients) |*client| {
        client.* = try server.connect();
        try client.writeAll(t, "GET /idle HTTP/1.1\r\n\r\n");
        try expectAnswer(t, client.*, "/idle");
    }
    server.stop();
    for (clients) |client| {
        client.expectEnd(t);
        client.close(t);
    }
}

fn reusesConnection(t: *Context) !void {
    const server: *Server = try .start(t);
    defer server.stop();
    var client = newClient(t);
    defer client.deinit();
    for ([_][]const u8{ "/a", "/b", "/c" }) |target| t.expectBytes("the body", target, try server.fetch(&client, target, null));
    t.expectEqual("connections", 1, server.connections.load(.monotonic));
}

fn largeBody(t: *Context) !void {
    const server: *Server = try .start(t);
    defer server.stop();
    var client = newClient(t);
    defer client.deinit();
    const payload = Channel.overfull(t);
    t.expectBytes("the body", payload, try server.fetch(&client, "/echo", payload));
}

fn servesFile(t: *Context) !void {
    const payload = t.randomBytes(500_001);
    try scene.put(t, "served", payload);
    const server: *Server = try .start(t);
    defer server.stop();
    var client = newClient(t);
    defer client.deinit();
    t.expectBytes("the body", payload, try server.fetch(&client, "/file", null));
}

fn manyClients(t: *Context) !void {
    const server: *Server = try .start(t);
    defer server.stop();
    var client = newClient(t);
    defer client.deinit();
    var tasks: [16]Io.Future(anyerror!void) = undefined;
    for (&tasks, 0..) |*task, i| task.* = try t.io.concurrent(fetchOwnPages, .{ server, &client, i });
    for (&tasks) |*task| try task.await(t.io);
}

fn fetchOwnPages(server: *Server, client: *http.Client, task: usize) anyerror!void {
    for (0..4) |page| {
        const target = scene.print(server.t, "/{d}/{d}", .{ task, page });
        server.t.expectBytes("the body", target, try server.fetch(client, target, null));
    }
}

/// The client reports a canceled read as a failed one.
fn requestIsCanceled(t: *Context) !void {
    const server: *Server = try .start(t);
    defer server.stop();
    var client = newClient(t);
    defer client.deinit();
    _ = try server.fetch(&client, "/connected", null);
    var fetching = try t.startBlocked(Server.fetch, .{ server, &client, "/never", null });
    t.expectAnyError(&.{ error.Canceled, error.ReadFailed, error.WriteFailed }, fetching.cancel(t.io));
}
