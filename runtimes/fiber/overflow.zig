//! Says so when a segmentation fault is a fiber's stack overflow.
//!
//! The handler is installed once and stays. It adds one line to standard error and passes the
//! signal on to the handler that was there before, which in safe builds prints the trace.

const std = @import("std");
const linux = std.os.linux;
const ThreadLock = @import("ThreadLock.zig");

/// A scheduler's way to recognise its own guards. Lives as long as the process.
pub const Detector = struct {
    /// The size of the stack that the calling thread is on, if `address` is in its guard.
    /// Called in a signal handler.
    overflowedSize: *const fn (address: usize) ?usize,
    /// Ends the message: how to get larger stacks.
    remedy: []const u8,
    next: ?*Detector = null,
    installed: bool = false,

    pub fn install(detector: *Detector) void {
        lock.acquire();
        defer lock.release();
        if (detector.installed) return;
        detector.installed = true;
        detector.next = detectors.raw;
        // Release: the handler takes no lock, and follows `next` from here.
        detectors.store(detector, .release);
        if (detector.next != null) return;
        _ = linux.sigaction(.SEGV, &.{
            .handler = .{ .sigaction = onFault },
            .mask = linux.sigemptyset(),
            .flags = linux.SA.SIGINFO | linux.SA.ONSTACK,
        }, &previous);
    }
};

var lock: ThreadLock = .{};
var detectors: std.atomic.Value(?*Detector) = .init(null);
var previous: linux.Sigaction = undefined;

fn onFault(signal: linux.SIG, info: *const linux.siginfo_t, context: ?*anyopaque) callconv(.c) void {
    var next = detectors.load(.acquire);
    while (next) |detector| : (next = detector.next) {
        const size = detector.overflowedSize(@intFromPtr(info.fields.sigfault.addr)) orelse continue;
        var buffer: [256]u8 = undefined;
        var message: std.Io.Writer = .fixed(&buffer);
        message.print("stack overflow: a task outgrew its stack of {d} KiB; {s}\n", .{
            size / 1024,
            detector.remedy,
        }) catch {};
        _ = linux.write(linux.STDERR_FILENO, &buffer, message.end);
    }
    const chained = previous.flags & linux.SA.SIGINFO != 0 and previous.handler.sigaction != null;
    if (!chained or previous.flags & linux.SA.RESETHAND != 0) {
        // The instruction faults again on return, now under the earlier disposition.
        _ = linux.sigaction(.SEGV, &previous, null);
        if (info.code <= 0) _ = linux.tkill(linux.gettid(), .SEGV); // It was sent, not caused.
    } else previous.handler.sigaction.?(signal, info, context);
}

/// Room for the handler to run in when the faulting stack has none. Zig gives each thread one
/// unless `std.options.signal_stack_size` is null; this supplies it for the other threads.
pub const SignalStack = struct {
    const size = 256 * 1024;

    /// The runtimes of a thread share one, and may end in any order.
    threadlocal var user_count: usize = 0;
    threadlocal var memory: ?[]u8 = null;

    /// For the calling thread. Without memory, an overflow is a plain segmentation fault.
    pub noinline fn init() SignalStack {
        user_count += 1;
        var existing: linux.stack_t = undefined;
        _ = linux.sigaltstack(null, &existing);
        if (existing.flags & linux.SS.DISABLE == 0 or memory != null) return .{};
        memory = std.heap.page_allocator.alloc(u8, size) catch return .{};
        _ = linux.sigaltstack(&.{ .sp = memory.?.ptr, .flags = 0, .size = size }, null);
        return .{};
    }

    /// On the thread that called `init`.
    pub noinline fn deinit(_: SignalStack) void {
        user_count -= 1;
        if (user_count != 0 or memory == null) return;
        _ = linux.sigaltstack(&.{ .sp = memory.?.ptr, .flags = linux.SS.DISABLE, .size = size }, null);
        std.heap.page_allocator.free(memory.?);
        memory = null;
    }
};
