//! Catches SIGPIPE, which would end the process, and SIGIO, which interrupts a blocked call, for as
//! long as any runtime lives. Runtimes may start and end in any order.

const std = @import("std");
const Io = std.Io;
const posix = std.posix;
const ThreadLock = @import("fiber").ThreadLock;

const caught = [_]posix.SIG{ .IO, .PIPE };

var lock: ThreadLock = .{};
var runtime_count: usize = 0;
var earlier: [caught.len]posix.Sigaction = undefined;

/// Returns a `Threaded` that leaves the handlers to this module. End it before `release`.
pub fn acquire(gpa: std.mem.Allocator, environ: std.process.Environ) Io.Threaded {
    lock.acquire();
    defer lock.release();
    var threaded: Io.Threaded = .init(gpa, .{ .environ = environ });
    threaded.have_signal_handler = false;
    const found = [caught.len]posix.Sigaction{ threaded.old_sig_io, threaded.old_sig_pipe };
    if (runtime_count == 0) earlier = found;
    for (caught, &found) |signal, *action| {
        if (runtime_count == 0 or action.handler.handler == posix.SIG.DFL) install(signal) else posix.sigaction(signal, action, null);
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
    for (caught) |signal| if (handlerOf(signal) == posix.SIG.DFL) install(signal);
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
