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
const streams = @import("streams.zig");
const vectors = @import("vectors.zig");

pub fn fileReadPositional(caller: anytype, file: File, data: []const []u8, offset: u64) File.ReadPositionalError!usize {
    try caller.checkpoint();
    var scatter: vectors.Scatter = .{};
    const buffers = scatter.of(data);
    if (buffers.len == 0) return 0;
    const at = std.math.cast(u63, offset) orelse return error.Unseekable;
    const operation: Completion.Operation = .{ .read_at = .{ .vectors = buffers, .offset = at } };
    const returned = try transfer(caller, file, linux.preadv2, buffers, at, operation) orelse
        return blocking.callEntry(caller, "fileReadPositional", .{ file, data, offset });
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
    const returned = try transfer(caller, file, linux.pwritev2, buffers, at, operation) orelse
        return blocking.callEntry(caller, "fileWritePositional", .{ file, header, data, splat, offset });
    return errors.check(File.WritePositionalError, returned);
}

/// Returns what the system call would, or null if the transfer needs the blocking pool.
fn transfer(
    caller: anytype,
    file: File,
    comptime call: anytype,
    buffers: anytype,
    offset: u63,
    operation: Completion.Operation,
) Io.Cancelable!?usize {
    if (caller.task.isForeign()) return null;
    if (caller.scheduler.station().transfersFiles()) {
        // io_uring ignores the offset of a pipe, where std relies on an error to fall back to
        // streaming. An empty transfer asks the kernel that, and touches no disk.
        const refusal = call(file.handle, buffers.ptr, 0, offset, 0);
        return if (refusal != 0) refusal else try kernel.perform(caller, file.handle, operation);
    }
    if (streams.flagsOf(file.handle).DIRECT) return null;
    const returned = call(file.handle, buffers.ptr, buffers.len, offset, linux.RWF.NOWAIT);
    return switch (linux.errno(returned)) {
        .AGAIN, .INTR, .OPNOTSUPP, .INVAL, .NOSYS => null,
        else => if (returned == 0 and operation == .read_at) streams.confirmEnd(file.handle, operation.read_at.vectors, offset) else returned,
    };
}

/// Polls. A waiter that blocked would hold a pool thread for as long as the lock's owner likes,
/// and enough of them would keep that owner from the pool for ever.
pub fn fileLock(caller: anytype, file: File, lock: File.Lock) File.LockError!void {
    try caller.checkpoint();
    var backoff: kernel.Backoff = .{};
    while (!try blocking.callEntry(caller, "fileTryLock", .{ file, lock })) {
        const identity: descriptors.Identity = .of(file.handle);
        try backoff.pause(caller);
        if (!identity.isStill(file.handle)) return error.Unexpected;
    }
}

pub fn dirOpenFile(caller: anytype, dir: Io.Dir, path: []const u8, options: Io.Dir.OpenFileOptions) File.OpenError!File {
    return openThenLock(caller, "dirOpenFile", .{ dir, path }, options);
}

pub fn dirCreateFile(caller: anytype, dir: Io.Dir, path: []const u8, options: Io.Dir.CreateFileOptions) File.OpenError!File {
    return openThenLock(caller, "dirCreateFile", .{ dir, path }, options);
}

fn openThenLock(caller: anytype, comptime entry: []const u8, place: anytype, options: anytype) File.OpenError!File {
    var unlocked = options;
    if (!options.lock_nonblocking) unlocked.lock = .none;
    const file = try blocking.callEntry(caller, entry, place ++ .{unlocked});
    errdefer fileClose(caller, &.{file});
    if (unlocked.lock != options.lock) try fileLock(caller, file, options.lock);
    return file;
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
        if (streams.isStorage(fd)) blocking.runSoon(caller, Close.run, &fd) else Close.run(&fd);
    }
}
