//! Calls that make every level of a path. `Threaded`'s refuse a link to a directory, and never end
//! if a directory exists and takes no entries, as a deleted one does. They also take a server that has
//! gone for a missing directory.

const std = @import("std");
const Io = std.Io;
const Dir = Io.Dir;
const File = Io.File;
const linux = std.os.linux;
const statx = @import("loop").statx;
const blocking = @import("blocking.zig");
const errors = @import("errors.zig");
const Gate = @import("Gate.zig");
const Task = @import("Task.zig");

const PathResult = Dir.CreateDirPathError!Dir.CreatePathStatus;

/// What the steps of one call need.
const Maker = struct { threaded: Io, task: *const Task };

fn makerOf(caller: anytype) Maker {
    return .{ .threaded = caller.services().threaded.io(), .task = caller.task };
}

pub fn dirCreateDir(caller: anytype, dir: Dir, path: []const u8, permissions: Dir.Permissions) Dir.CreateDirError!void {
    return blocking.call(caller, .seldom, makeDir, .{ caller.task, dir, path, permissions });
}

pub fn dirCreateDirPath(caller: anytype, dir: Dir, path: []const u8, permissions: Dir.Permissions) Dir.CreateDirPathError!Dir.CreatePathStatus {
    return blocking.call(caller, .seldom, makePath, .{ makerOf(caller), dir, path, permissions });
}

pub fn dirCreateDirPathOpen(caller: anytype, dir: Dir, path: []const u8, permissions: Dir.Permissions, options: Dir.OpenOptions) Dir.CreateDirPathOpenError!Dir {
    return blocking.call(caller, .seldom, openOrMake, .{ makerOf(caller), dir, path, permissions, options });
}

pub fn dirCreateFileAtomic(caller: anytype, dir: Dir, path: []const u8, options: Dir.CreateFileAtomicOptions) Dir.CreateFileAtomicError!File.Atomic {
    return blocking.call(caller, .seldom, makeAtomic, .{ makerOf(caller), dir, path, options });
}

/// Goes up to the deepest level that can be had, and then only down.
fn makePath(maker: Maker, dir: Dir, path: []const u8, permissions: Dir.Permissions) PathResult {
    var levels = Dir.path.componentIterator(path);
    var level = levels.last() orelse return error.BadPathName;
    var status = while (true) {
        if (makeLevel(maker, dir, level.path, permissions)) |found| break found else |err| {
            level = (if (err == error.FileNotFound) levels.previous() else null) orelse return err;
        }
    };
    while (levels.next()) |deeper| {
        if (try makeLevel(maker, dir, deeper.path, permissions) == .created) status = .created;
    }
    return status;
}

fn makeLevel(maker: Maker, dir: Dir, path: []const u8, permissions: Dir.Permissions) PathResult {
    if (makeDir(maker.task, dir, path, permissions)) return .created else |err| {
        if (err != error.PathAlreadyExists) return err;
    }
    var buffer: [linux.PATH_MAX]u8 = undefined;
    var found = std.mem.zeroes(linux.Statx);
    const terminated = try Io.Threaded.pathToPosix(path, &buffer);
    const arguments = .{ dir.handle, terminated.ptr, linux.AT.NO_AUTOMOUNT, linux.STATX{ .TYPE = true }, &found };
    return switch (linux.errno(try Gate.call(maker.task, statx, arguments))) {
        .SUCCESS => if (found.mode & linux.S.IFMT == linux.S.IFDIR) .existed else error.NotDir,
        // The name is a link that leads nowhere.
        .NOENT, .LOOP => error.NotDir,
        else => |code| errors.from(Dir.CreateDirPathError, code),
    };
}

fn makeDir(task: *const Task, dir: Dir, path: []const u8, permissions: Dir.Permissions) Dir.CreateDirError!void {
    var buffer: [linux.PATH_MAX]u8 = undefined;
    const terminated = try Io.Threaded.pathToPosix(path, &buffer);
    const returned = try Gate.call(task, linux.mkdirat, .{ dir.handle, terminated.ptr, permissions.toMode() });
    return switch (linux.errno(returned)) {
        .SUCCESS => {},
        .EXIST => error.PathAlreadyExists,
        .ILSEQ => error.BadPathName,
        .MLINK => error.LinkQuotaExceeded,
        else => |code| errors.from(Dir.CreateDirError, code),
    };
}

fn openOrMake(
    maker: Maker,
    dir: Dir,
    path: []const u8,
    permissions: Dir.Permissions,
    options: Dir.OpenOptions,
) Dir.CreateDirPathOpenError!Dir {
    if (dir.openDir(maker.threaded, path, options)) |opened| return opened else |err| {
        if (err != error.FileNotFound) return err;
    }
    _ = try makePath(maker, dir, path, permissions);
    return dir.openDir(maker.threaded, path, options);
}

/// Opens the parent itself, because `Threaded` leaves that open if it cannot create the file.
fn makeAtomic(
    maker: Maker,
    dir: Dir,
    path: []const u8,
    options: Dir.CreateFileAtomicOptions,
) Dir.CreateFileAtomicError!File.Atomic {
    const parent_path = Dir.path.dirname(path) orelse return makeAtomicIn(maker.threaded, dir, path, options);
    const opened = if (options.make_path)
        openOrMake(maker, dir, parent_path, .default_dir, .{})
    else
        dir.openDir(maker.threaded, parent_path, .{});
    const parent = opened catch |err| return errors.narrow(Dir.CreateFileAtomicError, err);
    errdefer parent.close(maker.threaded);
    var atomic = try makeAtomicIn(maker.threaded, parent, Dir.path.basename(path), options);
    atomic.close_dir_on_deinit = atomic.file_exists;
    if (!atomic.file_exists) {
        // A nameless file needs no directory until it is linked.
        parent.close(maker.threaded);
        atomic.dir = dir;
        atomic.dest_sub_path = path;
    }
    return atomic;
}

fn makeAtomicIn(threaded: Io, parent: Dir, name: []const u8, options: Dir.CreateFileAtomicOptions) Dir.CreateFileAtomicError!File.Atomic {
    // `Threaded` has no name for this error where it opens a nameless file.
    if (linux.errno(linux.faccessat(parent.handle, ".", linux.W_OK, 0)) == .ROFS) return error.ReadOnlyFileSystem;
    return parent.createFileAtomic(threaded, name, options);
}
