//! Opening files.
//!
//! An open can wait for another party: for the other end of a named pipe, or for the holder of a
//! lease. So each is first made with `O_NONBLOCK`, and only those few go on to wait.

const std = @import("std");
const Io = std.Io;
const Dir = Io.Dir;
const File = Io.File;
const linux = std.os.linux;
const blocking = @import("blocking.zig");
const files = @import("files.zig");
const kernel = @import("kernel.zig");
const routes = @import("routes.zig");
const signals = @import("signals.zig");

pub fn dirOpenFile(caller: anytype, dir: Dir, path: []const u8, options: Dir.OpenFileOptions) File.OpenError!File {
    const file = try open(caller, Dir.openFile, dir, path, options, 0, .{
        .ACCMODE = switch (options.mode) {
            .read_only => .RDONLY,
            .write_only => .WRONLY,
            .read_write => .RDWR,
        },
        .NOFOLLOW = !options.follow_symlinks,
        .NOCTTY = !options.allow_ctty,
        .PATH = options.path_only,
    });
    errdefer files.fileClose(caller, &.{file});
    if (!options.allow_directory and routes.Status.of(file.handle).kind == linux.S.IFDIR) return error.IsDir;
    return lock(caller, file, options);
}

pub fn dirCreateFile(caller: anytype, dir: Dir, path: []const u8, options: Dir.CreateFileOptions) File.OpenError!File {
    const file = try open(caller, Dir.createFile, dir, path, options, options.permissions.toMode(), .{
        .ACCMODE = if (options.read) .RDWR else .WRONLY,
        .CREAT = true,
        .TRUNC = options.truncate,
        .EXCL = options.exclusive,
    });
    errdefer files.fileClose(caller, &.{file});
    return lock(caller, file, options);
}

pub fn processExecutableOpen(caller: anytype, options: Dir.OpenFileOptions) std.process.OpenExecutableError!File {
    return dirOpenFile(caller, .cwd(), "/proc/self/exe", options);
}

fn lock(caller: anytype, file: File, options: anytype) File.OpenError!File {
    if (options.lock == .none) return file;
    // The file may have been created, so from here on only a wait reports a cancel.
    if (try file.tryLock(caller.services().threaded.io(), options.lock)) return file;
    if (options.lock_nonblocking) return error.WouldBlock;
    try files.fileLock(caller, file, options.lock);
    return file;
}

/// `flags` and `mode` say to the kernel what `options` say to `std_open`.
inline fn open(caller: anytype, std_open: anytype, dir: Dir, path: []const u8, options: anytype, mode: linux.mode_t, flags: linux.O) File.OpenError!File {
    var unlocked = options;
    unlocked.lock = .none;
    const arguments = .{ dir, caller.services().threaded.io(), path, unlocked };
    if (caller.task.isForeign()) return @call(.auto, std_open, arguments);
    var backoff: kernel.Backoff = .{};
    while (true) switch (try blocking.call(caller, .seldom, attempt, .{ dir, path, flags, mode })) {
        .opened => |file| return file,
        .pipe_reader => |file| {
            errdefer files.fileClose(caller, &.{file});
            try awaitWriter(caller, file, std_open, arguments);
            return file;
        },
        .must_wait => return blocking.awaitParty(caller, std_open, arguments) orelse {
            try backoff.pause(caller);
            continue;
        },
        .rare_error => return blocking.call(caller, .seldom, std_open, arguments),
    };
}

const Attempt = union(enum) {
    opened: File,
    /// A named pipe, which is open though it may have no writer yet.
    pipe_reader: File,
    must_wait,
    /// std knows its name.
    rare_error,
};

fn attempt(dir: Dir, path: []const u8, wanted: linux.O, mode: linux.mode_t) File.OpenError!Attempt {
    var buffer: [linux.PATH_MAX]u8 = undefined;
    const terminated = try Io.Threaded.pathToPosix(path, &buffer);
    var flags = wanted;
    flags.CLOEXEC = true;
    // A new file and a bare path wait for nobody.
    flags.NONBLOCK = !flags.EXCL and !flags.PATH;
    const returned = linux.openat(dir.handle, terminated, flags, mode);
    switch (linux.errno(returned)) {
        .SUCCESS => {},
        .NOENT => return error.FileNotFound,
        .EXIST => return error.PathAlreadyExists,
        .AGAIN, .INTR => return .must_wait,
        .NXIO => return if (routes.Status.at(dir.handle, terminated).kind == linux.S.IFIFO) .must_wait else error.NoDevice,
        else => return .rare_error,
    }
    const file: File = .{ .handle = @intCast(returned), .flags = .{ .nonblocking = false } };
    if (!flags.NONBLOCK) return .{ .opened = file };
    _ = linux.fcntl(file.handle, linux.F.SETFL, 0);
    return if (flags.ACCMODE == .RDONLY and routes.isPipe(file.handle)) .{ .pipe_reader = file } else .{ .opened = file };
}

/// Only a blocking open learns of a writer that stays silent, and only a poll of one that has
/// come and gone, so this waits for both. Without a thread, the poll has to do.
noinline fn awaitWriter(caller: anytype, pipe: File, std_open: anytype, arguments: anytype) File.OpenError!void {
    const Opener = struct {
        fn run(given: @TypeOf(arguments), bell: linux.fd_t) void {
            if (@call(.auto, std_open, given)) |second| _ = linux.close(second.handle) else |err| if (err == error.Canceled) return;
            _ = linux.write(bell, &std.mem.toBytes(@as(u64, 1)), @sizeOf(u64));
        }
    };
    var interests = [2]kernel.Interest{ .{ .fd = pipe.handle, .direction = .read }, undefined };
    if (kernel.isReady(interests[0])) return;
    const bell = linux.eventfd(0, linux.EFD.CLOEXEC);
    if (linux.errno(bell) != .SUCCESS) return error.ProcessFdQuotaExceeded;
    interests[1] = .{ .fd = @intCast(bell), .direction = .read };
    defer _ = linux.close(interests[1].fd);

    const threaded = caller.services().threaded.io();
    const joined = blocking.joinParties(caller);
    defer if (joined) blocking.leaveParties(caller);
    var opener = if (joined) threaded.concurrent(Opener.run, .{ arguments, interests[1].fd }) catch null else null;
    var canceled = false;
    while (!canceled and !kernel.isReady(interests[0]) and !kernel.isReady(interests[1])) {
        canceled = if (kernel.awaitAny(caller, &interests, .never)) |_| false else |_| true;
    }
    signals.renew();
    if (opener) |*running| running.cancel(threaded);
    if (!canceled) return;
    // A writer has seen this reader, so it is not thrown away.
    if (kernel.isReady(interests[0]) or kernel.isReady(interests[1])) caller.task.recancel() else return error.Canceled;
}
