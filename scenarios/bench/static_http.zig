//! An HTTP/1.1 server that sends files.

const std = @import("std");
const iobench = @import("iobench");
const LoadedServer = @import("server/LoadedServer.zig");
const Dialogue = iobench.Dialogue;
const Load = iobench.Scenario.Load;
const StaticHttp = @This();

pub const about: iobench.Scenario = .{
    .name = "static-http",
    .version = 1,
    .kind = .steady,
    .group = .servers,
    .description = "std.http.Server opens the file that each GET request names, and sends it.",
    .why = "Real servers mix file calls with socket calls, and a slow file call delays every request.",
    .operation = "request",
    .params = &.{ LoadedServer.param.connections, LoadedServer.param.bytes("the size of a file"), LoadedServer.param.client },
    .sweeps = .{
        .quick = &.{"bytes=1K,256K"},
        .standard = &.{"bytes=1K,1M"},
        .full = &.{ "bytes=1K,64K,1M client=inside,outside", "connections=1,64", "threads=1,2,4,8,16" },
    },
    .shown = &.{ "cpu_ns_per_op", "latency_p50_ns", "latency_p99_ns" },
    .gate = .{ .sweep = "client=inside", .timed = false },
};

pub const Params = struct {
    connections: u32 = 8,
    bytes: u32 = 1024,
    client: LoadedServer.Place = .outside,

    fn load(params: Params) Load {
        return .{ .protocol = .files, .connections = params.connections, .bytes = params.bytes };
    }
};

const chunk_bytes = 64 << 10;

fn converse(trial: *iobench.Trial, stream: std.Io.net.Stream, _: Load) anyerror!void {
    const io = trial.io;
    const chunk = try trial.gpa.alloc(u8, chunk_bytes);
    defer trial.gpa.free(chunk);
    var buffers: [2][4096]u8 = undefined;
    var reader = stream.reader(io, &buffers[0]);
    var writer = stream.writer(io, &buffers[1]);
    var server: std.http.Server = .init(&reader.interface, &writer.interface);
    while (true) {
        var request = server.receiveHead() catch |err| switch (err) {
            error.HttpConnectionClosing => return,
            else => return reader.err orelse err,
        };
        const file = try trial.folder.?.openFile(io, std.Io.Dir.path.basename(request.head.target), .{});
        defer file.close(io);
        var contents = file.reader(io, &.{});
        send(&request, &contents, chunk) catch |err| return writer.err orelse (contents.err orelse err);
    }
}

fn send(request: *std.http.Server.Request, contents: *std.Io.File.Reader, chunk: []u8) !void {
    const size = try contents.getSize();
    var body = try request.respondStreaming(chunk, .{ .content_length = size });
    if (try body.writer.sendFileAll(contents, .limited64(size)) != size) return error.FileEndedEarly;
    try body.end();
}

server: LoadedServer,

pub fn needs(params: Params) iobench.Scenario.Needs {
    var needed = LoadedServer.needs(params.client, params.load());
    needed.descriptors += params.connections;
    needed.folder = .{ .size_bytes = Dialogue.digits.len * params.bytes };
    return needed;
}

pub fn init(self: *StaticHttp, trial: *iobench.Trial, params: Params) !void {
    const folder = trial.folder orelse return error.Unsupported;
    const data = try trial.gpa.alloc(u8, params.bytes);
    defer trial.gpa.free(data);
    Dialogue.fill(data);
    for (Dialogue.digits) |digit| {
        data[0] = digit;
        try folder.writeFile(trial.io, .{ .sub_path = &.{digit}, .data = data });
    }
    try self.server.init(trial, converse, params.client, params.load());
}

pub fn run(self: *StaticHttp, ops: u64) !u64 {
    return self.server.run(ops);
}

pub fn deinit(self: *StaticHttp) void {
    self.server.deinit();
}
