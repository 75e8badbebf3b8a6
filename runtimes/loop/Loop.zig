//! What the backends have in common: timers, wakes, and running callbacks.
//! Callbacks run only inside `run`, and may call anything but that.

const std = @import("std");
const linux = std.os.linux;
const assert = std.debug.assert;
const clock = @import("clock.zig");
const Completion = @import("Completion.zig");
const descriptors = @import("descriptors.zig");
const Epoll = @import("Epoll.zig");
const Fifo = @import("fifo.zig").Fifo;
const Timer = @import("Timer.zig");
const Uring = @import("Uring.zig");
const Loop = @This();

kernel: union(Backend) { io_uring: Uring, epoll: Epoll },
timers: Timer.Heap = .{},
/// Their results are in; their callbacks are due.
finished: Fifo(Completion) = .{},
/// Completions whose callback has not run.
pending_count: usize = 0,
/// An eventfd that the backend watches.
bell: linux.fd_t,

pub const Backend = enum { io_uring, epoll };

pub const Options = struct {
    /// `auto` takes epoll where io_uring is missing, too old or forbidden.
    backend: Choice = .auto,
    /// io_uring's submission queue; a power of two. It bounds a batch, not what is in flight.
    queue_len: u16 = 256,

    pub const Choice = enum { auto, io_uring, epoll };
};

pub const InitError = error{
    /// io_uring was demanded, and the kernel is older than 5.13 or forbids it.
    IoUringUnavailable,
    ProcessFdQuotaExceeded,
    SystemResources,
};

pub fn init(gpa: std.mem.Allocator, options: Options) InitError!Loop {
    const bell = try descriptor(linux.eventfd(0, linux.EFD.CLOEXEC | linux.EFD.NONBLOCK));
    errdefer _ = linux.close(bell);
    if (options.backend != .epoll) {
        if (Uring.init(options.queue_len, bell)) |uring| {
            return .{ .kernel = .{ .io_uring = uring }, .bell = bell };
        } else |err| if (options.backend == .io_uring) return err;
    }
    const epoll_fd = try descriptor(linux.epoll_create1(linux.EPOLL.CLOEXEC));
    errdefer _ = linux.close(epoll_fd);
    return .{ .kernel = .{ .epoll = try .init(gpa, epoll_fd, bell) }, .bell = bell };
}

fn descriptor(returned: usize) InitError!linux.fd_t {
    return switch (linux.errno(returned)) {
        .SUCCESS => @intCast(returned),
        .MFILE => error.ProcessFdQuotaExceeded,
        else => error.SystemResources,
    };
}

/// Every completion must have had its callback.
pub fn deinit(loop: *Loop) void {
    assert(loop.pending_count == 0);
    switch (loop.kernel) {
        inline else => |*kernel| kernel.deinit(),
    }
    _ = linux.close(loop.bell);
    loop.* = undefined;
}

/// Makes `deinit` tens of milliseconds quicker, for a thread that will make no call to a file server afterwards.
pub fn tolerateLateInterrupt(loop: *Loop) void {
    if (loop.kernel == .io_uring) loop.kernel.io_uring.awaits_end = false;
}

/// `deinit` for the child of a fork. The kernel's objects are still the parent's, and the child may
/// have given their numbers to other files, so it only frees memory.
pub fn abandon(loop: *Loop) void {
    if (loop.kernel == .epoll) loop.kernel.epoll.abandon();
    loop.* = undefined;
}

/// Whether the kernel may grant a ring. It makes none, since the end of a ring interrupts its thread.
pub fn offersRings() bool {
    return linux.errno(linux.syscall2(.io_uring_setup, 1, 0)) == .FAULT;
}

pub fn backend(loop: *const Loop) Backend {
    return loop.kernel;
}

/// Whether `read_at` and `write_at` work. epoll cannot wait for a disk.
pub fn transfersFiles(loop: *const Loop) bool {
    return loop.kernel == .io_uring;
}

/// The kernel may not see the operation before the next `run`.
pub fn submit(loop: *Loop, completion: *Completion) void {
    assert(completion.state == .idle);
    completion.state = .in_flight;
    completion.generation = descriptors.generation(completion.fd);
    loop.pending_count += 1;
    switch (loop.kernel) {
        inline else => |*kernel| kernel.submit(completion, &loop.finished),
    }
}

/// Makes the callback come soon: with `CANCELED` or `INTR` if the operation had no effect, and
/// with its ordinary result if it had. Does nothing once the result is in.
pub fn cancel(loop: *Loop, completion: *Completion) void {
    if (completion.state != .in_flight) return;
    assert(loop.pending_count != 0);
    switch (loop.kernel) {
        inline else => |*kernel| kernel.cancel(completion, &loop.finished),
    }
}

pub fn startTimer(loop: *Loop, timer: *Timer) void {
    loop.timers.insert(timer);
}

/// For a timer whose callback has not run. It never will, and the timer is the caller's again.
pub fn stopTimer(loop: *Loop, timer: *Timer) void {
    loop.timers.remove(timer);
}

/// Ends the wait of the current or the next `run`. Thread-safe.
pub fn wake(loop: *const Loop) void {
    const one: u64 = 1;
    _ = linux.write(loop.bell, @ptrCast(&one), @sizeOf(u64));
}

/// Submits, waits until there is something to do, and runs the callbacks that are due. Waits
/// for at most `limit_ns`, and may return early with nothing done.
pub fn run(loop: *Loop, limit_ns: ?u64) void {
    const wait_ns = loop.waitNs(limit_ns);
    if (wait_ns != 0 or loop.pending_count != 0) switch (loop.kernel) {
        inline else => |*kernel| kernel.collect(wait_ns, &loop.finished),
    };
    // What the callbacks finish waits for the next run, so that this one ends.
    var due = loop.finished.take();
    while (due.pop()) |completion| {
        assert(completion.state == .finished);
        completion.state = .idle;
        loop.pending_count -= 1;
        completion.callback(completion);
    }
    loop.timers.expire();
}

fn waitNs(loop: *const Loop, limit_ns: ?u64) ?u64 {
    if (limit_ns == 0 or !loop.finished.isEmpty()) return 0;
    const first = loop.timers.first orelse return limit_ns;
    return @min(first.deadline_ns -| clock.nowNs(), limit_ns orelse std.math.maxInt(u64));
}
