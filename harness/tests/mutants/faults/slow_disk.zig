//! Faults that show only on a file system that is slow, hung, interrupting or failing, or that makes
//! short transfers.

const std = @import("std");
const Io = std.Io;
const real = @import("../wrapper/real.zig");
const linux = std.os.linux;
const Dir = Io.Dir;
const File = Io.File;

/// A `sync` that fails with EIO is tried again. Linux reports a failed write-back only once, so the
/// second try succeeds although the data is lost. Shows where one `fsync` fails and the next does not.
pub const failed_sync_is_repeated = struct {
    pub fn fileSync(file: File) !void {
        file.sync(real.io) catch |err| return if (err == error.InputOutput) file.sync(real.io) else err;
    }
};

/// A `close` that fails with EINTR is repeated, although Linux has released the descriptor. That closes
/// another task's file, or panics on EBADF. Shows where a signal interrupts a slow flush.
pub const interrupted_close_is_repeated = struct {
    pub fn fileClose(files: []const File) void {
        for (files) |file| if (linux.errno(linux.close(file.handle)) == .INTR) file.close(real.io);
    }
};

/// EINTR from `mkdir` is taken for a cancel. Shows where a signal of the program's own, with a handler,
/// interrupts a slow `createDir`: it returns `error.Canceled`, although nobody canceled the task.
/// The raw call that sees the EINTR is also out of a real cancel's reach.
pub const interrupted_mkdir_is_canceled = struct {
    pub fn dirCreateDir(dir: Dir, path: []const u8, permissions: Dir.Permissions) !void {
        try real.io.checkCancel();
        var buffer: [linux.PATH_MAX]u8 = undefined;
        const name = try Io.Threaded.pathToPosix(path, &buffer);
        return switch (linux.errno(linux.mkdirat(dir.handle, name, permissions.toMode()))) {
            .SUCCESS => {},
            .INTR => error.Canceled,
            .NOSPC => error.NoSpaceLeft,
            .DQUOT => error.DiskQuota,
            else => dir.createDir(real.io, path, permissions),
        };
    }
};

/// A positional read into several buffers is one read for each, and goes on after a short one. The count
/// then covers bytes that were never filled. Shows where a read is short before the end of the file.
pub const scatter_goes_on_after_a_short_read = struct {
    pub fn fileReadPositional(file: File, data: []const []u8, offset: u64) !usize {
        if (data.len < 2) return file.readPositional(real.io, data, offset);
        try real.io.checkCancel();
        var total: usize = 0;
        for (data) |buffer| {
            total += real.call(.fileReadPositional, .{ file, &.{buffer}, offset + total }) catch |err| {
                if (total == 0) return err;
                if (err == error.Canceled) real.io.recancel();
                break;
            };
        }
        return total;
    }
};

/// A positional write sends its header and its data as two requests, and adds up their counts. Shows where
/// the header's write is short and the next succeeds: the count covers a gap that was never written.
pub const data_follows_a_short_header = struct {
    pub fn fileWritePositional(file: File, header: []const u8, data: []const []const u8, splat: usize, at: u64) !usize {
        if (header.len == 0) return real.call(.fileWritePositional, .{ file, header, data, splat, at });
        const first = try file.writePositional(real.io, &.{header}, at);
        return first + (real.callProtected(.fileWritePositional, .{ file, "", data, splat, at + header.len }) catch 0);
    }
};

/// A listing ends at an error that has no name, as a loop over `readdir` does that never looks at errno.
/// Shows where reading a directory fails with EIO: the entries so far pass for all of them.
pub const failed_listing_is_complete = struct {
    pub fn dirRead(reader: *Dir.Reader, entries: []Dir.Entry) !usize {
        return reader.read(real.io, entries) catch |err| {
            if (err != error.Unexpected) return err;
            reader.state = .finished;
            return 0;
        };
    }
};

/// An open whose lock fails with ENOLCK goes on without the lock, so two programs both believe that they
/// hold it. Shows in `openFile` with `lock`, on NFS without a lock daemon.
pub const open_goes_on_without_its_lock = struct {
    pub fn dirOpenFile(dir: Dir, path: []const u8, options: Dir.OpenFileOptions) !File {
        return dir.openFile(real.io, path, options) catch |err| {
            if (err != error.SystemResources or options.lock == .none) return err;
            return dir.openFile(real.io, path, real.with(options, .lock, .none));
        };
    }
};

/// The calls that only inspect a path share a pool of 64 threads. Shows when 64 of `statFile`, `access` or
/// `readLink` wait on a hung mount: these three calls then hang on every healthy file system too.
pub const lookups_share_a_pool_of_64 = struct {
    var pool: Io.Semaphore = .{ .permits = 64 };

    fn inPool(comptime entry: @EnumLiteral(), args: anytype) real.Result(entry) {
        try pool.wait(real.io);
        defer pool.post(real.io);
        return real.call(entry, args);
    }
    pub fn dirStatFile(dir: Dir, path: []const u8, options: Dir.StatFileOptions) !File.Stat {
        return inPool(.dirStatFile, .{ dir, path, options });
    }
    pub fn dirAccess(dir: Dir, path: []const u8, options: Dir.AccessOptions) !void {
        return inPool(.dirAccess, .{ dir, path, options });
    }
    pub fn dirReadLink(dir: Dir, path: []const u8, buffer: []u8) !usize {
        return inPool(.dirReadLink, .{ dir, path, buffer });
    }
};

/// `setLength` is thought to be quick, and runs on the thread that fires the timers. Shows where
/// `ftruncate` is slow or hangs: no task's sleep ends until it returns.
pub const set_length_stalls_timers = struct {
    var running: std.atomic.Value(u32) = .init(0);

    pub fn fileSetLength(file: File, length: u64) !void {
        _ = running.fetchAdd(1, .monotonic);
        defer _ = running.fetchSub(1, .monotonic);
        return file.setLength(real.io, length);
    }
    pub fn sleep(timeout: Io.Timeout) !void {
        try timeout.sleep(real.io);
        while (running.load(.monotonic) > 0) try real.io.sleep(.fromMilliseconds(1), .awake);
    }
};

/// A canceled positional read gives the kernel 50 ms to let go of the buffer, and then returns anyway.
/// Shows where a read into one buffer hangs and ignores signals: when the disk answers at last, the
/// bytes land in memory that the caller has reused.
pub const canceled_read_is_abandoned = struct {
    const Read = struct {
        future: Io.Future(File.ReadPositionalError!usize) = undefined,
        done: Io.Event = .unset,

        fn run(read: *Read, file: File, buffer: []u8, offset: u64) File.ReadPositionalError!usize {
            defer read.done.set(real.io);
            return file.readPositional(real.io, &.{buffer}, offset);
        }
        fn cancel(read: *Read) void {
            _ = read.future.cancel(real.io) catch {};
        }
    };
    var cancels: Io.Group = .init;

    pub fn fileReadPositional(file: File, data: []const []u8, offset: u64) !usize {
        if (data.len != 1) return file.readPositional(real.io, data, offset);
        try real.io.checkCancel();
        const read = std.heap.smp_allocator.create(Read) catch return error.SystemResources;
        read.* = .{};
        read.future = real.io.concurrent(Read.run, .{ read, file, data[0], offset }) catch {
            std.heap.smp_allocator.destroy(read);
            return file.readPositional(real.io, data, offset);
        };
        read.done.wait(real.io) catch |err| {
            // The record is never freed, because the read may still use it.
            cancels.concurrent(real.io, Read.cancel, .{read}) catch read.cancel();
            for (0..50) |_| if (!read.done.isSet()) real.pause();
            return err;
        };
        defer std.heap.smp_allocator.destroy(read);
        const before = real.io.swapCancelProtection(.blocked);
        defer _ = real.io.swapCancelProtection(before);
        return read.future.await(real.io);
    }
};
