//! Starting a child process. This blocks until the child has become its program.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const process = std.process;
const errors = @import("errors.zig");
const Program = @import("Program.zig");
const Services = @import("Services.zig");
const signals = @import("signals.zig");

const Error = process.SpawnError;
const Options = process.SpawnOptions;
const Child = process.Child;

/// Whether the calling thread has started a child that is still there. Such a thread must not end,
/// since a child can ask to be killed when it does (`PR_SET_PDEATHSIG`).
pub fn threadHasChildren() bool {
    const this_thread_only = 0x20000000;
    var info = std.mem.zeroes(linux.siginfo_t);
    return linux.waitid(.ALL, 0, &info, linux.W.EXITED | linux.W.NOHANG | linux.W.NOWAIT | this_thread_only, null) == 0;
}

/// What the child writes to its parent if it cannot become the program.
const Failure = extern struct {
    step: enum(u16) { other, user, group },
    code: u16,

    fn toError(failure: Failure) Error {
        const code: linux.E = @enumFromInt(failure.code);
        if (failure.step == .user and code == .AGAIN) return error.ResourceLimitReached;
        if (code != .INVAL) return errors.from(Error, code);
        return switch (failure.step) {
            .user => error.InvalidUserId,
            .group => error.InvalidProcessGroupId,
            .other => error.InvalidExe,
        };
    }
};

/// A descriptor for the child, and its counterpart if the parent keeps one.
const Ends = struct {
    child: ?linux.fd_t = null,
    parent: ?linux.fd_t = null,

    fn pipe(child_reads: bool, flags: linux.O) Error!Ends {
        var closing = flags;
        closing.CLOEXEC = true;
        var fds: [2]linux.fd_t = undefined;
        _ = try errors.check(Error, linux.pipe2(&fds, closing));
        return .{ .child = fds[@intFromBool(!child_reads)], .parent = fds[@intFromBool(child_reads)] };
    }

    fn forStream(stream: Options.StdIo, child_reads: bool) Error!Ends {
        const opened = switch (stream) {
            .inherit, .close => return .{},
            .pipe => return pipe(child_reads, .{}),
            .ignore => linux.open("/dev/null", .{ .ACCMODE = .RDWR, .CLOEXEC = true }, 0),
            .file => |file| duplicate(file.handle),
        };
        return .{ .child = @intCast(try errors.check(Error, opened)) };
    }

    fn close(end: *?linux.fd_t) void {
        if (end.*) |fd| _ = linux.close(fd);
        end.* = null;
    }

    fn parentFile(ends: Ends) ?Io.File {
        return .{ .handle = ends.parent orelse return null, .flags = .{ .nonblocking = false } };
    }
};

pub fn launch(services: *Services, mask: linux.sigset_t, location: Program.Location, options: Options) Error!Child {
    var all: [5]Ends = @splat(.{});
    defer for (&all) |*ends| Ends.close(&ends.child);
    errdefer for (&all) |*ends| Ends.close(&ends.parent);
    const streams, const progress, const report = .{ all[0..3], &all[3], &all[4] };
    for (streams, [_]Options.StdIo{ options.stdin, options.stdout, options.stderr }, 0..) |*ends, stream, fd| {
        ends.* = try .forStream(stream, fd == linux.STDIN_FILENO);
    }
    if (options.progress_node.index != .none) progress.* = try .pipe(false, .{ .NONBLOCK = true });
    report.* = try .pipe(false, .{});

    var arena: std.heap.ArenaAllocator = .init(services.gpa);
    defer arena.deinit();
    const program: Program = try .init(arena.allocator(), services.environ, location, options, progress.child);

    var start: Start = .{
        .program = &program,
        .streams = streams,
        .options = &options,
        .report = report.child.?,
        .signal_mask = mask,
    };
    const pid = try start.split(arena.allocator());
    Ends.close(&report.child);
    try awaitStart(pid, report.parent.?, options.start_suspended);
    Ends.close(&report.parent);

    if (progress.parent) |fd| {
        // std asserts that this is the `Io` which the program gave to `Progress.start`.
        const userdata = services.publicIo().userdata;
        options.progress_node.setIpcFile(userdata, .{ .handle = fd, .flags = .{ .nonblocking = true } });
    }
    return .{
        .id = pid,
        .thread_handle = {},
        .stdin = streams[0].parentFile(),
        .stdout = streams[1].parentFile(),
        .stderr = streams[2].parentFile(),
        .request_resource_usage_statistics = options.request_resource_usage_statistics,
    };
}

const Start = struct {
    program: *const Program,
    streams: *const [3]Ends,
    options: *const Options,
    report: linux.fd_t,
    signal_mask: linux.sigset_t,

    const stack_size = 64 * 1024;

    /// The child borrows this process's memory until it executes, because a fork copies the page
    /// tables of every task's stack. This thread waits meanwhile, so a child that is to stop first
    /// needs a fork. So does one that changes its user, which would mark the memory as not dumpable.
    fn split(start: *Start, arena: std.mem.Allocator) Error!linux.pid_t {
        const forks = start.options.start_suspended or start.options.uid != null or start.options.gid != null;
        const sharing: u32 = if (forks) 0 else linux.CLONE.VM | linux.CLONE.VFORK;
        const stack = arena.rawAlloc(stack_size, .@"16", @returnAddress()) orelse return error.OutOfMemory;
        // No handler of ours may run in the child, on our memory.
        const own_mask = signals.blockExceptIgnored(linux.sigfillset(), &.{ .CHLD, .WINCH, .URG, .CONT });
        defer _ = linux.sigprocmask(linux.SIG.SETMASK, &own_mask, null);
        const flags = sharing | @intFromEnum(linux.SIG.CHLD);
        const pid = linux.clone(inChild, @intFromPtr(stack) + stack_size, flags, @intFromPtr(start), null, 0, null);
        return if (linux.errno(pid) == .SUCCESS) @intCast(pid) else error.SystemResources;
    }

    fn inChild(address: usize) callconv(.c) u8 {
        const start: *const Start = @ptrFromInt(address);
        for (1..linux.NSIG) |number| {
            const signal: linux.SIG = @enumFromInt(number);
            if (signal == .KILL or signal == .STOP) continue;
            var action: linux.Sigaction = undefined;
            if (linux.sigaction(signal, null, &action) != 0) continue;
            if (action.handler.handler == linux.SIG.DFL or action.handler.handler == linux.SIG.IGN) continue;
            action.handler.handler = linux.SIG.DFL;
            _ = linux.sigaction(signal, &action, null);
        }
        _ = linux.sigprocmask(linux.SIG.SETMASK, &start.signal_mask, null);
        becomeProgram(start);
    }
};

/// The report pipe closes at the exec. A child that failed is reaped here.
fn awaitStart(pid: linux.pid_t, report: linux.fd_t, suspended: bool) Error!void {
    var info = std.mem.zeroes(linux.siginfo_t);
    if (suspended) {
        const flags = linux.W.STOPPED | linux.W.EXITED | linux.W.NOWAIT;
        _ = errors.persist(linux.waitid, .{ .PID, pid, &info, flags, null });
        if (info.code == @intFromEnum(linux.CLD.STOPPED)) return;
    }
    var failure: Failure = undefined;
    if (errors.persist(linux.read, .{ report, std.mem.asBytes(&failure), @sizeOf(Failure) }) != @sizeOf(Failure))
        return;
    _ = errors.persist(linux.waitid, .{ .PID, pid, &info, linux.W.EXITED, null });
    return failure.toError();
}

fn becomeProgram(start: *const Start) noreturn {
    const program, const options = .{ start.program, start.options };
    // If the parent has closed a standard stream, any of our descriptors may be in its place.
    const report = aboveStreams(start.report);
    var sources: [3]?linux.fd_t = undefined;
    for (&sources, start.streams) |*source, ends| source.* = if (ends.child) |fd| aboveStreams(fd) else null;

    require(report, .other, program.enter());
    for (sources, [_]Options.StdIo{ options.stdin, options.stdout, options.stderr }, 0..) |source, stream, fd| {
        if (stream == .close) _ = linux.close(@intCast(fd));
        if (source) |open| require(report, .other, linux.errno(linux.dup3(open, @intCast(fd), 0)));
    }
    if (options.gid) |gid| require(report, .user, linux.errno(linux.setregid(gid, gid)));
    if (options.uid) |uid| require(report, .user, linux.errno(linux.setreuid(uid, uid)));
    if (options.pgid) |pgid| require(report, .group, linux.errno(linux.setpgid(0, pgid)));
    if (options.start_suspended) _ = linux.kill(linux.getpid(), .STOP);
    require(report, .other, program.execute());
    unreachable;
}

fn require(report: linux.fd_t, step: @FieldType(Failure, "step"), code: linux.E) void {
    if (code == .SUCCESS) return;
    const failure: Failure = .{ .step = step, .code = @intFromEnum(code) };
    _ = linux.write(report, @ptrCast(&failure), @sizeOf(Failure));
    linux.exit_group(127);
}

fn aboveStreams(fd: linux.fd_t) linux.fd_t {
    return if (fd > linux.STDERR_FILENO) fd else @truncate(@as(isize, @bitCast(duplicate(fd))));
}

fn duplicate(fd: linux.fd_t) usize {
    const dupfd_cloexec = 1030;
    return linux.fcntl(fd, dupfd_cloexec, linux.STDERR_FILENO + 1);
}
