//! A new TCP connection for every request.

const std = @import("std");
const iobench = @import("iobench");
const shares = @import("task/shares.zig");
const Connection = @import("server/Connection.zig");
const Server = @import("server/Server.zig");
const Io = std.Io;
const Trial = iobench.Trial;
const Churn = @This();

pub const about: iobench.Scenario = .{
    .name = "churn",
    .version = 1,
    .kind = .steady,
    .group = .servers,
    .description = "Clients connect, make one request and close. The server starts a task for each connection.",
    .why = "Without keep-alive, a server spends its time on connecting, accepting, starting tasks and closing.",
    .operation = "connection",
    .params = &.{.{ .name = "clients", .description = "how many connect at once", .max = 128 }},
    .sweeps = .{ .full = &.{ "clients=1,8,64", "threads=1,2,4,8,16" } },
    .shown = &.{"cpu_ns_per_op"},
    .gate = .{ .timed = false },
};

pub const Params = struct { clients: u16 = 8 };

const message_bytes = 64;

pub fn needs(params: Params) iobench.Scenario.Needs {
    const clients: u64 = params.clients;
    return .{ .slice_ns = clients * 300 * std.time.ns_per_us, .descriptors = 2 * clients };
}

trial: *Trial,
arena: std.heap.ArenaAllocator,
clients: []Connection = &.{},
server: Server = undefined,

pub fn init(self: *Churn, trial: *Trial, params: Params) !void {
    const load: iobench.Scenario.Load = .{ .protocol = .echo, .connections = params.clients, .bytes = message_bytes };
    self.* = .{ .trial = trial, .arena = .init(trial.gpa) };
    errdefer self.arena.deinit();
    self.clients = try self.arena.allocator().alloc(Connection, params.clients);
    for (self.clients, 0..) |*client, index| client.* = try .init(self.arena.allocator(), load, index);
    try self.server.start(trial, answerOnce, load);
}

fn answerOnce(trial: *Trial, stream: Io.net.Stream, _: iobench.Scenario.Load) anyerror!void {
    var message: [message_bytes]u8 = undefined;
    var reader = stream.reader(trial.io, &.{});
    var writer = stream.writer(trial.io, &.{});
    reader.interface.readSliceAll(&message) catch |err| return reader.err orelse err;
    writer.interface.writeAll(&message) catch |err| return writer.err orelse err;
}

fn visit(self: *Churn, index: usize, times: u64) !void {
    const io = self.trial.io;
    const client = &self.clients[index];
    for (0..times) |_| {
        try client.connect(io, self.server.listener.socket.address);
        defer client.stream.close(io);
        try client.exchange(self.trial);
        var reader = client.stream.reader(io, &.{});
        const more = reader.interface.readSliceShort(client.inbox) catch return reader.err.?;
        if (more > 0) return self.trial.wrong("data followed the reply", .{});
        // The server has closed, so the kernel answers this with a reset. After a normal close, each
        // connection would stay in TIME_WAIT for a minute, and fill the host's tables.
        try client.send(self.trial);
    }
}

pub fn run(self: *Churn, ops: u64) !u64 {
    return shares.run(self.trial, self.clients.len, ops, self, visit);
}

pub fn deinit(self: *Churn) void {
    self.server.stop();
    self.arena.deinit();
}
