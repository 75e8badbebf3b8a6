//! Reading and writing byte streams. Pipes and sockets owe the same things, so each case runs on
//! several kinds of `Channel`.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const os = conformance.os;
const contract = conformance.contract;
const customary = conformance.customary;
const Channel = @import("fixtures/Channel.zig");
const vectors = @import("fixtures/vectors.zig");
const waiting = @import("fixtures/waiting.zig");
const kernel = @import("fixtures/kernel.zig");
const Kind = Channel.Kind;

const read_file = "Io.File.readStreaming";
const write_file = "Io.File.writeStreaming";
const read_socket = "Io.net.Stream.Reader";
const write_socket = "Io.net.Stream.Writer";

pub const cases = basics(.pipe, read_file, write_file) ++ details(.pipe, read_file, write_file) ++
    Case.allNeeding(.windows, basics(.overlapped, read_file, write_file) ++ details(.overlapped, read_file, write_file)) ++
    waiting.onWindows(waiting.cases("overlapped/read", read_file, contract, Read, .{Kind.overlapped})) ++
    waiting.onWindows(waiting.cases("overlapped/write", write_file, contract, Write, .{Kind.overlapped})) ++
    Case.allNeeding(.posix, basics(.fifo, read_file, write_file)) ++
    basics(.tcp, read_socket, write_socket) ++ details(.tcp, read_socket, write_socket) ++
    basics(.tcp6, read_socket, write_socket) ++
    basics(.unix, read_socket, write_socket) ++ details(.unix, read_socket, write_socket) ++
    waiting.cases("pipe/read", read_file, contract, Read, .{Kind.pipe}) ++
    waiting.cases("pipe/write", write_file, contract, Write, .{Kind.pipe}) ++
    Case.allNeeding(.posix, waiting.cases("fifo/read", read_file, contract, Read, .{Kind.fifo})) ++
    waiting.cases("tcp/read", read_socket, contract, Read, .{Kind.tcp}) ++
    Case.allNeeding(filling(.tcp), waiting.cases("tcp/write", write_socket, contract, Write, .{Kind.tcp})) ++
    waiting.cases("unix/read", read_socket, contract, Read, .{Kind.unix}) ++
    waiting.crowd("unix/read", read_socket, contract, Read, .{Kind.unix}) ++
    Case.allNeeding(filling(.unix), waiting.cases("unix/write", write_socket, contract, Write, .{Kind.unix})) ++
    [_]Case{
        contract("tcp/reader-and-writer-wait-on-one-socket", read_socket, duplex).with(.{.tcp}),
        contract("unix/reader-and-writer-wait-on-one-socket", read_socket, duplex).with(.{.unix}),
        customary("pipe/works-on-descriptors-past-1024", "Io.File.readStreaming", highStream).with(.{.pipe})
            .onlyOnPosix(),
        customary("tcp/works-on-descriptors-past-1024", "Io.net.Stream.Reader", highStream).with(.{.tcp}).onlyOnPosix(),
        contract("pipe/read-into-a-buffer-of-gigabytes", "Io.File.readStreaming", hugeStreamRead).with(.{.pipe})
            .onlyOnPosix(),
        contract("tcp/read-into-a-buffer-of-gigabytes", "Io.net.Stream.Reader", hugeStreamRead).with(.{.tcp})
            .onlyOnPosix(),
    };

/// What a case needs in which a large write must wait. A socket of Windows takes one of any size.
fn filling(kind: Kind) os.Need {
    return if (kind == .pipe or kind == .overlapped) .nothing else .posix;
}

fn basics(comptime kind: Kind, reads: []const u8, writes: []const u8) [5]Case {
    const area = @tagName(kind) ++ "/";
    return .{
        contract(area ++ "carries-bytes-in-order", reads, carriesBytes).with(.{kind}),
        contract(area ++ "data-comes-before-the-end", reads, dataBeforeEnd).with(.{kind}),
        contract(area ++ "close-wakes-the-reader", reads, closeWakesReader).with(.{kind}),
        contract(area ++ "close-wakes-the-writer", writes, closeWakesWriter).with(.{kind}).needing(filling(kind)),
        contract(area ++ "write-to-closed-peer-fails", writes, writeToClosedPeer).with(.{kind}).needing(filling(kind)),
    };
}

fn details(comptime kind: Kind, reads: []const u8, writes: []const u8) [13]Case {
    const area = @tagName(kind) ++ "/";
    return .{
        customary(area ++ "read-returns-what-has-arrived", reads, readsWhatArrived).with(.{kind}),
        contract(area ++ "read-scatters", reads, scatters).with(.{kind}),
        contract(area ++ "write-gathers", writes, gathers).with(.{ kind, .slices }),
        contract(area ++ "write-splats", writes, gathers).with(.{ kind, .splats }),
        contract(area ++ "write-of-nothing", writes, gathers).with(.{ kind, .empty }),
        contract(area ++ "read-heeds-pending-cancel", reads, readHeedsCancel).with(.{kind}),
        contract(area ++ "write-heeds-pending-cancel", writes, writeHeedsCancel).with(.{kind}),
        contract(area ++ "canceled-read-leaves-its-buffer-alone", reads, canceledReadLetsGo).with(.{kind}),
        customary(area ++ "readers-share-one-end", reads, readersShare).with(.{kind}),
        // On a handle that blocks, Windows makes the second reader wait where no cancel may reach it.
        customary(area ++ "canceling-one-reader-spares-another", reads, cancelSparesOtherReader).with(.{kind})
            .needing(if (kind == .pipe) .posix else .nothing),
        customary(area ++ "writers-share-one-end", writes, writersShare).with(.{kind}),
        contract(area ++ "reused-descriptor-starts-afresh", reads, reusedDescriptor).with(.{kind}),
        customary(area ++ "use-leaks-nothing", reads, leaksNothing).with(.{kind}),
    };
}

const Read = struct {
    channel: Channel,

    pub fn init(t: *Context, kind: Kind) !Read {
        return .{ .channel = try .open(t, kind) };
    }

    pub fn call(read: *Read, t: *Context) !void {
        var buffer: [8]u8 = undefined;
        t.expectBytes("the bytes read", "x", buffer[0..try read.channel.reader.read(t, &buffer)]);
    }

    pub fn release(read: *Read, t: *Context) !void {
        try read.channel.writer.writeAll(t, "x");
    }

    pub fn finish(read: *Read, t: *Context) !void {
        read.channel.close(t);
    }
};

/// Resumes from the counts that were returned, so progress that a cancel hid arrives twice.
const Write = struct {
    channel: Channel,
    written: usize = 0,
    reading: Io.Future(anyerror!void) = undefined,

    var payload: []const u8 = "";

    pub fn init(t: *Context, kind: Kind) !Write {
        if (payload.len == 0) payload = Channel.overfull(t);
        return .{ .channel = try .open(t, kind) };
    }

    pub fn call(write: *Write, t: *Context) !void {
        while (write.written < payload.len) write.written += try write.channel.writer.writeVec(t, "", &.{payload[write.written..]}, 1);
    }

    pub fn release(write: *Write, t: *Context) !void {
        write.reading = try t.io.concurrent(readAll, .{ t, write.channel.reader });
    }

    pub fn finish(write: *Write, t: *Context) !void {
        write.channel.writer.close(t);
        try write.reading.await(t.io);
        write.channel.reader.close(t);
    }

    fn readAll(t: *Context, end: Channel.End) anyerror!void {
        try end.expectNext(t, payload);
        end.expectEnd(t);
    }
};

fn carriesBytes(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.reader.close(t);
    const payload = t.randomBytes(2 * Channel.overfull_len + 1);
    var writing = try t.io.concurrent(Channel.End.writeAllAndClose, .{ channel.writer, t, payload });
    const buffer = try t.arena.alloc(u8, 1 << 18);
    var rest = payload;
    while (rest.len > 0) {
        const count = try channel.reader.read(t, buffer[0 .. @as(usize, 1) << t.random.uintAtMost(u5, 18)]);
        t.expect(std.mem.startsWith(u8, rest, buffer[0..count]), "wrong bytes arrived at {d}", .{payload.len - rest.len});
        rest = rest[count..];
    }
    channel.reader.expectEnd(t);
    try writing.await(t.io);
}

fn dataBeforeEnd(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.reader.close(t);
    try channel.writer.writeAllAndClose(t, "last words");
    try channel.reader.expectNext(t, "last");
    try channel.reader.expectNext(t, " words");
    for (0..2) |_| channel.reader.expectEnd(t);
}

fn closeWakesReader(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.reader.close(t);
    var reading = try t.startBlocked(Channel.End.expectEnd, .{ channel.reader, t });
    channel.writer.close(t);
    reading.await(t.io);
}

fn expectBroken(t: *Context, end: Channel.End, result: anyerror!void) void {
    t.expectAnyError(if (end == .file) &.{error.BrokenPipe} else &.{ error.ConnectionResetByPeer, error.SocketUnconnected }, result);
}

fn closeWakesWriter(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.writer.close(t);
    var writing = try t.startBlocked(Channel.End.writeAll, .{ channel.writer, t, Channel.overfull(t) });
    channel.reader.close(t);
    expectBroken(t, channel.writer, writing.await(t.io));
}

/// With an error each time, and not with SIGPIPE.
fn writeToClosedPeer(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.writer.close(t);
    channel.reader.close(t);
    expectBroken(t, channel.writer, channel.writer.writeAll(t, Channel.overfull(t)));
    expectBroken(t, channel.writer, channel.writer.writeAll(t, "again"));
}

fn readsWhatArrived(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.close(t);
    var first: [1]u8 = undefined;
    var second: [4096]u8 = undefined;
    for ([_][]const []u8{ &.{&second}, &.{ &first, &second } }) |buffers| {
        try channel.writer.writeAll(t, "x");
        t.expectEqual("bytes read", 1, try channel.reader.readVec(t, try t.arena.dupe([]u8, buffers)));
    }
}

fn scatters(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.close(t);
    for (vectors.Scatter.layouts) |layout| {
        const source = t.randomBytes(vectors.Scatter.source_len);
        try channel.writer.writeAll(t, source);
        const scatter: vectors.Scatter = try .init(t, layout);
        const count = try channel.reader.readVec(t, scatter.buffers);
        scatter.expectRead(t, count, source);
        try channel.reader.expectNext(t, source[count..]);
    }
}

fn gathers(t: *Context, kind: Kind, family: vectors.Family) !void {
    for (try vectors.gathers(t, family)) |gather| {
        const channel: Channel = try .open(t, kind);
        defer channel.reader.close(t);
        var reading = try t.io.concurrent(Channel.End.readToEnd, .{ channel.reader, t });
        const count = try channel.writer.writeVec(t, gather.header, gather.data, gather.splat);
        channel.writer.close(t);
        try gather.expectWritten(t, count, try reading.await(t.io));
    }
}

fn readHeedsCancel(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.reader.close(t);
    try channel.writer.writeAllAndClose(t, "ready");
    try t.expectCanceledBefore(Channel.End.expectNext, .{ channel.reader, t, "ready" });
    try try t.whileProtected(Channel.End.expectNext, .{ channel.reader, t, "ready" });
}

fn writeHeedsCancel(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.reader.close(t);
    try t.expectCanceledBefore(Channel.End.writeAll, .{ channel.writer, t, "canceled" });
    try try t.whileProtected(Channel.End.writeAllAndClose, .{ channel.writer, t, "protected" });
    t.expectBytes("what arrived", "protected", try channel.reader.readToEnd(t));
}

fn canceledReadLetsGo(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.close(t);
    var buffer: [4]u8 = undefined;
    try t.expectCanceledDuring(Channel.End.read, .{ channel.reader, t, &buffer });
    buffer = "mine".*;
    try channel.writer.writeAll(t, "late");
    t.settle();
    t.expectBytes("the buffer of a read that had returned", "mine", &buffer);
}

fn readersShare(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.close(t);
    var bytes: [4]u8 = undefined;
    var readers: [bytes.len]Io.Future(anyerror!usize) = undefined;
    for (&readers, 0..) |*reader, i| reader.* = try t.io.concurrent(Channel.End.read, .{ channel.reader, t, bytes[i..][0..1] });
    for ([_][]const u8{ "a", "bcd" }) |piece| {
        t.settle();
        try channel.writer.writeAll(t, piece);
    }
    for (&readers) |*reader| t.expectEqual("bytes read", 1, try reader.await(t.io));
    std.mem.sort(u8, &bytes, {}, std.sort.asc(u8));
    t.expectBytes("what the readers got between them", "abcd", &bytes);
}

fn cancelSparesOtherReader(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.close(t);
    for (0..2) |canceled| {
        var readers: [2]Io.Future(anyerror!void) = undefined;
        for (&readers) |*reader| reader.* = try t.startBlocked(Channel.End.expectNext, .{ channel.reader, t, "x" });
        t.expectError(error.Canceled, readers[canceled].cancel(t.io));
        try channel.writer.writeAll(t, "x");
        try readers[1 - canceled].await(t.io);
    }
}

fn writersShare(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.reader.close(t);
    const zeros = try t.arena.alloc(u8, Channel.overfull_len);
    @memset(zeros, 0);
    var writers: [3]Io.Future(anyerror!void) = undefined;
    for (&writers) |*writer| writer.* = try t.startBlocked(Channel.End.writeAll, .{ channel.writer, t, zeros });
    for (writers) |_| try channel.reader.expectNext(t, zeros);
    for (&writers) |*writer| try writer.await(t.io);
    channel.writer.close(t);
    channel.reader.expectEnd(t);
}

/// A new channel gets the numbers of the closed one, of which a poller may still have a record.
fn reusedDescriptor(t: *Context, kind: Kind) !void {
    for (0..3) |_| {
        const channel: Channel = try .open(t, kind);
        defer channel.close(t);
        var reading = try t.startBlocked(Channel.End.expectNext, .{ channel.reader, t, "x" });
        try channel.writer.writeAll(t, "x");
        try reading.await(t.io);
        try t.expectCanceledDuring(Channel.End.expectNext, .{ channel.reader, t, "y" });
    }
}

fn leaksNothing(t: *Context, kind: Kind) !void {
    try t.expectNoLeak(exchangeOnce, .{ t, kind });
}

fn exchangeOnce(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.close(t);
    var reading = try t.io.concurrent(Channel.End.expectNext, .{ channel.reader, t, "never all of it" });
    try channel.writer.writeAll(t, "never");
    t.jitter();
    t.expectError(error.Canceled, reading.cancel(t.io));
}

fn duplex(t: *Context, kind: Kind) !void {
    const channel: Channel = try .open(t, kind);
    defer channel.close(t);
    const payload = Channel.overfull(t);
    for ([_]bool{ true, false }) |reader_first| {
        var reading = try t.startBlocked(Channel.End.expectNext, .{ channel.writer, t, "reply" });
        var writing = try t.startBlocked(Channel.End.writeAll, .{ channel.writer, t, payload });
        if (reader_first) {
            try channel.reader.writeAll(t, "reply");
            try reading.await(t.io);
        }
        try channel.reader.expectNext(t, payload);
        try writing.await(t.io);
        if (!reader_first) try channel.reader.writeAll(t, "reply");
        try reading.await(t.io);
    }
}

fn highStream(t: *Context, kind: Channel.Kind) !void {
    const taken = try kernel.fillLowDescriptors(t);
    defer Io.File.closeMany(t.plain, taken);
    const channel: Channel = try .open(t, kind);
    defer channel.close(t);
    const payload = Channel.overfull(t);
    var reading = try t.startBlocked(Channel.End.expectNext, .{ channel.reader, t, payload });
    var writing = try t.io.concurrent(Channel.End.writeAll, .{ channel.writer, t, payload });
    reading.await(t.io) catch |err| t.fail("reading descriptor {d}: {t}", .{ channel.reader.handle(), err });
    try writing.await(t.io);
    try t.expectCanceledDuring(Channel.End.expectNext, .{ channel.reader, t, "x" });
}

fn hugeStreamRead(t: *Context, kind: Channel.Kind) !void {
    const buffer = vectors.hugeBuffer(t);
    const channel: Channel = try .open(t, kind);
    defer channel.close(t);
    for (vectors.huge_lens) |len| {
        try channel.writer.writeAll(t, "x");
        t.expectBytes("the bytes read", "x", buffer[0..try channel.reader.read(t, buffer[0..len])]);
    }
}
