//! An HTTP/1.1 server under full load.

const std = @import("std");
const iobench = @import("iobench");
const LoadedServer = @import("server/LoadedServer.zig");
const Http = @This();

pub const about: iobench.Scenario = .{
    .name = "http",
    .version = 1,
    .kind = .steady,
    .group = .servers,
    .description = "std.http.Server answers GET requests on keep-alive connections, with a task for each.",
    .why = "Shows how much of a difference between runtimes is left once a real protocol is spoken.",
    .operation = "request",
    .params = &.{ LoadedServer.param.connections, LoadedServer.param.bytes("the size of a body"), LoadedServer.param.client },
    .sweeps = .{
        .quick = &.{"client=outside"},
        .standard = &.{"client=inside,outside"},
        .full = &.{ "connections=1,64,1k client=inside,outside", "bytes=64K client=inside,outside" },
    },
    .shown = &.{ "cpu_ns_per_op", "latency_p50_ns", "latency_p99_ns", "latency_p999_ns" },
    .gate = .{ .timed = false },
};

pub const Params = struct {
    connections: u32 = 64,
    bytes: u32 = 64,
    client: LoadedServer.Place = .inside,

    fn load(params: Params) iobench.Scenario.Load {
        return .{ .protocol = .http, .connections = params.connections, .bytes = params.bytes };
    }
};

/// Each body starts with its request's target, less the slash.
pub fn converse(trial: *iobench.Trial, stream: std.Io.net.Stream, load: iobench.Scenario.Load) anyerror!void {
    const body = try trial.gpa.alloc(u8, load.bytes);
    defer trial.gpa.free(body);
    iobench.Dialogue.fill(body);
    var buffers: [2][4096]u8 = undefined;
    var reader = stream.reader(trial.io, &buffers[0]);
    var writer = stream.writer(trial.io, &buffers[1]);
    var server: std.http.Server = .init(&reader.interface, &writer.interface);
    while (true) {
        var request = server.receiveHead() catch |err| switch (err) {
            error.HttpConnectionClosing => return,
            else => return reader.err orelse err,
        };
        const stamp = std.mem.trimStart(u8, request.head.target, "/");
        const len = @min(stamp.len, body.len);
        @memcpy(body[0..len], stamp[0..len]);
        request.respond(body, .{}) catch |err| return writer.err orelse err;
    }
}

server: LoadedServer,

pub fn needs(params: Params) iobench.Scenario.Needs {
    return LoadedServer.needs(params.client, params.load());
}

pub fn init(self: *Http, trial: *iobench.Trial, params: Params) !void {
    try self.server.init(trial, converse, params.client, params.load());
}

pub fn run(self: *Http, ops: u64) !u64 {
    return self.server.run(ops);
}

pub fn deinit(self: *Http) void {
    self.server.deinit();
}
