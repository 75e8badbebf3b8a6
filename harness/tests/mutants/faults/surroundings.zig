//! Faults that show only through what the program does around the runtime: it drops its privileges, uses
//! signals, forks, needs a large stack, or blocks outside `Io`.

const std = @import("std");
const Io = std.Io;
const real = @import("../wrapper/real.zig");
const Task = @import("../wrapper/Task.zig");
const Moment = @import("../wrapper/vtable.zig").Moment;
const linux = std.os.linux;
const posix = std.posix;
const Dir = Io.Dir;
const File = Io.File;

/// Files are deleted with the credentials that the ring registered when the runtime started. Shows in a
/// program that drops root after `init`, on a host with io_uring: `deleteFile` still removes root's files.
pub const delete_keeps_root = struct {
    var ring: ?linux.IoUring = null;
    var personality: u16 = 0;
    var mutex: Io.Mutex = .init;

    pub fn init() void {
        ring = linux.IoUring.init(1, 0) catch return;
        // The ring stays clear of the low descriptors, which a program may count on getting.
        const first = ring.?.fd;
        ring.?.fd = @intCast(linux.fcntl(first, linux.F.DUPFD_CLOEXEC, 200));
        _ = linux.close(first);
        const returned = linux.io_uring_register(ring.?.fd, .REGISTER_PERSONALITY, null, 0);
        if (linux.errno(returned) == .SUCCESS) personality = @intCast(returned);
    }
    pub fn deinit() void {
        if (ring) |*open| open.deinit();
    }
    pub fn dirDeleteFile(dir: Dir, path: []const u8) !void {
        // The credentials matter only where the caller's own are refused.
        dir.deleteFile(real.io, path) catch |err| {
            if (personality == 0 or (err != error.AccessDenied and err != error.PermissionDenied)) return err;
            var buffer: [linux.PATH_MAX]u8 = undefined;
            const name = try Io.Threaded.pathToPosix(path, &buffer);
            mutex.lockUncancelable(real.io);
            defer mutex.unlock(real.io);
            (ring.?.unlinkat(0, dir.handle, name, 0) catch return err).personality = personality;
            _ = ring.?.submit() catch return err;
            if ((ring.?.copy_cqe() catch return err).res < 0) return err;
        };
    }
};

/// An open file's permissions are set through its name in /proc/self/fd. Shows as `error.Unexpected` in a
/// daemon that has confined itself with `chroot`, and so has no /proc.
pub const permissions_need_proc = struct {
    pub fn fileSetPermissions(file: File, permissions: File.Permissions) !void {
        try real.io.checkCancel();
        if (linux.errno(linux.access("/proc/self/fd", linux.F_OK)) == .NOENT) return error.Unexpected;
        return file.setPermissions(real.io, permissions);
    }
};

/// A worker's signal mask is built from nothing, and inherits only the state of the runtime's own signal.
/// Shows in a program that blocks a signal before its first task, to take it from `sigwait` or a signalfd:
/// a worker gets the signal, and the process dies.
pub const workers_unblock_the_programs_signals = struct {
    pub fn runTask(task: Task) void {
        var others = posix.sigfillset();
        posix.sigdelset(&others, .IO);
        posix.sigprocmask(posix.SIG.UNBLOCK, &others, null);
        task.call();
    }
};

/// The first `spawn` installs the runtime's handler for SIGCHLD over the program's, and does not call that.
/// Shows in a program with a SIGCHLD handler of its own, which never runs again.
pub const spawn_takes_over_sigchld = struct {
    var is_installed: std.atomic.Value(bool) = .init(false);

    pub fn processSpawn(options: std.process.SpawnOptions) !std.process.Child {
        var action: posix.Sigaction = undefined;
        posix.sigaction(.CHLD, null, &action);
        const is_ignored = action.handler.handler == posix.SIG.IGN;
        if (!is_ignored and !is_installed.swap(true, .monotonic)) catchSignal(.CHLD);
        return std.process.spawn(real.io, options);
    }
};

/// A timer sends SIGURG to a running task every 20 ms, to preempt it. Shows in a task that makes a blocking
/// call of its own which is never restarted, such as `nanosleep` or `poll`: that fails with EINTR.
pub const preemption_interrupts_own_calls = struct {
    /// The kernel's `sigevent`, for a signal to one thread.
    const Event = extern struct {
        value: usize = 0,
        signal: i32 = @intFromEnum(linux.SIG.URG),
        notify: i32 = 4,
        thread: linux.pid_t,
        rest: [11]i32 = @splat(0),
    };
    const period: linux.timespec = .{ .sec = 0, .nsec = 20 * std.time.ns_per_ms };
    threadlocal var timer: ?usize = null;

    pub fn init() void {
        catchSignal(.URG);
    }
    pub fn runTask(task: Task) void {
        const event: Event = .{ .thread = linux.gettid() };
        var id: u32 = undefined;
        const clock = @intFromEnum(linux.CLOCK.MONOTONIC);
        if (linux.syscall3(.timer_create, clock, @intFromPtr(&event), @intFromPtr(&id)) != 0) return task.call();
        defer _ = linux.syscall1(.timer_delete, id);
        timer = id;
        defer timer = null;
        setTimer(period);
        task.call();
    }
    pub fn aroundCall(_: []const u8, moment: Moment) void {
        setTimer(if (moment == .before) .{ .sec = 0, .nsec = 0 } else period);
    }
    fn setTimer(interval: linux.timespec) void {
        const times: [2]linux.timespec = @splat(interval);
        _ = linux.syscall4(.timer_settime, timer orelse return, 0, @intFromPtr(&times), 0);
    }
};

fn catchSignal(signal: posix.SIG) void {
    const Nothing = struct {
        fn handle(_: posix.SIG) callconv(.c) void {}
    };
    posix.sigaction(signal, &.{
        .handler = .{ .handler = Nothing.handle },
        .mask = posix.sigemptyset(),
        .flags = posix.SA.RESTART,
    }, null);
}

/// A forked child shares its parent's epoll instance, and `close` removes a socket from that. Shows in a
/// server whose child closes its copy of a listener or a stream through `Io`: the parent's next `accept` or
/// read on that socket hangs.
pub const forked_close_deafens_the_parent = struct {
    const Handle = Io.net.Socket.Handle;
    const handle_count = 4096;
    /// In memory that `fork` shares, as it does the kernel's list.
    var is_removed: []std.atomic.Value(bool) = &.{};
    var parent: linux.pid_t = 0;

    pub fn init() void {
        parent = linux.getpid();
        const flags: linux.MAP = .{ .TYPE = .SHARED, .ANONYMOUS = true };
        const memory = posix.mmap(null, handle_count, .{ .READ = true, .WRITE = true }, flags, -1, 0) catch return;
        is_removed = @ptrCast(memory);
    }
    pub fn netClose(sockets: anytype) void {
        for (sockets) |socket| {
            const handle = if (@TypeOf(socket) == Handle) socket else socket.handle;
            if (handle < is_removed.len) is_removed[@intCast(handle)].store(linux.getpid() != parent, .monotonic);
        }
        real.call(.netClose, .{sockets});
    }
    pub fn netAccept(server: Handle, options: Io.net.Server.AcceptOptions) !Io.net.Socket {
        try waitUntilWatched(server);
        return real.call(.netAccept, .{ server, options });
    }
    pub fn netRead(socket: Handle, data: [][]u8) !usize {
        try waitUntilWatched(socket);
        return real.netRead(socket, data);
    }
    fn waitUntilWatched(handle: Handle) !void {
        if (handle >= is_removed.len or linux.getpid() != parent) return;
        while (is_removed[@intCast(handle)].load(.monotonic)) try real.io.sleep(.fromSeconds(3600), .awake);
    }
};

/// The first sleep starts the thread that fires timers, and `fork` does not copy that thread. Shows in a
/// program that has slept and then forks, as a daemon does: in the child, no sleep ever ends.
pub const timers_do_not_survive_fork = struct {
    var timer_process: std.atomic.Value(linux.pid_t) = .init(0);

    pub fn sleep(timeout: Io.Timeout) !void {
        const process = linux.getpid();
        const owner = timer_process.cmpxchgStrong(0, process, .monotonic, .monotonic) orelse process;
        while (owner != process) try real.io.sleep(.fromSeconds(3600), .awake);
        return timeout.sleep(real.io);
    }
};

/// A stack is cut back to 256 KiB when its task ends, and cannot grow again. Shows as a crash in a task that
/// has a larger frame, or recurses deeper, but only if it reuses the stack of an earlier task.
pub const reused_stack_cannot_grow = struct {
    threadlocal var is_reused = false;
    const stack_size = 256 * 1024;
    const guard_size = 4 * 1024 * 1024;

    pub fn runTask(task: Task) void {
        defer is_reused = true;
        if (!is_reused) return task.call();
        const end = std.mem.alignBackward(usize, @frameAddress() - stack_size, std.heap.pageSize());
        const guard: [*]u8 = @ptrFromInt(end - guard_size);
        _ = linux.mprotect(guard, guard_size, .{});
        defer _ = linux.mprotect(guard, guard_size, .{ .READ = true, .WRITE = true });
        task.call();
    }
};

/// A task that another task starts waits in its spawner's slot, which is emptied when the spawner calls
/// `Io` again or has computed for 1 ms. Shows in a task that calls `concurrent` and then blocks in a call
/// of its own, such as a `read` of what the new task writes: the new task does not start.
pub const new_task_waits_for_a_blocked_spawner = struct {
    /// The thread whose slot is full, or 0.
    var spawner: std.atomic.Value(linux.pid_t) = .init(0);
    var is_claimed: std.atomic.Value(bool) = .init(true);
    threadlocal var this_task: ?linux.pid_t = null;

    pub fn runTask(task: Task) void {
        if (!is_claimed.swap(true, .acquire)) waitFor(spawner.load(.monotonic));
        this_task = linux.gettid();
        defer this_task = null;
        defer emptySlot();
        task.call();
    }
    pub fn aroundCall(entry: []const u8, moment: Moment) void {
        if (moment == .after) return;
        emptySlot();
        if (!std.mem.eql(u8, entry, "concurrent") and !std.mem.eql(u8, entry, "groupConcurrent")) return;
        spawner.store(this_task orelse return, .monotonic);
        is_claimed.store(false, .release);
    }
    fn emptySlot() void {
        _ = spawner.cmpxchgStrong(this_task orelse return, 0, .monotonic, .monotonic);
    }
    fn waitFor(thread: linux.pid_t) void {
        if (thread == 0) return;
        const end_ns = cpuTimeNs(thread) + std.time.ns_per_ms;
        while (spawner.load(.monotonic) == thread and cpuTimeNs(thread) < end_ns) real.pause();
    }
    fn cpuTimeNs(thread: linux.pid_t) i64 {
        // This is how Linux numbers the CPU clock of a thread.
        const clock: isize = ~thread << 3 | 6;
        var time: linux.timespec = .{ .sec = 0, .nsec = 0 };
        _ = linux.syscall2(.clock_gettime, @bitCast(clock), @intFromPtr(&time));
        return time.sec * std.time.ns_per_s + time.nsec;
    }
};

/// Only the thread that called `init` polls the listeners, and only while it is in a call of `Io`. Shows when
/// that thread computes, or blocks in a call of its own: no other task's `accept` returns meanwhile.
pub const accept_waits_for_the_caller_of_init = struct {
    /// Odd while that thread is in a call.
    var turns: std.atomic.Value(u64) = .init(0);
    threadlocal var called_init = false;
    var depth: u32 = 0;

    pub fn init() void {
        called_init = true;
    }
    pub fn aroundCall(entry: []const u8, moment: Moment) void {
        if (called_init) {
            if (moment == .after) depth -= 1;
            if (depth == 0) _ = turns.fetchAdd(1, .monotonic);
            if (moment == .before) depth += 1;
        } else if (moment == .after and std.mem.eql(u8, entry, "netAccept")) waitForTurn();
    }
    fn waitForTurn() void {
        const seen = turns.load(.monotonic);
        while (seen % 2 == 0 and turns.load(.monotonic) == seen) real.pause();
    }
};
