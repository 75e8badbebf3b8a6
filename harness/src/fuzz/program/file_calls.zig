//! Sequential calls that open a file, or work on an open one without moving its bytes.

const std = @import("std");
const Io = std.Io;
const Dir = Io.Dir;
const File = Io.File;
const linux = std.os.linux;
const Digest = @import("Digest.zig");
const Observer = @import("Observer.zig");
const World = @import("World.zig");
const kernel = @import("kernel.zig");
const metadata = @import("metadata.zig");
const waiting = @import("waiting.zig");
const zig_version = @import("zig_version.zig");

const Kinds = []const World.Handle.Kind;
const regular: Kinds = &.{ .file, .appending };
const readable: Kinds = &.{ .file, .appending, .pipe };
const any_file: Kinds = &.{ .file, .appending, .pipe, .place };

/// Opens a file that exists, for reading and writing. Most programs need one.
pub fn openBoth(w: *World, a: struct { existing: []const u8 = "a" }) !void {
    const file = try Dir.cwd().openFile(w.io, w.path(a.existing), .{ .mode = .read_write });
    _ = w.keep(.{ .fd = file.handle, .flags = file.flags, .kind = .file });
}

pub fn openFile(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "a", options: Dir.OpenFileOptions = .{}, until: waiting.Until = .relief }) !void {
    var options = a.options;
    if (options.path_only) options.lock = .none;
    const file = try opening(w, Dir.openFile, a.dir, a.path, options, a.until);
    const is_place = options.path_only or !linux.S.ISREG(kernel.stat(file.handle).mode);
    _ = w.keep(.{ .fd = file.handle, .flags = file.flags, .kind = if (is_place) .place else .file, .can_read = options.isRead(), .can_write = options.isWrite(), .lock = options.lock });
}

pub fn createFile(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "c", options: Dir.CreateFileOptions = .{} }) !void {
    const file = try opening(w, Dir.createFile, a.dir, a.path, a.options, .relief);
    _ = w.keep(.{ .fd = file.handle, .flags = file.flags, .kind = .file, .can_read = a.options.read, .lock = a.options.lock });
}

fn opening(w: *World, comptime function: anytype, from: ?u8, path: []const u8, chosen: anytype, until: waiting.Until) anyerror!File {
    var options = chosen;
    // A runtime may refuse such a path, or ignore the option.
    if (options.resolve_beneath and mayLeadOutside(w, from, path)) options.resolve_beneath = false;
    const attempt = struct {
        fn attempt(dir: Dir, io: Io, sub_path: []const u8, given: @TypeOf(chosen)) anyerror!File {
            return function(dir, io, sub_path, given);
        }
    }.attempt;
    const arguments = .{ w.dir(from), w.io, w.path(path), options };
    if (options.lock == .none or options.lock_nonblocking) return @call(.auto, attempt, arguments);
    if (w.how == .canceled) return error.Skipped;
    // Only an open that is sure to succeed comes as far as the lock.
    var unlocked = options;
    unlocked.lock = .none;
    if (@hasField(@TypeOf(options), "exclusive")) {
        if (options.exclusive or kernel.statPath(arguments[0].handle, arguments[2], true) == null) return @call(.auto, attempt, arguments);
        unlocked.truncate = false;
    }
    const probe = try attempt(arguments[0], w.io, arguments[2], unlocked);
    const inode = kernel.stat(probe.handle).ino;
    probe.close(w.io);
    const relief = waiting.forLock(w, inode, options.lock, until) orelse return @call(.auto, attempt, arguments);
    return waiting.call(w, until, relief, attempt, arguments);
}

fn mayLeadOutside(w: *World, from: ?u8, path: []const u8) bool {
    var parts = Dir.path.componentIterator(w.path(path));
    while (parts.next()) |part| {
        if (part.path[0] == '/' or std.mem.eql(u8, part.name, "..")) return true;
        if (std.mem.eql(u8, part.name, ".")) continue;
        if (linux.S.ISLNK((kernel.statPath(w.dir(from).handle, part.path, false) orelse continue).mode)) return true;
    }
    return false;
}

/// A descriptor that the runtime did not open.
pub fn adoptFile(w: *World, a: struct { existing: []const u8 = "a", append: bool = false, number: World.Number = .next }) !void {
    const fd = kernel.open(linux.AT.FDCWD, w.path(a.existing), .{ .ACCMODE = .RDWR, .APPEND = a.append, .CLOEXEC = true }) orelse return error.Skipped;
    _ = w.keep(.{ .fd = w.renumber(fd, a.number), .kind = if (a.append) .appending else .file });
}

/// A second descriptor with the same position.
pub fn duplicate(w: *World, a: struct { handle: u8 = 0 }) !void {
    const handle = try w.pick(a.handle, regular);
    if (handle.lock != .none) return error.Skipped;
    handle.is_shared = true;
    var copy = handle.*;
    copy.map = null;
    copy.fd = @intCast(kernel.call(linux.fcntl, .{ handle.fd, linux.F.DUPFD_CLOEXEC, 0 }) orelse return error.Skipped);
    _ = w.keep(copy);
}

/// Closes `size` copies of a descriptor with one call. The original keeps its lock and its position.
pub fn closeCopies(w: *World, a: struct { handle: u8 = 0, size: u16 = 1 }) !void {
    const handle = try w.pick(a.handle, readable);
    var copies: std.ArrayList(File) = .initBuffer(w.alloc(File, a.size));
    for (0..a.size) |_| copies.appendAssumeCapacity(.{ .handle = @intCast(kernel.call(linux.fcntl, .{ handle.fd, linux.F.DUPFD_CLOEXEC, 0 }) orelse break), .flags = handle.flags });
    File.closeMany(w.io, copies.items);
    for (copies.items) |copy| if (kernel.stat(copy.handle).ino == kernel.stat(handle.fd).ino) return error.StillOpen;
}

/// What another program might do to a file, of which the runtime hears nothing.
pub fn changeOutside(w: *World, a: struct { existing: []const u8 = "a", change: enum { append, overwrite, truncate, replace, delete, link } = .append, len: usize = 1 }) !void {
    const name = std.posix.toPosixPath(w.path(a.existing)) catch return error.Skipped;
    if (a.change == .replace or a.change == .delete) _ = linux.unlink(&name);
    if (a.change == .link) for (0..@min(a.len, 300)) |number| {
        _ = linux.link(&name, @ptrCast(w.print("{s}link-{d}\x00", .{ Observer.filler_prefix, number })));
    };
    if (a.change == .delete or a.change == .link) return;
    const flags: linux.O = .{ .ACCMODE = .WRONLY, .CREAT = true, .APPEND = a.change == .append, .TRUNC = a.change == .truncate };
    const fd = kernel.open(linux.AT.FDCWD, w.path(a.existing), flags) orelse return error.Skipped;
    defer kernel.close(fd);
    kernel.write(fd, w.bytes(a.len));
}

pub fn pipe(w: *World, a: struct { number: World.Number = .next }) !void {
    var ends = try kernel.pipe();
    for (&ends) |*fd| fd.* = w.renumber(fd.*, a.number);
    const reader = w.keep(.{ .fd = ends[0], .kind = .pipe, .can_write = false });
    reader.peer = w.keep(.{ .fd = ends[1], .kind = .pipe, .can_read = false, .peer = reader.id }).id;
}

pub fn close(w: *World, a: struct { handle: u8 = 0 }) !void {
    const handle = try w.pick(a.handle, std.enums.values(World.Handle.Kind));
    const fd, const inode = .{ handle.fd, kernel.stat(handle.fd).ino };
    w.close(handle);
    if (kernel.stat(fd).ino == inode) return error.StillOpen;
}

/// Closes two handles of one sort with one call.
pub fn closeMany(w: *World, a: struct { handle: u8 = 0, sort: enum { files, dirs, sockets } = .files }) !void {
    const kinds: Kinds = switch (a.sort) {
        .files => any_file,
        .dirs => &.{ .dir, .listing },
        .sockets => &.{ .listener, .port, .stream, .datagram },
    };
    const one = try w.pick(a.handle, kinds);
    const other = try w.pick(@intCast(w.positionOf(one) + 1), kinds);
    if (one == other) return error.Skipped;
    const first, const second = .{ w.release(one), w.release(other) };
    switch (a.sort) {
        .files => File.closeMany(w.io, &.{ first.file(), second.file() }),
        .dirs => Dir.closeMany(w.io, &.{ first.dir(), second.dir() }),
        .sockets => zig_version.closeBoth(w.io, .{ first.socket(), second.socket() }),
    }
}

pub fn stat(w: *World, a: struct { handle: u8 = 0 }) !void {
    const handle = try w.pick(a.handle, any_file);
    metadata.noteStat(w, try handle.file().stat(w.io), kernel.stat(handle.fd));
}

pub fn length(w: *World, a: struct { handle: u8 = 0 }) !void {
    w.note("{d}", .{try (try w.pick(a.handle, readable)).file().length(w.io)});
}

pub fn setLength(w: *World, a: struct { handle: u8 = 0, offset: u64 = 0 }) !void {
    try (try w.pick(a.handle, readable)).file().setLength(w.io, a.offset);
}

pub fn seekTo(w: *World, a: struct { handle: u8 = 0, offset: u64 = 0 }) !void {
    try w.io.vtable.fileSeekTo(w.io.userdata, (try w.pick(a.handle, readable)).file(), a.offset);
}

pub fn seekBy(w: *World, a: struct { handle: u8 = 0, offset: u64 = 0, backwards: bool = false }) !void {
    const distance: i64 = @intCast(a.offset);
    try w.io.vtable.fileSeekBy(w.io.userdata, (try w.pick(a.handle, readable)).file(), if (a.backwards) -distance else distance);
}

pub fn sync(w: *World, a: struct { handle: u8 = 0 }) !void {
    try (try w.pick(a.handle, regular)).file().sync(w.io);
}

pub fn isTty(w: *World, a: struct { handle: u8 = 0, ask: enum { is_tty, supports_codes, enable_codes } = .is_tty }) !void {
    const file = (try w.pick(a.handle, readable)).file();
    switch (a.ask) {
        .is_tty => w.note("{}", .{try file.isTty(w.io)}),
        .supports_codes => w.note("{}", .{try file.supportsAnsiEscapeCodes(w.io)}),
        .enable_codes => try file.enableAnsiEscapeCodes(w.io),
    }
}

pub fn setPermissions(w: *World, a: struct { handle: u8 = 0, permissions: File.Permissions = .default_file }) !void {
    try (try w.pick(a.handle, regular)).file().setPermissions(w.io, a.permissions);
}

pub fn setOwner(w: *World, a: struct { handle: u8 = 0, user: ?u8 = null, group: ?u8 = null }) !void {
    try (try w.pick(a.handle, regular)).file().setOwner(w.io, metadata.id(linux.geteuid(), a.user), metadata.id(linux.getegid(), a.group));
}

pub fn setTimestamps(w: *World, a: struct { handle: u8 = 0, options: File.SetTimestampsOptions = .{} }) !void {
    const handle = try w.pick(a.handle, regular);
    const before = kernel.stat(handle.fd);
    try handle.file().setTimestamps(w.io, a.options);
    metadata.noteTimes(w, a.options.access_timestamp, before, kernel.stat(handle.fd));
}

pub fn realPath(w: *World, a: struct { handle: u8 = 0 }) !void {
    const buffer = w.alloc(u8, Dir.max_path_bytes);
    w.notePath(buffer[0..try (try w.pick(a.handle, &.{ .file, .appending, .place })).file().realPath(w.io, buffer)]);
}

pub fn linkFile(w: *World, a: struct { handle: u8 = 0, dir: ?u8 = null, path: []const u8 = "c", options: File.HardLinkOptions = .{} }) !void {
    try (try w.pick(a.handle, regular)).file().hardLink(w.io, w.dir(a.dir), w.path(a.path), a.options);
}

pub fn lock(w: *World, a: struct { handle: u8 = 0, lock: File.Lock = .exclusive, until: waiting.Until = .relief }) !void {
    const handle = try w.pick(a.handle, regular);
    if (handle.lock != .none or handle.is_shared) return error.Skipped;
    if (waiting.forLock(w, kernel.stat(handle.fd).ino, a.lock, a.until)) |relief| {
        try waiting.call(w, a.until, relief, locking, .{ handle.file(), w.io, a.lock });
    } else try handle.file().lock(w.io, a.lock);
    handle.lock = a.lock;
}

fn locking(file: File, io: Io, kind: File.Lock) anyerror!void {
    return file.lock(io, kind);
}

pub fn tryLock(w: *World, a: struct { handle: u8 = 0, lock: File.Lock = .exclusive }) !void {
    const handle = try w.pick(a.handle, regular);
    if (handle.lock != .none or handle.is_shared) return error.Skipped;
    if (try handle.file().tryLock(w.io, a.lock)) handle.lock = a.lock else w.note("refused", .{});
}

pub fn unlock(w: *World, a: struct { handle: u8 = 0 }) !void {
    const handle = try w.pick(a.handle, regular);
    if (handle.lock == .none) return error.Skipped;
    handle.file().unlock(w.io);
    handle.lock = .none;
}

pub fn downgradeLock(w: *World, a: struct { handle: u8 = 0 }) !void {
    const handle = try w.pick(a.handle, regular);
    if (handle.lock != .exclusive) return error.Skipped;
    try handle.file().downgradeLock(w.io);
    handle.lock = .shared;
}

// What lies past a file's end is unspecified, so a map is used only while the file covers it.

pub fn createMap(w: *World, a: struct { handle: u8 = 0, len: usize = 1, offset: u64 = 0, read_only: bool = false, undefined_contents: bool = false, populate: bool = true }) !void {
    const handle = try w.pick(a.handle, &.{.file});
    const offset = std.mem.alignBackward(u64, a.offset, std.heap.pageSize());
    const len = @min(a.len, kernel.stat(handle.fd).size -| offset);
    if (len == 0) return error.Skipped;
    if (handle.map) |*old| old.destroy(w.io);
    handle.map = null;
    handle.map = try handle.file().createMemoryMap(w.io, .{ .len = len, .offset = offset, .protection = .{ .read = true, .write = !a.read_only }, .undefined_contents = a.undefined_contents, .populate = a.populate });
    handle.map_is_writable = !a.read_only;
    if (!a.undefined_contents) w.note("{f}", .{Digest.of(handle.map.?.memory)});
}

pub fn destroyMap(w: *World, a: struct { handle: u8 = 0 }) !void {
    const handle = try w.pick(a.handle, &.{.file});
    var map = handle.map orelse return error.Skipped;
    handle.map = null;
    const is_mapped, const last = .{ map.section != null, @intFromPtr(map.memory.ptr) + map.memory.len - 1 };
    map.destroy(w.io);
    const page: [*]const u8 = @ptrFromInt(std.mem.alignBackward(usize, last, std.heap.pageSize()));
    if (is_mapped and kernel.call(linux.msync, .{ page, 1, linux.MSF.ASYNC }) != null) return error.StillMapped;
}

/// Gives the map `new_len` if there is one, reads it, and writes `len` bytes at `offset` through it.
pub fn useMap(w: *World, a: struct { handle: u8 = 0, new_len: ?usize = null, offset: u64 = 0, len: usize = 1 }) !void {
    const handle = try w.pick(a.handle, &.{.file});
    if (handle.map == null) try createMap(w, .{ .handle = a.handle, .offset = a.offset, .len = 5000 });
    const map = &handle.map.?;
    const room = kernel.stat(handle.fd).size -| map.offset;
    if (map.memory.len > room) return error.Skipped;
    if (a.new_len) |len| try map.setLength(w.io, std.math.clamp(len, 1, room));
    try map.read(w.io);
    w.note("{f}", .{Digest.of(map.memory)});
    if (!handle.map_is_writable or w.how == .canceled) return;
    const rest = map.memory[a.offset % map.memory.len ..];
    @memcpy(rest[0..@min(a.len, rest.len)], w.bytes(@min(a.len, rest.len)));
    try map.write(w.io);
    // When a write through a map changes the file's time is up to the kernel.
    _ = linux.utimensat(handle.fd, null, null, 0);
}
