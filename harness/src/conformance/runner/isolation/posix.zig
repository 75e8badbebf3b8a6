//! On POSIX, a case's process is a fork of its keeper. Linux also helps to find the processes that have
//! left the case's process group.

const std = @import("std");
const Io = std.Io;
const SIG = std.posix.SIG;
const posix = @import("iobench").conformance.posix;
const system = posix.system;
const linux = posix.linux;
const Ending = @import("../isolation.zig").Ending;

pub const Pid = posix.Pid;

// A process is one keeper at most, and its signal handler must find these.
var runner: Pid = undefined;
/// The handler writes to this pipe, so that `wait` cannot miss a signal that comes before its poll.
var wake: [2]posix.Handle = undefined;
/// Only a flag, so monotonic.
var is_told_to_end: std.atomic.Value(bool) = .init(false);

const watched_signals = [_]SIG{ .CHLD, .TERM, .INT, .HUP, .PIPE };

/// Makes this process outlive the runner for long enough to clear up, and on Linux the heir of
/// every process that the case orphans. Returns false if the runner has gone already.
pub fn becomeKeeper() !bool {
    runner = system.getppid();
    wake = try Io.Threaded.pipe2(.{ .NONBLOCK = true });
    for (watched_signals) |signal| setHandler(signal, noteSignal);
    std.posix.sigprocmask(SIG.SETMASK, &std.posix.sigemptyset(), null);
    // A session of its own: Ctrl-C and a kill of the runner's group must not reach it.
    _ = system.setsid();
    if (posix.is_linux) _ = linux.prctl(@intFromEnum(linux.PR.SET_CHILD_SUBREAPER), 1, 0, 0, 0);
    return !readerHasGone(0);
}

fn noteSignal(signal: SIG) callconv(.c) void {
    if (signal != .CHLD) is_told_to_end.store(true, .monotonic);
    _ = system.write(wake[1], "!", 1);
}

pub fn setHandler(signal: SIG, handler: ?std.posix.Sigaction.handler_fn) void {
    const mask, const flags = .{ std.posix.sigemptyset(), std.posix.SA.RESTART };
    std.posix.sigaction(signal, &.{ .handler = .{ .handler = handler }, .mask = mask, .flags = flags }, null);
}

/// Whether nobody reads this process's stdout any more. A `wait_ms` of -1 waits for that, unless
/// the system cannot tell.
pub fn readerHasGone(wait_ms: i32) bool {
    var out: [1]std.posix.pollfd = .{.{ .fd = 1, .events = 0, .revents = 0 }};
    _ = std.posix.poll(&out, wait_ms) catch return false;
    return out[0].revents & (std.posix.POLL.ERR | std.posix.POLL.HUP) != 0;
}

/// A `T` that a forked child shares with its parent.
pub fn share(comptime T: type) !*T {
    const flags: std.posix.MAP = .{ .TYPE = .SHARED, .ANONYMOUS = true };
    return @ptrCast(try std.posix.mmap(null, @sizeOf(T), .{ .READ = true, .WRITE = true }, flags, -1, 0));
}

pub fn unshare(shared: anytype) void {
    std.posix.munmap(@alignCast(std.mem.asBytes(shared)));
}

/// Returns null in the child, which starts in the same state however the runner was started. Only
/// `as_zig_test` keeps the user's umask, and allows as many open files as the system does.
pub fn fork(folder: Io.Dir, output: Io.File, as_zig_test: bool) error{SystemResources}!?Pid {
    const pid: Pid = @intCast(posix.succeeded(system.fork()) orelse return error.SystemResources);
    // In both processes, so that the group exists whichever of them goes on first.
    _ = system.setpgid(pid, 0);
    if (pid != 0) return pid;
    if (posix.is_linux) _ = linux.prctl(@intFromEnum(linux.PR.SET_PDEATHSIG), @intFromEnum(SIG.KILL), 0, 0, 0);
    for (watched_signals ++ [_]SIG{ .QUIT, .XFSZ, .USR1, .USR2, .ALRM }) |signal| setHandler(signal, SIG.DFL);
    _ = system.fchdir(folder.handle);
    _ = system.dup2(output.handle, 1);
    _ = system.dup2(output.handle, 2);
    closeOtherDescriptors();
    const core = std.posix.getrlimit(.CORE) catch unreachable;
    std.posix.setrlimit(.CORE, .{ .cur = 0, .max = core.max }) catch {};
    if (as_zig_test) {
        std.process.raiseFileDescriptorLimit();
        return null;
    }
    posix.umask(0o022);
    const files = std.posix.getrlimit(.NOFILE) catch unreachable;
    std.posix.setrlimit(.NOFILE, .{ .cur = @min(files.max, posix.most_descriptors), .max = files.max }) catch {};
    return null;
}

/// Returns null in the child, which is a keeper of its own and ends with this one.
pub fn forkKeeper() !?Pid {
    const pid: Pid = @intCast(posix.succeeded(system.fork()) orelse return error.SystemResources);
    if (pid != 0) return pid;
    if (!try becomeKeeper()) std.process.exit(1);
    return null;
}

fn closeOtherDescriptors() void {
    if (posix.is_linux and linux.syscall3(.close_range, 3, std.math.maxInt(u32), 0) == 0) return;
    for (3..posix.most_descriptors) |handle| _ = system.close(@intCast(handle));
}

/// Waits for at most `ms`. Null means that `pid` is still running.
pub fn wait(pid: Pid, ms: u31) error{RunnerGone}!?Ending {
    var woken: [1]std.posix.pollfd = .{.{ .fd = wake[0], .events = std.posix.POLL.IN, .revents = 0 }};
    _ = system.poll(&woken, 1, ms);
    var bytes: [64]u8 = undefined;
    _ = system.read(wake[0], &bytes, bytes.len);
    if (is_told_to_end.load(.monotonic) or system.getppid() != runner) return error.RunnerGone;
    const status = reap(pid, std.posix.W.NOHANG) orelse return null;
    if (status & 0x7f == 0) return .{ .exited = status >> 8 & 0xff };
    return .{ .killed = std.enums.tagName(SIG, @enumFromInt(status & 0x7f)) orelse "?" };
}

fn reap(pid: Pid, flags: u31) ?u32 {
    var status: u32 = 0;
    return if ((posix.succeeded(posix.waitpid(pid, &status, flags)) orelse 0) != 0) status else null;
}

/// Kills and reaps the case's process group. On Linux each orphan becomes this process's child, so
/// going on until there is no child also finds those that had left the group.
pub fn killDescendants(io: Io, group: Pid) void {
    _ = system.kill(-group, .KILL);
    var buffer: [4096]u8 = undefined;
    while (true) {
        const list = "/proc/thread-self/children";
        const children = if (posix.is_linux) Io.Dir.cwd().readFile(io, list, &buffer) catch "" else "";
        // Each number ends with a space; one without was cut short by the buffer.
        const whole = children[0 .. std.mem.findScalarLast(u8, children, ' ') orelse 0];
        var ids = std.mem.tokenizeScalar(u8, whole, ' ');
        while (ids.next()) |id| _ = system.kill(std.fmt.parseInt(Pid, id, 10) catch continue, .KILL);
        // The group too, on a kernel that does not list children.
        _ = reap(if (whole.len == 0) -group else -1, 0) orelse return;
    }
}
