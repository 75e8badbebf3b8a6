//! A runtime's presence on one thread. Each thread lists its residents, oldest first.
//!
//! A task always waits in its own runtime, whichever runtime's `io` it calls: the list tells which
//! that is. Runtimes that share a thread also take turns through it.

const std = @import("std");
const linux = std.os.linux;
const assert = std.debug.assert;
const ThreadLock = @import("fiber").ThreadLock;
const clock = @import("loop").clock;
const Inbox = @import("Inbox.zig");
const Services = @import("Services.zig");
const Task = @import("Task.zig");
const Trace = @import("diagnostics/Trace.zig");
const Resident = @This();

services: *Services,
hooks: *const Hooks,
/// Tells whether the thread sleeps in this runtime's loop.
inbox: *const Inbox,
next: ?*Resident = null,
thread: linux.pid_t = undefined,
/// Changes whenever a task gives the thread up. Only the stall report reads it, so monotonic.
turn_count: std.atomic.Value(u32) = .init(0),
/// Whoever takes this out of here owns the request. The swaps release and acquire it.
sample_request: std.atomic.Value(?*SampleRequest) = .init(null),
/// Sent to the thread and not yet taken. Release and acquire publish `sample_request`.
requests: std.atomic.Value(u8) = .init(0),

pub const Hooks = struct {
    /// Runs the tasks that are ready, without sleeping. Returns whether there may be more to do.
    turn: *const fn (*Resident) bool,
    /// The task that the thread is in, if any. Also called in a signal handler.
    running: *const fn (*Resident) ?*Task,
    /// Has the kernel deliver what is ready. Called in a signal handler.
    exchange: ?*const fn (*Resident) void = null,
    role: union(enum) {
        /// It switches the whole thread from task to task, so it can only be the first resident.
        host,
        /// Its coroutines run on top of whatever resumes them. The function tells whether the
        /// caller is one of them. `named` is true if the call came through this runtime's `io`.
        lodger: *const fn (*Resident, named: bool) bool,
    },
};

/// How long one of several residents may sleep in its loop, where the others' events cannot wake it.
const shared_sleep_ns = std.time.ns_per_ms;

threadlocal var of_thread: ?*Resident = null;

/// Not inlined: the compiler takes a thread-local's address for constant within a function, and a
/// task that parks may go on in another thread.
pub noinline fn first() ?*Resident {
    return of_thread;
}

pub noinline fn moveIn(resident: *Resident) void {
    assert(of_thread == null or resident.hooks.role == .lodger);
    resident.thread = linux.gettid();
    var link = &of_thread;
    while (link.*) |older| link = &older.next;
    link.* = resident;
    if (resident.services.inspector) |inspector| inspector.watch(resident);
}

/// For the resident's own thread.
pub inline fn countTurn(resident: *Resident) void {
    resident.turn_count.store(resident.turn_count.raw +% 1, .monotonic);
}

pub noinline fn moveOut(resident: *Resident) void {
    var link = &of_thread;
    while (link.* != resident) link = &(link.* orelse @panic("call a runtime's deinit on the thread that called its init")).next;
    link.* = resident.next;
}

/// For a thread that has crashed. It becomes a foreign one, and so switches to no other task.
pub noinline fn evictAll() void {
    of_thread = null;
}

/// The resident in which the caller waits, for a call through the `io` of `named`. Null on a
/// foreign thread.
pub inline fn serving(named: ?*const Services) ?*Resident {
    const oldest = first() orelse return null;
    return if (oldest.next == null) oldest else choose(oldest, named);
}

noinline fn choose(oldest: *Resident, named: ?*const Services) *Resident {
    var chosen = oldest;
    var next: ?*Resident = oldest;
    while (next) |resident| : (next = resident.next) {
        if (resident.hooks.role != .lodger) continue;
        const is_named = resident.services == named;
        if (resident.hooks.role.lodger(resident, is_named)) return resident;
        // With no host the caller is the thread itself, which can wait in any of them.
        if (is_named and oldest.hooks.role != .host) chosen = resident;
    }
    return chosen;
}

/// The task of the thread's host that the caller is, or runs on top of.
pub fn hostTask() ?*Task {
    const oldest = first() orelse return null;
    return if (oldest.hooks.role == .host) oldest.hooks.running(oldest) else null;
}

/// Gives each other resident a turn. Returns how long this one may then sleep; null is no limit.
pub fn shareThread(resident: *Resident) ?u64 {
    var limit_ns: ?u64 = null;
    var next = first();
    while (next) |other| : (next = other.next) {
        if (other == resident) continue;
        limit_ns = if (other.hooks.turn(other)) 0 else limit_ns orelse shared_sleep_ns;
    }
    return limit_ns;
}

/// What a thread was doing at one instant. The task may have ended since.
pub const Sample = struct { task: ?*Task = null, thread: linux.pid_t = 0, stack: Trace = .{} };

const SampleRequest = struct { sample: Sample = .{}, is_done: std.atomic.Value(bool) = .init(false) };

/// A thread may have blocked the signal, or be in a system call that nothing interrupts.
const sample_limit_ns = 200 * std.time.ns_per_ms;

/// From one thread at a time. If no signal gets through, the sample has no stack.
pub fn takeSample(resident: *Resident) Sample {
    var request: SampleRequest = .{};
    resident.sample_request.store(&request, .release);
    _ = resident.interrupt(.{ .sample = true });
    const end_ns = clock.nowNs() + sample_limit_ns;
    while (!request.is_done.load(.acquire)) {
        if (clock.nowNs() > end_ns and resident.sample_request.swap(null, .acquire) != null) return .{ .thread = resident.thread };
        _ = linux.nanosleep(&clock.timespec(100 * std.time.ns_per_us), null);
    }
    return request.sample;
}

fn giveSample(resident: *Resident, context: ?*anyopaque) void {
    const request = resident.sample_request.swap(null, .acquire) orelse return;
    request.sample = .{ .task = resident.hooks.running(resident), .thread = resident.thread, .stack = .ofSignal(context) };
    request.is_done.store(true, .release);
}

pub const Requests = packed struct(u8) { exchange: bool = false, sample: bool = false, unused: u6 = 0 };

/// From another thread: has a signal handler do the requests on this one, even in the middle of a
/// task. Returns false if an earlier signal is still on its way, which then does them.
pub fn interrupt(resident: *Resident, requests: Requests) bool {
    if (resident.requests.fetchOr(@bitCast(requests), .release) != 0) return false;
    handler.install();
    return linux.tgkill(linux.getpid(), resident.thread, .URG) == 0;
}

/// For a thread of the runtime's own, which has inherited the signal mask of its maker.
pub fn allowInterrupts() void {
    var signals = linux.sigemptyset();
    linux.sigaddset(&signals, .URG);
    _ = linux.sigprocmask(linux.SIG.UNBLOCK, &signals, null);
}

/// For SIGURG, whose default is to be ignored. It is installed at the first use, and stays.
const handler = struct {
    var lock: ThreadLock = .{};
    var installed = false;
    var earlier: linux.Sigaction = undefined;

    fn install() void {
        lock.acquire();
        defer lock.release();
        if (installed) return;
        installed = true;
        _ = linux.sigaction(.URG, null, &earlier);
        const flags = linux.SA.SIGINFO | linux.SA.ONSTACK | linux.SA.RESTART;
        _ = linux.sigaction(.URG, &.{ .handler = .{ .sigaction = run }, .mask = linux.sigemptyset(), .flags = flags }, null);
    }

    fn run(signal: linux.SIG, info: *const linux.siginfo_t, context: ?*anyopaque) callconv(.c) void {
        var is_ours = false;
        var next = first();
        while (next) |resident| : (next = resident.next) {
            const requests: Requests = @bitCast(resident.requests.swap(0, .acquire));
            if (requests.exchange) resident.hooks.exchange.?(resident);
            if (requests.sample) resident.giveSample(context);
            is_ours = is_ours or requests != Requests{};
        }
        if (is_ours or earlier.handler.handler == linux.SIG.DFL or earlier.handler.handler == linux.SIG.IGN) return;
        if (earlier.flags & linux.SA.SIGINFO != 0) earlier.handler.sigaction.?(signal, info, context) else earlier.handler.handler.?(signal);
    }
};
