//! Opening files.
//!
//! An open can wait for another party: for the other end of a named pipe, or for the holder of a
//! lease. So unless the scheduler relieves a blocked thread, each is first made with `O_NONBLOCK`,
//! and only those few go on to wait.

const std = @import("std");
const Io = std.Io;
const Dir = Io.Dir;
const File = Io.File;
const linux = std.os.linux;
const descriptors = @import("loop").descriptors;
const blocking = @import("blocking.zig");
const errors = @import("errors.zig");
const files = @import("files.zig");
const Gate = @import("Gate.zig");
const kernel = @import("kernel.zig");
const refusals = @import("refusals.zig");
const routes = @import("routes.zig");
const Task = @import("Task.zig");

pub fn dirOpenFile(caller: anytype, dir: Dir, path: []const u8, options: Dir.OpenFileOptions) File.OpenError!File {
    const file = try open(caller, .{ .dir = dir, .path = path, .beneath = options.resolve_beneath, .flags = .{
        .ACCMODE = switch (options.mode) {
            .read_only => .RDONLY,
            .write_only => .WRONLY,
            .read_write => .RDWR,
        },
        .NOFOLLOW = !options.follow_symlinks,
        .NOCTTY = !options.allow_ctty,
        .PATH = options.path_only,
    } });
    errdefer files.fileClose(caller, &.{file});
    if (!options.allow_directory and routes.Status.of(file.handle).kind == linux.S.IFDIR) return error.IsDir;
    return lock(caller, file, options);
}

pub fn dirCreateFile(caller: anytype, dir: Dir, path: []const u8, options: Dir.CreateFileOptions) File.OpenError!File {
    const flags: linux.O = .{
        .ACCMODE = if (options.read) .RDWR else .WRONLY,
        .CREAT = true,
        .TRUNC = options.truncate,
        .EXCL = options.exclusive,
    };
    const mode, const beneath = .{ options.permissions.toMode(), options.resolve_beneath };
    const file = try open(caller, .{ .dir = dir, .path = path, .beneath = beneath, .mode = mode, .flags = flags });
    errdefer files.fileClose(caller, &.{file});
    return lock(caller, file, options);
}

pub fn processExecutableOpen(caller: anytype, options: Dir.OpenFileOptions) std.process.OpenExecutableError!File {
    return dirOpenFile(caller, .cwd(), "/proc/self/exe", options);
}

fn lock(caller: anytype, file: File, options: anytype) File.OpenError!File {
    if (options.lock == .none) return file;
    if (try tryLock(caller, file, options.lock)) return file;
    if (options.lock_nonblocking) return error.WouldBlock;
    try files.fileLock(caller, file, options.lock);
    return file;
}

/// The file may have been created, so from here on only a wait for the lock reports a cancel.
fn tryLock(caller: anytype, file: File, wanted: File.Lock) File.LockError!bool {
    const protection = caller.task.protection;
    caller.task.protection = .blocked;
    defer caller.task.protection = protection;
    return refusals.fileTryLock(caller, file, wanted);
}

const Request = struct {
    dir: Dir,
    path: []const u8,
    flags: linux.O,
    mode: linux.mode_t = 0,
    /// The path must not lead out of `dir`.
    beneath: bool,
};

inline fn open(caller: anytype, request: Request) File.OpenError!File {
    const task: *const Task = caller.task;
    if (blocking.isRelieved(caller)) return blocking.call(caller, .seldom, openPlainly, .{ task, request });
    var backoff: kernel.Backoff = .{};
    while (true) switch (try blocking.call(caller, .seldom, attempt, .{ task, request })) {
        .opened => |file| return file,
        .pipe_reader => |file| {
            errdefer files.fileClose(caller, &.{file});
            try awaitWriter(caller, file, request);
            return file;
        },
        .must_wait => return blocking.awaitParty(caller, openPlainly, .{ task, request }) orelse {
            try backoff.pause(caller);
            continue;
        },
    };
}

fn openPlainly(task: *const Task, request: Request) File.OpenError!File {
    var buffer: [linux.PATH_MAX]u8 = undefined;
    const returned = try Gate.call(task, openAt, .{ &request, try Io.Threaded.pathToPosix(request.path, &buffer) });
    return switch (linux.errno(returned)) {
        .SUCCESS => .{ .handle = @intCast(returned), .flags = .{ .nonblocking = false } },
        .EXIST => error.PathAlreadyExists,
        .INVAL, .ILSEQ => error.BadPathName,
        .NXIO => error.NoDevice,
        .OPNOTSUPP => error.FileLocksUnsupported,
        .OVERFLOW => error.FileTooBig,
        .SRCH => error.FileNotFound,
        .XDEV => error.AccessDenied,
        else => |code| errors.from(File.OpenError, code),
    };
}

fn openAt(request: *const Request, path: [:0]const u8) usize {
    var flags = request.flags;
    flags.CLOEXEC = true;
    if (request.beneath) {
        // Unlike `openat`, this refuses what it would not use.
        const used: linux.O = if (flags.PATH) .{ .PATH = true, .CLOEXEC = true, .NOFOLLOW = flags.NOFOLLOW } else flags;
        const resolve_beneath = 0x08;
        const how = [3]u64{ @as(u32, @bitCast(used)), request.mode & 0o7777, resolve_beneath };
        const how_size = @sizeOf(@TypeOf(how));
        const dir: usize = @bitCast(@as(isize, request.dir.handle));
        // AGAIN says that a rename elsewhere may have misled the check.
        for (0..128) |_| {
            const returned = linux.syscall4(.openat2, dir, @intFromPtr(path.ptr), @intFromPtr(&how), how_size);
            if (linux.errno(returned) == .AGAIN) continue;
            if (linux.errno(returned) == .SUCCESS or hasOpenat2()) return returned;
            break;
        } else return errors.failure(.AGAIN);
    }
    return linux.openat(request.dir.handle, path, flags, request.mode);
}

/// It came with Linux 5.6, and a sandbox may refuse it with any error. std then ignores the option.
fn hasOpenat2() bool {
    return linux.errno(linux.syscall4(.openat2, 0, 0, 0, 0)) == .INVAL;
}

const Attempt = union(enum) {
    opened: File,
    /// A named pipe, which is open though it may have no writer yet.
    pipe_reader: File,
    must_wait,
};

fn attempt(task: *const Task, wanted: Request) File.OpenError!Attempt {
    var request = wanted;
    // A new file and a bare path wait for nobody.
    request.flags.NONBLOCK = !wanted.flags.EXCL and !wanted.flags.PATH;
    const file = openPlainly(task, request) catch |err| return switch (err) {
        error.WouldBlock => .must_wait,
        error.NoDevice => if (try isNamedPipe(request)) .must_wait else err,
        else => err,
    };
    if (!request.flags.NONBLOCK) return .{ .opened = file };
    _ = linux.fcntl(file.handle, linux.F.SETFL, 0);
    const reads_pipe = request.flags.ACCMODE == .RDONLY and routes.isPipe(file.handle);
    return if (reads_pipe) .{ .pipe_reader = file } else .{ .opened = file };
}

noinline fn isNamedPipe(request: Request) File.OpenError!bool {
    var buffer: [linux.PATH_MAX]u8 = undefined;
    const path = try Io.Threaded.pathToPosix(request.path, &buffer);
    return routes.Status.at(request.dir.handle, path).kind == linux.S.IFIFO;
}

/// Only a blocking open learns of a writer that stays silent, and only a poll of one that has
/// come and gone, so this waits for both. Without a thread, the poll has to do.
noinline fn awaitWriter(caller: anytype, pipe: File, request: Request) File.OpenError!void {
    const Opener = struct {
        fn run(threaded: Io, given: Request, bell: linux.fd_t) void {
            if (given.dir.openFile(threaded, given.path, .{})) |second| {
                _ = linux.close(second.handle);
            } else |err| if (err == error.Canceled) return;
            _ = linux.write(bell, &std.mem.toBytes(@as(u64, 1)), @sizeOf(u64));
        }
    };
    var interests = [2]kernel.Interest{ .{ .fd = pipe.handle, .direction = .read }, undefined };
    if (kernel.isReady(interests[0])) return;
    const bell = linux.eventfd(0, linux.EFD.CLOEXEC);
    if (linux.errno(bell) != .SUCCESS) return error.ProcessFdQuotaExceeded;
    interests[1] = .{ .fd = @intCast(bell), .direction = .read };
    defer descriptors.close(interests[1].fd);

    const services = caller.services();
    const joined = blocking.joinParties(caller);
    defer if (joined) blocking.leaveParties(caller);
    const arguments = .{ services.threaded.io(), request, interests[1].fd };
    const opener = if (joined) services.pool.start(Opener.run, arguments) else null;
    var canceled = false;
    while (!canceled and !kernel.isReady(interests[0]) and !kernel.isReady(interests[1])) {
        canceled = if (kernel.awaitAny(caller, &interests, .never)) |_| false else |_| true;
    }
    if (opener) |job| {
        job.cancel();
        blocking.finish(caller, job);
    }
    if (!canceled) return;
    // A writer has seen this reader, so it is not thrown away.
    if (kernel.isReady(interests[0]) or kernel.isReady(interests[1])) caller.task.recancel() else return error.Canceled;
}
