//! Renames. `Threaded` panics on `EINVAL`, which is how NFS and many FUSE file systems refuse
//! `RENAME_NOREPLACE`, and how the kernel refuses to move a directory into itself.

const std = @import("std");
const Io = std.Io;
const Dir = Io.Dir;
const linux = std.os.linux;
const blocking = @import("blocking.zig");
const errors = @import("errors.zig");
const Gate = @import("Gate.zig");
const Task = @import("Task.zig");

const Error = Dir.RenamePreserveError;
const Place = struct { dir: linux.fd_t, path: [*:0]const u8 };

pub fn dirRename(caller: anytype, old_dir: Dir, old_path: []const u8, new_dir: Dir, new_path: []const u8) Dir.RenameError!void {
    return blocking.call(caller, .seldom, onPaths(replace), .{ caller.task, old_dir, old_path, new_dir, new_path }) catch |err| switch (err) {
        // Some file systems say so for a directory that has entries.
        error.PathAlreadyExists => error.DirNotEmpty,
        else => errors.narrow(Dir.RenameError, err),
    };
}

pub fn dirRenamePreserve(caller: anytype, old_dir: Dir, old_path: []const u8, new_dir: Dir, new_path: []const u8) Error!void {
    return blocking.call(caller, .seldom, onPaths(preserve), .{ caller.task, old_dir, old_path, new_dir, new_path });
}

fn onPaths(comptime move: fn (*const Task, Place, Place) Error!void) fn (*const Task, Dir, []const u8, Dir, []const u8) Error!void {
    return struct {
        fn run(task: *const Task, old_dir: Dir, old_path: []const u8, new_dir: Dir, new_path: []const u8) Error!void {
            var buffers: [2][linux.PATH_MAX]u8 = undefined;
            return move(
                task,
                .{ .dir = old_dir.handle, .path = try Io.Threaded.pathToPosix(old_path, &buffers[0]) },
                .{ .dir = new_dir.handle, .path = try Io.Threaded.pathToPosix(new_path, &buffers[1]) },
            );
        }
    }.run;
}

fn replace(task: *const Task, old: Place, new: Place) Error!void {
    return check(linux.errno(try Gate.call(task, linux.renameat, .{ old.dir, old.path, new.dir, new.path })));
}

fn preserve(task: *const Task, old: Place, new: Place) Error!void {
    return switch (linux.errno(try Gate.call(task, linux.renameat2, .{ old.dir, old.path, new.dir, new.path, linux.RENAME{ .NOREPLACE = true } }))) {
        .INVAL, .NOSYS, .OPNOTSUPP => if (try isDirectory(old)) moveOntoPlaceholder(old, new) else moveByLink(old, new),
        else => |code| check(code),
    };
}

fn isDirectory(place: Place) Error!bool {
    var status = std.mem.zeroes(linux.Statx);
    try check(step(linux.statx, .{ place.dir, place.path, linux.AT.SYMLINK_NOFOLLOW, linux.STATX{ .TYPE = true }, &status }));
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
    return check(step(linux.renameat, .{ old.dir, old.path, new.dir, new.path })) catch |err| if (err == error.DirNotEmpty) error.PathAlreadyExists else err;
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
