//! Sending a file to a file, a pipe or a socket. A runtime may answer `error.Unimplemented`, upon
//! which std copies through memory; either way the same bytes must arrive.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const kernel = @import("../fixtures/kernel.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const scene = @import("../fixtures/scene.zig");

const streaming = "Io.VTable.fileWriteFileStreaming";
const positional = "Io.VTable.fileWriteFilePositional";
const socket = "Io.VTable.netWriteFile";

pub const cases = scene.around(&(to(.positional, positional) ++ to(.streaming, streaming) ++ to(.pipe, streaming) ++ to(.socket, socket) ++ [_]Case{
    contract("copy/positional-takes-the-rest-without-a-limit", positional, copies).with(.{ .positional, &rest }),
    contract("copy/socket-entry-sends-or-declines", socket, socketEntry),
    contract("copy/from-a-pipe-to-an-offset", positional, fromPipe).with(.{.positional}),
    contract("copy/from-a-pipe-to-a-position", streaming, fromPipe).with(.{.streaming}),
    contract("copy/from-a-file-without-a-size", positional, withoutSize).onlyOnLinux(),
    contract("copy/to-an-offset-past-4-gib", positional, pastFourGib),
    customary("copy/to-an-appending-descriptor", streaming, toAppending).onlyOnPosix(),
    contract("copy/across-volumes", "Io.Dir.copyFile", acrossVolumes).prepared(sandbox.ownMounts).onlyOnLinux(),
    contract("copy/to-a-full-volume-fails", positional, toFullVolume).prepared(sandbox.ownMounts).onlyOnLinux(),
    contract("copy/to-a-full-pipe-is-canceled", streaming, canceledWhileWaiting).with(.{.pipe}),
    contract("copy/to-a-full-socket-is-canceled", socket, canceledWhileWaiting).with(.{.tcp}).onlyOnPosix(),
}));

const Sink = enum { positional, streaming, pipe, socket };

fn to(comptime sink: Sink, cites: []const u8) [4]Case {
    const name = "copy/" ++ @tagName(sink);
    return .{
        contract(name ++ "-takes-the-whole-file", cites, copies).with(.{ sink, &whole }),
        contract(name ++ "-stops-at-the-limit", cites, copies).with(.{ sink, &limited }),
        contract(name ++ "-sends-buffered-bytes-first", cites, copies).with(.{ sink, &buffered }),
        contract(name ++ "-starts-where-the-reader-is", cites, copies).with(.{ sink, &advanced }),
    };
}

const Plan = struct {
    size: usize = 5000,
    /// Waits in the writer's buffer.
    header: []const u8 = "",
    /// Bytes of the source that the reader has passed.
    skipped: usize = 0,
    /// Whether the reader holds the next bytes in its buffer.
    peeked: bool = false,
    limit: Io.Limit = .limited(1 << @min(40, @bitSizeOf(usize) - 2)),
};

const whole = [_]Plan{ .{ .size = 0 }, .{ .size = 1 }, .{ .size = 400_001, .limit = .unlimited } };
const limited = [_]Plan{ .{ .limit = .nothing }, .{ .limit = .limited(1) }, .{ .limit = .limited(4999) }, .{ .limit = .limited(5001) } };
const advanced = [_]Plan{ .{ .skipped = 7 }, .{ .skipped = 4097, .limit = .limited(100) }, .{ .skipped = 5000 } };
const rest = [_]Plan{.{ .skipped = 7, .limit = .unlimited }};
const buffered = [_]Plan{
    .{ .header = "head" },
    .{ .header = "head", .size = 0 },
    .{ .peeked = true },
    .{ .peeked = true, .size = 10 },
    .{ .peeked = true, .limit = .limited(3) },
    .{ .header = "head", .peeked = true, .skipped = 5 },
};

fn copies(t: *Context, sink: Sink, plans: []const Plan) !void {
    for (plans, 0..) |plan, index| for ([_]Io.File.Reader.Mode{ .positional, .streaming }) |mode| {
        const payload = t.randomBytes(plan.size);
        const name = scene.print(t, "plan-{d}-from-{t}", .{ index, mode });
        try scene.put(t, name, payload);
        const file = try t.dir.openFile(t.io, name, .{});
        defer file.close(t.io);
        var buffer: [64]u8 = undefined;
        var source = if (mode == .positional) file.reader(t.io, &buffer) else file.readerStreaming(t.io, &buffer);
        source.pos = plan.skipped;
        if (mode == .streaming) kernel.setPosition(t, file, plan.skipped);
        if (plan.peeked) _ = try source.interface.peek(1);
        const sent = plan.limit.slice(payload[plan.skipped..]);
        t.expectBytes(name, try std.mem.concat(t.arena, u8, &.{ plan.header, sent, "tail" }), try arrivals(t, sink, &source, plan));
        t.expectBytes("what the reader has left", payload[plan.skipped + sent.len ..], try source.interface.allocRemaining(t.arena, .unlimited));
        if (mode == .positional) kernel.expectUnmoved(t, "the position of a positional source", file);
    };
}

fn send(writer: *Io.Writer, source: *Io.File.Reader, plan: Plan) !void {
    try writer.writeAll(plan.header);
    _ = try writer.sendFileAll(source, plan.limit);
    try writer.writeAll("tail");
    try writer.flush();
}

fn arrivals(t: *Context, sink: Sink, source: *Io.File.Reader, plan: Plan) ![]const u8 {
    if (sink == .pipe or sink == .socket) {
        const channel: Channel = try .open(t, if (sink == .pipe) .pipe else .tcp);
        defer channel.reader.close(t);
        var reading = try t.io.concurrent(Channel.End.readToEnd, .{ channel.reader, t });
        try sendToEnd(t, channel.writer, source, plan);
        channel.writer.close(t);
        return reading.await(t.io);
    }
    const name = scene.print(t, "copy-{x}", .{t.random.int(u64)});
    const file = try t.dir.createFile(t.io, name, .{});
    defer file.close(t.io);
    var buffer: [4096]u8 = undefined;
    var writer = if (sink == .positional) file.writer(t.io, &buffer) else file.writerStreaming(t.io, &buffer);
    try send(&writer.interface, source, plan);
    if (sink == .positional) kernel.expectUnmoved(t, "the position of a positional destination", file);
    return scene.contents(t, name);
}

fn sendToEnd(t: *Context, end: Channel.End, source: *Io.File.Reader, plan: Plan) anyerror!void {
    var buffer: [4096]u8 = undefined;
    switch (end) {
        inline else => |handle| {
            var writer = handle.writer(t.io, &buffer);
            send(&writer.interface, source, plan) catch |err| return writer.err orelse (source.err orelse err);
        },
    }
}

/// Zig 0.16 never calls the entry, so it is called here.
fn socketEntry(t: *Context) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.reader.close(t);
    var source = (try scene.openFile(t, .read_only)).reader(t.io, &.{});
    defer source.file.close(t.io);
    const result: anyerror!usize = t.io.vtable.netWriteFile(t.io.userdata, channel.writer.handle(), "head", &source, .limited(6));
    channel.writer.close(t);
    const count = result catch |err| if (err == error.Unimplemented) 0 else return err;
    t.expect(count <= 10, "sent {d} bytes of 10", .{count});
    t.expectBytes("what arrived", "head012345"[0..count], try channel.reader.readToEnd(t));
    t.expectEqual("the reader's position", count -| 4, source.logicalPos());
}

fn fromPipe(t: *Context, sink: Sink) !void {
    const channel: Channel = try .open(t, .pipe);
    defer channel.reader.close(t);
    const payload = t.randomBytes(200_000);
    var source = channel.reader.file.readerStreaming(t.io, &.{});
    var copying = try t.startBlocked(arrivals, .{ t, sink, &source, .{} });
    try channel.writer.writeAllAndClose(t, payload);
    t.expectBytes("the copy", try std.mem.concat(t.arena, u8, &.{ payload, "tail" }), try copying.await(t.io));
}

/// Files in /proc have contents but report a size of 0.
fn withoutSize(t: *Context) !void {
    var source = (try t.dir.openFile(t.io, "/proc/sys/kernel/ostype", .{})).reader(t.io, &.{});
    defer source.file.close(t.io);
    t.expectBytes("the copy", "Linux\ntail", try arrivals(t, .positional, &source, .{}));
}

fn pastFourGib(t: *Context) !void {
    var source = (try scene.openFile(t, .read_write)).reader(t.io, &.{});
    defer source.file.close(t.io);
    kernel.makeSparse(t, "file");
    try source.file.writePositionalAll(t.plain, "far ", scene.far);
    try source.seekTo(scene.far);
    var buffer: [64]u8 = undefined;
    var writer = (try t.dir.createFile(t.io, "copy", .{ .read = true })).writer(t.io, &buffer);
    defer writer.file.close(t.io);
    kernel.makeSparse(t, "copy");
    try writer.seekTo(scene.far + 1);
    try send(&writer.interface, &source, .{ .limit = .limited(50) });
    t.expectBytes("the copy", "\x00far tail", buffer[0..try writer.file.readPositionalAll(t.plain, &buffer, scene.far)]);
}

/// Linux refuses `sendfile` and `copy_file_range` for it.
fn toAppending(t: *Context) !void {
    var source = (try scene.openFile(t, .read_only)).reader(t.io, &.{});
    defer source.file.close(t.io);
    var buffer: [64]u8 = undefined;
    var writer = kernel.open(t, "full/inner", .{ .ACCMODE = .WRONLY, .APPEND = true }).writerStreaming(t.io, &buffer);
    defer writer.file.close(t.io);
    try send(&writer.interface, &source, .{});
    scene.expectContents(t, "full/inner", "inner" ++ scene.digits ++ "tail");
}

fn acrossVolumes(t: *Context) !void {
    const volume = try sandbox.mountVolume(t, "");
    defer volume.close(t.plain);
    try t.dir.copyFile("file", volume, "copy", t.io, .{});
    scene.expectContents(t, "volume/copy", scene.digits);
}

fn toFullVolume(t: *Context) !void {
    const volume = try sandbox.mountVolume(t, "size=256k");
    defer volume.close(t.plain);
    try scene.put(t, "volume/big", t.randomBytes(190_000));
    var source = (try volume.openFile(t.io, "big", .{})).reader(t.io, &.{});
    defer source.file.close(t.io);
    var buffer: [4096]u8 = undefined;
    var writer = (try volume.createFile(t.io, "copy", .{})).writer(t.io, &buffer);
    defer writer.file.close(t.io);
    t.expectError(error.WriteFailed, send(&writer.interface, &source, .{}));
    t.expectError(error.NoSpaceLeft, writer.write_file_err orelse (writer.err orelse error.WriteFailed));
}

fn canceledWhileWaiting(t: *Context, kind: Channel.Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.close(t);
    var source = (try scene.openFile(t, .read_write)).reader(t.io, &.{});
    defer source.file.close(t.io);
    const size = 4 * Channel.overfull(t).len;
    try source.file.setLength(t.plain, size);
    source.size = size;
    try t.expectCanceledDuring(sendToEnd, .{ t, channel.writer, &source, .{} });
}
