//! Faults that need a history of calls: stale caches, counters and leftover state. They test the
//! fuzzer, so they have no witness among the written cases.

const std = @import("std");
const Io = std.Io;
const Dir = Io.Dir;
const File = Io.File;
const net = Io.net;
const linux = std.os.linux;
const real = @import("wrapper/real.zig");

/// Something that a runtime remembers about each descriptor.
fn ByHandle(comptime T: type) type {
    return struct {
        slots: [64]?T = @splat(null),

        fn at(table: *@This(), handle: File.Handle) *?T {
            return &table.slots[@as(u32, @bitCast(handle)) % table.slots.len];
        }
    };
}

fn hash(dir: Dir, path: []const u8) u64 {
    return std.hash.Wyhash.hash(@as(u32, @bitCast(dir.handle)), path);
}

/// A file's length is cached until a change through that descriptor. Other descriptors are forgotten.
pub const length_misses_other_handles = struct {
    var lengths: ByHandle(u64) = .{};

    pub fn fileLength(file: File) !u64 {
        const fresh = try real.call(.fileLength, .{file});
        lengths.at(file.handle).* = lengths.at(file.handle).* orelse fresh;
        return lengths.at(file.handle).*.?;
    }

    pub fn fileSetLength(file: File, length: u64) !void {
        lengths.at(file.handle).* = null;
        return real.call(.fileSetLength, .{ file, length });
    }

    pub fn fileWritePositional(file: File, header: []const u8, data: []const []const u8, splat: usize, offset: u64) !usize {
        lengths.at(file.handle).* = null;
        return real.call(.fileWritePositional, .{ file, header, data, splat, offset });
    }

    pub fn fileWriteStreaming(write: Io.Operation.FileWriteStreaming) !usize {
        lengths.at(write.file.handle).* = null;
        return real.fileWriteStreaming(write);
    }

    pub fn fileClose(files: []const File) void {
        for (files) |file| lengths.at(file.handle).* = null;
        real.call(.fileClose, .{files});
    }
};

/// That a descriptor cannot seek is remembered after it is closed and its number is used again.
pub const unseekable_outlives_its_descriptor = struct {
    var unseekable: ByHandle(void) = .{};

    pub fn fileReadPositional(file: File, data: []const []u8, offset: u64) !usize {
        if (unseekable.at(file.handle).* != null) return error.Unseekable;
        return real.call(.fileReadPositional, .{ file, data, offset }) catch |err| {
            if (err == error.Unseekable) unseekable.at(file.handle).* = {};
            return err;
        };
    }
};

/// The end of a file is remembered until the next seek, although the file may grow.
pub const end_of_file_is_sticky = struct {
    var ended: ByHandle(void) = .{};

    pub fn fileReadStreaming(read: Io.Operation.FileReadStreaming) !usize {
        if (ended.at(read.file.handle).* != null) return error.EndOfStream;
        return real.fileReadStreaming(read) catch |err| {
            if (err == error.EndOfStream) ended.at(read.file.handle).* = {};
            return err;
        };
    }

    pub fn fileSeekTo(file: File, offset: u64) !void {
        ended.at(file.handle).* = null;
        return real.call(.fileSeekTo, .{ file, offset });
    }

    pub fn fileSeekBy(file: File, offset: i64) !void {
        ended.at(file.handle).* = null;
        return real.call(.fileSeekBy, .{ file, offset });
    }

    pub fn fileClose(files: []const File) void {
        for (files) |file| ended.at(file.handle).* = null;
        real.call(.fileClose, .{files});
    }
};

/// A seek to where the last seek went is left out, although a relative seek came between.
pub const repeated_seek_is_skipped = struct {
    var last: ByHandle(u64) = .{};

    pub fn fileSeekTo(file: File, offset: u64) !void {
        try real.io.checkCancel();
        if (last.at(file.handle).* == offset) return;
        try real.call(.fileSeekTo, .{ file, offset });
        last.at(file.handle).* = offset;
    }

    pub fn fileClose(files: []const File) void {
        for (files) |file| last.at(file.handle).* = null;
        real.call(.fileClose, .{files});
    }
};

/// After a downgrade the runtime believes that no lock is held, so the unlock does nothing.
pub const unlock_after_downgrade_is_skipped = struct {
    var downgraded: ByHandle(void) = .{};

    pub fn fileDowngradeLock(file: File) !void {
        try real.call(.fileDowngradeLock, .{file});
        downgraded.at(file.handle).* = {};
    }

    pub fn fileUnlock(file: File) void {
        defer downgraded.at(file.handle).* = null;
        if (downgraded.at(file.handle).* == null) real.call(.fileUnlock, .{file});
    }
};

/// A refused `tryLock` is remembered, and the next one on that descriptor is refused unasked.
pub const refused_lock_is_remembered = struct {
    var refused: ByHandle(void) = .{};

    pub fn fileTryLock(file: File, lock: File.Lock) !bool {
        try real.io.checkCancel();
        if (refused.at(file.handle).* != null) return false;
        const is_locked = try real.call(.fileTryLock, .{ file, lock });
        if (!is_locked) refused.at(file.handle).* = {};
        return is_locked;
    }

    pub fn fileClose(files: []const File) void {
        for (files) |file| refused.at(file.handle).* = null;
        real.call(.fileClose, .{files});
    }
};

/// A missing path is cached. Creating a file clears the cache, but other ways to make a name do not.
pub const missing_path_survives_a_rename = struct {
    var missing: ?u64 = null;

    pub fn dirAccess(dir: Dir, path: []const u8, options: Dir.AccessOptions) !void {
        try real.io.checkCancel();
        if (missing == hash(dir, path) and options.follow_symlinks) return error.FileNotFound;
        return real.call(.dirAccess, .{ dir, path, options }) catch |err| {
            if (err == error.FileNotFound) missing = hash(dir, path);
            return err;
        };
    }

    pub fn dirCreateFile(dir: Dir, path: []const u8, options: Dir.CreateFileOptions) !File {
        missing = null;
        return real.call(.dirCreateFile, .{ dir, path, options });
    }

    pub fn dirCreateDir(dir: Dir, path: []const u8, permissions: Dir.Permissions) !void {
        missing = null;
        return real.call(.dirCreateDir, .{ dir, path, permissions });
    }
};

/// A path that was made once is taken to exist, even after it has been deleted.
pub const created_path_is_remembered = struct {
    var made: ?u64 = null;

    pub fn dirCreateDirPath(dir: Dir, path: []const u8, permissions: Dir.Permissions) !Dir.CreatePathStatus {
        try real.io.checkCancel();
        if (made == hash(dir, path)) return .existed;
        const status = try real.call(.dirCreateDirPath, .{ dir, path, permissions });
        made = hash(dir, path);
        return status;
    }
};

/// The working directory's path is cached. Entering a path clears that, and entering a handle does not.
pub const current_path_misses_a_handle = struct {
    var cached: [Dir.max_path_bytes]u8 = undefined;
    var len: ?usize = null;

    pub fn processCurrentPath(buffer: []u8) !usize {
        len = len orelse try real.call(.processCurrentPath, .{&cached});
        if (len.? > buffer.len) return error.NameTooLong;
        @memcpy(buffer[0..len.?], cached[0..len.?]);
        return len.?;
    }

    pub fn processSetCurrentPath(path: []const u8) !void {
        len = null;
        return real.call(.processSetCurrentPath, .{path});
    }
};

/// An open file's path is cached, and stays the same when the file is renamed or deleted.
pub const real_path_misses_a_rename = struct {
    var paths: ByHandle(struct { bytes: [256]u8, len: usize }) = .{};

    pub fn fileRealPath(file: File, buffer: []u8) !usize {
        const len = try real.call(.fileRealPath, .{ file, buffer });
        if (len > 256 or buffer.len < 256) return len;
        const cached = paths.at(file.handle).* orelse {
            paths.at(file.handle).* = .{ .bytes = buffer[0..256].*, .len = len };
            return len;
        };
        buffer[0..256].* = cached.bytes;
        return cached.len;
    }

    pub fn fileClose(files: []const File) void {
        for (files) |file| paths.at(file.handle).* = null;
        real.call(.fileClose, .{files});
    }
};

/// Setting the mode that was last set on a descriptor is left out, although its path has been changed since.
pub const same_permissions_are_skipped = struct {
    var last: ByHandle(File.Permissions) = .{};

    pub fn fileSetPermissions(file: File, permissions: File.Permissions) !void {
        try real.io.checkCancel();
        if (last.at(file.handle).* == permissions) return;
        try real.call(.fileSetPermissions, .{ file, permissions });
        last.at(file.handle).* = permissions;
    }

    pub fn fileClose(files: []const File) void {
        for (files) |file| last.at(file.handle).* = null;
        real.call(.fileClose, .{files});
    }
};

/// A request is reused after a failed open, with the flag that refuses links still set.
pub const failed_open_leaves_its_flags = struct {
    var follows = true;

    pub fn dirOpenFile(dir: Dir, path: []const u8, options: Dir.OpenFileOptions) !File {
        const used = real.with(options, .follow_symlinks, options.follow_symlinks and follows);
        follows = true;
        errdefer follows = options.follow_symlinks;
        return real.call(.dirOpenFile, .{ dir, path, used });
    }
};

/// A write that goes on where the last one ended takes a fast path, which forgets the header.
pub const sequential_write_loses_its_header = struct {
    var ends: ByHandle(u64) = .{};

    pub fn fileWritePositional(file: File, header: []const u8, data: []const []const u8, splat: usize, offset: u64) !usize {
        const is_sequential = ends.at(file.handle).* == offset;
        const skipped = if (is_sequential) header.len else 0;
        const len = skipped + try real.call(.fileWritePositional, .{ file, header[skipped..], data, splat, offset + skipped });
        ends.at(file.handle).* = offset + len;
        return len;
    }
};

/// A ring of 32 requests does not clear its slots: the 33rd read of a descriptor gets the offset of the first.
pub const read_slot_keeps_its_offset = struct {
    var reads: ByHandle(struct { count: usize, first: u64 }) = .{};

    pub fn fileReadPositional(file: File, data: []const []u8, offset: u64) !usize {
        const slot = reads.at(file.handle);
        slot.* = slot.* orelse .{ .count = 0, .first = offset };
        slot.*.?.count += 1;
        return real.call(.fileReadPositional, .{ file, data, if (slot.*.?.count == 33) slot.*.?.first else offset });
    }
};

/// That a socket was shut down for writing is remembered for the next socket with its number.
pub const shutdown_outlives_its_socket = struct {
    var is_shut: ByHandle(void) = .{};

    pub fn netShutdown(socket: net.Socket.Handle, how: net.ShutdownHow) !void {
        try real.call(.netShutdown, .{ socket, how });
        if (how != .recv) is_shut.at(socket).* = {};
    }

    pub fn netWrite(socket: net.Socket.Handle, header: []const u8, data: []const []const u8, splat: usize) !usize {
        return if (is_shut.at(socket).* != null) error.SocketUnconnected else real.netWrite(socket, header, data, splat);
    }
};

/// After a canceled read of a socket, the next read loses its first byte to the old request.
pub const canceled_read_stays_armed = struct {
    var armed: ByHandle(void) = .{};

    pub fn netRead(socket: net.Socket.Handle, data: [][]u8) !usize {
        var byte: [1]u8 = undefined;
        if (armed.at(socket).* != null and linux.recvfrom(socket, &byte, 1, linux.MSG.DONTWAIT, null, null) == 1) armed.at(socket).* = null;
        return real.netRead(socket, data) catch |err| {
            if (err == error.Canceled) armed.at(socket).* = {};
            return err;
        };
    }
};

/// The flag of a peek stays in the socket's request, so the next receive only peeks too.
pub const peek_flag_is_left_over = struct {
    var peeked: ByHandle(void) = .{};

    pub fn netReceive(receive: Io.Operation.NetReceive) Io.Cancelable!Io.Operation.NetReceive.Result {
        var used = receive;
        if (peeked.at(receive.socket_handle).* != null) used.flags.peek = true;
        peeked.at(receive.socket_handle).* = if (receive.flags.peek) {} else null;
        return real.netReceive(used);
    }
};

/// A socket keeps the address of its first datagram, and uses it for every later single one.
pub const first_destination_is_kept = struct {
    var first: ByHandle(net.IpAddress) = .{};

    pub fn netSend(socket: net.Socket.Handle, messages: []net.OutgoingMessage, flags: net.SendFlags) real.Sent {
        if (messages.len != 1) return real.netSend(socket, messages, flags);
        // Only while that address is still this process's, so that nothing goes to another's socket.
        if (first.at(socket).* == null or !isOwn(first.at(socket).*.?)) first.at(socket).* = messages[0].address.*;
        messages[0].address = &first.at(socket).*.?;
        return real.netSend(socket, messages, flags);
    }

    fn isOwn(address: net.IpAddress) bool {
        for (3..64) |handle| {
            var bound: linux.sockaddr.in6 = undefined;
            var len: linux.socklen_t = @sizeOf(@TypeOf(bound));
            if (linux.getsockname(@intCast(handle), @ptrCast(&bound), &len) != 0 or (bound.family == linux.AF.INET) != (address == .ip4)) continue;
            if (std.mem.bigToNative(u16, bound.port) == address.getPort()) return true;
        }
        return false;
    }
};

/// A wait that timed out is still counted as a waiter, and uses up the next wake of one.
pub const timed_out_waiter_takes_a_wake = struct {
    var stale: std.atomic.Value(?*const u32) = .init(null);

    pub fn futexWait(word: *const u32, expected: u32, timeout: Io.Timeout) !void {
        try real.call(.futexWait, .{ word, expected, timeout });
        if (timeout != .none and @atomicLoad(u32, word, .seq_cst) == expected) stale.store(word, .seq_cst);
    }

    pub fn futexWake(word: *const u32, count: u32) void {
        if (count == 1 and stale.cmpxchgStrong(word, null, .seq_cst, .seq_cst) == null) return;
        real.call(.futexWake, .{ word, count });
    }
};

/// After a spawn has failed for lack of memory, the next group that is awaited is not waited for.
pub const failed_spawn_unbalances_a_group = struct {
    var has_failed: std.atomic.Value(bool) = .init(false);

    pub fn groupConcurrent(group: *Io.Group, context: []const u8, alignment: std.mem.Alignment, start: *const fn (*const anyopaque) void) !void {
        errdefer has_failed.store(true, .seq_cst);
        return real.call(.groupConcurrent, .{ group, context, alignment, start });
    }

    pub fn groupAwait(group: *Io.Group, token: *anyopaque) !void {
        if (!has_failed.swap(false, .seq_cst)) return real.call(.groupAwait, .{ group, token });
        group.token.store(null, .seq_cst);
    }
};
