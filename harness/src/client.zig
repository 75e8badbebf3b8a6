//! The outside client: one program that loads every runtime's server in the same way. It speaks
//! the worker protocol, and connects to loopback ports alone.

const std = @import("std");
const Channel = @import("worker/Channel.zig");
const params = @import("worker/params.zig");
const Dialogue = @import("scenario/Dialogue.zig");
const Load = @import("client/Load.zig");
const Response = @import("client/Response.zig");
const Socket = @import("client/Socket.zig");

const Options = struct {
    @"--commands": u31 = 0,
    @"--replies": u31 = 1,
    /// Ignored: the client makes no threads.
    @"--real-user": u32 = 0,
    port: u16 = 0,
    /// These two are those of `Socket.Address`.
    host: u24 = 1,
    ipv6: u1 = 0,
    /// All of an HTTP request for a user's server, in place of `protocol`.
    request: []const u8 = "",
    /// Zero for a server that needs no telling when a slice starts and ends.
    control_port: u16 = 0,
    protocol: Dialogue.Protocol = .echo,
    connections: u32 = 1,
    bytes: u32 = 64,
    pipeline: u16 = 1,
    rate: u32 = 0,
    waiting: Load.Waiting = .sleep,
};

pub fn main(init: std.process.Init.Minimal) void {
    var options: Options = .{};
    var channel: Channel = .{ .commands = 0, .replies = 1 };
    var words = init.args.iterate();
    _ = words.skip();
    while (words.next()) |word| {
        params.assign(Options, &options, word) catch channel.fail(.crash, "bad argument '{s}'", .{word});
        channel = .{ .commands = options.@"--commands", .replies = options.@"--replies" };
    }
    const control = if (options.control_port == 0) null else Socket.connect(.{ .port = options.control_port }) catch |err|
        fail(&channel, err);
    var arena: std.heap.ArenaAllocator = .init(std.heap.page_allocator);
    const address: Socket.Address = .{ .port = options.port, .host = options.host, .is_ipv6 = options.ipv6 == 1 };
    const load = Load.create(arena.allocator(), address, options.connections, options.waiting) catch |err|
        fail(&channel, err);
    serveSlices(arena.allocator(), &channel, load, options, control) catch |err| {
        // This ends the server's slice, so that it can report a failure of its own first.
        if (control) |socket| socket.close();
        if (err == error.StatusChanged) {
            channel.fail(.wrong, "under load, the server's answer changed to status {d}", .{load.answer.?.status});
        }
        fail(&channel, err);
    };
}

fn serveSlices(arena: std.mem.Allocator, channel: *Channel, load: *Load, options: Options, control: ?Socket) !void {
    for (0..options.connections) |index| try load.connect(try exchange(arena, options, index));
    try load.finish();
    if (control) |socket| try socket.signal();
    channel.send(.{ .event = "ready" });

    while (channel.nextSlice()) |ops| {
        if (control) |socket| try socket.awaitSignal();
        const batches = try std.math.divCeil(u64, ops, options.pipeline);
        const wall_ns = try load.run(batches, options.rate);
        if (control) |socket| try socket.signal();
        channel.send(.{
            .event = "result",
            .ops = batches * options.pipeline,
            .wall_ns = wall_ns,
            .user_cpu_ns = 0,
            .system_cpu_ns = 0,
            .metrics = .{.{ .name = "idle_ns", .value = load.idle_ns }},
            .answer = load.answer,
            .histograms = .{
                .{ .name = "latency", .buckets = &load.latency },
                .{ .name = "client_lag", .buckets = &load.lag },
            },
        });
    }
    channel.send(.{ .event = "end" });
}

fn exchange(arena: std.mem.Allocator, options: Options, index: usize) !Load.Exchange {
    if (options.request.len == 0) {
        return .{ .exact = try .initPipelined(arena, options.protocol, options.bytes, options.pipeline, index) };
    }
    const response: Response = .{ .head = try .initCapacity(arena, Response.head_max) };
    return .{ .http = .{ .request = options.request, .response = response } };
}

fn fail(channel: *Channel, err: anyerror) noreturn {
    switch (err) {
        error.WrongReply => channel.fail(.wrong, "the message that arrived was not the one expected", .{}),
        error.NotHttp => channel.fail(.wrong, "the server's reply is not an HTTP/1 response", .{}),
        error.Closed => channel.fail(.wrong, "the server closed or refused a connection", .{}),
        error.OutOfMemory, error.SystemResources => channel.fail(.limit, "the client failed: {t}", .{err}),
        else => channel.fail(.crash, "the client failed: {t}", .{err}),
    }
}

test {
    _ = Response;
}
