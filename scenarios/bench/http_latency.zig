//! The server of `http`, with requests that arrive at a fixed rate.

const iobench = @import("iobench");
const http = @import("http.zig");
const LoadedServer = @import("server/LoadedServer.zig");
const HttpLatency = @This();

pub const about: iobench.Scenario = .{
    .name = "http-latency",
    .version = 2,
    .kind = .steady,
    .group = .servers,
    .description = "Loads the http server at a fixed rate, and times each reply from when its request was due.",
    .why = "Shows the slowest replies of an HTTP server that runs below its limit, and its CPU time per request.",
    .operation = "request",
    .headline = .latency_typical_p99_ns,
    .params = &.{ LoadedServer.param.connections, LoadedServer.param.bytes("the size of a body"), LoadedServer.param.rate },
    .sweeps = .{
        .full = &.{"rate=10k,20k,40k,80k,160k"},
    },
    .metrics = &.{.{ .name = "latency_typical_p99_ns", .label = "typical p99 latency" }},
    .shown = &.{ "cpu_ns_per_op", "latency_p50_ns", "latency_p99_ns", "latency_p999_ns" },
    .gate = .{ .timed = false },
};

pub const Params = struct {
    connections: u32 = 64,
    bytes: u32 = 64,
    rate: u32 = 40_000,

    fn load(params: Params) iobench.Scenario.Load {
        return .{ .protocol = .http, .connections = params.connections, .bytes = params.bytes, .rate = params.rate };
    }
};

server: LoadedServer,

pub fn needs(params: Params) iobench.Scenario.Needs {
    return LoadedServer.needs(.outside, params.load());
}

pub fn init(self: *HttpLatency, trial: *iobench.Trial, params: Params) !void {
    try self.server.init(trial, http.converse, .outside, params.load());
}

pub fn run(self: *HttpLatency, ops: u64) !u64 {
    return self.server.run(ops);
}

pub fn deinit(self: *HttpLatency) void {
    self.server.deinit();
}
