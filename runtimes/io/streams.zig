//! Reads and writes at a file's own position: pipes, terminals, and files that are streamed.
//!
//! On both backends these are tried without waiting, and tried again when the loop finds the
//! descriptor ready. They are not given to io_uring, which does not lock the position as
//! `write` does: tasks or processes that share a redirected stdout would overwrite each other.

const std = @import("std");
const Io = std.Io;
const Read = Io.Operation.FileReadStreaming;
const Write = Io.Operation.FileWriteStreaming;
const errors = @import("errors.zig");
const Patience = @import("messages.zig").Patience;
const routes = @import("routes.zig");
const vectors = @import("vectors.zig");

/// What a pipe that polls as writable is sure to take without blocking.
const pipe_buf = 4096;

/// Returns null if the descriptor is not ready.
pub fn attemptRead(caller: anytype, patience: Patience, read: Read) Io.Cancelable!?Read.Result {
    var scatter: vectors.Scatter = .{};
    const buffers = scatter.of(read.data);
    if (buffers.len == 0) return 0;
    const returned = try attempt(caller, patience, read.file.handle, buffers) orelse return null;
    return @as(Read.Result, if (returned == 0) error.EndOfStream else errors.check(Read.Error, returned));
}

/// Returns null if the descriptor is not ready.
pub fn attemptWrite(caller: anytype, patience: Patience, write: Write) Io.Cancelable!?Write.Result {
    var gather: vectors.Gather = .{};
    const buffers = gather.of(write.header, write.data, write.splat);
    if (buffers.len == 0) return 0;
    return errors.check(Write.Error, try attempt(caller, patience, write.file.handle, buffers) orelse return null);
}

fn attempt(caller: anytype, patience: Patience, fd: std.posix.fd_t, buffers: anytype) Io.Cancelable!?usize {
    switch (try routes.take(caller, fd, buffers, routes.streaming, patience)) {
        .returned => |value| return value,
        .unready => return null,
        .disk, .server => return try routes.transfer(caller, .likely, fd, buffers, routes.streaming),
        .device => {
            if (comptime routes.isWrite(@TypeOf(buffers))) vectors.truncate(buffers, pipe_buf);
            return try routes.transfer(caller, .party, fd, buffers, routes.streaming);
        },
    }
}
