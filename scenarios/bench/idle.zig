//! Many connections that wait for their next message.

const iobench = @import("iobench");
const echo = @import("echo.zig");
const LoadedServer = @import("server/LoadedServer.zig");

pub const about: iobench.Scenario = .{
    .name = "idle",
    .version = 1,
    .kind = .cold,
    .group = .servers,
    .description = "The outside client opens connections to the echo server, uses each once, and leaves them open.",
    .why = "Most of a server's connections are idle, so their memory decides how many it can hold.",
    .operation = "connection",
    .headline = .idle_connection_bytes,
    .params = &.{LoadedServer.param.connections},
    .sweeps = .{ .full = &.{"connections=100,1k,10k"} },
    .metrics = &.{.{ .name = "idle_connection_bytes", .label = "memory per idle connection" }},
    .shown = &.{ "cpu_ns", "peak_rss_bytes", "peak_threads" },
    .gate = .{ .sweep = "connections=200", .timed = false },
};

pub const Params = struct {
    connections: u32 = 500,

    fn load(params: Params) iobench.Scenario.Load {
        return .{ .protocol = .echo, .connections = params.connections, .bytes = 64 };
    }
};

pub fn needs(params: Params) iobench.Scenario.Needs {
    return LoadedServer.needs(.outside, params.load());
}

/// The harness reads this process's memory before the first connection and after the last.
pub fn run(trial: *iobench.Trial, params: Params) !u64 {
    var server: LoadedServer = undefined;
    try server.init(trial, echo.converse, .outside, params.load());
    defer server.deinit();
    trial.stop();
    _ = try server.run(1);
    return params.connections;
}
