//! The server of `echo`, with requests that arrive at a fixed rate.

const iobench = @import("iobench");
const echo = @import("echo.zig");
const LoadedServer = @import("server/LoadedServer.zig");
const EchoLatency = @This();

pub const about: iobench.Scenario = .{
    .name = "echo-latency",
    .version = 2,
    .kind = .steady,
    .group = .servers,
    .description = "Loads the echo server at a fixed rate, and times each reply from when its request was due.",
    .why = "Most servers run below their limit. What matters there is the slowest replies and the CPU time.",
    .operation = "request",
    .headline = .latency_typical_p99_ns,
    .params = &.{ LoadedServer.param.connections, LoadedServer.param.bytes("the size of a message"), LoadedServer.param.rate },
    .sweeps = .{
        .standard = &.{ "rate=10k,80k threads=1", "rate=40k" },
        .full = &.{"rate=5k,10k,20k,40k,80k,160k,320k"},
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
        return .{ .protocol = .echo, .connections = params.connections, .bytes = params.bytes, .rate = params.rate };
    }
};

server: LoadedServer,

pub fn needs(params: Params) iobench.Scenario.Needs {
    return LoadedServer.needs(.outside, params.load());
}

pub fn init(self: *EchoLatency, trial: *iobench.Trial, params: Params) !void {
    try self.server.init(trial, echo.converse, .outside, params.load());
}

pub fn run(self: *EchoLatency, ops: u64) !u64 {
    return self.server.run(ops);
}

pub fn deinit(self: *EchoLatency) void {
    self.server.deinit();
}
