//! Finds out what another thread is doing, by a signal handler that runs on it.
//! The signal is SIGURG, whose default is to be ignored. Its handler is installed at the first use, and stays.

const std = @import("std");
const linux = std.os.linux;
const ThreadLock = @import("fiber").ThreadLock;
const clock = @import("loop").clock;
const Resident = @import("../Resident.zig");
const Task = @import("../Task.zig");
const Trace = @import("Trace.zig");

/// What a thread was doing at one instant. The task may have ended since.
pub const Sample = struct { task: ?*Task = null, thread: linux.pid_t = 0, stack: Trace = .{} };

pub const Request = struct { sample: Sample = .{}, is_done: std.atomic.Value(bool) = .init(false) };

/// Keeps the signal from a file call, which it could interrupt, and so drop the flush in a `close`.
pub const Shelter = struct {
    resident: *Resident,
    before: linux.sigset_t = undefined,

    /// Null on a thread that is never sampled.
    pub noinline fn enter(task: *Task) ?Shelter {
        var shelter: Shelter = .{ .resident = Resident.serving(task.owner) orelse return null };
        _ = linux.sigprocmask(linux.SIG.BLOCK, &signalSet(), &shelter.before);
        shelter.resident.sheltered.store(task, .monotonic);
        return shelter;
    }

    pub noinline fn leave(shelter: *const Shelter) void {
        shelter.resident.sheltered.store(null, .monotonic);
        _ = linux.sigprocmask(linux.SIG.SETMASK, &shelter.before, null);
    }
};

/// A thread may have blocked the signal, or be in a system call that nothing interrupts.
const limit_ns = 200 * std.time.ns_per_ms;

var lock: ThreadLock = .{};
var is_installed = false;
var earlier: linux.Sigaction = undefined;

/// For a thread of the runtime's own, which starts with the signal blocked.
pub fn allow() void {
    _ = linux.sigprocmask(linux.SIG.UNBLOCK, &signalSet(), null);
}

fn signalSet() linux.sigset_t {
    var signals = linux.sigemptyset();
    linux.sigaddset(&signals, .URG);
    return signals;
}

/// From one thread at a time. If no signal gets through, the sample has no stack.
pub fn take(resident: *Resident) Sample {
    if (resident.sheltered.load(.monotonic)) |task| return .{ .task = task, .thread = resident.thread };
    install();
    var request: Request = .{};
    std.debug.assert(resident.sample_request.swap(&request, .release) == null);
    _ = linux.tgkill(linux.getpid(), resident.thread, .URG);
    const end_ns = clock.nowNs() + limit_ns;
    while (!request.is_done.load(.acquire)) {
        if (clock.nowNs() > end_ns and resident.sample_request.swap(null, .acquire) != null)
            return .{ .thread = resident.thread };
        _ = linux.nanosleep(&clock.timespec(100 * std.time.ns_per_us), null);
    }
    return request.sample;
}

fn install() void {
    lock.acquire();
    defer lock.release();
    if (is_installed) return;
    is_installed = true;
    _ = linux.sigaction(.URG, null, &earlier);
    const flags = linux.SA.SIGINFO | linux.SA.ONSTACK | linux.SA.RESTART;
    const mask = linux.sigemptyset();
    _ = linux.sigaction(.URG, &.{ .handler = .{ .sigaction = answer }, .mask = mask, .flags = flags }, null);
}

fn answer(signal: linux.SIG, info: *const linux.siginfo_t, context: ?*anyopaque) callconv(.c) void {
    var is_ours = false;
    var next = Resident.first();
    while (next) |resident| : (next = resident.next) {
        const request = resident.sample_request.swap(null, .acquire) orelse continue;
        const task = resident.hooks.running(resident);
        request.sample = .{ .task = task, .thread = resident.thread, .stack = .ofSignal(context) };
        request.is_done.store(true, .release);
        is_ours = true;
    }
    if (is_ours or earlier.handler.handler == linux.SIG.DFL or earlier.handler.handler == linux.SIG.IGN) return;
    if (earlier.flags & linux.SA.SIGINFO == 0) return earlier.handler.handler.?(signal);
    earlier.handler.sigaction.?(signal, info, context);
}
