//! File calls that some file systems and containers refuse, where `Threaded` panics or gives up.

const std = @import("std");
const Io = std.Io;
const Dir = Io.Dir;
const File = Io.File;
const linux = std.os.linux;
const statx = @import("loop").statx;
const blocking = @import("blocking.zig");
const errors = @import("errors.zig");
const Gate = @import("Gate.zig");
const routes = @import("routes.zig");
const Task = @import("Task.zig");

const PermissionsError = Dir.SetFilePermissionsError;

pub fn fileSync(caller: anytype, file: File) File.SyncError!void {
    try caller.checkpoint();
    return switch (linux.errno(try blocking.systemCall(caller, .likely, linux.fsync, .{file.handle}))) {
        .SUCCESS => {},
        // A pipe or a terminal stores nothing, and some network file systems cannot sync a
        // directory. But data that may not be on the disk must not be reported as safe.
        .INVAL, .NOSYS, .OPNOTSUPP => switch (routes.Status.of(file.handle).kind) {
            linux.S.IFREG, linux.S.IFBLK => error.InputOutput,
            else => {},
        },
        // A file system has turned read-only after an error.
        .ROFS => error.InputOutput,
        else => |code| errors.from(File.SyncError, code),
    };
}

pub const dirSetOwner = fileSetOwner;

/// `file` is a `File` or a `Dir`.
pub fn fileSetOwner(caller: anytype, file: anytype, owner: ?File.Uid, group: ?File.Gid) File.SetOwnerError!void {
    const unchanged = std.math.maxInt(u32);
    try caller.checkpoint();
    const arguments = .{ file.handle, owner orelse unchanged, group orelse unchanged };
    return switch (linux.errno(try blocking.systemCall(caller, .seldom, linux.fchown, arguments))) {
        .SUCCESS => {},
        // The user namespace or the NFS server does not know the id, or files have no owners here.
        .INVAL, .NOSYS, .OPNOTSUPP => error.PermissionDenied,
        else => |code| errors.from(File.SetOwnerError, code),
    };
}

/// A container's filter that is older than `fchmodat2` answers it with `EPERM`, and `Threaded`
/// falls back only after `ENOSYS`.
pub fn dirSetFilePermissions(
    caller: anytype,
    dir: Dir,
    path: []const u8,
    permissions: File.Permissions,
    options: Dir.SetFilePermissionsOptions,
) PermissionsError!void {
    const arguments = .{ dir, path, permissions, options };
    return blocking.callEntry(caller, .seldom, "dirSetFilePermissions", arguments) catch |err| {
        if (err != error.PermissionDenied or options.follow_symlinks) return err;
        return blocking.call(caller, .seldom, setModeThroughProc, .{ caller.task, dir, path, permissions.toMode() });
    };
}

/// The descriptor holds on to the file, so a link that takes its name meanwhile is not followed.
fn setModeThroughProc(task: *const Task, dir: Dir, path: []const u8, mode: linux.mode_t) PermissionsError!void {
    var buffer: [linux.PATH_MAX]u8 = undefined;
    const flags: linux.O = .{ .PATH = true, .NOFOLLOW = true, .CLOEXEC = true };
    const terminated = try Io.Threaded.pathToPosix(path, &buffer);
    const opened = try Gate.call(task, linux.openat, .{ dir.handle, terminated.ptr, flags, 0 });
    const fd: linux.fd_t = @intCast(try errors.check(PermissionsError, opened));
    defer _ = linux.close(fd);
    if (routes.Status.of(fd).kind == linux.S.IFLNK) return error.OperationUnsupported;
    const name = std.fmt.bufPrintSentinel(&buffer, "/proc/self/fd/{d}", .{fd}, 0) catch unreachable;
    return switch (linux.errno(try Gate.call(task, linux.fchmodat, .{ linux.AT.FDCWD, name.ptr, mode }))) {
        .SUCCESS => {},
        // Without /proc, the first refusal stands.
        .NOENT => error.PermissionDenied,
        .OPNOTSUPP => error.OperationUnsupported,
        else => |code| errors.from(PermissionsError, code),
    };
}

pub fn dirAccess(caller: anytype, dir: Dir, path: []const u8, options: Dir.AccessOptions) Dir.AccessError!void {
    return blocking.call(caller, .seldom, access, .{ caller.task, dir, path, options });
}

/// Only `faccessat2`, from Linux 5.8, can leave a link unfollowed. But a link allows everything, and
/// for any other file the older call is the same.
fn access(task: *const Task, dir: Dir, path: []const u8, options: Dir.AccessOptions) Dir.AccessError!void {
    var buffer: [linux.PATH_MAX]u8 = undefined;
    const name = (try Io.Threaded.pathToPosix(path, &buffer)).ptr;
    var mode: u32 = 0;
    inline for (.{ "read", "write", "execute" }, .{ linux.R_OK, linux.W_OK, linux.X_OK }) |field, bit| {
        if (@field(options, field)) mode |= bit;
    }
    const flags: u32 = if (options.follow_symlinks) 0 else linux.AT.SYMLINK_NOFOLLOW;
    var code = linux.errno(try Gate.call(task, linux.faccessat, .{ dir.handle, name, mode, flags }));
    if (flags != 0 and (code == .NOSYS or code == .PERM)) {
        var status: linux.Statx = undefined;
        const wanted: linux.STATX = .{ .TYPE = true };
        code = linux.errno(try Gate.call(task, statx, .{ dir.handle, name, flags, wanted, &status }));
        if (code == .SUCCESS and status.mode & linux.S.IFMT != linux.S.IFLNK)
            code = linux.errno(try Gate.call(task, linux.faccessat, .{ dir.handle, name, mode, 0 }));
    }
    return switch (code) {
        .SUCCESS => {},
        .NOTDIR => error.FileNotFound,
        .ILSEQ => error.BadPathName,
        else => errors.from(Dir.AccessError, code),
    };
}

/// Lustre answers ENOSYS unless it is mounted with locks.
pub fn fileTryLock(caller: anytype, file: File, lock: File.Lock) File.LockError!bool {
    try caller.checkpoint();
    const LOCK = std.posix.LOCK;
    const operation: i32 = switch (lock) {
        .none => LOCK.UN,
        .shared => LOCK.SH | LOCK.NB,
        .exclusive => LOCK.EX | LOCK.NB,
    };
    return switch (linux.errno(try blocking.systemCall(caller, .seldom, linux.flock, .{ file.handle, operation }))) {
        .SUCCESS => true,
        .AGAIN => false,
        .NOLCK => error.SystemResources,
        else => |code| errors.from(File.LockError, code),
    };
}
