//! A blocking pipe that a case can fill and empty without the runtime under test. On Windows it is
//! asynchronous, since there a batch or a timeout may decline any other.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const os = conformance.os;
const kernel = @import("../fixtures/kernel.zig");

const Pipe = @This();

t: *Context,
reader: Io.File,
writer: Io.File,

pub fn open(t: *Context) Pipe {
    const ends = kernel.pipe(t, .{ .nonblocking = os.is_windows });
    return .{ .t = t, .reader = ends[0], .writer = ends[1] };
}

pub fn close(pipe: Pipe) void {
    pipe.reader.close(pipe.t.io);
    pipe.writer.close(pipe.t.io);
}

/// Reads through the runtime under test.
pub fn read(pipe: Pipe, buffer: []u8) anyerror!usize {
    return pipe.reader.readStreaming(pipe.t.io, &.{buffer});
}

/// `bytes` must fit.
pub fn put(pipe: Pipe, bytes: []const u8) anyerror!void {
    if (!os.is_windows) return pipe.writer.writeStreamingAll(pipe.t.plain, bytes);
    if (conformance.windows.write(pipe.writer.handle, bytes) != bytes.len) return error.InputOutput;
}

pub fn fill(pipe: Pipe) !void {
    try pipe.put(pipe.t.randomBytes(capacity));
}

pub const capacity = if (conformance.posix.is_linux) 64 * 1024 else @compileError("only Linux fixes the size of a pipe");

/// Empties the pipe, and returns how much it held.
pub fn drain(pipe: Pipe) !usize {
    var buffer: [4096]u8 = undefined;
    var total: usize = 0;
    // Not through `t.plain`, which on a thread of `Threaded` would take the task's cancel request.
    while (kernel.isReadable(pipe.reader.handle)) total += if (os.is_windows)
        conformance.windows.read(pipe.reader.handle, &buffer) orelse return error.InputOutput
    else
        try std.posix.read(pipe.reader.handle, &buffer);
    return total;
}

/// The pipe held `held`, of which a read reports `taken`: a start of it, with the rest left behind.
pub fn expectTaken(pipe: Pipe, held: []const u8, taken: []const u8) !void {
    pipe.t.expectBytes("the bytes read", held[0..@min(held.len, taken.len)], taken);
    pipe.t.expectEqual("bytes left in the pipe", held.len - taken.len, try pipe.drain());
}

/// An operation that reads into `buffer`. Its vector lives as long as the case.
pub fn reading(pipe: Pipe, buffer: []u8) Io.Operation {
    const data = pipe.t.arena.dupe([]u8, &.{buffer}) catch @panic("out of memory");
    return .{ .file_read_streaming = .{ .file = pipe.reader, .data = data } };
}

pub fn writing(pipe: Pipe, bytes: []const u8) Io.Operation {
    const data = pipe.t.arena.dupe([]const u8, &.{bytes}) catch @panic("out of memory");
    return .{ .file_write_streaming = .{ .file = pipe.writer, .data = data } };
}
