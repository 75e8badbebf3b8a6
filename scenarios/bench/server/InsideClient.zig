//! The client on the runtime under test: a task for each connection, with one request in flight.

const std = @import("std");
const iobench = @import("iobench");
const Connection = @import("Connection.zig");
const Io = std.Io;
const Trial = iobench.Trial;
const InsideClient = @This();

trial: *Trial,
arena: std.heap.ArenaAllocator,
callers: std.ArrayList(Caller) = .empty,
tasks: Io.Group = .init,
/// Each task puts how many replies it got, once it has done its share.
answered: Io.Queue(u64) = undefined,

const Caller = struct {
    connection: Connection,
    /// How many requests to make next. Tasks outlive a slice, as a real client's would.
    shares: Io.Queue(u64),
    share_slot: [1]u64 = undefined,
};

pub fn init(trial: *Trial) InsideClient {
    return .{ .trial = trial, .arena = .init(trial.gpa) };
}

pub fn connect(client: *InsideClient, address: Io.net.IpAddress, load: iobench.Scenario.Load) !void {
    const trial = client.trial;
    const arena = client.arena.allocator();
    client.callers = try .initCapacity(arena, load.connections);
    client.answered = .init(try arena.alloc(u64, load.connections));
    for (0..load.connections) |index| {
        var connection: Connection = try .init(arena, load, index);
        try connection.connect(trial.io, address);
        const caller = client.callers.addOneAssumeCapacity();
        caller.* = .{ .connection = connection, .shares = .init(&caller.share_slot) };
        // Waiting for a reply keeps the server's backlog from filling.
        try caller.connection.exchange(trial);
        try client.tasks.concurrent(trial.io, work, .{ client, caller });
    }
}

fn work(client: *InsideClient, caller: *Caller) void {
    const io = client.trial.io;
    while (caller.shares.getOne(io)) |share| {
        var replies: u64 = 0;
        while (replies < share) : (replies += caller.connection.dialogue.pipeline) {
            caller.connection.exchange(client.trial) catch |err| {
                client.trial.fail(err, "making a request", .{});
                return client.answered.close(io);
            };
        }
        client.answered.putOne(io, replies) catch return;
    } else |_| {}
}

/// Gives every connection an equal share of at least `requests`, and returns how many were made.
pub fn run(client: *InsideClient, requests: u64) !u64 {
    const io = client.trial.io;
    const callers = client.callers.items;
    const share = try std.math.divCeil(u64, requests, callers.len);
    for (callers) |*caller| try caller.shares.putOne(io, share);
    var total: u64 = 0;
    for (callers) |_| total += try client.answered.getOne(io);
    return total;
}

pub fn deinit(client: *InsideClient) void {
    client.tasks.cancel(client.trial.io);
    for (client.callers.items) |caller| caller.connection.stream.close(client.trial.io);
    client.arena.deinit();
}
