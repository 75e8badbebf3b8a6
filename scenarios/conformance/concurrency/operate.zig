//! Single operations, with and without a timeout, and Zig 0.17's socket operations in a batch.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const linux = conformance.posix.linux;
const customary = conformance.customary;
const contract = conformance.contract;
const Channel = @import("../fixtures/Channel.zig");
const Datagrams = @import("../fixtures/Datagrams.zig");
const tasks = @import("tasks.zig");
const Counter = tasks.Counter;
const Route = @import("../fixtures/route.zig").Route;
const Pipe = @import("Pipe.zig");
const vectors = @import("../fixtures/vectors.zig");
const sockets = @import("../fixtures/sockets.zig");
const scene = @import("../fixtures/scene.zig");
const kernel = @import("../fixtures/kernel.zig");

pub const cases = [_]Case{
    contract("operate/ioctl-passes-its-argument", "Io.Operation.DeviceIoControl", ioctlArgument).onlyOnLinux(),
    contract("operate/ioctl-returns-negative-errno", "Io.Operation.DeviceIoControl.Result", ioctlErrno).onlyOnLinux(),
    contract("operate/ioctl-is-a-cancelation-point", "Io.operate", ioctlCanceled).onlyOnLinux(),
    contract("operate/read-in-time", "Io.operateTimeout", readInTime),
    contract("operate/write-in-time", "Io.operateTimeout", writeInTime).onlyOnLinux(),
    contract("operate/timed-read-of-a-file-moves-its-position", "Io.operateTimeout", timedFileRead),
    contract("operate/timed-read-sees-the-end", "Io.operateTimeout", timedEnd),
    contract("operate/timed-out-read-takes-nothing-later", "Io.operateTimeout", abandonedRead).with(.{.timeout}),
    contract("operate/canceled-timed-read-takes-nothing-later", "Io.operateTimeout", abandonedRead).with(.{.cancel}),
    contract("operate/timed-out-write-writes-nothing-later", "Io.operateTimeout", abandonedWrite).onlyOnLinux(),
    contract("operate/large-write-keeps-to-its-timeout", "Io.operateTimeout", largeWrite).onlyOnLinux(),
    contract("operate/timeout-racing-data-loses-nothing", "Io.operateTimeout", timeoutRacesData),
    contract("operate/tens-of-thousands-in-turn", "Io.operate", tasks.repeated).with(.{writeAndRead}),
    customary("operate/timeouts-leave-nothing-behind", "Io.operateTimeout", timeoutsLeak),
    contract("operate/socket-read-times-out-and-then-succeeds", "Io.Operation.NetRead", socketRead).whereDeclared(),
    contract("operate/socket-write-times-out-when-full", "Io.Operation.NetWrite", socketWrite).whereDeclared(),
} ++ tasks.forEachStart(&.{
    contract("batch/writes-and-reads-a-socket", "Io.Operation.NetWrite", socketsInBatch).whereDeclared(),
    contract("batch/sends-datagrams", "Io.Operation.NetSend", sendInBatch).whereDeclared(),
}) ++
    streaming(.timed, "operate/timed-") ++ streaming(.batched, "batch/async-") ++
    receiving(.direct, "operate/") ++ receiving(.timed, "operate/timed-") ++ receiving(.batched, "batch/async-");

fn ioctl(io: Io, file: Io.File, code: u32, arg: *c_int) Io.Cancelable!i32 {
    return (try io.operate(.{ .device_io_control = .{ .file = file, .code = code, .arg = arg } })).device_io_control;
}

fn ioctlArgument(t: *Context) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    for (0..3) |held| {
        var available: c_int = -1;
        t.expectEqual("the result", 0, try ioctl(t.io, pipe.reader, linux.T.FIONREAD, &available));
        t.expectEqual("bytes available", held, @as(usize, @intCast(available)));
        try pipe.put("x");
    }
}

fn ioctlErrno(t: *Context) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    var unused: c_int = 0;
    t.expectEqual(
        "a terminal's ioctl on a pipe",
        -@as(i32, @intFromEnum(std.posix.E.NOTTY)),
        try ioctl(t.io, pipe.reader, linux.T.IOCGPGRP, &unused),
    );
}

fn ioctlCanceled(t: *Context) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    var available: c_int = 0;
    try t.expectCanceledBefore(ioctl, .{ t.io, pipe.reader, linux.T.FIONREAD, &available });
    t.expectEqual(
        "the result under protection",
        0,
        try try t.whileProtected(ioctl, .{ t.io, pipe.reader, linux.T.FIONREAD, &available }),
    );
}

fn within(t: *Context, operation: Io.Operation, limit: Io.Duration) Io.OperateTimeoutError!Io.Operation.Result {
    return t.io.operateTimeout(operation, t.timeout(.awake_duration, limit));
}

const brief: Io.Duration = .fromMilliseconds(3);

fn readInTime(t: *Context) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    var buffer: [8]u8 = undefined;
    var reader = try t.startBlocked(within, .{ t, pipe.reading(&buffer), tasks.hour });
    try pipe.put("data");
    try pipe.expectTaken("data", buffer[0..try (try reader.await(t.io)).file_read_streaming]);
}

fn writeInTime(t: *Context) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    try pipe.fill();
    var writer = try t.startBlocked(within, .{ t, pipe.writing("more"), tasks.hour });
    const first = try pipe.drain();
    const written = try (try writer.await(t.io)).file_write_streaming;
    t.expectEqual("bytes that came through", Pipe.capacity + written, first + try pipe.drain());
}

fn timedFileRead(t: *Context) !void {
    try t.dir.writeFile(t.plain, .{ .sub_path = "file", .data = "abcdef" });
    const file = try t.dir.openFile(t.io, "file", .{});
    defer file.close(t.io);
    for ([_][]const u8{ "ab", "cd", "ef" }) |expected| {
        var halves: [2][1]u8 = undefined;
        const data: []const []u8 = &.{ &halves[0], &halves[1] };
        const result = try within(t, .{ .file_read_streaming = .{ .file = file, .data = data } }, tasks.hour);
        var len = try result.file_read_streaming;
        while (len < halves.len) len += try file.readStreaming(t.io, data[len..]);
        t.expectBytes("the bytes read", expected, std.mem.asBytes(&halves));
    }
}

fn timedEnd(t: *Context) !void {
    const pipe: Pipe = .open(t);
    defer pipe.reader.close(t.io);
    var buffer: [8]u8 = undefined;
    var reader = try t.startBlocked(within, .{ t, pipe.reading(&buffer), tasks.hour });
    pipe.writer.close(t.io);
    t.expectError(error.EndOfStream, (try reader.await(t.io)).file_read_streaming);
}

/// `operateTimeout` never cancels its batch, and its storage dies with the call.
fn abandonedRead(t: *Context, how: enum { timeout, cancel }) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    var buffer: [4]u8 = "----".*;
    switch (how) {
        .timeout => t.expectError(error.Timeout, within(t, pipe.reading(&buffer), brief)),
        .cancel => try t.expectCanceledDuring(within, .{ t, pipe.reading(&buffer), tasks.hour }),
    }
    try pipe.put("late");
    t.settle();
    t.expectBytes("the buffer of the call that had returned", "----", &buffer);
    t.expectEqual("bytes still in the pipe", 4, try pipe.drain());
}

fn abandonedWrite(t: *Context) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    try pipe.fill();
    t.expectError(error.Timeout, within(t, pipe.writing("extra"), brief));
    const first = try pipe.drain();
    t.settle();
    t.expectEqual("bytes in the pipe", Pipe.capacity, first + try pipe.drain());
}

/// More than the pipe holds, and nobody reads: the call reports a part, or a timeout and no bytes.
fn largeWrite(t: *Context) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    var returned: Counter = .{};
    var writer = try t.io.concurrent(struct {
        fn task(target: Pipe, done: *Counter) !usize {
            defer done.add();
            const result = within(target.t, target.writing(target.t.randomBytes(2 * Pipe.capacity)), brief) catch |err|
                return if (err == error.Timeout) 0 else err;
            return result.file_write_streaming;
        }
    }.task, .{ pipe, &returned });
    returned.await(t, "a write with a timeout of 3ms returned", 1);
    t.expectEqual("bytes in the pipe", try writer.await(t.io), try pipe.drain());
}

fn timeoutRacesData(t: *Context) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    var rounds = t.rounds(400);
    while (rounds.next()) |round| {
        var byte: [1]u8 = undefined;
        // Some runtimes round to milliseconds, so half of the rounds aim at that edge.
        const edge: Io.Duration = .fromMicroseconds(if (round % 2 == 0) 40 else 1000);
        var reader = try t.io.concurrent(within, .{ t, pipe.reading(&byte), edge });
        if (round % 2 == 1) try t.io.sleep(.fromMicroseconds(900), .awake);
        t.jitter();
        try pipe.put("x");
        const read = if (reader.await(t.io)) |result|
            try result.file_read_streaming
        else |err| if (err == error.Timeout) 0 else return err;
        t.expectEqual("bytes read plus bytes left", 1, read + try pipe.drain());
    }
}

fn timeoutsLeak(t: *Context) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    var byte: [1]u8 = undefined;
    try t.expectNoLeak(struct {
        fn once(target: Pipe, read: Io.Operation) !void {
            target.t.expectError(error.Timeout, within(target.t, read, .fromMicroseconds(50)));
            try target.put("x");
            _ = try (try within(target.t, read, .fromSeconds(2))).file_read_streaming;
        }
    }.once, .{ pipe, pipe.reading(&byte) });
}

fn socketRead(t: *Context) !void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.close(t);
    var buffer: [8]u8 = undefined;
    var data: [1][]u8 = .{&buffer};
    const read: Io.Operation = .{ .net_read = .{ .socket_handle = channel.reader.handle(), .data = &data } };
    t.expectError(error.Timeout, within(t, read, brief));
    try channel.writer.writeAll(t, "late");
    t.settle();
    const count = (try (try within(t, read, .fromSeconds(2))).net_read).data_len;
    t.expectBytes("the bytes read", "late"[0..std.math.clamp(count, 1, 4)], buffer[0..count]);
}

fn socketWrite(t: *Context) !void {
    const channel: Channel = try .open(t, .unix);
    defer channel.reader.close(t);
    const write: Io.Operation =
        .{ .net_write = .{ .socket_handle = channel.writer.handle(), .data = &.{t.randomBytes(1000)} } };
    var written: usize = 0;
    while (within(t, write, .fromMilliseconds(20))) |result| {
        written += try result.net_write;
    } else |err| t.expectError(error.Timeout, err);
    channel.writer.close(t);
    t.expectEqual("bytes that arrived", written, (try channel.reader.readToEnd(t)).len);
}

fn perform(t: *Context, how: tasks.Start, operation: Io.Operation) !Io.Operation.Result {
    var storage: [2]Io.Operation.Storage = undefined;
    var batch: Io.Batch = .init(&storage);
    defer batch.cancel(t.io);
    batch.addAt(1, operation);
    try if (how == .async) batch.awaitAsync(t.io) else batch.awaitConcurrent(t.io, .none);
    return (batch.next() orelse t.fail("await returned with nothing completed", .{})).result;
}

fn socketsInBatch(t: *Context, how: tasks.Start) !void {
    const channel: Channel = try .open(t, .unix);
    defer channel.reader.close(t);
    const write = try perform(t, how, .{ .net_write = .{
        .socket_handle = channel.writer.handle(),
        .header = "<",
        .data = &.{ "a", "bc" },
        .splat = 2,
    } });
    channel.writer.close(t);
    var buffer: [16]u8 = undefined;
    var data: [2][]u8 = .{ buffer[0..2], buffer[2..] };
    const reading: Io.Operation = .{ .net_read = .{ .socket_handle = channel.reader.handle(), .data = &data } };
    var total: usize = 0;
    while (true) {
        data = .{ buffer[total..][0..2], buffer[total + 2 ..] };
        const read = try (try perform(t, how, reading)).net_read;
        if (read.data_len == 0) break;
        total += read.data_len;
    }
    t.expectBytes("the bytes read", "<abcbc"[0..try write.net_write], buffer[0..total]);
}

fn sendInBatch(t: *Context, how: tasks.Start) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    const texts = [_][]const u8{ "first", "second" };
    var messages = [_]Io.net.OutgoingMessage{ pair.message(texts[0]), pair.message(texts[1]) };
    const err, const sent = (try perform(t, how, .{ .net_send = .{
        .socket_handle = pair.sender.handle,
        .messages = &messages,
        .flags = .{},
    } })).net_send;
    if (err) |e| return e;
    t.expect(sent > 0, "nothing was sent", .{});
    for (texts[0..sent]) |text| try pair.expectNext(text);
    try pair.expectNoMore();
}

fn writeAndRead(pipe: Pipe, round: u32) anyerror!void {
    var echoed: u32 = undefined;
    try pipe.writer.writeStreamingAll(pipe.t.io, std.mem.asBytes(&round));
    var filled: usize = 0;
    while (filled < @sizeOf(u32)) filled += try pipe.read(std.mem.asBytes(&echoed)[filled..]);
    pipe.t.expectEqual("the number that came through", round, echoed);
}

fn streaming(comptime route: Route, comptime name: []const u8) [7]Case {
    return .{
        contract(name ++ "write-gathers", "Io.Operation.FileWriteStreaming", gathers).with(.{ route, .slices }),
        contract(name ++ "write-splats", "Io.Operation.FileWriteStreaming", gathers).with(.{ route, .splats }),
        contract(name ++ "write-of-nothing", "Io.Operation.FileWriteStreaming", gathers).with(.{ route, .empty }),
        contract(name ++ "read-scatters", "Io.Operation.FileReadStreaming", scatters).with(.{route}),
        contract(name ++ "calls-name-their-errors", "Io.Operation.FileWriteStreaming.Error", namesErrors)
            .with(.{route}),
        contract(name ++ "socket-write-splats", "Io.Operation.NetWrite", socketSplats).with(.{route}).whereDeclared(),
        contract(name ++ "socket-read-scatters", "Io.Operation.NetRead", socketScatters).with(.{route}).whereDeclared(),
    };
}

fn receiving(comptime route: Route, comptime name: []const u8) [3]Case {
    return .{
        contract(name ++ "receive-peeks", "Io.net.ReceiveFlags.peek", peeks).with(.{route}),
        contract(name ++ "receive-describes-the-datagram", "Io.net.IncomingMessage", describes)
            .with(.{ route, .ip4 }).onlyOnLinux(),
        contract(name ++ "receive-describes-the-ip6-datagram", "Io.net.IncomingMessage", describes)
            .with(.{ route, .ip6 }).onlyOnLinux(),
    };
}

fn gathers(t: *Context, route: Route, family: vectors.Family) !void {
    for (try vectors.gathers(t, family)) |gather| {
        const file = try t.dir.createFile(t.io, gather.what, .{});
        defer file.close(t.io);
        const count = try route.write(t, file, gather);
        try gather.expectWritten(t, count, scene.contents(t, gather.what));
    }
}

fn scatters(t: *Context, route: Route) !void {
    for (vectors.Scatter.layouts) |layout| {
        const pipe: Pipe = .open(t);
        defer pipe.close();
        const source = t.randomBytes(vectors.Scatter.source_len);
        try pipe.put(source);
        const scatter: vectors.Scatter = try .init(t, layout);
        const count = try route.read(t, pipe.reader, scatter.buffers);
        scatter.expectRead(t, count, source);
        t.expectEqual("bytes left in the pipe", source.len - count, try pipe.drain());
    }
}

fn namesErrors(t: *Context, route: Route) !void {
    const letter: vectors.Gather = .{ .what = "", .data = &.{"x"} };
    var byte: [1]u8 = undefined;
    const pipe: Pipe = .open(t);
    defer pipe.writer.close(t.io);
    pipe.reader.close(t.io);
    t.expectError(error.BrokenPipe, route.write(t, pipe.writer, letter));
    const files = [_]Io.File{ try t.dir.createFile(t.io, "file", .{}), try t.dir.openFile(t.io, "file", .{}) };
    defer Io.File.closeMany(t.io, &files);
    t.expectAnyError(Channel.not_for_reading, route.read(t, files[0], &.{&byte}));
    t.expectAnyError(Channel.not_for_writing, route.write(t, files[1], letter));
    t.expectError(error.EndOfStream, route.read(t, files[1], &.{&byte}));
}

fn socketSplats(t: *Context, route: Route) !void {
    for (try vectors.gathers(t, .splats)) |gather| {
        const channel: Channel = try .open(t, .unix);
        defer channel.reader.close(t);
        var reading = try t.io.concurrent(Channel.End.readToEnd, .{ channel.reader, t });
        const result = try route.perform(t, .{ .net_write = .{
            .socket_handle = channel.writer.handle(),
            .header = gather.header,
            .data = gather.data,
            .splat = gather.splat,
        } });
        channel.writer.close(t);
        try gather.expectWritten(t, try result.net_write, try reading.await(t.io));
    }
}

fn socketScatters(t: *Context, route: Route) !void {
    const channel: Channel = try .open(t, .unix);
    defer channel.close(t);
    for (vectors.Scatter.layouts) |layout| {
        const source = t.randomBytes(vectors.Scatter.source_len);
        try channel.writer.writeAll(t, source);
        const scatter: vectors.Scatter = try .init(t, layout);
        const result = try route.perform(
            t,
            .{ .net_read = .{ .socket_handle = channel.reader.handle(), .data = scatter.buffers } },
        );
        const count = (try result.net_read).data_len;
        scatter.expectRead(t, count, source);
        try channel.reader.expectNext(t, source[count..]);
    }
}

fn peeks(t: *Context, route: Route) !void {
    const pair: Datagrams = try .open(t, .ip4);
    defer pair.close();
    for ([_][]const u8{ "first", "second", "third" }) |text| try pair.send(text);
    var buffer: [16]u8 = undefined;
    for ([_]bool{ true, true, false }) |peek| {
        t.expectBytes(
            "the datagram",
            "first",
            (try route.receive(t, pair.receiver, &buffer, &.{}, .{ .peek = peek })).data,
        );
    }
    try pair.expectNext("second");
}

/// The datagram is cut short, and comes with the time of its arrival as control data.
fn describes(t: *Context, route: Route, family: sockets.Family) !void {
    const pair: Datagrams = try .open(t, family);
    defer pair.close();
    kernel.setSocketOption(t, pair.receiver.handle, std.posix.SOL.SOCKET, linux.SO.TIMESTAMP_OLD, @as(i32, 1));
    try pair.send("too long");
    var buffer: [3]u8 = undefined;
    var control: [128]u8 align(8) = undefined;
    const message = try route.receive(t, pair.receiver, &buffer, &control, .{});
    t.expectBytes("the data", "too", message.data);
    t.expectEqual("flags.trunc", true, message.flags.trunc);
    t.expectEqual("bytes of control data", @sizeOf(linux.cmsghdr) + 2 * @sizeOf(c_long), message.control.len);
    sockets.expectAddress(t, "the sender", pair.sender.address, message.from);
}
