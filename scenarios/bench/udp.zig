//! Requests and replies in datagrams.

const std = @import("std");
const iobench = @import("iobench");
const shares = @import("task/shares.zig");
const Io = std.Io;
const Udp = @This();

pub const about: iobench.Scenario = .{
    .name = "udp",
    .version = 1,
    .kind = .steady,
    .group = .servers,
    .description = "One task sends each UDP datagram back to its client, which then sends the next.",
    .why = "DNS, QUIC and games use datagrams, which take another path through a runtime than streams do.",
    .operation = "request",
    // The server's socket has room for the requests of this many clients, so none is dropped.
    .params = &.{.{ .name = "clients", .description = "how many tasks ask, each with its own socket", .max = 128 }},
    .sweeps = .{ .full = &.{ "clients=1,8,64", "threads=1,2,4,8,16" } },
    .shown = &.{"cpu_ns_per_op"},
    .gate = .{ .timed = false },
};

pub const Params = struct { clients: u8 = 8 };

const message_bytes = 64;
const Client = struct { socket: Io.net.Socket, dialogue: iobench.Dialogue };

trial: *iobench.Trial,
arena: std.heap.ArenaAllocator,
clients: std.ArrayList(Client) = .empty,
server: Io.net.Socket,
serving: Io.Group = .init,

pub fn init(self: *Udp, trial: *iobench.Trial, params: Params) !void {
    const any_port: Io.net.IpAddress = .{ .ip4 = .loopback(0) };
    self.* = .{ .trial = trial, .arena = .init(trial.gpa), .server = try any_port.bind(trial.io, .{ .mode = .dgram }) };
    errdefer self.deinit();
    const arena = self.arena.allocator();
    self.clients = try .initCapacity(arena, params.clients);
    for (0..params.clients) |index| self.clients.appendAssumeCapacity(.{
        .dialogue = try .init(arena, .echo, message_bytes, index),
        .socket = try any_port.bind(trial.io, .{ .mode = .dgram }),
    });
    try self.serving.concurrent(trial.io, serve, .{self});
}

fn serve(self: *Udp) Io.Cancelable!void {
    while (true) self.answer() catch |err| switch (err) {
        error.Canceled => return error.Canceled,
        else => return self.trial.fail(err, "answering a request", .{}),
    };
}

fn answer(self: *Udp) !void {
    var buffer: [2 * message_bytes]u8 = undefined;
    const request = try self.server.receive(self.trial.io, &buffer);
    try self.server.send(self.trial.io, &request.from, request.data);
}

fn ask(self: *Udp, index: usize, requests: u64) !void {
    const client = &self.clients.items[index];
    var buffer: [2 * message_bytes]u8 = undefined;
    for (0..requests) |_| {
        client.dialogue.advance();
        try client.socket.send(self.trial.io, &self.server.address, client.dialogue.request);
        const reply = try client.socket.receive(self.trial.io, &buffer);
        if (!reply.from.eql(&self.server.address) or !std.mem.eql(u8, reply.data, client.dialogue.reply)) {
            return self.trial.wrong("the datagram that arrived was not the one expected", .{});
        }
    }
}

pub fn run(self: *Udp, ops: u64) !u64 {
    return shares.run(self.trial, self.clients.items.len, ops, self, ask);
}

pub fn deinit(self: *Udp) void {
    self.serving.cancel(self.trial.io);
    self.server.close(self.trial.io);
    for (self.clients.items) |client| client.socket.close(self.trial.io);
    self.arena.deinit();
}
