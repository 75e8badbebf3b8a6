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
    .params = &.{
        LoadedServer.param.connections,
        LoadedServer.param.bytes("the size of a message"),
        LoadedServer.param.client,
        .{ .name = "pipeline", .description = "messages sent before the replies are read", .max = 1024, .optional = true },
    },
    .sweeps = .{
        .quick = &.{ "connections=1,64", "client=outside" },
        .standard = &.{ "connections=1,64,256,2k", "connections=8 bytes=64K", "client=outside", "pipeline=16" },
        .full = &.{
            "connections=1,8,64,256,1k,10k client=inside,outside",
            "bytes=4K,64K client=inside,outside",
            "connections=8 bytes=1M client=inside,outside",
            "pipeline=1,4,16,64 client=inside,outside",
            "threads=1,2,4,8,16 client=inside,outside",
        },
    },
    .shown = &.{ "cpu_ns_per_op", "latency_p50_ns", "latency_p99_ns", "latency_p999_ns" },
};

pub const Params = struct {
    connections: u32 = 64,
    bytes: u32 = 64,
    client: LoadedServer.Place = .inside,
    pipeline: u16 = 1,

    fn load(params: Params) iobench.Scenario.Load {
        return .{ .protocol = .echo, .connections = params.connections, .bytes = params.bytes, .pipeline = params.pipeline };
    }
};

/// Reads all that the client sent before it writes, so that no size can fill the buffers of both
/// directions. The replies go in one write, or Nagle's algorithm would hold back all but the first.
pub fn converse(trial: *iobench.Trial, stream: std.Io.net.Stream, load: iobench.Scenario.Load) anyerror!void {
    const messages = try trial.gpa.alloc(u8, @as(usize, load.bytes) * load.pipeline);
    defer trial.gpa.free(messages);
    var reader = stream.reader(trial.io, &.{});
    var writer = stream.writer(trial.io, &.{});
    while (true) {
        for (0..load.pipeline) |i| {
            reader.interface.readSliceAll(messages[i * load.bytes ..][0..load.bytes]) catch |err| return reader.err orelse err;
        }
        writer.interface.writeAll(messages) catch |err| return writer.err orelse err;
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
