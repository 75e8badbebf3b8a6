//! Files: transfers at an offset, locks, and closing.

const std = @import("std");
const Io = std.Io;
const File = Io.File;
const linux = std.os.linux;
const Completion = @import("loop").Completion;
const descriptors = @import("loop").descriptors;
const blocking = @import("blocking.zig");
const errors = @import("errors.zig");
const kernel = @import("kernel.zig");
const routes = @import("routes.zig");
const vectors = @import("vectors.zig");

pub fn fileReadPositional(caller: anytype, file: File, data: []const []u8, offset: u64) File.ReadPositionalError!usize {
    try caller.checkpoint();
    var scatter: vectors.Scatter = .{};
    const buffers = scatter.of(data);
    if (buffers.len == 0) return 0;
    const at = std.math.cast(u63, offset) orelse return error.Unseekable;
    const operation: Completion.Operation = .{ .read_at = .{ .vectors = buffers, .offset = at } };
    const returned = try transfer(caller, file, buffers, at, operation) orelse
        return blocking.callEntry(caller, .long, "fileReadPositional", .{ file, data, offset });
    return errors.check(File.ReadPositionalError, returned);
}

pub fn fileWritePositional(
    caller: anytype,
    file: File,
    header: []const u8,
    data: []const []const u8,
    splat: usize,
    offset: u64,
) File.WritePositionalError!usize {
    try caller.checkpoint();
    var gather: vectors.Gather = .{};
    const buffers = gather.of(header, data, splat);
    if (buffers.len == 0) return 0;
    const at = std.math.cast(u63, offset) orelse return error.Unseekable;
    const operation: Completion.Operation = .{ .write_at = .{ .vectors = buffers, .offset = at } };
    const returned = try transfer(caller, file, buffers, at, operation) orelse
        return blocking.callEntry(caller, .long, "fileWritePositional", .{ file, header, data, splat, offset });
    return errors.check(File.WritePositionalError, returned);
}

/// Returns what the system call would, or null if the transfer needs another thread.
fn transfer(caller: anytype, file: File, buffers: anytype, offset: u63, operation: Completion.Operation) Io.Cancelable!?usize {
    switch (routes.take(caller, file.handle, buffers, offset)) {
        .returned => |value| return value,
        .disk, .device, .unready => {},
    }
    if (caller.task.isForeign() or !caller.scheduler.station().transfersFiles()) return null;
    const returned = try kernel.perform(caller, file.handle, operation);
    // A second try may have been on another thread, whose loop takes no files.
    return if (linux.errno(returned) == .OPNOTSUPP) null else returned;
}

pub fn fileLock(caller: anytype, file: File, lock: File.Lock) File.LockError!void {
    const threaded = caller.services().threaded.io();
    var backoff: kernel.Backoff = .{ .pause_max_ns = 200 * std.time.ns_per_ms };
    while (!try blocking.callEntry(caller, .seldom, "fileTryLock", .{ file, lock })) {
        if (blocking.awaitParty(caller, File.lock, .{ file, threaded, lock })) |result| return result;
        const identity: descriptors.Identity = .of(file.handle);
        try backoff.pause(caller);
        if (!identity.isStill(file.handle)) return error.Unexpected;
    }
}

/// Closing a file on a disk can flush it, or free the blocks of one that was deleted.
pub fn fileClose(caller: anytype, files: []const File) void {
    const Close = struct {
        fn run(context: *anyopaque) void {
            _ = linux.close(@as(*const linux.fd_t, @ptrCast(@alignCast(context))).*);
        }
    };
    for (files) |file| {
        var fd = file.handle;
        descriptors.noteClose(fd);
        if (blocking.runsInPlace(caller, .seldom) or !routes.Status.of(fd).isStorage()) Close.run(&fd) else blocking.runSoon(caller, Close.run, &fd);
    }
}
