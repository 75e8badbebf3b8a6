//! Data that passes through tasks, a child process, a socket and a file on its way.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const process = std.process;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const Channel = @import("../fixtures/Channel.zig");
const children = @import("../fixtures/children.zig");
const kernel = @import("../fixtures/kernel.zig");
const scene = @import("../fixtures/scene.zig");
const sockets = @import("../fixtures/sockets.zig");

pub const cases = [_]Case{
    contract("pipeline/carries-every-byte", "Io.Group", carriesEveryByte),
    contract("pipeline/is-canceled-midway", "Io.Group.cancel", canceledMidway).onlyOnPosix(),
    contract("pipeline/of-three-children", "process.spawn", threeChildren).onlyOnPosix(),
    contract("pipeline/proxy-serves-many-connections", "Io.net.Server", proxy),
};

/// Copies until `from` ends, and then closes `to`, so that the end travels on.
fn pump(t: *Context, from: Channel.End, to: Channel.End) Io.Cancelable!void {
    defer to.close(t);
    copy(t, from, to) catch |err| switch (err) {
        error.Canceled => return error.Canceled,
        else => t.fail("a stage of the pipeline failed: {t}", .{err}),
    };
}

fn copy(t: *Context, from: Channel.End, to: Channel.End) anyerror!void {
    var buffer: [10_007]u8 = undefined;
    while (true) {
        const count = from.read(t, &buffer) catch |err| return if (err == error.EndOfStream) {} else err;
        try to.writeAll(t, buffer[0..count]);
    }
}

/// input -> child -> TCP -> Unix socket -> output
const Pipeline = struct {
    child: process.Child,
    sources: [4]Channel.End,
    stages: Io.Group = .init,

    fn start(pipeline: *Pipeline, t: *Context, input: Channel.End, output: Channel.End) !void {
        const child = try process.spawn(t.io, .{ .argv = t.command("relay", &.{}), .stdin = .pipe, .stdout = .pipe });
        const tcp: Channel = try .open(t, .tcp);
        const unix: Channel = try .open(t, .unix);
        pipeline.* = .{ .child = child, .sources = .{ input, .{ .file = child.stdout.? }, tcp.reader, unix.reader } };
        pipeline.child.stdin = null;
        pipeline.child.stdout = null;
        for (pipeline.sources, [_]Channel.End{ .{ .file = child.stdin.? }, tcp.writer, unix.writer, output }) |from, to| {
            try pipeline.stages.concurrent(t.io, pump, .{ t, from, to });
        }
    }

    fn deinit(pipeline: *Pipeline, t: *Context) void {
        pipeline.child.kill(t.io);
        for (pipeline.sources) |source| source.close(t);
    }
};

fn carriesEveryByte(t: *Context) !void {
    const payload = t.randomBytes(2 * Channel.overfull_len);
    try scene.put(t, "input", payload);
    var pipeline: Pipeline = undefined;
    try pipeline.start(t, .{ .file = try t.dir.openFile(t.io, "input", .{}) }, .{ .file = try t.dir.createFile(t.io, "output", .{}) });
    defer pipeline.deinit(t);
    try pipeline.stages.await(t.io);
    t.expect(std.mem.eql(u8, payload, scene.contents(t, "output")), "the output differs from the input", .{});
}

/// The input never ends and the output is not drained, so the stages come to wait in their writes.
fn canceledMidway(t: *Context) !void {
    const output: Channel = try .open(t, .pipe);
    defer output.reader.close(t);
    var pipeline: Pipeline = undefined;
    try pipeline.start(t, .{ .file = try t.dir.openFile(t.io, "/dev/zero", .{}) }, output.writer);
    defer pipeline.deinit(t);
    try output.reader.expectNext(t, scene.repeat(t, "\x00", 100_000));
    t.settle();
    pipeline.stages.cancel(t.io);
    t.expect(std.mem.allEqual(u8, try output.reader.readToEnd(t), 0), "the output holds bytes that were never put in", .{});
}

fn threeChildren(t: *Context) !void {
    const payload = t.randomBytes(300_000);
    try scene.put(t, "input", payload);
    var input = try t.dir.openFile(t.io, "input", .{});
    var stages: [3]process.Child = undefined;
    for (&stages) |*stage| {
        stage.* = try process.spawn(t.io, .{ .argv = t.command("relay", &.{}), .stdin = .{ .file = input }, .stdout = .pipe });
        input.close(t.io);
        input = stage.stdout.?;
        stage.stdout = null;
        // A child expects its input to block, whichever mode the runtime prefers for its own end.
        kernel.makeBlocking(t, &input);
    }
    defer input.close(t.io);
    t.expectBytes("the output", payload, try Channel.End.readToEnd(.{ .file = input }, t));
    for (&stages) |*stage| try children.expectTerm(t, .{ .exited = 0 }, stage);
}

fn proxy(t: *Context) !void {
    var front = try sockets.listen(t, .ip4);
    defer front.deinit(t.io);
    var clients: [12]Io.Future(anyerror!void) = undefined;
    for (&clients) |*client| client.* = try t.io.concurrent(sendAndCompare, .{ t, front.socket.address, t.randomBytes(60_000) });
    var relays: [clients.len]Io.Future(anyerror!void) = undefined;
    for (&relays) |*relay| relay.* = try t.io.concurrent(relayToEcho, .{ t, try front.accept(t.io), try Channel.open(t, .unix) });
    for (&clients, &relays) |*client, *relay| {
        try client.await(t.io);
        try relay.await(t.io);
    }
}

fn copyAndShutDown(t: *Context, from: Channel.End, to: Channel.End) anyerror!void {
    try copy(t, from, to);
    try to.stream.shutdown(t.io, .send);
}

fn relayToEcho(t: *Context, stream: net.Stream, back: Channel) anyerror!void {
    const client: Channel.End = .{ .stream = stream };
    defer client.close(t);
    defer back.close(t);
    var upstream = try t.io.concurrent(copyAndShutDown, .{ t, client, back.writer });
    var echo = try t.io.concurrent(copyAndShutDown, .{ t, back.reader, back.reader });
    try copyAndShutDown(t, back.writer, client);
    try upstream.await(t.io);
    try echo.await(t.io);
}

fn sendAndCompare(t: *Context, address: net.IpAddress, payload: []const u8) anyerror!void {
    const end: Channel.End = .{ .stream = try sockets.connect(t, address) };
    defer end.close(t);
    var reading = try t.io.concurrent(Channel.End.expectNext, .{ end, t, payload });
    try end.writeAll(t, payload);
    try end.stream.shutdown(t.io, .send);
    try reading.await(t.io);
    end.expectEnd(t);
}
