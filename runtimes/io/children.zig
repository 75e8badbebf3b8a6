//! Child processes: starting, awaiting and ending them, and replacing this process.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const process = std.process;
const SpawnOptions = process.SpawnOptions;
const descriptors = @import("loop").descriptors;
const blocking = @import("blocking.zig");
const errors = @import("errors.zig");
const files = @import("files.zig");
const kernel = @import("kernel.zig");
const launch = @import("launch.zig").launch;
const Program = @import("Program.zig");
const signals = @import("signals.zig");
const waiting = @import("waiting.zig");
const zig_version = @import("zig_version.zig");

pub fn processSpawn(caller: anytype, options: SpawnOptions) process.SpawnError!process.Child {
    return spawn(caller, zig_version.location(options), options);
}

pub fn spawn(caller: anytype, location: Program.Location, options: SpawnOptions) process.SpawnError!process.Child {
    const services = caller.services();
    const arguments = .{ services, signals.maskForProgram(), location, options };
    if (services.hasTasks()) return blocking.call(caller, .likely, launch, arguments);
    // A thread of the pool would end at once, and the child might end with it.
    try caller.checkpoint();
    return @call(.auto, launch, arguments);
}

pub fn processReplace(caller: anytype, options: process.ReplaceOptions) process.ReplaceError {
    return replace(caller, zig_version.location(options), options);
}

pub fn replace(caller: anytype, location: Program.Location, options: process.ReplaceOptions) process.ReplaceError {
    try caller.checkpoint();
    var arena: std.heap.ArenaAllocator = .init(caller.services().gpa);
    defer arena.deinit();
    const program: Program = try .init(arena.allocator(), caller.services().environ, location, options, null);
    const entered = program.enter();
    if (entered != .SUCCESS) return errors.from(process.ReplaceError, entered);
    if (@hasField(process.ReplaceOptions, "start_suspended") and options.start_suspended)
        _ = linux.kill(linux.getpid(), .STOP);
    var own_mask: linux.sigset_t = undefined;
    _ = linux.sigprocmask(linux.SIG.SETMASK, &signals.maskForProgram(), &own_mask);
    defer _ = linux.sigprocmask(linux.SIG.SETMASK, &own_mask, null);
    return errors.from(process.ReplaceError, program.execute());
}

/// A canceled wait leaves the child as it was, to be awaited again or killed.
pub fn childWait(caller: anytype, child: *process.Child) process.Child.WaitError!process.Child.Term {
    try caller.checkpoint();
    try awaitExit(caller, child.id.?);
    // Where SIGCHLD is ignored, the kernel has reaped the child and thrown its status away.
    if (look(child.id.?) == .gone) {
        forget(caller, child);
        return error.Unexpected;
    }
    closeStreams(caller, child);
    // Reaping an ended child does not block.
    return child.wait(caller.services().threaded.io());
}

pub fn childKill(caller: anytype, child: *process.Child) void {
    const protection = waiting.swapCancelProtection(caller, .blocked);
    defer caller.task.protection = protection;
    // The contract says "forcibly". `Threaded` sends SIGTERM, which a child may ignore.
    if (look(child.id.?) == .gone or linux.kill(child.id.?, .KILL) != 0) return forget(caller, child);
    _ = childWait(caller, child) catch {};
}

fn forget(caller: anytype, child: *process.Child) void {
    closeStreams(caller, child);
    child.id = null;
}

fn closeStreams(caller: anytype, child: *process.Child) void {
    for ([_]*?Io.File{ &child.stdin, &child.stdout, &child.stderr }) |stream| {
        if (stream.*) |file| files.fileClose(caller, &.{file});
        stream.* = null;
    }
}

fn awaitExit(caller: anytype, pid: linux.pid_t) Io.Cancelable!void {
    const returned = linux.pidfd_open(pid, 0);
    const watch: ?linux.fd_t = if (linux.errno(returned) == .SUCCESS) @intCast(returned) else null;
    defer if (watch) |fd| descriptors.close(fd);
    // Polls where there is no descriptor to spare, or a sandbox forbids the call.
    var backoff: kernel.Backoff = .{};
    while (look(pid) == .running) {
        if (watch) |fd| {
            _ = try kernel.awaitReady(caller, .{ .fd = fd, .direction = .read });
        } else try backoff.pause(caller);
    }
}

fn look(pid: linux.pid_t) enum { running, ended, gone } {
    var info = std.mem.zeroes(linux.siginfo_t);
    const returned = linux.waitid(.PID, pid, &info, linux.W.EXITED | linux.W.NOHANG | linux.W.NOWAIT, null);
    if (returned != 0) return .gone;
    return if (info.fields.common.first.piduid.pid == 0) .running else .ended;
}
