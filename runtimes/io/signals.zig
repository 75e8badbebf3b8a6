//! The runtimes' part in the process's signals.
//!
//! They catch SIGPIPE, which would end the process, and SIGIO, which interrupts a canceled call, for
//! as long as any of them lives. They may start and end in any order. Their own threads block all
//! signals but SIGIO, an unused SIGCHLD and those of a crash, so the program's signals go to its own threads.

const std = @import("std");
const assert = std.debug.assert;
const Io = std.Io;
const linux = std.os.linux;
const posix = std.posix;
const ThreadLock = @import("fiber").ThreadLock;

const caught = [_]posix.SIG{ .IO, .PIPE };

var lock: ThreadLock = .{};
var runtime_count: usize = 0;
var earlier: [caught.len]posix.Sigaction = undefined;
/// Whether the handlers were someone else's, who may put the defaults back. Only a hint, so monotonic.
var has_elder: std.atomic.Value(bool) = .init(false);
/// That of the program's thread which last started one of ours.
var program_mask: linux.sigset_t = undefined;

threadlocal var is_own_thread = false;

/// Returns a `Threaded` that leaves the handlers to this module. End it before `release`.
pub fn acquire(gpa: std.mem.Allocator, environ: std.process.Environ) Io.Threaded {
    lock.acquire();
    defer lock.release();
    var threaded: Io.Threaded = .init(gpa, .{ .environ = environ });
    threaded.have_signal_handler = false;
    const found = [caught.len]posix.Sigaction{ threaded.old_sig_io, threaded.old_sig_pipe };
    if (runtime_count == 0) {
        earlier = found;
        const on_pipe = found[1].handler.handler;
        has_elder.store(on_pipe != posix.SIG.DFL and on_pipe != posix.SIG.IGN, .monotonic);
    }
    for (caught, &found) |signal, *action| {
        const is_ours = runtime_count == 0 or action.handler.handler == posix.SIG.DFL;
        if (is_ours) install(signal) else posix.sigaction(signal, action, null);
    }
    runtime_count += 1;
    return threaded;
}

/// A handler that someone else has installed meanwhile stays.
pub fn release() void {
    lock.acquire();
    defer lock.release();
    runtime_count -= 1;
    if (runtime_count != 0) return;
    for (caught, &earlier) |signal, *action| if (handlerOf(signal) == &ignore) posix.sigaction(signal, action, null);
}

/// Before a signal is sent: an older `Io.Threaded` that has ended has put the defaults back.
pub fn renew() void {
    for (caught) |signal| renewOne(signal);
}

/// Before a write that may be to a broken pipe.
pub noinline fn expectBrokenPipe() void {
    if (has_elder.load(.monotonic) and !is_own_thread) renewOne(.PIPE);
}

fn renewOne(signal: posix.SIG) void {
    if (handlerOf(signal) == posix.SIG.DFL) install(signal);
}

/// Makes the thread's system call fail with EINTR, if the kernel allows it.
pub fn interrupt(thread: linux.pid_t) void {
    if (std.debug.runtime_safety) assert(thread != linux.gettid());
    renewOne(.IO);
    _ = linux.tgkill(linux.getpid(), thread, .IO);
}

/// Whether `interrupt` reaches the calling thread.
pub fn isInterruptible() bool {
    return !linux.sigismember(&threadMask(), .IO);
}

/// While it is raised, a thread that the caller starts gets the mask of the runtimes' own.
pub const Shield = struct {
    before: linux.sigset_t,

    /// libc sends these to every thread, as in `setuid`, and waits for the answers.
    const of_libc = [_]u32{ 32, 33, 34 };

    pub noinline fn raise() Shield {
        var blocked = linux.sigfillset();
        for ([_]linux.SIG{ .IO, .SEGV, .BUS, .FPE, .ILL, .TRAP, .SYS, .ABRT }) |signal|
            linux.sigdelset(&blocked, signal);
        if (@import("builtin").link_libc) for (of_libc) |number|
            if (number < posix.sigrtmin()) linux.sigdelset(&blocked, @enumFromInt(number));
        // SIGCHLD is meant for the thread that started the child. The others are for the first thread.
        const shield: Shield = .{ .before = blockExceptIgnored(blocked, &.{.CHLD}) };
        if (is_own_thread) return shield;
        lock.acquire();
        defer lock.release();
        program_mask = shield.before;
        return shield;
    }

    pub fn lower(shield: *const Shield) void {
        _ = linux.sigprocmask(linux.SIG.SETMASK, &shield.before, null);
    }
};

/// Makes `wanted` the thread's mask, and returns the one before. The kernel drops a signal that
/// is ignored by default only if the thread that it is meant for does not block it. Otherwise it
/// wakes another thread for it, and that interrupts a call on FUSE. So those of `candidates` stay unblocked.
pub fn blockExceptIgnored(wanted: linux.sigset_t, candidates: []const linux.SIG) linux.sigset_t {
    const before = threadMask();
    var blocked = wanted;
    for (candidates) |signal| {
        const is_ignored = handlerOf(signal) == posix.SIG.DFL or handlerOf(signal) == posix.SIG.IGN;
        if (is_ignored and !linux.sigismember(&before, signal)) linux.sigdelset(&blocked, signal);
    }
    _ = linux.sigprocmask(linux.SIG.SETMASK, &blocked, null);
    return before;
}

pub noinline fn markOwnThread() void {
    assert(!is_own_thread);
    if (std.debug.runtime_safety) assert(linux.sigismember(&threadMask(), .TERM)); // It started behind a `Shield`.
    is_own_thread = true;
}

/// What a program that the calling thread starts is to inherit.
pub noinline fn maskForProgram() linux.sigset_t {
    if (!is_own_thread) return threadMask();
    lock.acquire();
    defer lock.release();
    return program_mask;
}

fn threadMask() linux.sigset_t {
    var mask: linux.sigset_t = undefined;
    _ = linux.sigprocmask(linux.SIG.BLOCK, null, &mask);
    return mask;
}

fn install(signal: posix.SIG) void {
    posix.sigaction(signal, &.{ .handler = .{ .handler = ignore }, .mask = posix.sigemptyset(), .flags = 0 }, null);
}

fn handlerOf(signal: posix.SIG) ?posix.Sigaction.handler_fn {
    var action: posix.Sigaction = undefined;
    posix.sigaction(signal, null, &action);
    return action.handler.handler;
}

fn ignore(_: posix.SIG) callconv(.c) void {
    // Keeps the compiler from merging this with `Threaded`'s empty handler.
    asm volatile ("nop");
}
