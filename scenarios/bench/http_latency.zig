//! The server of `http`, with requests that arrive at a fixed rate.

const iobench = @import("iobench");
const http = @import("http.zig");
const Workload = @import("server/Workload.zig");
const HttpLatency = @This();

pub const about: iobench.Scenario = .{
    .name = "http-latency",
    .version = 1,
    .kind = .steady,
    .group = .servers,
    .description = "Loads the http server at a fixed rate, and times each reply from when its request was due.",
    .why = "The tail of an HTTP server's latency, and its CPU a request, below its limit.",
    .operation = "request",
    .headline = .latency_p99_ns,
    .params = &.{ Workload.param.connections, Workload.param.bytes("the size of a body"), Workload.param.rate },
    .sweeps = .{
        .full = &.{"rate=10k,20k,40k,80k,160k"},
    },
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

workload: Workload,

pub fn needs(params: Params) iobench.Scenario.Needs {
    return Workload.needs(.outside, params.load());
}

pub fn init(self: *HttpLatency, trial: *iobench.Trial, params: Params) !void {
    try self.workload.init(trial, http.converse, .outside, params.load());
}

pub fn run(self: *HttpLatency, ops: u64) !u64 {
    return self.workload.run(ops);
}

pub fn deinit(self: *HttpLatency) void {
    self.workload.deinit();
}
