//! Renames and hard links. `Threaded` panics on `EINVAL`, which is how NFS and many FUSE file systems
//! refuse `RENAME_NOREPLACE`, and how the kernel refuses to move a directory into itself. It also has
//! no name for the answer of a file system without links.

const std = @import("std");
const Io = std.Io;
const Dir = Io.Dir;
const linux = std.os.linux;
const statx = @import("loop").statx;
const blocking = @import("blocking.zig");
const errors = @import("errors.zig");
const Gate = @import("Gate.zig");
const Task = @import("Task.zig");

const Error = Dir.RenamePreserveError;
const Place = struct { dir: linux.fd_t, path: [*:0]const u8 };

pub fn dirRename(caller: anytype, old_dir: Dir, old: []const u8, new_dir: Dir, new: []const u8) Dir.RenameError!void {
    return onPlaces(caller, replace, old_dir, old, new_dir, new) catch |err| switch (err) {
        // Some file systems say so for a directory that has entries.
        error.PathAlreadyExists => error.DirNotEmpty,
        else => errors.narrow(Dir.RenameError, err),
    };
}

pub fn dirRenamePreserve(caller: anytype, old_dir: Dir, old: []const u8, new_dir: Dir, new: []const u8) Error!void {
    return onPlaces(caller, preserve, old_dir, old, new_dir, new);
}

pub fn dirHardLink(
    caller: anytype,
    old_dir: Dir,
    old: []const u8,
    new_dir: Dir,
    new: []const u8,
    options: Dir.HardLinkOptions,
) Dir.HardLinkError!void {
    const linked = if (options.follow_symlinks)
        onPlaces(caller, linkTarget, old_dir, old, new_dir, new)
    else
        onPlaces(caller, linkName, old_dir, old, new_dir, new);
    return linked catch |err| errors.narrow(Dir.HardLinkError, err);
}

/// An open file is no symbolic link, so there is nothing to follow.
pub fn fileHardLink(
    caller: anytype,
    file: Io.File,
    new_dir: Dir,
    new: []const u8,
    _: Io.File.HardLinkOptions,
) Dir.HardLinkError!void {
    return onPlaces(caller, linkDescriptor, .{ .handle = file.handle }, "", new_dir, new) catch |err|
        errors.narrow(Dir.HardLinkError, err);
}

fn linkName(task: *const Task, old: Place, new: Place) Error!void {
    return link(task, old, new, 0);
}

fn linkTarget(task: *const Task, old: Place, new: Place) Error!void {
    return link(task, old, new, linux.AT.SYMLINK_FOLLOW);
}

/// Before Linux 6.10, only a privileged process may name a file by its descriptor alone.
fn linkDescriptor(task: *const Task, old: Place, new: Place) Error!void {
    if (link(task, old, new, linux.AT.EMPTY_PATH)) return else |err| if (err != error.FileNotFound) return err;
    var buffer: [32]u8 = undefined;
    const path = std.fmt.bufPrintSentinel(&buffer, "/proc/self/fd/{d}", .{old.dir}, 0) catch unreachable;
    return linkTarget(task, .{ .dir = linux.AT.FDCWD, .path = path }, new);
}

fn link(task: *const Task, old: Place, new: Place, flags: u32) Error!void {
    return check(linux.errno(try Gate.call(task, linux.linkat, .{ old.dir, old.path, new.dir, new.path, flags })));
}

fn onPlaces(caller: anytype, act: anytype, old_dir: Dir, old: []const u8, new_dir: Dir, new: []const u8) Error!void {
    const Call = struct {
        fn run(task: *const Task, dirs: [2]Dir, paths: [2][]const u8) Error!void {
            var buffers: [2][linux.PATH_MAX]u8 = undefined;
            const from: Place = .{ .dir = dirs[0].handle, .path = try Io.Threaded.pathToPosix(paths[0], &buffers[0]) };
            const to: Place = .{ .dir = dirs[1].handle, .path = try Io.Threaded.pathToPosix(paths[1], &buffers[1]) };
            return act(task, from, to);
        }
    };
    const arguments = .{ caller.task, [2]Dir{ old_dir, new_dir }, [2][]const u8{ old, new } };
    return blocking.call(caller, .seldom, Call.run, arguments);
}

fn replace(task: *const Task, old: Place, new: Place) Error!void {
    return check(linux.errno(try Gate.call(task, linux.renameat, .{ old.dir, old.path, new.dir, new.path })));
}

fn preserve(task: *const Task, old: Place, new: Place) Error!void {
    const arguments = .{ old.dir, old.path, new.dir, new.path, linux.RENAME{ .NOREPLACE = true } };
    return switch (linux.errno(try Gate.call(task, linux.renameat2, arguments))) {
        .INVAL, .NOSYS, .OPNOTSUPP => if (try isDirectory(old)) moveOntoPlaceholder(old, new) else moveByLink(old, new),
        else => |code| check(code),
    };
}

fn isDirectory(place: Place) Error!bool {
    var status = std.mem.zeroes(linux.Statx);
    const wanted: linux.STATX = .{ .TYPE = true };
    try check(step(statx, .{ place.dir, place.path, linux.AT.SYMLINK_NOFOLLOW, wanted, &status }));
    return status.mode & linux.S.IFMT == linux.S.IFDIR;
}

/// A link never replaces anything. Without links, no way to move a file is safe.
fn moveByLink(old: Place, new: Place) Error!void {
    switch (step(linux.linkat, .{ old.dir, old.path, new.dir, new.path, 0 })) {
        .PERM, .NOSYS, .OPNOTSUPP => return error.OperationUnsupported,
        else => |code| try check(code),
    }
    const code = step(linux.unlinkat, .{ old.dir, old.path, 0 });
    // If the old name is gone already, the new one may be the file's last.
    if (code == .SUCCESS or code == .NOENT) return;
    _ = step(linux.unlinkat, .{ new.dir, new.path, 0 });
    return check(code);
}

/// A directory has no links, so an empty one claims the name. A directory can only replace an empty
/// directory, so nothing is lost even if another process uses the name in between.
fn moveOntoPlaceholder(old: Place, new: Place) Error!void {
    try check(step(linux.mkdirat, .{ new.dir, new.path, 0o700 }));
    errdefer _ = step(linux.unlinkat, .{ new.dir, new.path, linux.AT.REMOVEDIR });
    return check(step(linux.renameat, .{ old.dir, old.path, new.dir, new.path })) catch |err|
        if (err == error.DirNotEmpty) error.PathAlreadyExists else err;
}

fn step(comptime call: anytype, arguments: anytype) linux.E {
    return linux.errno(errors.persist(call, arguments));
}

fn check(code: linux.E) Error!void {
    return switch (code) {
        .SUCCESS => {},
        .BUSY => error.FileBusy,
        .EXIST => error.PathAlreadyExists,
        // The new path lies inside the old one, or the file system does not allow the name.
        .INVAL, .ILSEQ => error.BadPathName,
        .IO => error.HardwareFailure,
        .MLINK => error.LinkQuotaExceeded,
        .NOTEMPTY => error.DirNotEmpty,
        .XDEV => error.CrossDevice,
        else => errors.from(Error, code),
    };
}
