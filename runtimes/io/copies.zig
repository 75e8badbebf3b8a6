//! Writing from a `File.Reader` to a file or a socket.
//!
//! Each call makes one transfer and returns the bytes written, the header's included. Between two
//! files on disks the kernel copies. Otherwise the bytes pass through memory, because `sendfile`
//! cannot be told not to block.

const std = @import("std");
const Io = std.Io;
const File = Io.File;
const net = Io.net;
const linux = std.os.linux;
const blocking = @import("blocking.zig");
const errors = @import("errors.zig");
const files = @import("files.zig");
const messages = @import("messages.zig");
const operations = @import("operations.zig");
const routes = @import("routes.zig");

/// Bounds how long a copy inside the kernel can put off a cancel.
const kernel_copy_max = 16 * 1024 * 1024;

pub fn fileWriteFileStreaming(
    caller: anytype,
    file: File,
    header: []const u8,
    source: *File.Reader,
    limit: Io.Limit,
) File.Writer.WriteFileError!usize {
    return copy(caller, StreamSink{ .file = file }, header, source, limit);
}

pub fn fileWriteFilePositional(
    caller: anytype,
    file: File,
    header: []const u8,
    source: *File.Reader,
    limit: Io.Limit,
    offset: u64,
) File.WriteFilePositionalError!usize {
    return copy(caller, OffsetSink{ .file = file, .offset = offset }, header, source, limit);
}

pub fn netWriteFile(
    caller: anytype,
    socket: net.Socket.Handle,
    header: []const u8,
    source: *File.Reader,
    limit: Io.Limit,
) net.Stream.Writer.WriteFileError!usize {
    const Error = net.Stream.Writer.WriteFileError;
    return copy(caller, SocketSink{ .socket = socket }, header, source, limit) catch |err| {
        // Zig 0.16 has no error for the end of the source.
        if (err == error.EndOfStream and comptime !errors.contains(Error, error.EndOfStream)) return 0;
        return errors.narrow(Error, err);
    };
}

const StreamSink = struct {
    file: File,

    fn write(sink: StreamSink, caller: anytype, header: []const u8, bytes: []const u8) !usize {
        const request: Io.Operation.FileWriteStreaming = .{ .file = sink.file, .header = header, .data = &.{bytes} };
        return (try operations.operate(caller, .{ .file_write_streaming = request })).file_write_streaming;
    }
};

const OffsetSink = struct {
    file: File,
    offset: u64,

    fn write(sink: OffsetSink, caller: anytype, header: []const u8, bytes: []const u8) !usize {
        return files.fileWritePositional(caller, sink.file, header, &.{bytes}, 1, sink.offset);
    }
};

const SocketSink = struct {
    socket: net.Socket.Handle,

    fn write(sink: SocketSink, caller: anytype, header: []const u8, bytes: []const u8) !usize {
        const returned = try messages.write(caller, .wait, sink.socket, header, &.{bytes}, 1, &.{});
        return errors.check(net.Stream.Writer.Error, returned.?);
    }
};

fn copy(caller: anytype, sink: anytype, header: []const u8, source: *File.Reader, limit: Io.Limit) !usize {
    try caller.checkpoint();
    // A header that went out alone would make TCP hold the file's bytes back until its acknowledgment.
    const is_unread = source.interface.bufferedLen() == 0 and source.mode == .positional and limit != .nothing;
    if (@TypeOf(sink) == SocketSink and header.len != 0 and is_unread) {
        const sent = copyThroughStack(caller, sink, header, source, limit) catch |err|
            if (err == error.EndOfStream) null else return err;
        if (sent) |len| return len;
    }
    if (header.len == 0 and source.interface.bufferedLen() == 0) {
        if (limit == .nothing) return 0;
        if (source.mode == .failure) return error.ReadFailed;
        if (@hasField(@TypeOf(sink), "file")) if (try copyInKernel(caller, sink, source, limit)) |len| return len;
        if (source.mode == .positional) if (try copyThroughStack(caller, sink, header, source, limit)) |len| return len;
        // What is read from a stream cannot be put back after a short write, so it needs the
        // reader's buffer. Without one, std reads into the writer's.
        if (source.interface.buffer.len == 0) return error.Unimplemented;
        try source.interface.fillMore();
    }
    const len = try sink.write(caller, header, limit.slice(source.interface.buffered()));
    source.interface.toss(len -| header.len);
    return len;
}

/// Returns null where it copied nothing, for whatever reason: the other ways then tell which.
fn copyInKernel(caller: anytype, sink: anytype, source: *File.Reader, limit: Io.Limit) Io.Cancelable!?usize {
    if (source.mode != .positional and source.mode != .streaming) return null;
    const status: routes.Status = .of(source.file.handle);
    if (!status.isStorage() or !routes.Status.of(sink.file.handle).isStorage()) return null;
    const is_brief = limit.minInt64(status.size -| source.pos) <= routes.brief_bytes_max;
    const positional = @hasField(@TypeOf(sink), "offset");
    var from_offset: i64 = @bitCast(source.pos);
    var to_offset: i64 = if (positional) @bitCast(sink.offset) else 0;
    const len = try blocking.systemCall(caller, if (is_brief) .seldom else .likely, linux.copy_file_range, .{
        source.file.handle,
        if (source.mode == .positional) &from_offset else null,
        sink.file.handle,
        if (positional) &to_offset else null,
        limit.minInt(kernel_copy_max),
        0,
    });
    if (len == 0 or linux.errno(len) != .SUCCESS) return null;
    source.pos += len;
    return len;
}

/// Returns null if the source turns out to be a stream.
noinline fn copyThroughStack(
    caller: anytype,
    sink: anytype,
    header: []const u8,
    source: *File.Reader,
    limit: Io.Limit,
) !?usize {
    var buffer: [32 * 1024]u8 = undefined;
    const space = limit.slice(&buffer);
    const read_len = files.fileReadPositional(caller, source.file, &.{space}, source.pos) catch |err| switch (err) {
        error.Canceled => |e| return e,
        error.Unseekable => return null,
        else => |e| {
            source.err = e;
            return error.ReadFailed;
        },
    };
    if (read_len == 0) {
        source.size = source.pos;
        return error.EndOfStream;
    }
    const len = try sink.write(caller, header, buffer[0..read_len]);
    source.pos += len -| header.len;
    return len;
}
