//! Lets a cancel interrupt one system call of a thread, and no other.
//!
//! A thread opens its gate around the call. Whoever signals the thread holds the gate open
//! meanwhile, so the signal cannot arrive in a later call, such as the flush in a `close`.
//! A signal that comes just before the call is lost, so the sender repeats it. `models/gate.pml` checks this.

const std = @import("std");
const linux = std.os.linux;
const signals = @import("signals.zig");
const Task = @import("Task.zig");
const Gate = @This();

/// Sequentially consistent. The thread opens the gate and then looks for a cancel; a canceler posts
/// and then has the gate looked at. So one of them sees the other.
state: std.atomic.Value(enum(u8) { shut, open, held, signaled }) = .init(.shut),
task: *const Task = undefined,
thread: linux.pid_t = 0,

threadlocal var of_thread: Gate = .{};

/// The calling thread's, for the one other thread that may call `interrupt`.
pub noinline fn publish() *Gate {
    of_thread.thread = linux.gettid();
    return &of_thread;
}

/// Makes a system call for `task`, and makes it again after a signal. Returns what the call did,
/// or `error.Canceled` if it had no effect. The cancel is then still pending.
pub noinline fn call(task: *const Task, function: anytype, arguments: anytype) std.Io.Cancelable!usize {
    const gate = &of_thread;
    if (std.debug.runtime_safety) std.debug.assert(gate.state.load(.seq_cst) == .shut);
    gate.task = task;
    gate.state.store(.open, .seq_cst);
    defer if (gate.state.cmpxchgStrong(.open, .shut, .seq_cst, .seq_cst) != null) gate.shutAfterSender();
    while (!task.isCanceled()) {
        const returned = @call(.auto, function, arguments);
        if (linux.errno(returned) != .INTR) return returned;
    }
    return error.Canceled;
}

noinline fn shutAfterSender(gate: *Gate) void {
    while (true) {
        const state = gate.state.load(.seq_cst);
        const is_shut = state != .held and gate.state.cmpxchgStrong(state, .shut, .seq_cst, .seq_cst) == null;
        // Also after it is shut: the kernel delivers a signal at the end of any system call.
        _ = linux.sched_yield();
        if (is_shut) return;
    }
}

/// Signals the thread if it is in a call that has been canceled, and returns whether it was.
pub fn interrupt(gate: *Gate) bool {
    const before = gate.state.load(.seq_cst);
    std.debug.assert(before != .held and gate.thread != 0); // It was published, and to one thread.
    // A thread that has opened it again since then has looked for a cancel itself.
    if (before == .shut or gate.state.cmpxchgStrong(before, .held, .seq_cst, .seq_cst) != null) return false;
    const is_canceled = gate.task.isCanceled();
    if (is_canceled) signals.interrupt(gate.thread);
    gate.state.store(if (is_canceled) .signaled else before, .seq_cst);
    return is_canceled;
}
