//! Bulk data over TCP, in one direction.

const std = @import("std");
const iobench = @import("iobench");
const shares = @import("task/shares.zig");
const Connection = @import("server/Connection.zig");
const LoadedServer = @import("server/LoadedServer.zig");
const Server = @import("server/Server.zig");
const Stream = @This();

pub const about: iobench.Scenario = .{
    .name = "stream",
    .version = 1,
    .kind = .steady,
    .group = .servers,
    .description = "On each TCP connection one task writes blocks without pause, and another reads and checks them.",
    .why = "Downloads, backups and proxies move bulk data, where full buffers and short writes are normal.",
    .operation = "block",
    .headline = .bytes_per_s,
    .params = &.{ LoadedServer.param.connections, LoadedServer.param.bytes("the size of a block") },
    .sweeps = .{
        .quick = &.{"connections=1,8"},
        .full = &.{ "connections=1,8,64 bytes=4K,64K,1M", "connections=8 threads=1,2,4,8,16" },
    },
    .shown = &.{"cpu_ns_per_gb"},
    .gate = .{ .timed = false },
};

pub const Params = struct {
    connections: u32 = 1,
    bytes: u32 = 64 << 10,
};

pub fn needs(params: Params) iobench.Scenario.Needs {
    const connections: u64 = params.connections;
    return .{
        .time_ns = connections * 100 * std.time.ns_per_us,
        .slice_ns = @max(6 * std.time.ns_per_ms, connections * (10 * std.time.ns_per_us + params.bytes)),
        .memory_bytes = connections * 3 * params.bytes,
        .descriptors = 2 * connections,
    };
}

trial: *iobench.Trial,
arena: std.heap.ArenaAllocator,
/// Each sender is followed by its receiver.
ends: std.ArrayList(Connection) = .empty,

pub fn init(self: *Stream, trial: *iobench.Trial, params: Params) !void {
    const io = trial.io;
    self.* = .{ .trial = trial, .arena = .init(trial.gpa) };
    errdefer self.deinit();
    const arena = self.arena.allocator();
    self.ends = try .initCapacity(arena, 2 * params.connections);
    var listener = try Server.listen(io);
    defer listener.deinit(io);
    const load: iobench.Scenario.Load = .{ .protocol = .echo, .connections = params.connections, .bytes = params.bytes };
    for (0..2 * params.connections) |index| {
        var end: Connection = try .init(arena, load, index / 2);
        if (index % 2 == 0) try end.connect(io, listener.socket.address) else end.stream = try listener.accept(io);
        self.ends.appendAssumeCapacity(end);
    }
}

fn transfer(self: *Stream, index: usize, blocks: u64) !void {
    const end = &self.ends.items[index];
    for (0..blocks) |_| {
        end.dialogue.advance();
        (if (index % 2 == 0) end.send(self.trial) else end.receive(self.trial)) catch |err| {
            self.trial.fail(err, "moving a block", .{});
            // Otherwise the other end would wait for ever.
            return self.ends.items[index - index % 2].stream.shutdown(self.trial.io, .send);
        };
    }
}

pub fn run(self: *Stream, ops: u64) !u64 {
    const blocks = try shares.run(self.trial, self.ends.items.len, 2 * ops, self, transfer) / 2;
    self.trial.metric("bytes", blocks * self.ends.items[0].inbox.len);
    return blocks;
}

pub fn deinit(self: *Stream) void {
    // The server's ends first: the side that closes first keeps its port for a minute.
    while (self.ends.pop()) |end| end.stream.close(self.trial.io);
    self.arena.deinit();
}
