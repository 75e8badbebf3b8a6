//! A TCP connect scan of ports that the harness holds.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;
const Trial = iobench.Trial;

pub const about: iobench.Scenario = .{
    .name = "portscan",
    .version = 1,
    .kind = .cold,
    .group = .servers,
    .description = "Connects to each port of a simulated distant host, of which three are open.",
    .why = "Shows how much faster it is to wait for all answers at once, and how many threads it takes.",
    .operation = "port",
    .headline = .wall_ns,
    .paced = true,
    .params = &.{
        // Below the ephemeral ports, where the scan could meet its own sockets.
        .{ .name = "ports", .description = "how many ports", .max = 30_000 },
        .{
            .name = "delay",
            .description = "a packet's time each way",
            .min = 0,
            .max = 250 * std.time.ns_per_ms,
        },
        .{ .name = "mode", .description = "one port after another, or a task for each port" },
    },
    .sweeps = .{
        .quick = &.{"mode=loop,concurrent"},
        .standard = &.{ "mode=loop threads=1", "mode=concurrent" },
        .full = &.{"mode=loop,concurrent delay=0,1ms,5ms"},
    },
    .shown = &.{ "cpu_ns", "peak_rss_bytes", "peak_threads" },
    .gate = .{ .sweep = "ports=100 delay=1ms", .timed = false },
    .published = true,
};

pub const Params = struct {
    ports: u16 = 1000,
    delay: Io.Duration = .fromMilliseconds(5),
    mode: enum { loop, concurrent } = .concurrent,
};

pub fn needs(params: Params) iobench.Scenario.Needs {
    const ports: u64 = params.ports;
    const delay_ns: u64 = @intCast(params.delay.nanoseconds);
    const round_trips = if (params.mode == .loop) ports else 1;
    return .{
        .time_ns = round_trips * 2 * delay_ns + ports * 200 * std.time.ns_per_us,
        .descriptors = if (params.mode == .loop) 1 else ports,
        .host = .{ .ports = params.ports, .delay_ns = delay_ns },
    };
}

const State = enum { unknown, open, closed };

fn probe(trial: *Trial, port: u16, state: *State) void {
    var address: Io.net.IpAddress = .{ .ip4 = trial.host.?.address };
    address.setPort(port);
    const stream = address.connect(trial.io, .{ .mode = .stream }) catch |err| {
        if (err != error.ConnectionRefused) {
            return trial.fail(err, "connecting to port {d}", .{port});
        }
        state.* = .closed;
        return;
    };
    stream.close(trial.io);
    state.* = .open;
}

pub fn run(trial: *Trial, params: Params) !u64 {
    const host = trial.host orelse return error.NoHostGiven;
    const states = try trial.gpa.alloc(State, params.ports);
    defer trial.gpa.free(states);
    @memset(states, .unknown);

    var group: Io.Group = .init;
    defer group.cancel(trial.io);
    for (states, host.address.port..) |*state, port| switch (params.mode) {
        .loop => probe(trial, @intCast(port), state),
        .concurrent => try group.concurrent(trial.io, probe, .{ trial, @intCast(port), state }),
    };
    try group.await(trial.io);
    trial.stop();

    for (states, host.address.port..) |state, port| {
        const is_open = std.mem.findScalar(u16, host.open_ports, @intCast(port)) != null;
        const truth: State = if (is_open) .open else .closed;
        if (state != truth) {
            return trial.wrong("port {d} is {t} but was found {t}", .{ port, truth, state });
        }
    }
    trial.metric("open_ports", std.mem.countScalar(State, states, .open));
    return params.ports;
}
