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
const refusals = @import("refusals.zig");
const routes = @import("routes.zig");
const storage = @import("storage.zig");
const vectors = @import("vectors.zig");

pub fn fileReadPositional(caller: anytype, file: File, data: []const []u8, offset: u64) File.ReadPositionalError!usize {
    try caller.checkpoint();
    var scatter: vectors.Scatter = .{};
    return transfer(caller, File.ReadPositionalError, file.handle, scatter.of(data), offset);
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
    return transfer(caller, File.WritePositionalError, file.handle, gather.of(header, data, splat), offset);
}

fn transfer(caller: anytype, comptime Error: type, fd: linux.fd_t, buffers: anytype, position: u64) Error!usize {
    if (buffers.len == 0) return 0;
    const offset = std.math.cast(u63, position) orelse return error.Unseekable;
    const route = try routes.take(caller, fd, buffers, offset, .wait);
    if (route == .returned) return errors.check(Error, route.returned);
    if (route == .disk and !blocking.isAlone(caller) and caller.scheduler.transfersFiles()) {
        const name = if (comptime routes.isWrite(@TypeOf(buffers))) "write_at" else "read_at";
        const operation = @unionInit(Completion.Operation, name, .{ .vectors = buffers, .offset = offset });
        const returned = try kernel.transferFile(caller, fd, operation);
        // The ring may have been refused since then, or the descriptor be a non-blocking one.
        const code = linux.errno(returned);
        if (code != .OPNOTSUPP and code != .AGAIN) return errors.check(Error, returned);
    }
    return errors.check(Error, try routes.transfer(caller, .likely, fd, buffers, offset));
}

pub fn fileLock(caller: anytype, file: File, lock: File.Lock) File.LockError!void {
    const threaded = caller.services().threaded.io();
    var backoff: kernel.Backoff = .{ .pause_max_ns = 200 * std.time.ns_per_ms };
    while (!try refusals.fileTryLock(caller, file, lock)) {
        if (blocking.awaitParty(caller, File.lock, .{ file, threaded, lock })) |result| return result;
        const identity: descriptors.Identity = .of(file.handle);
        try backoff.pause(caller);
        if (!identity.isStill(file.handle)) return error.Unexpected;
    }
}

pub fn fileDowngradeLock(caller: anytype, file: File) File.DowngradeLockError!void {
    try caller.checkpoint();
    const shared: i32 = std.posix.LOCK.SH | std.posix.LOCK.NB;
    const returned = try blocking.systemCall(caller, .seldom, linux.flock, .{ file.handle, shared });
    _ = try errors.check(File.DowngradeLockError, returned);
}

/// A server may fail it. The lock then lasts until the file is closed.
pub fn fileUnlock(caller: anytype, file: File) void {
    const Unlock = struct {
        fn run(fd: linux.fd_t) void {
            _ = errors.persist(linux.flock, .{ fd, std.posix.LOCK.UN });
        }
    };
    caller.spend();
    blocking.release(caller, .seldom, Unlock.run, .{file.handle});
}

/// Closing a file on a disk can flush it, or free the blocks of one that was deleted.
pub fn fileClose(caller: anytype, files: []const File) void {
    for (files) |file| {
        descriptors.noteClose(file.handle);
        const is_pooled = caller.services().file_calls == .pool;
        if (is_pooled and !routes.Status.of(file.handle).isStorage() and !storage.lingers(file.handle)) {
            _ = linux.close(file.handle);
            continue;
        }
        const is_slow = !blocking.isRelieved(caller) and !blocking.isAlone(caller) and
            storage.isSlowToClose(file.handle);
        blocking.release(caller, if (is_slow) .likely else .seldom, linux.close, .{file.handle});
    }
}
