//! Everything that the keeper needs from the operating system. Another system needs another
//! file with these functions.

const std = @import("std");
const linux = std.os.linux;
const Io = std.Io;

pub const Pid = linux.pid_t;

pub const Ending = union(enum) {
    exited: u8,
    signaled: u8,
};

/// Makes this process outlive the runner for long enough to clear up, and the heir of every
/// process that the case orphans. Returns false if the runner has gone already.
pub fn becomeKeeper() bool {
    const runner = linux.getppid();
    const signals = watchedSignals();
    _ = linux.sigprocmask(linux.SIG.BLOCK, &signals, null);
    setDefault(.CHLD);
    // A session of its own: Ctrl-C and a kill of the runner's group must not reach it.
    _ = linux.setsid();
    _ = linux.prctl(@intFromEnum(linux.PR.SET_CHILD_SUBREAPER), 1, 0, 0, 0);
    _ = linux.prctl(@intFromEnum(linux.PR.SET_PDEATHSIG), @intFromEnum(linux.SIG.TERM), 0, 0, 0);
    return linux.getppid() == runner and !readerHasGone(0);
}

/// Whether nobody reads this process's stdout any more. A `wait_ms` of -1 waits for that.
pub fn readerHasGone(wait_ms: i32) bool {
    var out: [1]linux.pollfd = .{.{ .fd = 1, .events = 0, .revents = 0 }};
    return linux.poll(&out, 1, wait_ms) == 1;
}

fn watchedSignals() linux.sigset_t {
    var set = linux.sigemptyset();
    for ([_]linux.SIG{ .CHLD, .TERM, .INT, .HUP, .PIPE }) |signal| linux.sigaddset(&set, signal);
    return set;
}

fn setDefault(signal: linux.SIG) void {
    _ = linux.sigaction(signal, &.{ .handler = .{ .handler = linux.SIG.DFL }, .mask = linux.sigemptyset(), .flags = 0 }, null);
}

/// A `T` that a forked child shares with its parent.
pub fn share(comptime T: type) !*T {
    const memory = try std.posix.mmap(null, @sizeOf(T), .{ .READ = true, .WRITE = true }, .{ .TYPE = .SHARED, .ANONYMOUS = true }, -1, 0);
    return @ptrCast(memory);
}

pub fn unshare(shared: anytype) void {
    std.posix.munmap(@alignCast(std.mem.asBytes(shared)));
}

/// Returns null in the child, which starts in the same state however the runner was started.
pub fn fork(folder: Io.Dir, output: Io.File) error{SystemResources}!?Pid {
    const pid = linux.fork();
    if (linux.errno(pid) != .SUCCESS) return error.SystemResources;
    if (pid != 0) return @intCast(pid);
    _ = linux.setpgid(0, 0);
    _ = linux.prctl(@intFromEnum(linux.PR.SET_PDEATHSIG), @intFromEnum(linux.SIG.KILL), 0, 0, 0);
    _ = linux.fchdir(folder.handle);
    _ = linux.dup2(output.handle, 1);
    _ = linux.dup2(output.handle, 2);
    _ = linux.syscall3(.close_range, 3, std.math.maxInt(u32), 0);
    _ = linux.syscall1(.umask, 0o022);
    for ([_]linux.SIG{ .HUP, .INT, .QUIT, .PIPE, .TERM, .XFSZ, .USR1, .USR2, .ALRM }) |signal| setDefault(signal);
    _ = linux.sigprocmask(linux.SIG.SETMASK, &linux.sigemptyset(), null);
    _ = linux.setrlimit(.CORE, &.{ .cur = 0, .max = 0 });
    var files: linux.rlimit = undefined;
    _ = linux.getrlimit(.NOFILE, &files);
    _ = linux.setrlimit(.NOFILE, &.{ .cur = @min(files.max, 4096), .max = files.max });
    return null;
}

/// Waits for at most `ms`, which is under a second. Null means that `pid` is still running.
pub fn wait(pid: Pid, ms: u32) error{RunnerGone}!?Ending {
    const signals = watchedSignals();
    const limit: linux.timespec = .{ .sec = 0, .nsec = ms * std.time.ns_per_ms };
    const signal = linux.syscall4(.rt_sigtimedwait, @intFromPtr(&signals), 0, @intFromPtr(&limit), linux.NSIG / 8);
    if (linux.errno(signal) == .SUCCESS and signal != @intFromEnum(linux.SIG.CHLD)) return error.RunnerGone;
    const status = reap(pid, linux.W.NOHANG) orelse return null;
    return if (status & 0x7f == 0) .{ .exited = @truncate(status >> 8) } else .{ .signaled = @intCast(status & 0x7f) };
}

fn reap(pid: Pid, flags: u32) ?u32 {
    var status: u32 = 0;
    const result = linux.syscall4(.wait4, @bitCast(@as(isize, pid)), @intFromPtr(&status), flags, 0);
    return if (result != 0 and linux.errno(result) == .SUCCESS) status else null;
}

/// Kills and reaps the case's process group, and then whatever had left it. Each orphan becomes
/// this process's child, so going on until there is no child finds them all.
pub fn killDescendants(io: Io, group: Pid) void {
    _ = linux.kill(-group, .KILL);
    var buffer: [4096]u8 = undefined;
    while (true) {
        const children = Io.Dir.cwd().readFile(io, "/proc/thread-self/children", &buffer) catch "";
        // Each number ends with a space; one without was cut short by the buffer.
        const whole = children[0 .. std.mem.findScalarLast(u8, children, ' ') orelse 0];
        var ids = std.mem.tokenizeScalar(u8, whole, ' ');
        while (ids.next()) |id| _ = linux.kill(std.fmt.parseInt(Pid, id, 10) catch continue, .KILL);
        // The group too, on a kernel that does not list children.
        _ = reap(if (whole.len == 0) -group else -1, 0) orelse return;
    }
}

pub fn signalName(number: u8) []const u8 {
    return std.enums.tagName(linux.SIG, @enumFromInt(number)) orelse "?";
}

/// Sends `signal` to each thread of the process, up to `limit`, and returns how many there were.
pub fn signalThreads(io: Io, pid: Pid, signal: linux.SIG, limit: usize) usize {
    var buffer: [32]u8 = undefined;
    const path = std.fmt.bufPrint(&buffer, "/proc/{d}/task", .{pid}) catch unreachable;
    const threads = Io.Dir.cwd().openDir(io, path, .{ .iterate = true }) catch return 0;
    defer threads.close(io);
    var entries = threads.iterate();
    for (0..limit) |count| {
        const entry = (entries.next(io) catch null) orelse return count;
        _ = linux.tgkill(pid, std.fmt.parseInt(Pid, entry.name, 10) catch return count, signal);
    }
    return limit;
}
