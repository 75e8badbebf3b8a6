//! Faults in calls on an open file.

const std = @import("std");
const Io = std.Io;
const real = @import("../wrapper/real.zig");
const File = Io.File;

/// The offset of a positional write is cut to 32 bits.
pub const write_offset_is_32_bits = struct {
    pub fn fileWritePositional(file: File, header: []const u8, data: []const []const u8, splat: usize, offset: u64) !usize {
        return real.call(.fileWritePositional, .{ file, header, data, splat, offset & 0xffff_ffff });
    }
};

/// A relative seek is cut to 32 bits.
pub const seek_by_is_32_bits = struct {
    pub fn fileSeekBy(file: File, offset: i64) !void {
        return real.call(.fileSeekBy, .{ file, @as(i32, @truncate(offset)) });
    }
};

/// The last slice is written once when `splat` is 0.
pub const zero_splat_writes_once = struct {
    pub fn fileWritePositional(file: File, header: []const u8, data: []const []const u8, splat: usize, offset: u64) !usize {
        return real.call(.fileWritePositional, .{ file, header, data, @max(splat, 1), offset });
    }
};

/// Only the first buffer is read into, so an empty one looks like the end of the file.
pub const empty_first_buffer_ends_stream = struct {
    pub fn fileReadStreaming(read: Io.Operation.FileReadStreaming) !usize {
        if (read.data.len > 1 and read.data[0].len == 0) return error.EndOfStream;
        return real.fileReadStreaming(read);
    }
};

/// A positional read is a seek and a read, which moves the file's position.
pub const positional_read_moves_position = struct {
    pub fn fileReadPositional(file: File, data: []const []u8, offset: u64) !usize {
        const len = try real.call(.fileReadPositional, .{ file, data, offset });
        real.callProtected(.fileSeekTo, .{ file, offset + len }) catch {};
        return len;
    }
};

/// ENOSPC is missing from the table of errors.
pub const full_disk_is_unexpected = struct {
    pub fn fileWritePositional(file: File, header: []const u8, data: []const []const u8, splat: usize, offset: u64) !usize {
        return real.call(.fileWritePositional, .{ file, header, data, splat, offset }) catch |err|
            if (err == error.NoSpaceLeft) error.Unexpected else err;
    }
};

/// A copy between files sends one byte more than its limit.
pub const copy_overruns_its_limit = struct {
    pub fn fileWriteFilePositional(
        file: File,
        header: []const u8,
        reader: *File.Reader,
        limit: Io.Limit,
        offset: u64,
    ) !usize {
        const wider: Io.Limit = if (limit.minInt(1 << 30) < 1 << 30) .limited(limit.toInt().? + 1) else limit;
        return real.call(.fileWriteFilePositional, .{ file, header, reader, wider, offset });
    }
};

/// `setLength` is `fallocate`, which never shrinks a file to anything but nothing.
pub const set_length_does_not_shrink = struct {
    pub fn fileSetLength(file: File, length: u64) !void {
        const old = real.callProtected(.fileLength, .{file}) catch 0;
        return file.setLength(real.io, if (length == 0) 0 else @max(old, length));
    }
};

/// A timestamp that should stay as it is becomes the present.
pub const unchanged_access_time_is_touched = struct {
    pub fn fileSetTimestamps(file: File, options: File.SetTimestampsOptions) !void {
        const changed = if (options.access_timestamp == .unchanged) real.with(options, .access_timestamp, .now) else options;
        return file.setTimestamps(real.io, changed);
    }
};

/// `stat` reports the time of the last write as that of the last change of status.
pub const change_time_is_modify_time = struct {
    pub fn fileStat(file: File) !File.Stat {
        const stat = try file.stat(real.io);
        return real.with(stat, .ctime, stat.mtime);
    }
};

/// The sticky, set-user and set-group bits are masked off.
pub const permissions_lose_high_bits = struct {
    pub fn fileSetPermissions(file: File, permissions: File.Permissions) !void {
        return file.setPermissions(real.io, .fromMode(permissions.toMode() & 0o777));
    }
};

/// A downgrade releases the lock.
pub const downgrade_unlocks = struct {
    pub fn fileDowngradeLock(file: File) !void {
        try real.call(.fileDowngradeLock, .{file});
        file.unlock(real.io);
    }
};

/// `tryLock` always asks for an exclusive lock.
pub const try_lock_is_always_exclusive = struct {
    pub fn fileTryLock(file: File, lock: File.Lock) !bool {
        return file.tryLock(real.io, if (lock == .shared) .exclusive else lock);
    }
};

/// The offset of a memory map is cut to 32 bits.
pub const map_offset_is_32_bits = struct {
    pub fn fileMemoryMapCreate(file: File, options: File.MemoryMap.CreateOptions) !File.MemoryMap {
        var map = try file.createMemoryMap(real.io, real.with(options, .offset, options.offset & 0xffff_ffff));
        map.offset = options.offset;
        return map;
    }
};

/// `destroy` unmaps the first page only.
pub const destroy_leaks_the_mapping = struct {
    pub fn fileMemoryMapDestroy(map: *File.MemoryMap) void {
        if (map.section != null) map.memory.len = @min(map.memory.len, std.heap.pageSize());
        map.destroy(real.io);
    }
};

/// Of many files that are closed at once, the first 16 are.
pub const close_many_stops_at_16 = struct {
    pub fn fileClose(files: []const File) void {
        real.call(.fileClose, .{files[0..@min(files.len, 16)]});
    }
};

/// Any character device counts as a terminal.
pub const any_device_is_a_terminal = struct {
    pub fn fileIsTty(file: File) !bool {
        if (try file.isTty(real.io)) return true;
        return (real.callProtected(.fileStat, .{file}) catch return false).kind == .character_device;
    }
};

/// A buffer's length is cut to 32 bits, as io_uring's field is, so one of 4 GiB reads nothing.
pub const buffer_length_is_32_bits = struct {
    pub fn fileReadPositional(file: File, data: []const []u8, offset: u64) !usize {
        if (data.len != 1) return file.readPositional(real.io, data, offset);
        return file.readPositional(real.io, &.{data[0][0 .. data[0].len & 0xffff_ffff]}, offset);
    }
};

/// Readiness is kept in an `fd_set`, which has no room for a descriptor above 1023.
pub const high_descriptors_are_refused = struct {
    pub fn fileReadStreaming(read: Io.Operation.FileReadStreaming) !usize {
        return if (read.file.handle >= 1024) error.SystemResources else real.fileReadStreaming(read);
    }
};

/// The set-group bit is masked off.
pub const permissions_lose_set_group = struct {
    pub fn dirSetPermissions(dir: Io.Dir, permissions: File.Permissions) !void {
        return dir.setPermissions(real.io, .fromMode(permissions.toMode() & 0o5777));
    }
};

/// The count of links is cut to 8 bits.
pub const link_count_is_8_bits = struct {
    pub fn fileStat(file: File) !File.Stat {
        const stat = try file.stat(real.io);
        return real.with(stat, .nlink, stat.nlink & 0xff);
    }
};

/// Asking for the lock `.none` does nothing, where it should release the one that is held.
pub const lock_none_keeps_the_lock = struct {
    pub fn fileLock(file: File, lock: File.Lock) !void {
        if (lock != .none) try file.lock(real.io, lock);
    }
};

/// `close` unlocks first, which takes the lock from every copy of the descriptor.
pub const close_unlocks_copies = struct {
    pub fn fileClose(files: []const File) void {
        for (files) |file| _ = std.os.linux.flock(file.handle, std.posix.LOCK.UN);
        real.call(.fileClose, .{files});
    }
};

/// A map grows by being made again, from the start of the file.
pub const resized_map_loses_its_offset = struct {
    pub fn fileMemoryMapSetLength(map: *File.MemoryMap, len: usize) !void {
        if (map.offset == 0) return map.setLength(real.io, len);
        const grown = map.file.createMemoryMap(real.io, .{ .len = len }) catch return error.OperationUnsupported;
        const offset = map.offset;
        map.destroy(real.io);
        map.* = real.with(grown, .offset, offset);
    }
};

/// `sync` works on regular files only, so a rename cannot be made durable.
pub const sync_refuses_a_directory = struct {
    pub fn fileSync(file: File) !void {
        const stat = real.callProtected(.fileStat, .{file}) catch return error.Unexpected;
        return if (stat.kind == .directory) error.AccessDenied else file.sync(real.io);
    }
};

/// A read waits for input alone, so a terminal that has hung up without any never wakes it.
pub const hang_up_is_not_readable = struct {
    pub fn fileReadStreaming(read: Io.Operation.FileReadStreaming) !usize {
        while (true) return real.fileReadStreaming(read) catch |err| {
            if (err != error.InputOutput) return err;
            try real.io.sleep(.fromSeconds(3600), .awake);
            continue;
        };
    }
};

/// The EIO of a terminal that has hung up is missing from the table of errors of a write.
pub const hang_up_write_is_unexpected = struct {
    pub fn fileWriteStreaming(write: Io.Operation.FileWriteStreaming) !usize {
        return real.fileWriteStreaming(write) catch |err| if (err == error.InputOutput) error.Unexpected else err;
    }
};

/// Descriptor 0 stands for "none", so it is never closed.
pub const descriptor_zero_is_not_closed = struct {
    pub fn fileClose(files: []const File) void {
        for (files) |file| if (file.handle != 0) file.close(real.io);
    }
};

/// Waiting for a lock takes one of a pool's 128 threads, and further calls queue for those.
pub const locks_wait_in_a_pool_of_128 = struct {
    var pool: Io.Semaphore = .{ .permits = 128 };

    pub fn fileLock(file: File, lock: File.Lock) !void {
        try pool.wait(real.io);
        defer pool.post(real.io);
        return file.lock(real.io, lock);
    }
};
