//! Calls that make every level of a path. `Threaded`'s refuse a link to a directory, and never end
//! if a directory exists and takes no entries, as a deleted one does.

const std = @import("std");
const Io = std.Io;
const Dir = Io.Dir;
const File = Io.File;
const linux = std.os.linux;
const statx = @import("loop").statx;
const blocking = @import("blocking.zig");
const errors = @import("errors.zig");

pub fn dirCreateDirPath(caller: anytype, dir: Dir, path: []const u8, permissions: Dir.Permissions) Dir.CreateDirPathError!Dir.CreatePathStatus {
    return blocking.call(caller, .seldom, makePath, .{ caller.services().threaded.io(), dir, path, permissions });
}

pub fn dirCreateDirPathOpen(caller: anytype, dir: Dir, path: []const u8, permissions: Dir.Permissions, options: Dir.OpenOptions) Dir.CreateDirPathOpenError!Dir {
    return blocking.call(caller, .seldom, openOrMake, .{ caller.services().threaded.io(), dir, path, permissions, options });
}

pub fn dirCreateFileAtomic(caller: anytype, dir: Dir, path: []const u8, options: Dir.CreateFileAtomicOptions) Dir.CreateFileAtomicError!File.Atomic {
    return blocking.call(caller, .seldom, makeAtomic, .{ caller.services().threaded.io(), dir, path, options });
}

/// Goes up to the deepest level that can be had, and then only down.
fn makePath(threaded: Io, dir: Dir, path: []const u8, permissions: Dir.Permissions) Dir.CreateDirPathError!Dir.CreatePathStatus {
    var levels = Dir.path.componentIterator(path);
    var level = levels.last() orelse return error.BadPathName;
    var status = while (true) {
        if (makeLevel(threaded, dir, level.path, permissions)) |found| break found else |err| {
            level = (if (err == error.FileNotFound) levels.previous() else null) orelse return err;
        }
    };
    while (levels.next()) |deeper| {
        if (try makeLevel(threaded, dir, deeper.path, permissions) == .created) status = .created;
    }
    return status;
}

fn makeLevel(threaded: Io, dir: Dir, path: []const u8, permissions: Dir.Permissions) Dir.CreateDirPathError!Dir.CreatePathStatus {
    if (dir.createDir(threaded, path, permissions)) return .created else |err| if (err != error.PathAlreadyExists) return err;
    var buffer: [linux.PATH_MAX]u8 = undefined;
    var found = std.mem.zeroes(linux.Statx);
    const terminated = try Io.Threaded.pathToPosix(path, &buffer);
    const arguments = .{ dir.handle, terminated.ptr, linux.AT.NO_AUTOMOUNT, linux.STATX{ .TYPE = true }, &found };
    if (errors.persist(statx, arguments) != 0) return error.NotDir;
    return if (found.mode & linux.S.IFMT == linux.S.IFDIR) .existed else error.NotDir;
}

fn openOrMake(threaded: Io, dir: Dir, path: []const u8, permissions: Dir.Permissions, options: Dir.OpenOptions) Dir.CreateDirPathOpenError!Dir {
    if (dir.openDir(threaded, path, options)) |opened| return opened else |err| if (err != error.FileNotFound) return err;
    _ = try makePath(threaded, dir, path, permissions);
    return dir.openDir(threaded, path, options);
}

/// Opens the parent itself, because `Threaded` leaves that open if it cannot create the file.
fn makeAtomic(threaded: Io, dir: Dir, path: []const u8, options: Dir.CreateFileAtomicOptions) Dir.CreateFileAtomicError!File.Atomic {
    const parent_path = Dir.path.dirname(path) orelse return makeAtomicIn(threaded, dir, path, options);
    const opened = if (options.make_path) openOrMake(threaded, dir, parent_path, .default_dir, .{}) else dir.openDir(threaded, parent_path, .{});
    const parent = opened catch |err| return errors.narrow(Dir.CreateFileAtomicError, err);
    errdefer parent.close(threaded);
    var atomic = try makeAtomicIn(threaded, parent, Dir.path.basename(path), options);
    atomic.close_dir_on_deinit = atomic.file_exists;
    if (!atomic.file_exists) {
        // A nameless file needs no directory until it is linked.
        parent.close(threaded);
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
