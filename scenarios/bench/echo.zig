//! A TCP echo server under full load.

const std = @import("std");
const iobench = @import("iobench");
const LoadedServer = @import("server/LoadedServer.zig");
const Echo = @This();

pub const about: iobench.Scenario = .{
    .name = "echo",
    .version = 1,
    .kind = .steady,
    .group = .servers,
    .description = "A task for each TCP connection sends each message back, and the client then sends the next.",
    .why = "This server does nothing but I/O, so it shows what the runtime adds to a read and a write.",
    .operation = "request",
    .params = &.{ LoadedServer.param.connections, LoadedServer.param.bytes("the size of a message"), LoadedServer.param.client },
    .sweeps = .{
        .quick = &.{ "connections=1,64,256", "client=outside" },
        .standard = &.{ "connections=1,64,256", "connections=8 bytes=64K", "client=outside" },
        .full = &.{
            "connections=1,8,64,256,1k,10k client=inside,outside",
            "bytes=4K,64K client=inside,outside",
            "connections=8 bytes=1M client=inside,outside",
            "threads=1,2,4,8,16 client=inside,outside",
        },
    },
    .shown = &.{ "cpu_ns_per_op", "latency_p50_ns", "latency_p99_ns", "latency_p999_ns" },
};

pub const Params = struct {
    connections: u32 = 64,
    bytes: u32 = 64,
    client: LoadedServer.Place = .inside,

    fn load(params: Params) iobench.Scenario.Load {
        return .{ .protocol = .echo, .connections = params.connections, .bytes = params.bytes };
    }
};

/// Reads a whole message before it writes, so that no size can fill the buffers of both directions.
pub fn converse(trial: *iobench.Trial, stream: std.Io.net.Stream, bytes: u32) anyerror!void {
    const message = try trial.gpa.alloc(u8, bytes);
    defer trial.gpa.free(message);
    var reader = stream.reader(trial.io, &.{});
    var writer = stream.writer(trial.io, &.{});
    while (true) {
        reader.interface.readSliceAll(message) catch |err| return reader.err orelse err;
        writer.interface.writeAll(message) catch |err| return writer.err orelse err;
    }
}

server: LoadedServer,

pub fn needs(params: Params) iobench.Scenario.Needs {
    return LoadedServer.needs(params.client, params.load());
}

pub fn init(self: *Echo, trial: *iobench.Trial, params: Params) !void {
    try self.server.init(trial, converse, params.client, params.load());
}

pub fn run(self: *Echo, ops: u64) !u64 {
    return self.server.run(ops);
}

pub fn deinit(self: *Echo) void {
    self.server.deinit();
}
