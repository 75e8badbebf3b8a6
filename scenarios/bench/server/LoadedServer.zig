//! A server with its client, inside the worker or outside it: what the server scenarios share.

const std = @import("std");
const iobench = @import("iobench");
const Scenario = iobench.Scenario;
const InsideClient = @import("InsideClient.zig");
const OutsideClient = @import("OutsideClient.zig");
const Server = @import("Server.zig");
const LoadedServer = @This();

server: Server,
client: union(Place) { inside: InsideClient, outside: OutsideClient },

pub const Place = enum { inside, outside };

/// Entries for `about.params`.
pub const param = struct {
    /// One address has about 28,000 ports to connect from.
    pub const connections: Scenario.Param = .{ .name = "connections", .description = "how many are open at once", .max = 25_000 };
    pub const client: Scenario.Param = .{ .name = "client", .description = "tasks inside the worker, or a separate process" };
    pub const rate: Scenario.Param = .{
        .name = "rate",
        .description = "requests per second",
        .min = 100,
        .max = 10_000_000,
    };

    pub fn bytes(description: []const u8) Scenario.Param {
        return .{ .name = "bytes", .description = description, .bytes = true, .max = 16 << 20 };
    }
};

pub fn needs(place: Place, load: Scenario.Load) Scenario.Needs {
    const connections: u64 = load.connections;
    const bytes = @as(u64, load.bytes) * load.pipeline;
    const request_ns = (7 + @as(u64, load.pipeline)) * std.time.ns_per_us + bytes / 2;
    var needed: Scenario.Needs = .{
        .time_ns = connections * (100 * std.time.ns_per_us + request_ns),
        // Each connection makes a few requests in a slice, so that its start and end weigh little.
        .slice_ns = @max(8 * std.time.ns_per_ms, 3 * connections * request_ns),
        .memory_bytes = connections * (3 * bytes + 8192),
        .descriptors = if (place == .inside) 2 * connections else connections,
        .client = if (place == .outside) load else null,
    };
    if (load.rate > 0) {
        // Enough for a p99, but so few that most slices meet no pause of the host.
        const requests: u64 = @max(100, @min(300, load.rate / 50, std.time.ns_per_s / 10 / request_ns));
        needed.slices = 40;
        needed.slice_ops = requests;
        needed.slice_ns = requests * @max(request_ns, std.time.ns_per_s / load.rate);
    }
    return needed;
}

pub fn init(
    self: *LoadedServer,
    trial: *iobench.Trial,
    comptime converse: Server.Converse,
    place: Place,
    load: Scenario.Load,
) !void {
    try self.server.start(trial, converse, load);
    errdefer self.server.stop();
    const address = self.server.listener.socket.address;
    switch (place) {
        .outside => self.client = .{ .outside = try .invite(trial, address) },
        .inside => {
            self.client = .{ .inside = .init(trial) };
            errdefer self.client.inside.deinit();
            try self.client.inside.connect(address, load);
        },
    }
}

pub fn run(self: *LoadedServer, requests: u64) !u64 {
    switch (self.client) {
        .inside => |*client| return client.run(requests),
        .outside => |client| client.run(),
    }
    return requests;
}

pub fn deinit(self: *LoadedServer) void {
    self.server.stop();
    switch (self.client) {
        inline else => |*client| client.deinit(),
    }
}
