//! Lets the monitor take a core from a worker that is outside it, while the worker goes in and out
//! with plain loads and stores. An atomic step there would cost a task switch a fifth of its time.
//!
//! The worker stores `phase` and reads `notice`; the monitor stores `notice` and reads `phase`.
//! One of them must see the other, which takes a fence on both sides. The monitor has the kernel
//! run the worker's (`membarrier`), which interrupts no system call. `models/lease.pml` checks this.

const std = @import("std");
const assert = std.debug.assert;
const linux = std.os.linux;
const Lease = @This();

/// Only the worker stores it. Leaving releases, which hands the core's fields on to the next holder.
phase: std.atomic.Value(Phase) = .init(.scheduler),
/// Only the monitor moves it on from `none`.
notice: std.atomic.Value(enum(u8) { none, given, ended }) = .init(.none),
fence: Fence,

pub const Phase = enum(u8) {
    /// Outside the core: in a task's own code, or in a call that may block.
    task,
    /// Inside the core, if the worker has one.
    scheduler,
    /// The same, and the tasks that it wakes are prompt.
    waking,
};

/// Who runs the worker's fence.
pub const Fence = enum {
    kernel,
    worker,

    const private_expedited = 1 << 3;
    const register_private_expedited = 1 << 4;

    /// Quick while the process has one thread.
    pub fn choose() Fence {
        return if (linux.syscall3(.membarrier, register_private_expedited, 0, 0) == 0) .kernel else .worker;
    }
};

/// For the worker. Returns false if the core has been taken since `leave`.
pub inline fn enter(lease: *Lease) bool {
    assert(lease.phase.raw == .task);
    if (lease.fence == .kernel) {
        lease.phase.store(.scheduler, .monotonic);
        asm volatile ("" ::: .{ .memory = true });
    } else lease.phase.store(.scheduler, .seq_cst);
    return lease.notice.load(.seq_cst) == .none or lease.notice.swap(.none, .seq_cst) != .ended;
}

pub inline fn leave(lease: *Lease) void {
    assert(lease.phase.raw != .task);
    lease.phase.store(.task, .release);
}

/// For the monitor. Returns whether the worker is outside, and cannot enter without seeing the notice.
/// Either way `close` must follow.
pub fn giveNotice(lease: *Lease) bool {
    assert(lease.notice.load(.seq_cst) != .given); // The last one has been closed.
    if (lease.notice.cmpxchgStrong(.none, .given, .seq_cst, .seq_cst) != null) return false;
    if (lease.fence == .kernel and linux.syscall3(.membarrier, Fence.private_expedited, 0, 0) != 0) return false;
    return lease.phase.load(.seq_cst) == .task;
}

/// Returns whether the lease has ended, which it does not if the worker has entered since the notice.
pub fn close(lease: *Lease, ends: bool) bool {
    return lease.notice.cmpxchgStrong(.given, if (ends) .ended else .none, .seq_cst, .seq_cst) == null and ends;
}
