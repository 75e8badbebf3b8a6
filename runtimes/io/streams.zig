//! Reads and writes at a file's own position: pipes, terminals, and files that are streamed.
//!
//! On both backends these are tried without waiting, and tried again when the loop finds the
//! descriptor ready. They are not given to io_uring, which does not lock the position as
//! `write` does: tasks or processes that share a redirected stdout would overwrite each other.

const std = @import("std");
const Io = std.Io;
const Operation = Io.Operation;
const blocking = @import("blocking.zig");
const errors = @import("errors.zig");
const routes = @import("routes.zig");
const vectors = @import("vectors.zig");

/// What a pipe that polls as writable is sure to take without blocking.
const pipe_buf = 4096;

/// Returns null if the descriptor is not ready.
pub fn attemptRead(caller: anytype, read: Operation.FileReadStreaming) Io.Cancelable!?Operation.FileReadStreaming.Result {
    var scatter: vectors.Scatter = .{};
    const buffers = scatter.of(read.data);
    if (buffers.len == 0) return 0;
    const route = routes.take(caller, read.file.handle, buffers, routes.streaming);
    const returned = switch (route) {
        .returned => |value| value,
        .unready => return null,
        .disk, .device => return (try onPool(caller, if (route == .disk) .long else .party, .{ .file_read_streaming = read })).file_read_streaming,
    };
    const Result = Operation.FileReadStreaming.Result;
    return @as(Result, if (returned == 0) error.EndOfStream else errors.check(Operation.FileReadStreaming.Error, returned));
}

/// Returns null if the descriptor is not ready.
pub fn attemptWrite(caller: anytype, write: Operation.FileWriteStreaming) Io.Cancelable!?Operation.FileWriteStreaming.Result {
    var gather: vectors.Gather = .{};
    const buffers = gather.of(write.header, write.data, write.splat);
    if (buffers.len == 0) return 0;
    const route = routes.take(caller, write.file.handle, buffers, routes.streaming);
    switch (route) {
        .returned => |value| return errors.check(Operation.FileWriteStreaming.Error, value),
        .unready => return null,
        .disk => {},
        .device => vectors.truncate(buffers, pipe_buf),
    }
    var slices: [gather.storage.len][]const u8 = undefined;
    for (buffers, slices[0..buffers.len]) |vector, *slice| slice.* = vector.base[0..vector.len];
    const gathered: Operation.FileWriteStreaming = .{ .file = write.file, .data = slices[0..buffers.len] };
    return (try onPool(caller, if (route == .disk) .long else .party, .{ .file_write_streaming = gathered })).file_write_streaming;
}

pub fn onPool(caller: anytype, wait: blocking.Wait, operation: Operation) Io.Cancelable!Operation.Result {
    return blocking.callEntry(caller, wait, "operate", .{operation});
}
