//! Sequential calls that take a path, or work on an open directory.

const std = @import("std");
const Io = std.Io;
const Dir = Io.Dir;
const linux = std.os.linux;
const Digest = @import("Digest.zig");
const Observer = @import("Observer.zig");
const World = @import("World.zig");
const kernel = @import("kernel.zig");
const metadata = @import("metadata.zig");
const paths = @import("paths.zig");
const waiting = @import("waiting.zig");

pub fn createDir(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "c", permissions: Dir.Permissions = .default_dir }) !void {
    try w.dir(a.dir).createDir(w.io, w.path(a.path), a.permissions);
}

pub fn createDirPath(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "c", permissions: Dir.Permissions = .default_dir }) !void {
    try avoidPathFaults(w, a.dir, a.path);
    w.note("{t}", .{try w.dir(a.dir).createDirPathStatus(w.io, w.path(a.path), a.permissions)});
}

pub fn createDirPathOpen(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "c", options: Dir.CreateDirPathOpenOptions = .{} }) !void {
    try avoidPathFaults(w, a.dir, a.path);
    keepDir(w, try w.dir(a.dir).createDirPathOpen(w.io, w.path(a.path), a.options), a.options.open_options);
}

/// Threaded's `createDirPath` refuses a link to a directory, and never ends in a deleted directory.
fn avoidPathFaults(w: *World, from: ?u8, path: []const u8) !void {
    var parts = Dir.path.componentIterator(w.path(path));
    while (parts.next()) |part| {
        if (part.path.len > 1 and std.mem.eql(u8, part.name, ".")) continue;
        const stat = kernel.statPath(w.dir(from).handle, part.path, false) orelse continue;
        if (linux.S.ISLNK(stat.mode) or stat.nlink == 0) return error.Skipped;
    }
}

pub fn openDir(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "d", options: Dir.OpenOptions = .{} }) !void {
    keepDir(w, try w.dir(a.dir).openDir(w.io, w.path(a.path), a.options), a.options);
}

fn keepDir(w: *World, dir: Dir, options: Dir.OpenOptions) void {
    if (!options.access_sub_paths) return dir.close(w.io);
    _ = w.keep(.{ .fd = dir.handle, .kind = if (options.iterate) .listing else .dir });
}

pub fn statDir(w: *World, a: struct { dir: ?u8 = null }) !void {
    metadata.noteStat(w, try w.dir(a.dir).stat(w.io), kernel.stat(w.dir(a.dir).handle));
}

pub fn syncDir(w: *World, a: struct { handle: u8 = 0 }) !void {
    try (try w.pick(a.handle, &.{.listing})).file().sync(w.io);
}

pub fn statFile(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "a", options: Dir.StatFileOptions = .{} }) !void {
    try avoidLongNames(a.path);
    const stat = try w.dir(a.dir).statFile(w.io, w.path(a.path), a.options);
    metadata.noteStat(w, stat, kernel.statPath(w.dir(a.dir).handle, w.path(a.path), a.options.follow_symlinks));
}

/// Threaded's `statFile` takes a name that is too long for a bug.
fn avoidLongNames(path: []const u8) !void {
    var parts = std.mem.splitScalar(u8, path, '/');
    while (parts.next()) |part| if (part.len > Dir.max_name_bytes) return error.Skipped;
}

pub fn access(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "a", options: Dir.AccessOptions = .{} }) !void {
    try w.dir(a.dir).access(w.io, w.path(a.path), a.options);
}

pub fn deleteFile(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "a" }) !void {
    try w.dir(a.dir).deleteFile(w.io, w.path(a.path));
}

pub fn deleteDir(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "e" }) !void {
    // Threaded takes the kernel's refusal to delete `.` for a bug.
    if (std.mem.eql(u8, Dir.path.basenamePosix(a.path), ".")) return error.Skipped;
    try w.dir(a.dir).deleteDir(w.io, w.path(a.path));
}

pub fn deleteTree(w: *World, a: struct { dir: ?u8 = null, existing: []const u8 = "d" }) !void {
    try w.dir(a.dir).deleteTree(w.io, w.path(a.existing));
}

pub fn rename(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "a", new_dir: ?u8 = null, new_path: []const u8 = "c" }) !void {
    try avoidMovingIntoItself(w, a);
    try w.dir(a.dir).rename(w.path(a.path), w.dir(a.new_dir), w.path(a.new_path), w.io);
}

pub fn renamePreserve(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "a", new_dir: ?u8 = null, new_path: []const u8 = "c" }) !void {
    try avoidMovingIntoItself(w, a);
    try w.dir(a.dir).renamePreserve(w.path(a.path), w.dir(a.new_dir), w.path(a.new_path), w.io);
}

/// Threaded takes the kernel's refusal for a bug.
fn avoidMovingIntoItself(w: *World, a: anytype) !void {
    const source = kernel.statPath(w.dir(a.dir).handle, w.path(a.path), false) orelse return;
    var above = Dir.path.dirnamePosix(w.path(a.new_path)) orelse ".";
    const root = kernel.stat(w.root).ino;
    while (kernel.statPath(w.dir(a.new_dir).handle, above, true)) |stat| : (above = w.print("{s}/..", .{above})) {
        if (stat.ino == source.ino and linux.S.ISDIR(stat.mode)) break;
        if (stat.ino == root) return;
    } else if (above.len < Dir.max_path_bytes - 8 and !std.mem.endsWith(u8, above, "/..")) return;
    if (linux.S.ISDIR(source.mode)) return error.Skipped;
}

pub fn hardLink(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "a", new_dir: ?u8 = null, new_path: []const u8 = "c", options: Dir.HardLinkOptions = .{} }) !void {
    try w.dir(a.dir).hardLink(w.path(a.path), w.dir(a.new_dir), w.path(a.new_path), w.io, a.options);
}

pub fn symLink(w: *World, a: struct { dir: ?u8 = null, target: []const u8 = "a", path: []const u8 = "c", flags: Dir.SymLinkFlags = .{} }) !void {
    // Both, so that the link stays inside even if the runtime mixes them up.
    if (!paths.isConfinedTarget(a.target) or !paths.isConfinedTarget(a.path)) return error.Skipped;
    try w.dir(a.dir).symLink(w.io, w.path(a.target), w.path(a.path), a.flags);
}

pub fn readLink(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "to-a", room: ?usize = null }) !void {
    const buffer = w.alloc(u8, @max(1, a.room orelse Dir.max_path_bytes));
    w.notePath(buffer[0..try w.dir(a.dir).readLink(w.io, w.path(a.path), buffer)]);
}

pub fn realPathFile(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "a" }) !void {
    const buffer = w.alloc(u8, Dir.max_path_bytes);
    w.notePath(buffer[0..try w.dir(a.dir).realPathFile(w.io, w.path(a.path), buffer)]);
}

pub fn realPathOfDir(w: *World, a: struct { handle: u8 = 0 }) !void {
    const buffer = w.alloc(u8, Dir.max_path_bytes);
    w.notePath(buffer[0..try (try w.pick(a.handle, &.{ .dir, .listing })).dir().realPath(w.io, buffer)]);
}

pub fn setFilePermissions(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "a", permissions: Dir.Permissions = .default_dir, options: Dir.SetFilePermissionsOptions = .{} }) !void {
    try w.dir(a.dir).setFilePermissions(w.io, w.path(a.path), a.permissions, a.options);
}

pub fn setDirPermissions(w: *World, a: struct { handle: u8 = 0, permissions: Dir.Permissions = .default_dir }) !void {
    try (try w.pick(a.handle, &.{.listing})).dir().setPermissions(w.io, a.permissions);
}

pub fn setDirOwner(w: *World, a: struct { handle: u8 = 0, user: ?u8 = null, group: ?u8 = null }) !void {
    try (try w.pick(a.handle, &.{.listing})).dir().setOwner(w.io, metadata.id(linux.geteuid(), a.user), metadata.id(linux.getegid(), a.group));
}

pub fn setPathTimestamps(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "a", options: Dir.SetTimestampsOptions = .{} }) !void {
    const dir, const path = .{ w.dir(a.dir), w.path(a.path) };
    const before = kernel.statPath(dir.handle, path, a.options.follow_symlinks);
    try dir.setTimestamps(w.io, path, a.options);
    metadata.noteTimes(w, a.options.access_timestamp, before, kernel.statPath(dir.handle, path, a.options.follow_symlinks));
}

/// Enters an open directory, or else `path`.
pub fn setCurrentDir(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "d" }) !void {
    if (a.dir) |from| return std.process.setCurrentDir(w.io, (try w.pick(from, &.{ .dir, .listing })).dir());
    try std.process.setCurrentPath(w.io, w.path(a.path));
}

pub fn currentPath(w: *World, _: struct {}) !void {
    const buffer = w.alloc(u8, Dir.max_path_bytes);
    w.notePath(buffer[0..try std.process.currentPath(w.io, buffer)]);
}

/// Puts an awkward symbolic link at `path`, without the runtime.
pub fn plantLink(w: *World, a: struct { path: []const u8 = "c", leads_to: enum { itself, long_target, deep_dir } = .itself }) !void {
    var target: []const u8 = Dir.path.basenamePosix(a.path);
    if (a.leads_to != .itself) target = "d";
    if (a.leads_to == .long_target) for (0..40) |_| {
        target = w.print("{s}/./././././././././././././././.", .{target});
    };
    if (a.leads_to == .deep_dir) for (0..6) |_| {
        target = w.print("{s}/{s}{s}", .{ target, Observer.filler_prefix, w.letters[0..200] });
        _ = linux.mkdir(@ptrCast(w.print("{s}\x00", .{target})), 0o777);
    };
    if (!paths.isConfinedTarget(target)) return error.Skipped;
    const name = w.print("{s}\x00", .{w.path(a.path)});
    _ = linux.unlink(@ptrCast(name));
    _ = linux.symlink(@ptrCast(w.print("{s}\x00", .{target})), @ptrCast(name));
}

/// Opens a FIFO that nobody else opens, and cancels that.
pub fn openFifo(w: *World, a: struct { creates: bool = false }) !void {
    const name = Observer.filler_prefix ++ "fifo";
    _ = kernel.call(linux.mknod, .{ name, linux.S.IFIFO | 0o666, 0 }) orelse return error.Skipped;
    defer _ = linux.unlink(name);
    (try waiting.call(w, .cancel, .{ .write = -1 }, opening, .{ w.io, name, a.creates })).close(w.io);
}

fn opening(io: Io, name: []const u8, creates: bool) anyerror!Io.File {
    return if (creates) Dir.cwd().createFile(io, name, .{}) else Dir.cwd().openFile(io, name, .{});
}

/// Makes more entries than one read of the directory returns, some of them odd, without the runtime.
pub fn fillDir(w: *World, a: struct { dir: ?u8 = null, count: u8 = 1 }) !void {
    const first = w.print("{s}0\x00", .{Observer.filler_prefix});
    kernel.close(kernel.open(w.dir(a.dir).handle, first, .{ .CREAT = true, .EXCL = true }) orelse return error.Skipped);
    _ = linux.mknodat(w.dir(a.dir).handle, Observer.filler_prefix ++ "pipe", linux.S.IFIFO | 0o666, 0);
    _ = linux.linkat(w.dir(a.dir).handle, @ptrCast(first), w.dir(a.dir).handle, "...", 0);
    for (1..@as(usize, std.math.clamp(a.count, 1, 12)) * 8) |number| {
        const name = w.print("{s}{d}{s}\x00", .{ Observer.filler_prefix, number, w.letters[0 .. number % 50] });
        _ = linux.linkat(w.dir(a.dir).handle, @ptrCast(first), w.dir(a.dir).handle, @ptrCast(name), 0);
    }
}

/// Lists an open directory, or else opens `path` for that. It may first read a little, and reset.
pub fn list(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = ".", room: ?usize = null, count: u8 = 1, reset: bool = false }) !void {
    const dir = if (a.dir) |from| (try w.pick(from, &.{.listing})).dir() else try Dir.cwd().openDir(w.io, w.path(a.path), .{ .iterate = true });
    defer if (a.dir == null) dir.close(w.io);
    var reader: Dir.Reader = .init(dir, @ptrCast(w.alloc(usize, (Dir.Reader.min_buffer_len + (a.room orelse 0)) / @sizeOf(usize) + 1)));
    const entries = w.alloc(Dir.Entry, @max(1, a.count));
    if (a.reset) {
        _ = try reader.read(w.io, entries);
        reader.reset();
    }
    // The order is not specified, so the entries are summed.
    var count: usize = 0;
    var sum: u32 = 0;
    for (0..10_000) |_| {
        if (reader.state == .finished) return w.note("{d} entries, sum {x}", .{ count, sum });
        for (entries[0..try reader.read(w.io, entries)]) |entry| {
            count += 1;
            sum +%= @truncate(std.hash.Wyhash.hash(@intFromEnum(entry.kind), entry.name));
            if (kernel.statPath(dir.handle, entry.name, false)) |truth| if (truth.ino != entry.inode) return error.WrongInode;
        }
    }
    return error.NeverFinished;
}

pub fn createAtomic(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "c", options: Dir.CreateFileAtomicOptions = .{}, len: usize = 1, abandon: bool = false }) !void {
    try avoidAtomicFaults(w, a.dir, a.path, a.options.make_path);
    var atomic = try w.dir(a.dir).createFileAtomic(w.io, w.path(a.path), a.options);
    defer atomic.deinit(w.io);
    const before = kernel.statPath(w.dir(a.dir).handle, w.path(a.path), false);
    if (before != null and before.?.ino == kernel.stat(atomic.file.handle).ino) w.note("visible before it is finished", .{});
    try atomic.file.writeStreamingAll(w.io, w.bytes(a.len));
    if (!a.abandon) try if (a.options.replace) atomic.replace(w.io) else atomic.link(w.io);
}

/// Threaded's `createFileAtomic` leaks the directory that it has opened if it cannot create a file there.
/// The error in a deleted directory, and for a trailing slash, depends on how a runtime makes the file.
fn avoidAtomicFaults(w: *World, from: ?u8, path: []const u8, makes_path: bool) !void {
    if (std.mem.endsWith(u8, path, "/")) return error.Skipped;
    if (makes_path) try avoidPathFaults(w, from, path);
    const parent = w.print("{s}\x00", .{Dir.path.dirnamePosix(w.path(path)) orelse "."});
    const stat = kernel.statPath(w.dir(from).handle, parent, true) orelse return;
    if (!linux.S.ISDIR(stat.mode)) return;
    if (stat.nlink == 0 or kernel.call(linux.faccessat, .{ w.dir(from).handle, @ptrCast(parent), linux.W_OK | linux.X_OK, 0 }) == null) return error.Skipped;
}

pub fn copyFile(w: *World, a: struct { dir: ?u8 = null, existing: []const u8 = "a", new_dir: ?u8 = null, new_path: []const u8 = "c", options: Dir.CopyFileOptions = .{} }) !void {
    const source = kernel.statPath(w.dir(a.dir).handle, w.path(a.existing), true) orelse return error.Skipped;
    if (source.size > World.most_bytes or !linux.S.ISREG(source.mode)) return error.Skipped;
    try avoidAtomicFaults(w, a.new_dir, a.new_path, a.options.make_path);
    try w.dir(a.dir).copyFile(w.path(a.existing), w.dir(a.new_dir), w.path(a.new_path), w.io, a.options);
}

pub fn writeFile(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "c", len: usize = 1 }) !void {
    try w.dir(a.dir).writeFile(w.io, .{ .sub_path = w.path(a.path), .data = w.bytes(a.len) });
}

pub fn readFile(w: *World, a: struct { dir: ?u8 = null, path: []const u8 = "a", len: usize = 1 }) !void {
    w.note("{f}", .{Digest.of(try w.dir(a.dir).readFile(w.io, w.path(a.path), w.alloc(u8, a.len)))});
}
